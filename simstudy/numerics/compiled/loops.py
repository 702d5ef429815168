"""The compiled loop that calls a function on each replicate of a batch."""

import warnings
from collections.abc import Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from simstudy.core.code_cache import CompilerFault
from simstudy.numerics import compiling
from simstudy.numerics.compiled import objects, passes, refusals
from simstudy.numerics.compiled.outputs import NOT_FAILURES
from simstudy.numerics.compiled.translation import Translation

_SOURCE = """
def loop(results, start, stop, {names}):
    for row in range(start, stop):
        append(results, function({arguments}))
"""

_loaded: dict[str, "_Code"] = {}
"""By digest, so that a copy of a function, or a notebook's cell run again, loads nothing."""


class Loop:
    """A function's loop, for one way of passing its arguments.

    `forms` holds the expression for each argument, in which `{0}` is what `run` gets in its place.
    `constants` are the arguments that cannot be passed and are compiled in, by their positions.
    """

    def __init__(
        self, function: FunctionType, forms: Sequence[str], constants: dict[int, Any]
    ) -> None:
        self.translation = translation = Translation()
        names = [f"argument{position}" for position in range(len(forms))]
        members = {f"constant{place}": translation.value(c) for place, c in constants.items()}
        arguments = [
            f"constant{place}" if place in constants else form.format(names[place])
            for place, form in enumerate(forms)
        ]
        members |= {
            "function": translation.outermost(function),
            "append": objects.append,
            "generator": objects.generator,
        }
        source = _SOURCE.format(names=", ".join(names), arguments=", ".join(arguments))
        loop = translation.of_source(source, members)
        if (key := translation.finish()) not in _loaded:
            _loaded[key] = _Code(loop, key, function, translation.files)
        self._code = _loaded[key]

    def run(self, count: int, arguments: Sequence[Any]) -> tuple[list[Any], dict[int, Exception]]:
        """Each replicate's result, or None and the error that it raised."""
        results: list[Any] = []
        errors: dict[int, Exception] = {}
        while len(results) < count:
            try:
                self._code(id(results), len(results), count, *arguments)
            except Exception as raised:
                in_python = isinstance(raised, objects.RaisedInPython)
                error = objects.RaisedInPython.last if in_python else raised
                if isinstance(error, NOT_FAILURES) or not isinstance(error, Exception):
                    raise error from None
                original = self.translation.exceptions.get(type(error).__name__)
                errors[len(results)] = original(*error.args) if original else error
                results.append(None)
        return results, errors


class _Code(compiling.Cached):
    """A loop's machine code, which refuses in plain words what it cannot compile."""

    def __init__(self, loop: FunctionType, key: str, function: FunctionType, files: Any) -> None:
        super().__init__(loop, key, function.__name__.strip("_"), passes=passes.Pipeline)
        self.key = key
        self.explained = partial(refusals.explained, function=function, files=files)

    def compile(self, signature: Any) -> Any:
        forced = numba.config.BOUNDSCHECK
        numba.config.BOUNDSCHECK = forced or None  # NUMBA_BOUNDSCHECK=0 would remove ours
        try:
            with warnings.catch_warnings(action="ignore"):  # advice about Numba, not the data
                return super().compile(signature)
        except (NumbaError, CompilerFault) as error:
            _loaded.pop(self.key, None)  # its lines may have moved by the next attempt
            raise self.explained(error) from None
        finally:
            numba.config.BOUNDSCHECK = forced


GENERATOR = "generator({0}[row, 0], {0}[row, 1])"
"""The form of an argument that is passed as `addresses` gives it."""


def addresses(rngs: Sequence[np.random.Generator]) -> Any:
    pairs = [(id(rng), rng.bit_generator.ctypes.bit_generator.value) for rng in rngs]
    return np.array(pairs, dtype=np.uintp).reshape(len(rngs), 2)
