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
    """What plots of estimates share."""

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

    def facets(self, source: Source, rows: Indexed, shown: Sequence[str]) -> Facets:
        facets = super().facets(source, rows, shown)
        rows = facets.rows
        if not isinstance(self, Heatmap):  # which hatches the cells
            facets = facets.warning(*left_out_note(rows["failed"], rows["replicates"]))
        facets.notes.extend(self.naming.averaged(rows, names(self.over)))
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

    def colour_by(self, rows: Indexed, colour: Names, shown: Sequence[str]) -> list[str]:
        """The dimensions given; else the method, or the first other with few enough levels."""
        if colour:
            return names(colour)
        free = unshown(rows, [*shown, *names(self.col), *names(self.row)])
        return ["method"] if "method" in free else [n for n in free if len(rows.used(n)) <= 8][:1]


@dataclass(frozen=True)
class Heatmap(EstimatePlot):
    """A measure as colours over two dimensions, with a panel for each method.

    A rate has the scale 0 to 100%. A `Share` shows the most frequent category, unless `category`
    is placed or chosen. A cell where more than 5% of replicates are left out is hatched.

    Parameters
    ----------
    measure : str or list of str
    x, y : str
        The dimensions along the axes.
    centre : float, optional
        A value, such as a test's nominal level, from which the colours diverge. By default a
        coverage's level, or zero for a bias or difference.
    difference : (str, str), optional
        Show the first method's estimate less the second's.
    annotate : bool, optional
        Whether cells carry their values. By default they do if they are few.
    over : str or list of str, optional
        Dimensions to average over, which the figure then says.
    limits : (float, float), optional
        Those of the estimates. For a rate they are fractions, as 0.05 is.
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Heatmap("detected", x="mu", y="n"))
    Heatmap of detected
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
    """A measure against one dimension, with its 95% Monte Carlo intervals.

    Where `x` is not a number, points with error bars replace lines.

    Parameters
    ----------
    measure : str or list of str
        Several measures each have their own scale, unless `colour="measure"`.
    x : str
    colour : str or list of str, optional
        The dimension that gets a line for each level, by default the method. Of several, the first
        chooses the colour and the others the dashes.
    bands : bool, default True
        Whether to draw the intervals.
    reference : float or list of float, optional
        Values to rule a line at.
    log_x, log_y : bool, optional
        By default only lengths that double are put on a log axis.
    share_y : bool, default True
        Whether panels share their vertical scale.
    over : str or list of str, optional
        Dimensions to average over, which the figure then says.
    limits : (float, float), optional
        Those of the estimates. For a rate they are fractions, as 0.05 is.
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Curves("power", x="phi", colour=["method", "n"], reference=0.05))
    Curves of power
    """

    x: str
    _: KW_ONLY
    colour: Names = None
    bands: bool = True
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
    """A `Share` measure's categories as stacked bars.

    Parameters
    ----------
    measure : str
    x : str, default "method"
        The dimension that gets a bar for each level.
    over : str or list of str, optional
        Dimensions to average over, which the figure then says.
    limits : (float, float), optional
        Those of the estimates. For a rate they are fractions, as 0.05 is.
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Shares("model", x="n"))
    Shares of model
    """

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
    """Every cell along one axis, with a step line for each method.

    Parameters
    ----------
    measure : str
    loops : list of str, optional
        Dimensions from the slowest to the fastest; any that are left out come after.
    colour, reference
        As for `Curves`.
    over : str or list of str, optional
        Dimensions to average over, which the figure then says.
    limits : (float, float), optional
        Those of the estimates. For a rate they are fractions, as 0.05 is.
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    References
    ----------
    Rücker, G. and Schwarzer, G. (2014). Presenting simulation results in a nested loop plot. BMC
    Medical Research Methodology 14, 129.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.NestedLoop("bias", loops=["n", "phi"]))
    NestedLoop of bias
    """

    loops: Names = None
    _: KW_ONLY
    colour: Names = "method"
    reference: float | Sequence[float] | None = None

    @property
    def shown(self) -> list[str]:
        return [*names(self.loops), *names(self.colour)]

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
