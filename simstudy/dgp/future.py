"""Holding back a process's own future, against which forecasts are scored."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.errors import OptionError
from simstudy.core.protocol import Param, Sample, is_batched
from simstudy.dgp.base import MAX_LENGTH, Process, brief, length


def with_future(process: Callable[..., Any], h: int) -> "WithFuture":
    """A process that draws further points, and keeps them from the methods.

    A built-in gives the same n points as it does alone: a break stays where it was. A process of
    your own is called with n + h in place of `n`. If `n` shapes it in any other way, give it a
    parameter `future=0`: it then gets `n` unchanged and `future=h`, and returns n + future points.

    Parameters
    ----------
    process : callable
        Any process.
    h : int or Param
        How many points to hold back.

    Returns
    -------
    callable
        A process that returns a `Sample`, with those points as `truth["future"]`. Of data
        `(y, X)`, the future is a pair too.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> sample = dgp.with_future(dgp.level_break, 2)(rng, n=4, shift=3, sigma=0)
    >>> sample.data, sample.truth["future"]
    (array([0., 0., 3., 3.]), array([3., 3.]))
    """
    if isinstance(process, functools.partial) and isinstance(process.func, Process):
        names = list(inspect.signature(process.func).parameters)
        if process.args:
            raise OptionError(f"fix {', '.join(names[1:3])} and the rest by name, not by position.")
        process = process.func.using(**process.keywords)
    return WithFuture(process, h)


@dataclass(frozen=True, repr=False, eq=False)
class WithFuture:
    """A process that returns a `Sample` with a held-back future. See `with_future`."""

    process: Callable[..., Any]
    h: int

    def __post_init__(self) -> None:
        if not isinstance(self.h, Param):
            options.whole_number("h", self.h, 1, MAX_LENGTH)
        if not callable(self.process) or isinstance(self.process, WithFuture):
            raise OptionError(f"with_future needs a process, not {brief(self.process)}.")
        if not isinstance(self.process, Process) and not {"n", "future"} & set(
            self._inner.parameters
        ):
            raise OptionError(
                f"with_future cannot lengthen {self.__name__}, which has no parameter n or future."
            )

    def __call__(self, *values: Any, **named: Any) -> Sample:
        h = options.whole_number("h", self.h)
        if isinstance(self.process, Process):
            rng, *rest = values or (named.pop("rng", None),)
            rows = self.process.extended(rng, h, *rest, **named)
            return Sample(np.ascontiguousarray(rows[..., :-h]), {"future": rows[..., -h:].copy()})
        call = self.__signature__.bind(*values, **named)
        call.apply_defaults()
        n = length(call.arguments["n"]) if "n" in call.arguments else None
        longer = {"future": h} if "future" in self._inner.parameters else {"n": length(n) + h}
        drawn = self.process(**call.arguments | longer)
        sample = drawn if isinstance(drawn, Sample) else Sample(drawn)
        one = isinstance(call.arguments.get("rng"), np.random.Generator)
        past, future = _split(sample.data, n, h, stacked=self.batched and not one)
        return Sample(past, {**sample.truth, "future": future})

    def check(self, **parameters: Any) -> None:
        if isinstance(self.process, Process):
            self.process.extended([], options.whole_number("h", self.h), **parameters)
        elif hasattr(self.process, "check"):
            self.process.check(**parameters)

    @property
    def batched(self) -> bool:
        return is_batched(self.process)

    @property
    def __name__(self) -> str:
        inner = self.process
        while isinstance(inner, functools.partial):
            inner = inner.func
        return getattr(inner, "__name__", type(inner).__name__)

    @property
    def __signature__(self) -> inspect.Signature:
        parameters = self._inner.parameters.values()
        return inspect.Signature([p for p in parameters if p.name != "future"])

    @property
    def _inner(self) -> inspect.Signature:
        return inspect.signature(self.process)

    def __repr__(self) -> str:
        return f"dgp.with_future({brief(self.process)}, h={self.h!r})"


def _split(data: Any, n: int | None, h: int, stacked: bool) -> tuple[Any, Any]:
    """All but the last `h` points, and those points."""
    if isinstance(data, tuple) or (stacked and isinstance(data, list)):
        pairs = [_split(part, n, h, stacked and isinstance(data, tuple)) for part in data]
        kind = tuple if isinstance(data, tuple) else list
        return kind(past for past, _ in pairs), kind(future for _, future in pairs)
    shape = np.shape(data)
    points = shape[stacked] if len(shape) > stacked else 0
    if points <= h or (n is not None and points != n + h):
        raise OptionError(
            f"to hold back {h} points the process must return n + {h}, but it returned {points}."
        )
    if stacked:
        return np.asarray(data)[:, :-h], np.asarray(data)[:, -h:]
    by_position = data.iloc if hasattr(data, "iloc") else np.asarray(data)
    return by_position[:-h], by_position[-h:]
