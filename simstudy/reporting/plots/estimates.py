"""Plots of a measure's estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from simstudy.analysis.beside import less, with_measure
from simstudy.analysis.facets import Facets, left_out_note, unshown
from simstudy.analysis.indexed import ABSENT, Indexed
from simstudy.analysis.levels import names
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.intervals import Coverage
from simstudy.analysis.measures.rates import Share
from simstudy.analysis.reader import require_dicts, require_fractions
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
    baseline: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.measure, str | list | tuple) or not self.measure:
            raise OptionError(
                f"The first argument of {type(self).__name__} is the name of one of the study's "
                f"measures, and cannot be {self.measure}."
            )
        if not isinstance(self.baseline, str | None):
            raise OptionError(f"baseline is the name of a method, not {self.baseline!r}.")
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
    def named_methods(self) -> list[str]:
        return [*super().named_methods, *names(self.baseline)]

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
        if self.baseline:
            theirs = source.select(self.measure, {**(self.where or {}), "method": self.baseline})
            rows = less(rows.take(rows.texts("method") != self.baseline), theirs)
        for name in self.axes:
            rows = rows.take(rows.code(name) != ABSENT)
        if not len(rows):
            raise StudyError(f"No cell has {' and '.join(self.axes)}.")
        return rows.pooled(names(self.over))

    def facets(self, source: Source, rows: Indexed, shown: Sequence[str]) -> Facets:
        facets = super().facets(source, rows, shown)
        rows = facets.rows
        if not isinstance(self, Heatmap):  # which hatches the cells
            facets = facets.warning(*left_out_note(rows, self.naming))
        if self.baseline and not isinstance(self, Heatmap):
            facets = facets.warning("Intervals ignore the pairing of methods, and so are too wide")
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
            references = [0.0] if self.baseline else sorted(v for v in usual if v is not None)
        percent = all(measure.in_percent for measure in measures)
        label = ", ".join(map(self.naming, shown))
        label += f" less that of {self.naming(self.baseline)}" if self.baseline else ""
        return Scale(label, percent, self.limits, references)

    def scales_apart(self, source: Source, together: Sequence[str]) -> dict[str, Scale]:
        """A scale for each of several measures, unless `together` has them share a panel."""
        if len(self.measure_names) == 1 or "measure" in (*together, *names(self.over)):
            return {}
        return {name: self.scale(source, name) for name in self.measure_names}

    def colour_by(self, rows: Indexed, colour: Names, shown: Sequence[str]) -> list[str]:
        """The dimensions given; else the method, or the first other with few enough levels."""
        if colour:
            return names(colour)
        free = unshown(rows, [*shown, *names(self.col), *names(self.row)])
        free = [name for name in free if name != "measure"]  # each has a scale of its own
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
    baseline : str, optional
        Show each other method's estimate less this method's.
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
        if self.difference and self.baseline:
            raise OptionError("Give difference= or baseline=, but not both.")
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
        if not self.difference:
            return rows
        first, second = (rows.where({"method": method}) for method in self.difference)
        if not (len(first) and len(second)):
            raise StudyError(f"It needs estimates for both {' and '.join(self.difference)}.")
        return less(first, second).without("method")


@dataclass(frozen=True)
class Curves(EstimatePlot):
    """A measure against one dimension, with its 95% Monte Carlo intervals.

    Where `x` is not a number, points with error bars replace lines.

    Parameters
    ----------
    measure : str or list of str
        Several measures each have their own scale, unless `colour="measure"`.
    x : str
        A dimension, or else a measure, as for power against size or coverage against width.
    along : str, optional
        With a measure as `x`, the dimension whose levels each line joins. By default, the numeric
        one with the most levels.
    null : dict, optional
        With a measure as `x`, take it from the cell that has these values and is otherwise alike,
        as in `Curves("rejected", x="rejected", null={"phi": 1})` for power against size.
    baseline : str, optional
        Show each other method's estimate less this method's.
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
    along: str | None = None
    null: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        require_dicts(null=self.null)
        super().__post_init__()
        if self.log_y and self.limits and self.limits[0] <= 0:
            raise OptionError(f"A log scale needs limits above zero, not {self.limits!r}.")

    @property
    def shown(self) -> list[str]:
        return [self.x, *names(self.along), *names(self.colour)]

    @property
    def axes(self) -> list[str]:
        return [self.x]

    @property
    def dimensions(self) -> list[str]:
        return [*super().dimensions, *(self.null or {})]

    @property
    def dimension_or_measure(self) -> str:
        return self.x

    def has_measure_on_x(self, source: Source) -> bool:
        return self.x in source.measures and self.x not in source.estimates.levels

    def gather(self, source: Source) -> None:
        if self.has_measure_on_x(source):
            rows = self.points(source)
            for name in {*self.placed} - {self.x, *names(self.over)}:
                rows.code(name)
        elif self.along or self.null:
            raise StudyError(f"along= and null= need a measure as x, which {self.x!r} is not.")
        else:
            super().gather(source)

    def points(self, source: Source) -> Indexed:
        """The estimates, each with that of the measure `x` as `x`, `x_lower` and `x_upper`."""
        if self.baseline:
            raise StudyError("baseline= does not go with a measure as x. Use measures.Difference.")
        rows, across = with_measure(
            source, source.select(self.measure, self.where), self.x, self.null
        )
        across = across.pooled(names(self.over))
        ends = {"x": across["estimate"], "x_lower": across["lower"], "x_upper": across["upper"]}
        return rows.pooled(names(self.over)).with_values(**ends)


@dataclass(frozen=True)
class Lollipop(EstimatePlot):
    """Each method's estimate as a dot on a stem, between brackets that mark its 95% interval.

    Several measures each get a row of panels with a scale of its own.

    Parameters
    ----------
    measure : str or list of str
    y : str, default "method"
        The dimension that gets a stem for each level.
    reference : float, optional
        Where the stems start. By default a coverage's level, 1 for a ratio, and otherwise 0.
    baseline : str, optional
        Show each other method's estimate less this method's.
    over : str or list of str, optional
        Dimensions to average over, which the figure then says.
    limits : (float, float), optional
        Those of the estimates. For a rate they are fractions, as 0.05 is.
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Lollipop(["bias", "coverage"], col="n"))
    Lollipop of bias and coverage
    """

    _: KW_ONLY
    y: str = "method"
    reference: float | None = None

    @property
    def shown(self) -> list[str]:
        return [self.y]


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
        if self.baseline:
            raise StudyError("Shares cannot stack differences from a baseline. Use Curves.")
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
    colour, reference, baseline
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
