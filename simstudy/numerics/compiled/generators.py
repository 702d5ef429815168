"""Saving the state of NumPy's generators, so that Python can make a call again."""

import ctypes
import functools
import random
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

GLOBAL_GENERATOR = np.random.normal.__self__  # type: ignore[attr-defined]

FLAG_BEFORE_SPARE, BITS_BEFORE_SPARE = 8, 16
"""In bytes. NumPy keeps a pointer to the bit generator, a flag, and then the spare normal."""

_TWISTER_BYTES = 4 * 625  # its 624 words, and its position

Restore = Callable[[], Any]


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


def saved(generator: Any) -> Restore:
    if isinstance(generator, np.random.RandomState):
        old = generator.get_state(legacy=False)
        return lambda: generator.set_state(old)
    bits, state = generator.bit_generator, generator.bit_generator.state
    return lambda: setattr(bits, "state", state)


def saved_globals(pythons_too: bool = True) -> Restore:
    """In a study, a generator that is made without a seed takes one from Python's own."""
    bits, offset = np.random.get_bit_generator(), spare_offset()
    pythons = random.getstate() if pythons_too else None
    if type(bits) is np.random.MT19937 and offset:  # twenty times as fast as `get_state`
        spare = id(GLOBAL_GENERATOR) + offset - FLAG_BEFORE_SPARE, FLAG_BEFORE_SPARE + 8
        places = (bits.ctypes.state_address, _TWISTER_BYTES), spare
        steps = [functools.partial(ctypes.memmove, a, ctypes.string_at(a, n), n) for a, n in places]
    else:
        steps = [saved(GLOBAL_GENERATOR)]  # type: ignore[list-item]

    def restore(kept_alive: Any = bits) -> None:
        for step in steps:
            step()
        if pythons:
            random.setstate(pythons)

    return restore
