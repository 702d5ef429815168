"""Finding the few wild replicates that make most of an estimate, as separated fits do."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.groups import Groups
from simstudy.analysis.measures.base import Average, Measure
from simstudy.analysis.measures.estimators import RMSE, Mean
from simstudy.analysis.measures.spreads import EmpiricalSE, ModelSE, RelativeSEError
from simstudy.analysis.measures.view import View
from simstudy.core.arrays import Booleans, Floats
from simstudy.core.grid import describe
from simstudy.core.phrases import counted, joined
from simstudy.store.manifest import Manifest
from simstudy.store.tallies import replay_line

_AVERAGES = (Average, RMSE, EmpiricalSE, ModelSE, RelativeSEError)
"""The measures whose `influence` is a term for each replicate, without any bound."""
_BODY = 0.9
"""The share of a cell's terms that set its scale, so that "a few" is at most a tenth."""
_FAR = 10
"""How many times further from the median than that body a wild term lies: 16 standard deviations
of a normal error, or 5 if it is squared."""
_FEWEST = 20
"""With fewer replicates, the wild one would itself set the scale."""
_SUSPECT_DISTANCE, _SUSPECT_SHARE = 2.5, 0.3
"""A tenth of the terms that hold all the variance lie 3 standard deviations out. Normal terms have
10% of their variance beyond 2.5, so their cells are passed over without being sorted."""
_MOST_REPLAYS = 3


class _Case(NamedTuple):
    measure: str
    cell: int
    label: str
    estimate: float
    without: float
    used: int
    wild: list[int]
    """The replicates' numbers, the wildest first."""


@dataclass
class Wild:
    """Collects such estimates, block by block."""

    cases: dict[str, list[_Case]] = field(default_factory=lambda: defaultdict(list))

    def look(
        self, name: str, measure: Measure, view: View, output: str, found: groups.Estimate
    ) -> None:
        """`found` is the measure's estimate from this view."""
        if not isinstance(measure, _AVERAGES) or measure.is_rate:
            return
        everything = view.subsample(np.ones(len(view.rows.cell), dtype=bool))
        terms = measure.influence(everything, output, {})[1]
        if isinstance(measure, Mean) and not ((terms < 0) | (terms > 1)).any():
            return  # p-values and shares are often as skewed, but have bounds
        wild, distance = _wild(view.groups, terms)
        if not wild.any():
            return
        without = next(measure.estimate(view.subsample(~wild), output))[1].estimate
        moved = ~(abs(found.estimate - without) < abs(found.estimate) / 2) & np.isfinite(without)
        slices = view.groups.slices()
        for index in np.flatnonzero(moved & (view.groups.sum(wild) > 0)):
            rows = slices[index].start + np.flatnonzero(wild[slices[index]])
            numbers = view.rows.replicate[rows[np.argsort(-distance[rows], kind="stable")]]
            place = name, int(view.groups.cells[index]), describe(view.label)
            values = found.estimate[index], without[index], int(found.replicates[index])
            self.cases[view.method].append(_Case(*place, *values, numbers.tolist()))

    def notes(self, manifest: Manifest) -> Iterator[str]:
        """A note for each method, on the estimate that its wild replicates move most."""
        for method, cases in self.cases.items():
            worst = max(cases, key=lambda case: (abs(case.estimate - case.without), -case.cell))
            cell, shown = manifest.cells[worst.cell], worst.wild[:_MOST_REPLAYS]
            measures = joined([repr(name) for name in dict.fromkeys(c.measure for c in cases)])
            place = ", ".join(filter(None, [describe(cell), worst.label])) or "the only cell"
            lines = [replay_line(manifest, method, cell, n) or f"replicate {n}" for n in shown]
            yield (
                f"A few replicates make most of {measures} for {method}, in "
                f"{counted(len({case.cell for case in cases}), 'cell')}. At {place}, "
                f"{worst.measure!r} is {_brief(worst.estimate)}, but {_brief(worst.without)} "
                f"without {len(worst.wild):,} of its {worst.used:,} replicates. Consider a median, "
                "or where= to leave such fits out and count them. The most extreme:"
                + "".join(f"\n  {line}" for line in lines)
            )


def _brief(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _wild(cells: Groups, terms: Floats) -> tuple[Booleans, Floats]:
    """The terms far from the rest of their cell, if they hold most of its variance, and how far
    each lies. An infinite term is always wild."""
    wild, finite = np.isinf(terms), np.isfinite(terms)
    distance = np.where(wild, np.inf, 0)
    cells, values = (cells, terms) if finite.all() else (cells.keep(finite), terms[finite])
    squares = cells.deviations(values)[1] ** 2
    total = cells.sum(squares)
    outer = squares > cells.repeat(_SUSPECT_DISTANCE**2 * total / cells.sizes)
    suspect = (cells.sum(squares * outer) > _SUSPECT_SHARE * total) & (cells.sizes >= _FEWEST)
    if suspect.any():
        rows = cells.repeat(suspect)
        cells, values = Groups(cells.cells[suspect], cells.sizes[suspect]), values[rows]
        own = abs(values - cells.repeat(groups.quantiles(cells, values, [0.5])[0].estimate))
        body = groups.quantiles(cells, own, [_BODY])[0].estimate
        far = own > cells.repeat(_FAR * body)
        # Without any spread in the body, as with a count that is mostly 0, nothing is far.
        far &= cells.repeat((body > 0) & (cells.sum(own**2 * far) > cells.sum(own**2) / 2))
        places = np.flatnonzero(finite)[rows]
        wild[places], distance[places] = far, own
    return wild, distance
