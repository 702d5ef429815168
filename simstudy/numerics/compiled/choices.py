"""How a call to a library is made: by a substitute, by Numba's own code, or by the library.

That depends on the types of the arguments, so it is chosen while types are inferred.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types

from simstudy.core.adapters.for_numba import NumbaError, TypingError, cpu_target, typing
from simstudy.numerics.compiled import library
from simstudy.numerics.compiled.collecting import WithKeywords
from simstudy.numerics.compiled.substitutes import (  # noqa: F401, as importing them registers them
    algebra,
    building,
    draws,
    laws,
    regression,
    summaries,
    table,
)
from simstudy.numerics.compiled.substitutes.table import Method

_PLAIN_IN_NUMBA = frozenset(
    """
    zeros ones empty full zeros_like ones_like empty_like full_like eye identity arange linspace
    array asarray ascontiguousarray asfortranarray copy reshape ravel transpose expand_dims
    atleast_1d atleast_2d diag trace tril triu outer kron dot vdot concatenate hstack vstack stack
    column_stack append repeat tile flip flipud fliplr roll take delete fill_diagonal where nonzero
    flatnonzero count_nonzero searchsorted shape size ndim real imag round around cumsum cumprod
    diff sum prod mean var std min max amin amax argmin argmax ptp any all cov corrcoef ndindex
    ndenumerate sliding_window_view inv solve det slogdet cholesky qr svd pinv eigh eigvalsh lstsq
    norm matrix_power
    """.split()  # noqa: SIM905
)
"""The functions of NumPy whose form in Numba a user's code gets.

The others have cases of their own, such as ties, NaN or constant data, and are left to NumPy.
"""
_METHODS_LEFT_TO_NUMPY = (Method("argsort"), Method("clip"))

Named = tuple[tuple[str, Any], ...]


class Choice(NamedTuple):
    """`target` is what to call: None for Numba's own form. `gives` is the type of the result."""

    target: Any
    gives: Any
    in_python: bool = False
    arrays: frozenset[int | str] = frozenset()
    """The arguments that are first made into arrays, by their places and names."""


def is_special(callee: Any) -> bool:
    """Whether there is anything better for it than Numba's own form."""
    if not table.has_substitutes(callee):
        laws.register(callee)
        regression.register(callee)
    return table.has_substitutes(callee) or _is_left_to_numpy(callee)


class Pending:
    """Stands for a function, or a `Method`, until the choice is made."""

    def __init__(self, callee: Any, exact: bool) -> None:
        self.callee, self.exact = callee, exact
        self.name = getattr(callee, "__name__", "a call").replace("__getitem__", "np.r_ or np.c_")
        self.choose = functools.cache(self._choose)
        self._numba_type_ = _PendingType(self)

    def _choose(self, kinds: tuple[Any, ...], named: Named) -> Choice | None:
        """simstudy's own functions are not `exact`: what Numba does for them is already tested."""
        for arrays, given, keywords in _readings(kinds, dict(named)):
            targets = table.fitting(self.callee, given, keywords)
            own = [] if self.exact and _is_left_to_numpy(self.callee) else [None]
            for target in [*targets, *own] if self.exact else [*own, *targets]:
                if gives := self._result(target, given, keywords):
                    return Choice(target, gives, arrays=arrays)
        if isinstance(self.callee, Method):
            can_call = library.can_call_method(kinds[0], self.name)
        else:
            can_call = library.can_call(self.callee)
        function = WithKeywords(library.storable(self.callee), tuple(dict(named)))
        all_kinds = [*kinds, *dict(named).values()]
        if can_call and (gives := library.result_type(function, all_kinds)):
            return Choice(library.calling(function, self.name), gives, in_python=True)
        return None

    def _result(self, target: Any, kinds: tuple[Any, ...], named: dict[str, Any]) -> Any:
        context = cpu_target.typing_context
        try:
            if target is not None:
                callee = types.Dispatcher(target)
            elif isinstance(self.callee, Method):
                callee, kinds = context.resolve_getattr(kinds[0], self.name), kinds[1:]
            elif isinstance(self.callee, np.ufunc) and len(kinds) + len(named) > self.callee.nin:
                return None  # Numba does not check the shape of an array that is given for output
            else:
                callee = context.resolve_value_type(self.callee)
            signature = callee and context.resolve_function_type(callee, kinds, named)
        except (NumbaError, ValueError, TypeError, KeyError):
            return None
        return signature.return_type if signature else None


class _PendingType(types.Callable):
    def __init__(self, pending: Pending) -> None:
        self.pending = pending
        super().__init__(f"pending({pending.name}, {id(pending)})")

    def get_call_type(self, context: Any, kinds: Any, named: Any) -> Any:
        given = [*kinds, *dict(named).values()]
        choice = all(kind.is_precise() for kind in given) and self.pending.choose(
            tuple(kinds), tuple(dict(named).items())
        )
        if not choice:
            raise TypingError(f">>> {self.pending.name}({', '.join(map(str, given))})")
        return typing.signature(choice.gives, *given)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        raise NotImplementedError("it is replaced before any code is made")


def _is_left_to_numpy(callee: Any) -> bool:
    if isinstance(callee, Method):
        return callee in _METHODS_LEFT_TO_NUMPY
    is_function = library.can_call(callee) and not isinstance(callee, type | np.ufunc)
    is_numpys = is_function and library.home_of(callee).startswith("numpy")
    return is_numpys and getattr(callee, "__name__", "") not in _PLAIN_IN_NUMBA


def _readings(kinds: tuple[Any, ...], named: dict[str, Any]) -> Iterator[tuple[Any, Any, Any]]:
    """The arguments as they are; with lists and ranges as arrays; and with tuples too."""
    given: dict[int | str, Any] = dict(enumerate(kinds)) | named
    yield frozenset(), kinds, named
    tried = {frozenset[int | str]()}
    for sequence in (types.List | types.RangeType | types.Optional, types.Type):
        arrays = frozenset(
            p for p, k in given.items() if isinstance(k, sequence) and building.is_sequence(k)
        )
        if arrays not in tried:
            tried.add(arrays)
            changed = given | {place: building.array_type(given[place]) for place in arrays}
            if None not in changed.values():
                yield (
                    arrays,
                    tuple(changed[p] for p in range(len(kinds))),
                    {n: changed[n] for n in named},
                )
