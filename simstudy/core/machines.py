"""Kinds of machine. On two of one kind, the same code rounds in the same way."""

import functools
import hashlib
import itertools
import os
import platform
from contextlib import suppress
from pathlib import Path

import numpy as np

_CHOOSE_INSTRUCTIONS = (
    *("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX", "GLIBC_TUNABLES"),
    *("OPENBLAS_CORETYPE", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS"),
)
_PROCESSOR = ("vendor_id", "cpu family", "model\t", "CPU implementer", "CPU part")
_SIDE = 37  # odd, and past the widest vector, so that a kernel's remainder loop runs too


@functools.cache
def kind() -> str:
    """The system, the architecture, and a digest of whatever else decides the last bits."""
    build = np.show_config(mode="dicts")
    facts = (
        _processor(),
        platform.libc_ver(),
        build["SIMD Extensions"].get("found"),
        build["Build Dependencies"]["blas"].get("name"),
        [os.environ.get(name) for name in _CHOOSE_INSTRUCTIONS],
    )
    digest = hashlib.sha256(repr(facts).encode() + _trial()).hexdigest()[:8]
    return f"{platform.system()} {platform.machine()} {digest}"


def _processor() -> list[str]:
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        first = itertools.takewhile(str.strip, lines)
        return [line for line in first if line.startswith(_PROCESSOR)]
    return [platform.processor()]


def _trial() -> bytes:
    """Some results of the BLAS and of the maths library."""
    x = 1 / np.arange(1.0, _SIDE**2 + 1).reshape(_SIDE, _SIDE) + np.eye(_SIDE)
    results = (x @ x, x @ x[0], np.linalg.inv(x), np.exp(x), np.log(x), np.sin(1 / x), x**0.3)
    return b"".join(result.tobytes() for result in results)
