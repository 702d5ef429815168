"""Drives as clusters, containers and offices have them: without locks, read-only, or in use."""

import errno
import os
import subprocess
import sys
import time

import pytest

from simstudy.core import code_cache
from tests.runner.helpers import fresh, make

READ_ONLY = """
import os, sys
access = os.access  # permissions would not stop an administrator
os.access = lambda path, mode: "frozen" not in str(path) and access(path, mode)
from simstudy.core import code_cache
old, new = (code_cache.folder() / name for name in ("old", "new"))
code_cache.write(new, b"new")
print(code_cache.read(old), code_cache.read(new))
"""


@pytest.fixture
def without_flock(monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", missing)


def test_without_flock_a_run_that_was_killed_on_another_node_resumes(tmp_path, without_flock):
    fresh(make(), out=tmp_path)
    (tmp_path / ".simstudy.lock").write_text("4242\nanother-node\n")
    assert len(fresh(make(replicates=30), out=tmp_path).replicates()) == 60


def test_without_flock_nobody_waits_for_a_compiler_that_was_killed(tmp_path, without_flock):
    (tmp_path / "entry.lock").write_text("4242\nanother-node\n")
    code_cache._lock(tmp_path / "entry").timeout = 0
    with code_cache.locks.holding(code_cache._lock(tmp_path / "entry")):
        assert not code_cache._lock(tmp_path / "entry").is_locked


def test_a_read_only_cache_is_used_and_nothing_is_left_behind(tmp_path):
    frozen, scratch = tmp_path / "frozen", tmp_path / "scratch"
    frozen.mkdir(), scratch.mkdir()
    code_cache.write(frozen / "old", b"warm")
    places = {"SIMSTUDY_CACHE_DIR": frozen, "SIMSTUDY_SPARE_CACHE_DIR": frozen, "TMPDIR": scratch}
    environment = os.environ | {name: str(place) for name, place in places.items()}
    output = subprocess.check_output([sys.executable, "-c", READ_ONLY], env=environment, text=True)
    assert output.split() == ["b'warm'", "b'new'"]
    assert [path.name for path in (*frozen.iterdir(), *scratch.iterdir())] == ["old"]


def test_compiling_is_no_part_of_what_a_check_says_a_call_costs(tmp_path):
    def compiles_once(y):
        if not (tmp_path / "compiled").exists() and y[0] == second:
            with code_cache.making(code_cache.folder() / "nothing"):
                time.sleep(1.5)
            (tmp_path / "compiled").touch()
        return 1

    second = make().sample(1, n=5)[0]
    checkup = make(methods={"m": compiles_once}, replicates=4).check(jobs=1)
    assert (tmp_path / "compiled").exists()
    assert checkup.seconds < 1.5
