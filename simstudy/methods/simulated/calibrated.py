"""A test from any statistic, by simulating its law under a null process."""

import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from simstudy.core import options, streams
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.binding import Binding, description, name_of
from simstudy.core.errors import OptionError, StudyError, UnusableSeriesError
from simstudy.core.laws import PROVIDER, Law, Simulation
from simstudy.core.protocol import Unrepeatable
from simstudy.dgp.base import Process
from simstudy.dgp.components import generator_name
from simstudy.dgp.resampling.base import draws_of
from simstudy.methods.failures import worked
from simstudy.methods.shapes import Batch
from simstudy.methods.simulated.base import VALUES_AT_A_TIME, Simulated, pvalues
from simstudy.methods.wrapping import generator_of

Shapes = tuple[tuple[int, ...], ...]
"""The shape of each part of one replicate's data."""

_LAWS_IN_MEMORY = 256
_MOST_ROWS = 1000
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False)
class Calibrated(Simulated):
    """A test from any statistic, with its law simulated under a null process.

    The law is simulated once for each length and set of parameters, from a stream of its own, so
    it is the same in every worker. In a study its draws are work like any other: they are spread
    over the workers, stored with the results, and each under the time limit. The study adds the
    error that all replicates share through the law to the Monte Carlo error of a rejection rate.

    Parameters
    ----------
    method : method or function
        It gets parameters from the grid, and `rng`, as it would by itself.
    null : process
        It is given the length of the data as `n`. It gets nothing else from the grid by name, so
        fix its other parameters with `using`, to values or to a `Param`.
    draws : int
        How many replicates of the null are simulated.
    output : str
        The statistic: a number or a labelled vector.
    tail : {"lower", "upper", "both"}, optional
        Which values reject. A built-in test knows its own. `"both"` has equal tails.
    level : float, optional
        By default that of `method`, or 0.05.
    seed : int
        Another seed gives another simulation of the same law.

    Returns
    -------
    statistic, pvalue, reject
        With the method's other outputs. The p-value is (1 + the draws that are as extreme) /
        (1 + the draws), and it rejects at or below `level`. Draws that fail are left out.
    pvalue_mcse, level
        How much the p-value would vary between simulations of the law, and the level.

    References
    ----------
    Dufour, J.-M. (2006). Monte Carlo tests with nuisance parameters: a general approach to
    finite-sample inference and nonstandard asymptotics. Journal of Econometrics 133, 443-477.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> def crossings(y):
    ...     return np.count_nonzero(np.diff(y > y.mean()))
    >>> test = methods.Calibrated(crossings, null=dgp.random_walk, draws=999, tail="upper")
    >>> test(dgp.ar(np.random.default_rng(1), n=200, phi=0.3))["pvalue"]
    0.001
    """

    null: Callable[..., Any]
    draws: int = 20_000
    _: KW_ONLY
    seed: int = 0

    def check_options(self) -> None:
        super().check_options()
        self.settle_tail()
        self.require_draws(self.draws, self.tail)
        options.whole_number("seed", self.seed)
        generator_name("null", self.null)
        if missing := [n for n in Binding(self.null, takes_data=False).required if n != "n"]:
            fix = "using" if isinstance(self.null, Process) else "functools.partial"
            raise OptionError(
                f"The null {name_of(self.null)} needs {missing[0]}, and takes nothing but n from "
                f"the grid. Fix it with {fix}, to a value or to Param({missing[0]!r})."
            )

    @property
    def random(self) -> bool:
        return generator_of(self.method) is not None

    def compute(self, *batch: Floats, rngs: Any = None, **named: Any) -> Outputs:
        values, observed = self.evaluate(batch, rngs, named)
        if not worked(observed["failure"]).any():
            return {"failure": observed["failure"]}
        law = _law(self, _simulation(self, tuple(part.shape[1:] for part in batch), named))
        if 2 * len(law.causes) > self.draws:
            cause = law.causes[0]
            raise UnusableSeriesError(f"the method failed on most draws of the null: {cause}")
        pvalue, count = np.full((2, *values.shape), np.nan)
        for label, ordered in enumerate(law.ordered):
            statistic, count[:, label] = values[:, label], len(ordered)
            at_most = np.searchsorted(ordered, statistic, side="right")
            at_least = len(ordered) - np.searchsorted(ordered, statistic, side="left")
            pvalue[:, label] = pvalues(at_most, at_least, len(ordered), self.tail)
        pvalue[np.isnan(values)] = np.nan
        sides = 2 if self.tail == "both" else 1
        results = {
            "statistic": values,
            "pvalue": pvalue,
            "reject": pvalue <= self.size,
            "pvalue_mcse": np.sqrt(pvalue * (sides - pvalue) / count),
        }
        found = self.labelled(results, observed) | {"level": np.full(len(values), self.size)}
        return found | {n: v for n, v in self.others(observed).items() if n not in found}


def _simulation(test: Calibrated, shapes: Shapes, named: Mapping[str, Any]) -> Simulation:
    """The statistic on replicates of the null."""
    what = [description(test.method), test.output, description(test.null), shapes[0]]
    stream, pool = streams.stream(int(test.seed), "a null law", repr(what)), streams.Generators()

    def draw(numbers: Sequence[int]) -> tuple[Floats, Causes]:
        rngs = pool.at([(stream, number) for number in numbers])
        with warnings.catch_warnings(record=True):  # they say nothing of the replicate at hand
            batch = _shaped(draws_of(test.null, rngs, shapes[0][0]), shapes)
            values, outputs = test.evaluate(batch, rngs, named)
        return values, outputs["failure"]

    name = re.sub(
        r" at 0x\w+", "", repr((test.method, test.null, test.draws, stream, shapes, named))
    )
    return Simulation(name, int(test.draws), sum(map(math.prod, shapes)), draw)


def _shaped(batch: Batch, shapes: Shapes) -> Batch:
    drawn = tuple(part.shape[1:] for part in batch)
    if [*map(_without_ones, drawn)] != [*map(_without_ones, shapes)]:
        raise UnusableSeriesError(
            f"the null gives data of shape {' and '.join(map(str, drawn))}, and the method "
            f"was given {' and '.join(map(str, shapes))}"
        )
    return tuple(part.reshape(-1, *shape) for part, shape in zip(batch, shapes, strict=True))


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


_laws: dict[tuple[int, str], tuple[Calibrated, Law]] = {}
"""By the id of its test, which is kept so that the id is not used again."""


def _law(test: Calibrated, simulation: Simulation) -> Law:
    """A study's law, or one from memory unless a function of the user's has changed its answers."""
    if (provider := PROVIDER.get()) and (law := provider(simulation)):
        return law
    key = id(test), simulation.name
    _, law = _laws.pop(key, (test, None))
    if law is None or not _repeats(test, law, simulation):
        law = _simulated(simulation)
        if not _repeats(test, law, simulation):
            raise StudyError(
                f"{name_of(test.method)} or its null gives other values each time, so it has "
                "no one law. Take random numbers from an argument named rng."
            )
    _laws[key] = test, law
    if len(_laws) > _LAWS_IN_MEMORY:
        del _laws[next(iter(_laws))]
    return law


def _repeats(test: Calibrated, law: Law, simulation: Simulation) -> bool:
    if isinstance(test.method, Unrepeatable):
        return True
    if not law.telling_draws:
        return bool(np.isnan(simulation.draw([0])[0]).all())
    return law.repeats(simulation, law.telling_draws[0], _ROUNDING)


def _simulated(simulation: Simulation) -> Law:
    numbers = range(simulation.draws)
    step = min(VALUES_AT_A_TIME // simulation.width or 1, _MOST_ROWS)
    found = [simulation.draw(numbers[first : first + step]) for first in numbers[::step]]
    labels = max(values.shape[1] for values, _ in found)
    values = np.concatenate([np.broadcast_to(v, (len(v), labels)) for v, _ in found])
    return Law(values, [cause for _, causes in found for cause in causes if cause])
