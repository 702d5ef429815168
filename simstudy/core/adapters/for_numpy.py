"""NumPy's private parts: its global generator, its ways to a seed, and its types for ctypes."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

GLOBAL_GENERATOR = np.random.normal.__self__  # type: ignore[attr-defined]

_bit_generator: Any = np.random.bit_generator


@contextmanager
def entropy_from(random_bits: Callable[[int], int]) -> Iterator[None]:
    """Have a generator that is made without a seed take one from this function."""
    with _replaced(_bit_generator, "randbits", random_bits):
        yield


@contextmanager
def shifted_seeds() -> Iterator[list[int]]:
    """Have each seed stand for another.

    Those of the legacy generator cannot be changed, so they are added to the list instead.
    """
    to_words, legacy_seeds = _bit_generator._coerce_to_uint32_array, list[int]()

    def note(given: Any) -> int:
        legacy_seeds.append(operator.index(given))
        return legacy_seeds[-1]

    with (
        _replaced(_bit_generator, "_coerce_to_uint32_array", lambda s: to_words(s) ^ np.uint32(1)),
        _replaced(np.random._mt19937, "operator", SimpleNamespace(index=note)),
    ):
        yield legacy_seeds


def pointer_arguments(kind: Any) -> tuple[Any, ...] | None:
    """What `np.ctypeslib.ndpointer` was given, if it made this class."""
    if isinstance(kind, type) and hasattr(kind, "_dtype_") and hasattr(kind, "from_param"):
        return operator.attrgetter("_dtype_", "_ndim_", "_shape_", "_flags_")(kind)
    return None


@contextmanager
def _replaced(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)
