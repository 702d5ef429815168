"""NumPy's private parts: its global generator, its ways to a seed, and its types for ctypes."""

import ctypes
import functools
import operator
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

GLOBAL_GENERATOR = np.random.normal.__self__  # type: ignore[attr-defined]

FLAG_BEFORE_SPARE, BITS_BEFORE_SPARE = 8, 16
"""In bytes. NumPy keeps a pointer to the bit generator, a flag, and then the spare normal."""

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


@functools.cache
def spare_offset() -> int | None:
    """Where a `RandomState` keeps the second of each pair of normals, or None if it is not found.

    That is NumPy's own affair, so it is found by trying. Without it, draws are made by NumPy.
    """
    state, marker = np.random.RandomState(0), 0.123456789
    state.set_state(state.get_state(legacy=False) | {"has_gauss": 1, "gauss": marker})
    memory = ctypes.string_at(id(state), type(state).__basicsize__)
    if (offset := memory.find(struct.pack("d", marker))) < BITS_BEFORE_SPARE:
        return None
    bits, flag = struct.unpack_from("Pi", memory, offset - BITS_BEFORE_SPARE)
    return offset if flag == 1 and id(state) < bits < id(state) + len(memory) else None


def global_state_places() -> list[tuple[int, int]] | None:
    """The addresses and sizes of the global generator's state, if it is the usual kind."""
    bits, offset = GLOBAL_GENERATOR._bit_generator, spare_offset()
    if type(bits) is not np.random.MT19937 or not offset:
        return None
    twister = bits.ctypes.state_address, 4 * 625  # its 624 words, and its position
    return [twister, (id(GLOBAL_GENERATOR) + offset - FLAG_BEFORE_SPARE, FLAG_BEFORE_SPARE + 8)]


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
