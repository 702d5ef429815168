"""How often a bootstrap test would reject, from one draw in each replicate."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.groups import Groups
from simstudy.analysis.measures.base import Influence, Labelled
from simstudy.analysis.measures.critical_values import (
    AtCriticalValue,
    Draws,
    Power,
    added_variance,
    errors_by_replicate,
    power_at,
)
from simstudy.analysis.measures.view import View

_USUAL_LEVEL = 0.05


@dataclass(frozen=True)
class WarpSpeed(AtCriticalValue):
    """The rejection rate of a bootstrap test, from `methods.Bootstrap(..., draws=1)`.

    The draws of all a cell's replicates give one critical value. That matches the full bootstrap
    when the draws' distribution varies little from one replicate to another, as for a statistic
    that is asymptotically pivotal.

    Parameters
    ----------
    output, draw : str, default "statistic" and "bootstrap_statistic"
        The statistic, and its one bootstrap draw.
    tail : {"lower", "upper", "both"} or dict by method, optional
        By default that of the `Bootstrap`.
    level : float, optional
        The test's nominal level, by default that of the `Bootstrap`, or else 0.05. For an estimate
        with its truth as `null_value`, one less the rate is the coverage of the interval.
    methods, where, common
        As for `Measure`.

    Returns
    -------
    The rate. Its error includes that of the critical value, and is missing until three draws lie
    beyond it.

    References
    ----------
    Giacomini, R., Politis, D. N. and White, H. (2013). A warp-speed method for conducting Monte
    Carlo experiments involving bootstrap estimators. Econometric Theory 29, 567-589.

    Examples
    --------
    >>> import numpy as np, pandas as pd, simstudy
    >>> draws = np.linspace(0, 1, 200)
    >>> table = pd.DataFrame({"statistic": draws + 0.25, "bootstrap_statistic": draws})
    >>> table = table.assign(n=100, method="test", replicate=range(200))
    >>> rate = simstudy.measures.WarpSpeed(tail="upper")
    >>> results = simstudy.from_table(table, parameters=["n"], measures={"power": rate})
    >>> results.summary()["estimate"].round(2).item()
    0.3
    """

    output: Any = "statistic"
    _: KW_ONLY
    draw: str = "bootstrap_statistic"
    level: Any = None

    def __post_init__(self) -> None:
        if self.level is None:
            replace(self, level=_USUAL_LEVEL)  # which checks the other options
        else:
            super().__post_init__()

    @property
    def other_outputs(self) -> list[str]:
        return [self.draw]

    def estimate(self, view: View, output: str) -> Labelled:
        rate, added = np.full((2, len(view.groups.cells)), np.nan)
        n = np.zeros(len(rate), dtype=int)
        for index, power, sample, null in self._cells(view, output):
            rate[index], n[index] = power.rejected.mean(), len(power.rejected)
            added[index] = added_variance(power, sample, null)
        yield {}, groups.widened(groups.proportion(rate * n, n), added)

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        runs = [np.zeros(0)] * len(view.groups.cells)
        for index, power, sample, null in self._cells(view, output):
            runs[index] = errors_by_replicate(power, sample, null)
        return Groups.joining(view.groups.cells, runs)

    def _cells(self, view: View, output: str) -> Iterator[tuple[int, Power, Draws, Draws]]:
        statistic, drawn = view.numbers(output), view.numbers(self.draw)
        own = "bootstrap_level" in view.rows.outputs
        levels = np.full(len(drawn), self.level or _USUAL_LEVEL)
        if own and self.level is None:
            levels = view.numbers("bootstrap_level")
        cells = zip(view.groups.cells.tolist(), view.groups.slices(), strict=True)
        for index, (cell, rows) in enumerate(cells):
            given = ~np.isnan(statistic[rows]) & ~np.isnan(drawn[rows])
            if (tail := self.tail_of(view, "statistic" if own else output, cell)) is None:
                view.withhold([cell], 'its tail is not known. Give tail="lower", "upper" or "both"')
            elif given.any():
                replicate = view.rows.replicate[rows][given]
                sample, null = (Draws(replicate, each[rows][given]) for each in (statistic, drawn))
                yield index, power_at(sample, null, tail, levels[rows][given][0]), sample, null
