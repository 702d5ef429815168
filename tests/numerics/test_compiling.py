"""The parts of Numba that are private, and the cache that we put in place of its own."""

import errno
import gc
import os
import pickle
import platform

import numba
import numpy as np
import pytest

from simstudy.core import code_cache
from simstudy.core.adapters.for_numba import global_compiler_lock
from simstudy.numerics import compiling, linking


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(code_cache, "folder", lambda: tmp_path)
    return tmp_path


def double(x):
    return 2 * x


@compiling.subroutine(_nrt=False)
def first(values):
    return values[0]


def compiles(function=double, key="key"):
    """Whether a new process would compile it, rather than load it."""
    fresh = compiling.Cached(function, key, "test")
    assert fresh(21) == 42
    return bool(fresh.stats.cache_misses)


def test_code_is_compiled_once_for_each_key_wherever_its_lines_are(cache):
    moved = type(double)(double.__code__.replace(co_firstlineno=500), globals())
    assert [compiles(), compiles(), compiles(moved), compiles(key="edited")] == [1, 0, 0, 1]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:2000] + bytes(50) + b[2050:]],
)
def test_a_damaged_entry_is_compiled_again_and_mended(cache, damage):
    compiles()
    (entry,) = cache.rglob("*.code")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_written_costs_only_time(cache):
    (cache / "key").touch()
    assert [compiles(), compiles()] == [True, True]


def test_a_file_system_without_locks_still_caches(cache, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    assert [compiles(), compiles()] == [True, False]


def test_the_marker_lasts_while_anything_compiles_and_is_this_hosts_own(cache, monkeypatch):
    mine = code_cache.marker(os.getpid())
    with code_cache.making(cache / "outer"):
        with code_cache.making(cache / "inner"):
            pass
        assert mine.exists()
    assert not mine.exists()
    monkeypatch.setattr(platform, "node", lambda: "another-host")
    assert code_cache.marker(os.getpid()) != mine


def test_python_may_call_a_subroutine_and_pickle_it_by_name(cache):
    assert first(np.array([3.0, 4.0])) == 3
    assert first.__reduce__() == "first"
    assert pickle.loads(pickle.dumps(first)) is first


def test_a_fault_of_the_compiler_passes_handlers_of_failures(cache, monkeypatch):
    def crash(*arguments, **named):
        raise RuntimeError("LLVM ERROR")

    monkeypatch.setattr(numba.core.compiler, "compile_extra", crash)
    with pytest.raises(code_cache.CompilerFault, match="LLVM ERROR") as caught:
        compiles()
    assert not isinstance(caught.value, Exception)


def test_without_the_compiler_a_kernel_refuses(cache, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(code_cache.CompilerFault, match="NUMBA_DISABLE_JIT"):
        compiles()


def test_a_subroutine_becomes_machine_code_only_inside_a_kernel(cache):
    @compiling.subroutine
    def checked_root(x):
        if x < 0:
            raise ValueError("negative", x)
        return x**0.5

    thresholds = gc.get_threshold()
    caller = compiling.Cached(lambda x: checked_root(x) + 1, "key", "test")
    assert caller(4.0) == 3
    with pytest.raises(ValueError, match=r"negative', -1\.0"):
        caller(-1.0)
    (result,) = checked_root.overloads.values()
    assert result.library.is_waiting
    assert gc.get_threshold() == thresholds


def test_a_kernel_that_compiled_code_calls_is_kept_without_machine_code_of_its_own(cache):
    def twin_after_a_call(key):
        inner = compiling.kernel(double)
        assert compiling.Cached(lambda x: inner(x) + 1, key, "test")(20) == 41
        assert not inner.overloads
        return inner._twin

    made, loaded = twin_after_a_call("one"), twin_after_a_call("another")
    assert made.stats.cache_misses and not loaded.stats.cache_misses
    assert all(result.library.is_waiting for result in loaded.overloads.values())


def test_numbas_own_decorators_still_get_machine_code_while_ours_compile():
    with global_compiler_lock, linking.only_when_needed():
        for_c = numba.cfunc("int64(int64)")(lambda x: max(x, 3))
        for_python = numba.njit("int64(int64)")(lambda x: max(x, 3))
    assert (for_c.ctypes(2), for_python(4), numba.njit(lambda x: max(x, 3))(5)) == (3, 4, 5)
