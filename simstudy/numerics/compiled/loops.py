"""The compiled loop that calls a function on each replicate of a batch."""

import warnings
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from simstudy.core.code_cache import CompilerFault
from simstudy.core.compile_error import CompileError
from simstudy.numerics import compiling
from simstudy.numerics.compiled import objects, passes, refusals
from simstudy.numerics.compiled.translation import Translation

_SOURCE = """
def loop(results, start, stop, {names}):
    for row in range(start, stop):
        append(results, function({arguments}))
"""


class Loop:
    """A function's loop, for one way of passing its arguments.

    `forms` holds the expression for each argument, in which `{0}` is what `run` gets in its place.
    `constants` are the arguments that cannot be passed and are compiled in, by their positions.
    """

    def __init__(
        self, function: FunctionType, forms: Sequence[str], constants: dict[int, Any]
    ) -> None:
        self.function, self.translation = function, (translation := Translation())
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
        key, title = translation.finish(), function.__name__.strip("_")
        self._code = compiling.Cached(loop, key, title, passes=passes.Pipeline)
        self._load = self._code.compile
        self._code.compile = self._compile

    def run(self, count: int, arguments: Sequence[Any]) -> tuple[list[Any], dict[int, Exception]]:
        """Each replicate's result, or None and the error that it raised."""
        results: list[Any] = []
        errors: dict[int, Exception] = {}
        while len(results) < count:
            try:
                self._code(id(results), len(results), count, *arguments)
            except (CompileError, MemoryError):
                raise  # no failure of this replicate
            except Exception as error:
                original = self.translation.exceptions.get(type(error).__name__)
                errors[len(results)] = original(*error.args) if original else error
                results.append(None)
        return results, errors

    def _compile(self, signature: Any) -> Any:
        forced = numba.config.BOUNDSCHECK
        numba.config.BOUNDSCHECK = forced or None  # NUMBA_BOUNDSCHECK=0 would remove ours
        try:
            with warnings.catch_warnings(action="ignore"):  # advice about Numba, not the data
                return self._load(signature)
        except (NumbaError, CompilerFault) as error:
            raise refusals.explained(error, self.function, self.translation.files) from None
        finally:
            numba.config.BOUNDSCHECK = forced


GENERATOR = "generator({0}[row, 0], {0}[row, 1])"
"""The form of an argument that is passed as `addresses` gives it."""


def addresses(rngs: Sequence[np.random.Generator]) -> Any:
    pairs = [(id(rng), rng.bit_generator.ctypes.bit_generator.value) for rng in rngs]
    return np.array(pairs, dtype=np.uintp).reshape(len(rngs), 2)
