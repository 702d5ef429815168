"""Running each cell until its Monte Carlo error is small enough."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np

from simstudy.core import options
from simstudy.core.errors import OptionError

if TYPE_CHECKING:
    import pandas as pd

MAX_REPLICATES = 1_000_000_000
_FIRST_ROUND = 100
# An unbounded measure may hang on rare, large values. This many replicates nearly always show
# those that come in one replicate of 200.
_LEAST_UNBOUNDED = 1000
# Between rounds, a well-behaved variance hardly ever changes by this factor. One that does rests on
# a few values, and stopping there left 95% intervals covering 85%, where going on gives 92%.
_SETTLED = 2
# Smaller rounds would be too many, and larger ones would trust an early error too far.
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 4


@dataclass(frozen=True)
class Precision:
    """As a study's `replicates`, run each cell until a measure's Monte Carlo error is small enough.

    Each cell grows in rounds, until every method meets the target. A rate gets at least 100
    replicates, and is judged at the least favourable end of its interval, so that a run of zeros
    does not end a cell early and stopping adds next to no bias. Any other measure gets at least
    1,000, since a few rare values may decide it, and goes on until its variance has stopped
    doubling or halving between rounds. A cell that serves as the null of others, as for
    size-adjusted power, grows with them.

    Parameters
    ----------
    measure : str
        The name of one of the study's measures.
    mcse : float
        The largest Monte Carlo standard error to accept.
    at_most : int, default 100_000
        The most replicates in a cell. The run says how many cells stopped there.

    Examples
    --------
    >>> from simstudy import Grid, Precision, Study, dgp
    >>> target = Precision("value", mcse=0.1)
    >>> study = Study(dgp.random_walk, Grid(n=[4, 16]), {"last": lambda y: y[-1]}, target)
    >>> bool((study.run(jobs=1, quiet=True).summary()["mcse"] <= 0.1).all())
    True
    """

    measure: str
    _: KW_ONLY
    mcse: float
    at_most: int = 100_000

    def __post_init__(self) -> None:
        if not isinstance(self.measure, str):
            raise OptionError("Precision takes the name of one of the study's measures.")
        if options.number("mcse", self.mcse) <= 0:
            raise OptionError(f"mcse must be above 0, not {self.mcse}.")
        options.whole_number("at_most", self.at_most, 1, MAX_REPLICATES)

    @property
    def first_round(self) -> int:
        return min(_FIRST_ROUND, int(self.at_most))

    def next_round(
        self,
        counts: list[int],
        summary: "pd.DataFrame",
        *,
        is_rate: bool,
        earlier: "pd.DataFrame | None" = None,
    ) -> list[int]:
        """New counts, from the measure's summary so far and that of the round before. They stay
        the same in finished cells."""
        if not is_rate and min(counts) < (least := min(_LEAST_UNBOUNDED, int(self.at_most))):
            return [max(count, least) for count in counts]
        summary = summary[(summary["replicates"] > 0) & summary["estimate"].notna()]
        cell, used = summary["cell"].to_numpy(), summary["replicates"].to_numpy(float)
        error = likely = summary["mcse"].to_numpy(float)
        if is_rate:
            worst = np.clip(0.5, summary["lower"].to_numpy(float), summary["upper"].to_numpy(float))
            error = np.fmax(np.sqrt(worst * (1 - worst) / used), likely)
        else:
            # With no spread yet, allow for an event too rare to have shown: the rule of three.
            error = np.where(error == 0, 3 / used, np.nan_to_num(error, nan=np.inf))
        shortfall = np.nan_to_num((likely / self.mcse) ** 2, nan=_MOST_GROWTH)
        wanted = np.where(likely > 0, np.clip(shortfall, _LEAST_GROWTH, _MOST_GROWTH), 2)
        growth = np.ones(len(counts))
        np.maximum.at(growth, cell, np.where(error <= self.mcse, 1, wanted))
        if not is_rate and earlier is not None:
            change = (_variances(summary) / _variances(earlier)).dropna()
            unsettled = change[(change > _SETTLED) | (change < 1 / _SETTLED)]
            np.maximum.at(growth, unsettled.index.get_level_values("cell").to_numpy(int), 2)
        return np.minimum(np.ceil(growth * counts), self.at_most).astype(int).tolist()


def _variances(summary: "pd.DataFrame") -> "pd.Series":
    """The variance of one replicate, summed over the labels of each cell and method."""
    variances = summary["mcse"] ** 2 * summary["replicates"]
    return variances.groupby([summary["cell"], summary["method"].astype(str)]).sum()
