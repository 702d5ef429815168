"""Holding back a process's own future, against which forecasts are scored."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.binding import name_of
from simstudy.core.errors import OptionError
from simstudy.core.protocol import Param, Sample, batch_form, is_batched
from simstudy.dgp.base import Process
from simstudy.dgp.blemishes import Blemished
from simstudy.dgp.components import can_lengthen, lengthened, signature_without, without_partial
from simstudy.dgp.parameters import MAX_LENGTH, brief, length
from simstudy.dgp.real_series import Collection


def with_future(process: Callable[..., Any], h: int) -> Callable[..., Any]:
    """A process that draws further points, and keeps them from the methods.

    A built-in gives the same n points as it does alone: a break stays where it was. A process of
    your own is called with n + h in place of `n`. If `n` shapes it in any other way, give it a
    parameter `future=0`: it then gets `n` unchanged and `future=h`, and returns n + future points.

    Parameters
    ----------
    process : callable
        Any process. Of a `collection`, the end of each series is held back.
    h : int or Param
        How many points to hold back.

    Returns
    -------
    callable
        A process that returns a `Sample`, with those points as `truth["future"]`. Of several
        series it has shape (h, k), and of data `(y, X)` it is a pair too.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> sample = dgp.with_future(dgp.level_break, 2)(rng, n=4, shift=3, sigma=0)
    >>> sample.data, sample.truth["future"]
    (array([0., 0., 3., 3.]), array([3., 3.]))
    """
    if isinstance(process, Blemished):  # forecasts are scored against the unaltered series
        return dataclasses.replace(process, process=with_future(process.process, h))
    return WithFuture(without_partial(process), h)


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
        if not (isinstance(self.process, Process) or self.replicates or can_lengthen(self.process)):
            raise OptionError(
                f"with_future cannot lengthen {self.__name__}, which has no parameter n or future."
            )

    def __call__(self, *values: Any, **named: Any) -> Sample:
        h, n = options.whole_number("h", self.h), None
        if isinstance(self.process, Process):
            rng, *rest = values or (named.pop("rng", None),)
            drawn = self.process.extended(rng, h, *rest, **named)
        elif isinstance(self.process, Collection):
            rng, drawn = None, self.process.holding_back(h, *values, **named)
        elif self.replicates:
            rng, drawn = None, self.process(*values, **named)
        else:
            call = self.__signature__.bind(*values, **named)
            call.apply_defaults()
            rng = call.arguments.get("rng")
            n = length(call.arguments["n"]) if "n" in call.arguments else None
            process = (
                self.process if isinstance(rng, np.random.Generator) else batch_form(self.process)
            )
            drawn = process(**lengthened(self.process, call.arguments, h))
        sample = drawn if isinstance(drawn, Sample) else Sample(drawn)
        stacked = self.batched and not isinstance(rng, np.random.Generator)
        past, future = _split(sample.data, n, h, stacked)
        return Sample(past, {**sample.truth, "future": future})

    def truths(self, **parameters: Any) -> dict[str, Any]:
        return self.process.truths(**parameters) if hasattr(self.process, "truths") else {}

    def check(self, **parameters: Any) -> None:
        if isinstance(self.process, Process):
            self.process.extended([], options.whole_number("h", self.h), **parameters)
        elif hasattr(self.process, "check"):
            self.process.check(**parameters)

    @property
    def batched(self) -> bool:
        return is_batched(self.process)

    @property
    def replicates(self) -> int | None:
        """How many there are, if the process is a collection of real series."""
        return getattr(self.process, "replicates", None)

    @property
    def __name__(self) -> str:
        return name_of(self.process)

    @property
    def __signature__(self) -> inspect.Signature:
        return signature_without(self.process, "future")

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
    if n is None and points <= h:
        raise OptionError(f"the series has {points} points, too few to hold back {h}.")
    if n is not None and points != n + h:
        raise OptionError(
            f"to hold back {h} points the process must return n + {h}, but it returned {points}."
        )
    if stacked:
        return np.asarray(data)[:, :-h].copy(), np.asarray(data)[:, -h:].copy()
    by_position = data.iloc if hasattr(data, "iloc") else np.asarray(data)
    return by_position[:-h], by_position[-h:]
