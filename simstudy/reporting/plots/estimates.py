"""Plots of a measure's estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from simstudy.analysis.facets import Facets, left_out_note, unshown
from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.levels import names
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.intervals import Coverage
from simstudy.analysis.measures.rates import Share
from simstudy.analysis.reader import require_fractions
from simstudy.analysis.source import Source
from simstudy.core import options
from simstudy.core.errors import OptionError, StudyError
from simstudy.reporting.plots.base import Limits, Names, Plot


@dataclass(frozen=True)
class Scale:
    """How a figure shows the estimates."""

    label: str
    percent: bool
    limits: Limits
    references: list[float]


@dataclass(frozen=True)
class EstimatePlot(Plot):
    """`over` names dimensions to average over, which the figure then says. `limits` are those of
    the estimates; for a rate they are fractions, as 0.05 is.
    """

    measure: str | Sequence[str]
    _: KW_ONLY
    over: Names = None
    limits: Limits = None

    def __post_init__(self) -> None:
        if not isinstance(self.measure, str | list | tuple) or not self.measure:
            raise OptionError(
                f"The first argument of {type(self).__name__} is the name of one of the study's "
                f"measures, and cannot be {self.measure}."
            )
        super().__post_init__()

    @property
    def subject(self) -> str:
        return " and ".join(self.measure_names)

    @property
    def measure_names(self) -> list[str]:
        return names(self.measure)

    @property
    def placed(self) -> list[str]:
        return [*super().placed, *names(self.over)]

    @property
    def axes(self) -> list[str]:
        """The dimensions without which a row has no place."""
        return self.shown

    def check_kinds(self, measures: Mapping[str, Measure]) -> None:
        require_fractions(measures, [*(self.limits or ()), *self.references])

    def gather(self, source: Source) -> None:
        rows = self.estimates(source)
        for name in {*self.placed} - {*names(self.over)}:
            rows.code(name)

    def estimates(self, source: Source) -> Indexed:
        rows = source.select(self.measure, self.where)
        for name in self.axes:
            rows = rows.take(rows.code(name) != ABSENT)
        if not len(rows):
            raise StudyError(f"No cell has {' and '.join(self.axes)}.")
        return rows.pooled(names(self.over))

    def facets(self, rows: Indexed, shown: Sequence[str]) -> Facets:
        facets = super().facets(rows, shown)
        if not isinstance(self, Heatmap):  # which hatches the cells
            facets.notes.extend(left_out_note(facets.rows["failed"], facets.rows["replicates"]))
        facets.notes.extend(self.naming.averaged(facets.rows, names(self.over)))
        return facets

    def scale(self, source: Source, *only: str) -> Scale:
        """For all the plot's measures, or `only` some. Without a reference, a coverage has its
        nominal level, and a bias or difference zero."""
        shown = only or self.measure_names
        measures = list(map(source.measure, shown))
        references = self.references
        if getattr(self, "reference", None) is None and not references:
            usual = {m.level if isinstance(m, Coverage) else m.neutral for m in measures}
            references = sorted(value for value in usual if value is not None)
        percent = all(measure.in_percent for measure in measures)
        return Scale(", ".join(map(self.naming, shown)), percent, self.limits, references)

    def colour_by(self, rows: Indexed, colour: str | None, shown: Sequence[str]) -> list[str]:
        """The dimension given; else the method, or the first other with few enough levels."""
        if colour:
            return [colour]
        free = unshown(rows, [*shown, *names(self.col), *names(self.row)])
        return ["method"] if "method" in free else [n for n in free if len(rows.used(n)) <= 8][:1]


@dataclass(frozen=True)
class Heatmap(EstimatePlot):
    """A measure over the dimensions `x` and `y`, with a panel for each method.

    A rate has the scale 0 to 100% unless `limits` are given. With `centre`, such as a test's
    nominal level, colours diverge from it. `difference=("a", "b")` shows method a's estimate less
    b's. A `Share` shows the most frequent category, unless `category` is placed or chosen. Few
    cells carry their values, which `annotate` forces or forbids. A cell where more than 5% of
    replicates are left out is hatched.
    """

    x: str
    y: str
    _: KW_ONLY
    centre: float | None = None
    difference: tuple[str, str] | None = None
    annotate: bool | None = None

    def __post_init__(self) -> None:
        if self.centre is not None:
            options.number("centre", self.centre)
        super().__post_init__()
        if (
            self.references
            and self.limits
            and not self.limits[0] < self.references[0] < self.limits[1]
        ):
            raise OptionError(f"centre must lie between the limits, not at {self.centre}.")
        if self.difference is not None and len(set(names(self.difference))) != 2:
            raise OptionError(f"difference is a pair of methods, not {self.difference!r}.")

    @property
    def shown(self) -> list[str]:
        return [self.x, self.y]

    @property
    def references(self) -> list[float]:
        return [] if self.centre is None else [self.centre]

    @property
    def named_methods(self) -> list[str]:
        return [*super().named_methods, *names(self.difference)]

    def estimates(self, source: Source) -> Indexed:
        rows = super().estimates(source)
        return _difference(rows, *self.difference) if self.difference else rows


@dataclass(frozen=True)
class Curves(EstimatePlot):
    """A measure, or a list of them, against `x`, with bands for the 95% Monte Carlo intervals.

    `colour` names the dimension that gets a line for each level, by default the method. Where `x`
    is not a number, points with error bars replace lines. `reference` is a value, or several, to
    rule a line at. Lengths that double are put on a log axis unless `log_x` says otherwise. Panels
    share their vertical scale unless `share_y` is false.
    """

    x: str
    _: KW_ONLY
    colour: str | None = None
    reference: float | Sequence[float] | None = None
    log_x: bool | None = None
    log_y: bool = False
    share_y: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.log_y and self.limits and self.limits[0] <= 0:
            raise OptionError(f"A log scale needs limits above zero, not {self.limits!r}.")

    @property
    def shown(self) -> list[str]:
        return [self.x, *names(self.colour)]

    @property
    def axes(self) -> list[str]:
        return [self.x]


@dataclass(frozen=True)
class Shares(EstimatePlot):
    """A `Share` measure's categories as stacked bars, one for each level of `x`."""

    x: str = "method"

    @property
    def shown(self) -> list[str]:
        return [self.x, "category"]

    def check_kinds(self, measures: Mapping[str, Measure]) -> None:
        super().check_kinds(measures)
        for name, measure in measures.items():
            if not isinstance(measure, Share):
                raise StudyError(f"Shares needs a Share measure, and {name!r} is {measure}.")


@dataclass(frozen=True)
class NestedLoop(EstimatePlot):
    """Every cell along one axis, with a step line for each method (Rücker and Schwarzer, 2014).

    `loops` orders the dimensions from the slowest to the fastest; any that it leaves out come
    after. `colour` and `reference` are as for `Curves`.
    """

    loops: Names = None
    _: KW_ONLY
    colour: str = "method"
    reference: float | Sequence[float] | None = None

    @property
    def shown(self) -> list[str]:
        return [*names(self.loops), self.colour]

    @property
    def axes(self) -> list[str]:
        return []


def _difference(rows: Indexed, first: str, second: str) -> Indexed:
    rows = rows.with_values(place=rows.group_numbers(list(rows.without("method").levels)))
    a, b = (rows.where({"method": method}).without("method") for method in (first, second))
    _, in_a, in_b = np.intersect1d(a["place"], b["place"], return_indices=True)
    if not len(in_a):
        raise StudyError(f"It needs estimates for both {first} and {second}.")
    a, b = a.take(in_a), b.take(in_b)
    return a.with_values(
        estimate=a["estimate"] - b["estimate"],
        mcse=np.hypot(a["mcse"], b["mcse"]),
        failed=np.maximum(a["failed"], b["failed"]),
        replicates=np.minimum(a["replicates"], b["replicates"]),
    )
