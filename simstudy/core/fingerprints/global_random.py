"""Code that ignores `rng` and draws from a global generator, or from the system's entropy.

Such code is noticed by the change that it leaves, and from then on is seeded for each replicate.
"""

import pickle
import random
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from simstudy.core.adapters import for_numpy
from simstudy.core.streams import Stream

NUMPY_GLOBAL = for_numpy.GLOBAL_GENERATOR
PYTHON_GLOBAL = random.random.__self__  # type: ignore[attr-defined]
GENERATOR_TYPES = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    random.Random,
)
_NUMPY_TWIN, _PYTHON_TWIN = np.random.RandomState(), random.Random()
_UNLIKELY_SEED = 2_718_281_828


def global_generator(library: str) -> Any:
    return NUMPY_GLOBAL if library == "numpy" else PYTHON_GLOBAL


def library_of(value: Any) -> str | None:
    """Which library's global generator this is, if it is one."""
    return "numpy" if value is NUMPY_GLOBAL else "random" if value is PYTHON_GLOBAL else None


def disturbed() -> bool:
    """Whether anything has used a global generator since the last call.

    Each is kept in step with a twin, as comparing one draw is far quicker than comparing states.
    """
    if NUMPY_GLOBAL.random() == _NUMPY_TWIN.random() and random.random() == _PYTHON_TWIN.random():
        return False
    for generator in (NUMPY_GLOBAL, _NUMPY_TWIN, PYTHON_GLOBAL, _PYTHON_TWIN):
        generator.seed(_UNLIKELY_SEED)
    return True


def state_of(generators: list[Any]) -> bytes:
    return pickle.dumps(generators) if generators else b""


def seed(stream: Stream, replicate: int) -> None:
    random.seed(stream[0] << 128 | stream[1] << 64 | replicate)
    NUMPY_GLOBAL.seed([random.getrandbits(32) for _ in range(4)])


def entropy_from_global() -> AbstractContextManager[None]:
    """Have `default_rng()` without a seed take one from `random`, so that it counts as global."""
    return for_numpy.entropy_from(random.getrandbits)


@contextmanager
def borrowed() -> Iterator[None]:
    """Use the global generators as a worker does, and leave them as they were."""
    numpy_state, python_state = NUMPY_GLOBAL.get_state(), random.getstate()
    try:
        with entropy_from_global():
            yield
    finally:
        NUMPY_GLOBAL.set_state(numpy_state)
        random.setstate(python_state)
