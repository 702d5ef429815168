"""Plots of single replicates. Each keeps a digest of them, from which it can be drawn again."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis import groups
from simstudy.analysis.facets import Facets, left_out_note, thin, unshown
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import names, spread
from simstudy.analysis.measures.base import Measure, require_truths
from simstudy.analysis.measures.intervals import Coverage
from simstudy.analysis.measures.view import Truth, View, arguments, call
from simstudy.analysis.source import Source
from simstudy.analysis.summary import expected, write_labels
from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, StudyError, suggest
from simstudy.reporting.plots.base import Limits, Names, Plot

Digest = dict[str, Any]
_ZIP_TEETH = 200
_MOST_POINTS = 2000


@dataclass(frozen=True)
class ReplicatePlot(Plot):
    def measure_of(self, measures: Mapping[str, Measure]) -> Measure:
        """The measure that finds the outputs."""
        raise NotImplementedError

    def values(self, measure: Any, view: View, output: str) -> Floats:
        """A number, or a row of numbers, for each replicate."""
        raise NotImplementedError

    def digest(self, source: Source, panel: Indexed, values: list[Floats]) -> list[Digest]:
        """What to keep of each row of a panel."""
        raise NotImplementedError

    def cells(self, source: Source) -> list[int]:
        by_cell = {n: v for n, v in (self.where or {}).items() if n in source.cells.levels}
        return source.narrow(source.cells, by_cell)["cell"].tolist()

    def gather(self, source: Source) -> Any:
        measure = self.measure_of(source.measures)
        cells = self.cells(source)
        found = [place for place, *_ in self._read(source, measure, cells)]
        if not found:
            block = source.stored.block(cells[:1])
            given = {name for rows in block.methods.values() for name in rows.outputs}
            wanted_name = measure.output_names[0]
            advice = "" if wanted_name in given else suggest(wanted_name, sorted(given))
            raise StudyError(f"No method that was run gave a value of {wanted_name!r}. {advice}")
        rows = source.narrow(self._index(source, found), self.where)
        rows, notes = thin(rows, unshown(rows, self.shown), self.naming)
        wanted = {found[row] for row in rows["place"]}
        read = self._read(source, measure, np.unique(rows["cell"]).tolist())
        values, failed = {}, {}
        for place, numbers, left_out in (part for part in read if part[0] in wanted):
            values[place], failed[place] = numbers, left_out
        shown = [found[row] for row in rows["place"]]
        counts = {
            "failed": [failed[p] for p in shown],
            "replicates": [len(values[p]) for p in shown],
        }
        notes += left_out_note(rows.with_values(**counts), self.naming)
        places, digests = [], []
        for panel in self.facets(source, rows, self.shown).panels:
            own = [found[row] for row in panel.rows["place"]]
            places += own
            digests += self.digest(source, panel.rows, [values[place] for place in own])
        return {"places": places, "digests": digests, "notes": notes}

    def gathered_facets(self, source: Source, gathered: Any) -> Facets:
        facets = self.facets(source, self._index(source, gathered["places"]), self.shown)
        return facets.warning(*gathered["notes"])

    def _read(
        self, source: Source, measure: Measure, cells: list[int]
    ) -> Iterator[tuple[tuple[int, str, str], Floats, int]]:
        """A cell, method and label, its values, and how many replicates gave none."""
        nulls = measure.null_cells(source.stored.layout)
        for block in source.stored.blocks(cells, expected({"": measure})):
            whole = block.including(nulls[cell] for cell in block.cells if cell in nulls)
            for method in filter(measure.allows, block.methods):
                for view, output in measure.views(whole, method):
                    with np.errstate(all="ignore"):
                        values = self.values(measure, view, output)
                    present = np.isnan(values).reshape(len(values), -1).sum(axis=1) == 0
                    label = write_labels(view.label)
                    for cell, rows in zip(view.groups.cells, view.groups.slices(), strict=True):
                        if cell in block.cells and (own := present[rows]).any():
                            yield (int(cell), method, label), values[rows][own], int((~own).sum())

    @staticmethod
    def _index(source: Source, places: Sequence[Any]) -> Indexed:
        rows = pd.DataFrame(places, columns=["cell", "method", "labels"])
        rows["method"] = pd.Categorical(rows["method"], list(source.stored.manifest.methods))
        return source.index(rows, rows[["cell"]].assign(place=rows.index))


@dataclass(frozen=True)
class Distribution(ReplicatePlot):
    """Histograms of (output - `minus`) * `times`.

    Far tails are cut unless `limits` are given; heights are always those of the whole sample.

    Parameters
    ----------
    output : str
        An output, or the name of a measure of it.
    minus, times : str, float or function
        Each is given as a truth is: `minus="rho", times=lambda n: n**0.5`.
    density : "normal" or function, optional
        The standard normal, or a function of `x` and any parameters, which may return None.
    colour : str or list of str, optional
        Dimensions whose levels share a panel.
    reference : float or list of float, optional
        Values to rule a line at.
    limits : (float, float), optional
    bins : int, optional
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Distribution("statistic", density="normal"))
    Distribution of statistic
    """

    output: str
    _: KW_ONLY
    minus: Truth = 0.0
    times: Truth = 1.0
    density: str | Callable[..., Any] | None = None
    colour: Names = None
    reference: float | Sequence[float] | None = None
    limits: Limits = None
    bins: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.output, str):
            raise OptionError(f"Distribution needs an output's name, not {self.output}.")
        require_truths("Distribution", [self.minus, self.times])
        if isinstance(self.density, str) or not callable(self.density):
            options.one_of("density", self.density, ("normal", None))
        if self.bins is not None:
            options.whole_number("bins", self.bins, 1, 10_000)

    @property
    def subject(self) -> str:
        return self.output

    @property
    def shown(self) -> list[str]:
        return names(self.colour)

    def measure_of(self, measures: Mapping[str, Measure]) -> Measure:
        named = measures.get(self.output)
        if named is None or isinstance(named.output, Measure):
            return Measure(self.output)
        return Measure(named.output, methods=named.methods)

    def values(self, measure: Any, view: View, output: str) -> Floats:
        return (view.numbers(output) - view.truth(self.minus)) * view.truth(self.times)

    def digest(self, source: Source, panel: Indexed, values: list[Floats]) -> list[Digest]:
        edges = self._edges(values)
        x = np.linspace(edges[0], edges[-1], 200)
        digests = []
        for row, sample in enumerate(values):
            counts = np.histogram(sample, edges)[0]
            cell = int(panel["cell"][row])
            known = source.defaults(cell)
            digests.append(
                {
                    "edges": edges.tolist(),
                    "heights": (counts / len(sample) / np.diff(edges)).tolist(),
                    "beyond": 1 - int(counts.sum()) / len(sample),
                    "density": self._density(x, known | panel.record(row)),
                }
            )
        return digests

    def _edges(self, values: list[Floats]) -> Floats:
        samples = [v[np.isfinite(v)] for v in values if np.isfinite(v).any()] or [np.zeros(1)]
        ends = np.array([body(sample) for sample in samples])
        low, high = self.limits or (ends.min(), ends.max())
        if all((sample % 1 == 0).all() for sample in samples):  # equally many integers in each bin
            low, high = math.floor(low), math.ceil(high)
            step = math.ceil((high - low + 1) / (self.bins or 60))
            return np.arange(low - 0.5, high + step, step, dtype=float)
        if np.isclose(low, high, rtol=1e-12, atol=0):
            return low + np.array([-3, -1, 1, 3]) * (abs(low) or 1) / 100
        # Freedman and Diaconis's width, for the sample that needs the finest.
        widths = [2 * np.ptp(np.quantile(v, [0.25, 0.75])) / len(v) ** (1 / 3) for v in samples]
        bins = (high - low) / max(min(widths), (high - low) / 80)
        return np.linspace(low, high, int(self.bins or max(bins, 6)) + 1)

    def _density(self, x: Floats, parameters: dict[str, Any]) -> list[float] | None:
        if not callable(self.density):
            return (np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)).tolist() if self.density else None
        named = {n: parameters[n] for n in arguments(self.density, skip=1) if n in parameters}
        heights = call(self.density, parameters, x, **named)
        if heights is None:
            return None
        if np.shape(heights) not in ((), x.shape) or np.asarray(heights).dtype.kind not in "fiub":
            raise StudyError("density must return a number for each value of x.")
        return np.broadcast_to(heights, x.shape).astype(float).tolist()


@dataclass(frozen=True)
class Zip(ReplicatePlot):
    """A `Coverage` measure's intervals about the truth, ranked by how nearly they miss it.

    Of many replicates, 200 evenly spaced ranks are drawn. Far wider intervals than most are cut.

    Parameters
    ----------
    measure : str
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Zip("covered"))
    Zip of covered
    """

    measure: str

    @property
    def subject(self) -> str:
        return self.measure

    @property
    def measure_names(self) -> list[str]:
        return [self.measure]

    def check_kinds(self, measures: Mapping[str, Measure]) -> None:
        self.measure_of(measures)

    def measure_of(self, measures: Mapping[str, Measure]) -> Coverage:
        measure = measures[self.measure]
        if not isinstance(measure, Coverage):
            raise StudyError(f"Zip needs a Coverage measure, and {self.measure!r} is {measure}.")
        return measure

    def values(self, measure: Any, view: View, output: str) -> Floats:
        return np.column_stack(measure.ends(view, output)) - view.truth(measure.truth)[:, None]

    def digest(self, source: Source, panel: Indexed, values: list[Floats]) -> list[Digest]:
        lower, upper = values[0].T
        covers = (lower <= 0) & (upper >= 0)
        with np.errstate(all="ignore"):
            ranks = np.lexsort((np.nan_to_num(abs(lower + upper) / (upper - lower)), ~covers))
        coverage = groups.proportion(covers.sum(), np.array(len(covers)))
        return [
            {
                "intervals": values[0][ranks[spread(len(ranks), _ZIP_TEETH)]].tolist(),
                "coverage": [float(v) for v in (coverage.estimate, coverage.lower, coverage.upper)],
            }
        ]


@dataclass(frozen=True)
class Scatter(ReplicatePlot):
    """One method's output against another's, on the same replicates, with the line of equality.

    Parameters
    ----------
    output : str or dict
        The output, or a dict from each method to its own name for it.
    x, y : str
        The methods. A panel shows at most its first 2,000 replicates, and the correlation of all.
    col, row, where, title, labels, notes, size, black_and_white
        As for `Plot`.

    Examples
    --------
    >>> from simstudy import plots
    >>> print(plots.Scatter("slope", x="ols", y="lad"))
    Scatter of slope
    """

    output: str | Mapping[str, str]
    x: str
    y: str

    def __post_init__(self) -> None:
        super().__post_init__()
        self.measure_of({})
        if self.x == self.y:
            raise OptionError(
                f"Scatter needs two different methods, and was given {self.x!r} twice."
            )

    @property
    def subject(self) -> str:
        return " and ".join(self.measure_of({}).output_names)

    @property
    def named_methods(self) -> list[str]:
        return [*super().named_methods, self.x, self.y]

    def measure_of(self, measures: Mapping[str, Measure]) -> Measure:
        return Measure(self.output, methods=self.x)

    def values(self, measure: Any, view: View, output: str) -> Floats:
        views = (
            Measure(self.output).views(view.block, self.y) if self.y in view.block.methods else ()
        )
        for other, name in views:
            if other.label == view.label:
                theirs = np.append(other.numbers(name), np.nan)[view.rows.positions_in(other.rows)]
                return np.column_stack([view.numbers(output), theirs])
        return np.full(len(view.rows.cell), np.nan)

    def digest(self, source: Source, panel: Indexed, values: list[Floats]) -> list[Digest]:
        pairs = values[0][np.isfinite(values[0]).all(axis=1)]
        varies = len(pairs) and np.ptp(pairs, axis=0).all()
        correlation = pd.DataFrame(pairs).corr().iloc[0, 1] if varies else None
        return [{"points": pairs[:_MOST_POINTS].tolist(), "correlation": correlation}]

    def gathered_facets(self, source: Source, gathered: Any) -> Facets:
        rows = self._index(source, gathered["places"]).without("method")
        return self.facets(source, rows, []).warning(*gathered["notes"])


def body(sample: Floats) -> tuple[float, float]:
    """The range of a sample without its far tails."""
    low, first, third, high = np.quantile(sample, [0.001, 0.25, 0.75, 0.999], method="nearest")
    reach = 5 * (third - first) or np.inf
    return max(low, first - reach), min(high, third + reach)
