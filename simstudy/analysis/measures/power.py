"""Power at a critical value that is itself simulated."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.groups import Estimate, Z
from simstudy.analysis.levels import key
from simstudy.analysis.measures.base import Labelled, Measure
from simstudy.analysis.measures.view import View
from simstudy.core import options
from simstudy.core.arrays import Floats, Integers
from simstudy.core.errors import OptionError, StudyError
from simstudy.core.grid import describe

Draws = tuple[Integers, Floats]
"""A cell's replicate numbers, and the statistic in each."""


@dataclass(frozen=True)
class SizeAdjustedPower(Measure):
    """How often a test rejects at the critical value that gives it exactly the size `level`.

    The output is a statistic or p-value. `null` gives the parameter values of the null hypothesis,
    such as `{"rho": 1}`: each cell takes its critical value from the null cell that shares its
    other parameters. `tail` is the side that rejects, "lower" (as for a p-value), "upper" or
    "both". Ties at the critical value are split at random. The error includes that of the critical
    value, and is missing until three null replicates lie beyond it.
    """

    _: KW_ONLY
    null: Mapping[str, Any]
    tail: str = "lower"
    level: float = 0.05

    spans_cells: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        options.one_of("tail", self.tail, ("lower", "upper", "both"))
        options.probability("level", self.level)
        if not isinstance(self.null, Mapping) or not self.null:
            raise OptionError(f'null is a dict such as {{"rho": 1}}, not {self.null!r}.')

    @property
    def in_percent(self) -> bool:
        return True

    def null_cells(self, cells: Mapping[int, Mapping[str, Any]]) -> dict[int, int]:
        """For each cell that has one, its null cell."""
        nulls: dict[tuple[str, ...], dict[Hashable, int]] = {}
        for number, cell in cells.items():
            if all(name in cell and key(cell[name]) == key(v) for name, v in self.null.items()):
                shared = tuple(sorted(cell.keys() - self.null.keys()))
                nulls.setdefault(shared, {})[key([cell[name] for name in shared])] = number
        found = {}
        for number, cell in cells.items():
            matches = [
                by_values[values]
                for shared, by_values in nulls.items()
                if (values := key([cell.get(name) for name in shared])) in by_values
            ]
            if len(matches) > 1 and number not in matches:
                raise StudyError(f"More than one cell could be the null of {describe(cell)}.")
            if matches:
                found[number] = number if number in matches else matches[0]
        return found

    def estimate(self, view: View, output: str) -> Labelled:
        values = view.numbers(output)
        present = view.groups.keep(~np.isnan(values))
        rows = dict(zip(view.groups.cells.tolist(), view.groups.slices(), strict=True))
        nulls = self.null_cells({cell: view.block.cells[cell] for cell in rows})

        def draws(cell: int | None) -> Draws:
            own = slice(0) if cell is None else rows[cell]
            given = ~np.isnan(values[own])
            return view.rows.replicate[own][given], values[own][given]

        found = [self._power(draws(cell), draws(nulls.get(cell))) for cell in rows]
        power, from_null = np.transpose(found)
        binomial = groups.proportion(power * present.sizes, present.sizes)
        mcse = np.sqrt(np.maximum(binomial.mcse**2 + from_null, 0))
        lower = power - np.sqrt(np.maximum((power - binomial.lower) ** 2 + Z**2 * from_null, 0))
        upper = power + np.sqrt(np.maximum((binomial.upper - power) ** 2 + Z**2 * from_null, 0))
        # In a null cell the power is the level, by construction.
        exact = np.array([nulls.get(cell) == cell for cell in rows]) & ~np.isnan(mcse)
        power[exact] = lower[exact] = upper[exact] = self.level
        mcse[exact] = 0
        yield {}, Estimate(power, mcse, lower.clip(0, 1), upper.clip(0, 1), present.sizes)

    def _power(self, draws: Draws, null: Draws) -> tuple[float, float]:
        """The power, and the variance that simulating the critical values adds to it."""
        if not len(null[1]) or not len(draws[1]):
            return np.nan, np.nan
        signs = {"lower": [1], "upper": [-1], "both": [1, -1]}[self.tail]
        size = self.level / len(signs)
        reach = min(Z * np.sqrt(size * (1 - size) / len(null[1])), size / 2, (1 - size) / 2)
        rejected, pull = np.zeros(len(draws[1])), np.zeros(len(null[1]))
        for sign in signs:
            values, null_values = sign * draws[1], sign * null[1]
            rejected += _rejections(values, null_values, size)
            less, more = (_rejections(values, null_values, size + d) for d in (-reach, reach))
            slope = (more - less).mean() / (2 * reach)
            pull += slope * _rejections(null_values, null_values, size)
        if len(pull) * size < 3:  # too few to place a critical value
            return rejected.mean(), np.nan
        # Cells may share their random numbers, and then the two errors partly cancel.
        _, ours, theirs = np.intersect1d(draws[0], null[0], assume_unique=True, return_indices=True)
        shared = (rejected - rejected.mean())[ours] @ (pull - pull.mean())[theirs]
        return rejected.mean(), (pull.var() - 2 * shared / len(rejected)) / len(pull)


def _rejections(values: Floats, null: Floats, size: float) -> Floats:
    """The chance of rejecting each value, by the lower-tail test with this size on `null`."""
    critical = np.quantile(null, size, method="inverted_cdf")
    at_critical = (size - np.mean(null < critical)) / np.mean(null == critical)
    return (values < critical) + at_critical * (values == critical)
