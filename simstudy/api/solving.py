"""Finding the value of one parameter at which a measure reaches a target.

Values are tried across a bracket, which then shrinks to the nearest two whose estimates are clearly
on either side of the target. That bracket is the interval. It assumes only that the measure crosses
the target once, and no shape for the curve.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.summary import expected, summarise
from simstudy.api.specification import Analysis
from simstudy.api.views import all_failed, manifest_of, measure_named, stop_because_all_failed, view
from simstudy.core import options
from simstudy.core.errors import NoSolutionError, StudyError
from simstudy.core.grid import Cell, cell_identity, describe, identity, plain_value
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.runner.scheduling.execution import Execution, Resources, again_after_a_difference
from simstudy.runner.scheduling.progress import Progress
from simstudy.store.store import Store

_POINTS = 7
_MOST_ROUNDS = 12
_CLEARLY = 2.4  # standard errors; above 1.96, as several values near the solution are each tested


@dataclass(frozen=True)
class Solution:
    """`value` with its 95% interval. `tried` has the estimate at each value that was tried."""

    parameter: str
    value: float
    lower: float
    upper: float
    tried: pd.DataFrame = field(repr=False, compare=False)

    def __str__(self) -> str:
        value, lower, upper = (
            f"{x:,}" if isinstance(x, int) else f"{x:.4g}"
            for x in (self.value, self.lower, self.upper)
        )
        return f"{self.parameter} = {value} (95% interval {lower} to {upper})"


@dataclass(frozen=True)
class Search:
    design: Design
    analysis: Analysis
    measure: str
    parameter: str
    at: dict[str, Any]

    def solve(
        self,
        target: float,
        between: tuple[float, float] | None,
        replicates: int,
        resources: Resources,
        *,
        quiet: bool,
    ) -> Solution:
        cell, (low, high), whole = self._setting(between)
        whole = whole and not self._takes_fractions(cell, low + 0.5, resources)
        progress, tried = Progress(quiet=quiet), pd.DataFrame()
        for _ in range(_MOST_ROUNDS):
            values = [v for v in _spaced(low, high, whole) if v not in tried.index]
            if not values:
                break
            progress.say(f"Trying {self.parameter} from {low:.6g} to {high:.6g}...")
            found = self._estimates(cell, values, replicates, resources)
            tried = pd.concat([tried, found]).sort_index() if len(tried) else found
            width = high - low
            low, high = self._bracket(tried.loc[low:high], target)
            if high - low > 0.7 * width:
                break
        value = _crossing(tried.loc[low:high], target)
        kind = int if whole else float
        value = np.ceil(value) if whole else value
        return Solution(self.parameter, kind(value), kind(low), kind(high), tried.reset_index())

    def _setting(self, between: tuple[float, float] | None) -> tuple[Cell, list[float], bool]:
        """The other parameters, the range, and whether only whole numbers were given."""
        design, name = self.design, self.parameter
        design.require_parameters([name, *self.at])
        at = {n: plain_value(n, value) for n, value in self.at.items()}
        cells = [
            c for c in design.cells if name in c and c.get("dgp") == at.get("dgp", c.get("dgp"))
        ]
        levels = [cell[name] for cell in cells if type(cell[name]) in (int, float)]
        if not levels:
            raise StudyError(f"The parameter {name!r} is not a number in those cells.")
        others = [n for n in design.parameters if n != name and n not in at]
        if vary := [n for n in others if len({identity(cell.get(n)) for cell in cells}) > 1]:
            raise StudyError(f"Give a value for {', '.join(vary)} too: it varies over the grid.")
        ends = (
            [min(levels), max(levels)]
            if between is None
            else [plain_value(name, v) for v in between]
        )
        for end in ends:
            options.number("between", end)
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise StudyError(f"Give a range of {name} to search, from low to high, not {ends}.")
        return cells[0] | at, ends, all(isinstance(v, int) for v in (*levels, *ends))

    def _takes_fractions(self, cell: Cell, value: float, resources: Resources) -> bool:
        """`mu=[0, 1]` looks like `n=[50, 100]`, and only trying a fraction tells them apart."""
        try:
            self._estimates(cell, [value], 10, resources)
        except StudyError:
            return False
        return True

    @again_after_a_difference
    def _estimates(
        self, cell: Cell, values: list[Any], replicates: int, resources: Resources
    ) -> pd.DataFrame:
        cells = self._with_nulls([cell | {self.parameter: value} for value in values])
        design = replace(self.design, cells=cells, where={}, most={})
        design.check(design.parameters)
        plan, store = Plan(design), Store(None)
        manifest = manifest_of(plan, replicates)
        with Execution(plan, store, resources, Progress(quiet=True)) as execution:
            execution.audit_early(manifest.replicates)
            execution.fill(manifest.replicates)
        stored = view(manifest, store, manifest.replicates)
        if all(map(all_failed, stored.blocks())):
            stop_because_all_failed(stored)
        named = {self.measure: measure_named(self.measure, self.analysis, stored)}
        blocks = stored.blocks(range(len(values)), expected(named))
        summary = summarise(named, blocks, design.parameters)
        if (methods := summary["method"].unique()).size > 1:
            raise StudyError(f"Name one method to solve for: {', '.join(methods)}.")
        if len(summary) != len(values):
            raise StudyError(
                f"The measure {self.measure!r} does not give one estimate for each cell."
            )
        columns = ["estimate", "mcse", "lower", "upper", "replicates", "failed"]
        return summary[columns].set_axis(pd.Index(values, name=self.parameter))

    def _with_nulls(self, cells: list[Cell]) -> list[Cell]:
        """Followed by the null cells that give them their critical values, if they need any."""
        measure = (self.analysis.measures or {}).get(self.measure)
        if not (measure and (null := measure.null_values)):
            return cells
        null = {name: plain_value(name, value) for name, value in null.items()}
        absent = {name for name, value in null.items() if value is None}
        nulls = [{n: v for n, v in (cell | null).items() if n not in absent} for cell in cells]
        further = {cell_identity(cell): cell for cell in nulls if cell not in cells}
        return [*cells, *further.values()]

    def _bracket(self, tried: pd.DataFrame, target: float) -> tuple[Any, Any]:
        gap = tried["estimate"] - target
        # The interval's half-width toward the target, as a rate of 0 has an `mcse` of 0.
        reach = (tried["upper"].where(gap < 0, tried["lower"]) - tried["estimate"]).abs()
        side = np.sign(gap[gap.abs() > reach * _CLEARLY / 1.96])
        crossings = np.flatnonzero(np.diff(side))
        if len(crossings) % 2:  # more than one is chance, or wiggles: the interval holds them all
            return side.index[crossings[0]].item(), side.index[crossings[-1] + 1].item()
        ends = " and ".join(
            f"{tried['estimate'].loc[x]:.3g} at {describe({self.parameter: x})}"
            for x in tried.index[[0, -1]]
        )
        verdict = "crosses {:g} more than once" if len(crossings) else "does not clearly cross {:g}"
        advice = "a narrower" if len(crossings) else "another"
        raise NoSolutionError(
            f"{self.measure} {verdict.format(target)} in this range: it is {ends}. "
            f"Try {advice} range."
        )


def _spaced(low: float, high: float, whole: bool) -> list[Any]:
    values = (
        np.geomspace(low, high, _POINTS) if high > 10 * low > 0 else np.linspace(low, high, _POINTS)
    )
    inner = [round(v) if whole else plain_value("", v) for v in values[1:-1].tolist()]
    return list(dict.fromkeys([low, *inner, high] if whole else map(float, [low, *inner, high])))


def _crossing(tried: pd.DataFrame, target: float) -> float:
    """Where a line through the estimates in the last bracket meets the target."""
    known = tried["estimate"].dropna()
    line = np.polynomial.Polynomial.fit(known.index, known - target, 1)
    return float(np.clip(line.roots()[0], known.index[0], known.index[-1]))
