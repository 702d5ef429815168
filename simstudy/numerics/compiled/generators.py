"""Saving the state of NumPy's generators, so that Python can make a call again."""

import ctypes
import functools
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.core.adapters.for_numpy import GLOBAL_GENERATOR, global_state_places

Restore = Callable[[], Any]


def saved(generator: Any) -> Restore:
    if isinstance(generator, np.random.RandomState):
        old = generator.get_state(legacy=False)
        return lambda: generator.set_state(old)
    bits, state = generator.bit_generator, generator.bit_generator.state
    return lambda: setattr(bits, "state", state)


def saved_globals(pythons_too: bool = True) -> Restore:
    """In a study, a generator that is made without a seed takes one from Python's own."""
    places = global_state_places()
    pythons = random.getstate() if pythons_too else None
    if places:  # twenty times as fast as `get_state`
        steps = [functools.partial(ctypes.memmove, a, ctypes.string_at(a, n), n) for a, n in places]
    else:
        steps = [saved(GLOBAL_GENERATOR)]  # type: ignore[list-item]

    def restore() -> None:
        for step in steps:
            step()
        if pythons:
            random.setstate(pythons)

    return restore
