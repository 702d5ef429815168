"""A pytest plugin for an emulated Python, which has the host's Python compile its kernels.

The compiler is ten times slower under QEMU. So the same Numba and LLVM run on the host, aimed at
the emulated processor, and fill the cache. All machine code is still run under the emulator.
"""

import importlib
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from operator import attrgetter
from types import FunctionType, SimpleNamespace

import cloudpickle
import numpy as np
from llvmlite import binding


def pytest_addoption(parser):
    parser.addoption("--host-python", required=True, help="has the same Numba as this Python")


def pytest_configure(config):
    from simstudy.core.adapters.for_numba import cpu_target
    from simstudy.numerics.compiled.loops import _Code
    from simstudy.numerics.compiled.routines import Entry
    from simstudy.numerics.compiling import Cached

    triple, processor, features = cpu_target.target_context.codegen().magic_tuple()
    host = subprocess.Popen(
        [config.getoption("host_python"), "-m", __name__, triple],
        env=os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    config.add_cleanup(host.communicate)
    load_or_compile, make_entry, loops = Cached.compile, Entry.__init__, []

    def noting_the_loop(entry, function, passed, *more):
        """A loop around a @compiled function has no name by which the host could find it."""
        described = SimpleNamespace(form=passed.form, leaves=passed.leaves)
        loops.append((_compile_loop, function, described, *more))
        make_entry(entry, function, passed, *more)
        loops.pop()

    def with_the_hosts_help(kernel, signature):
        file = kernel._cache.entry(signature, kernel.targetctx)
        if not file.exists():
            name = (kernel.py_func.__module__, kernel.py_func.__qualname__)
            job = loops[-1] if isinstance(kernel, _Code) else (_compile_kernel, *name, signature)
            _send((file, _constants(), job), host.stdin)
            pickle.load(host.stdout)
        return load_or_compile(kernel, signature)

    Cached.compile, Entry.__init__ = with_the_hosts_help, noting_the_loop


def _constants():
    """Numba builds these into the code, so any that this platform rounds otherwise must show."""
    return [
        (module, name, value)
        for module in list(sys.modules)
        if module.startswith("simstudy.")
        for name, value in vars(sys.modules[module]).items()
        if _is_numeric(value)
    ]


def _is_numeric(value):
    if isinstance(value, tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, float | np.ndarray)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value):
        """A copy of one of our @compiled functions would be compiled as a user's, with checks."""
        if isinstance(value, FunctionType) and value.__module__.startswith("simstudy."):
            name = (value.__module__, value.__qualname__)
            if "<locals>" not in value.__qualname__ and _under_its_decorator(*name) is value:
                return _under_its_decorator, name
        return super().reducer_override(value)


def _under_its_decorator(module, name):
    return getattr(attrgetter(name)(importlib.import_module(module)), "__wrapped__", None)


def _send(message, pipe):
    _Pickler(pipe).dump(message)
    pipe.flush()


def _serve(triple):
    """Compile for that platform. Nothing that this process compiles can be called here."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.get_process_triple = lambda: triple
    binding.Target.from_default_triple = lambda: binding.Target.from_triple(triple)
    from simstudy.core import code_cache
    from simstudy.numerics.compiling import Cached

    load_or_compile, asked = Cached.compile, []

    def noting_the_file(kernel, signature):
        asked.append(kernel._cache.entry(signature, kernel.targetctx))
        return load_or_compile(kernel, signature)

    Cached.compile = noting_the_file
    with suppress(EOFError):
        while True:
            file, constants, (compile_it, *arguments) = pickle.load(sys.stdin.buffer)
            for module, name, value in constants:
                setattr(importlib.import_module(module), name, value)
            asked.clear()
            compile_it(*arguments)
            # A file's name depends on the build of Python. Any after the first are its callees'.
            assert file.parent == asked[0].parent, "the key shows that this is not the same code"
            file.parent.mkdir(parents=True, exist_ok=True)
            code_cache.write(file, code_cache.read(asked[0]))
            _send("done", sys.stdout.buffer)


def _compile_kernel(module, name, signature):
    function = getattr(importlib.import_module(module), name)
    getattr(function, "_for_python", function).compile(signature)


def _compile_loop(*arguments):
    from simstudy.numerics.compiled.routines import Entry

    Entry(*arguments)


if __name__ == "__main__":
    _serve(sys.argv[1])
