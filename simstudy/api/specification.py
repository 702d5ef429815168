"""A study's measures, plots and published values, and the checks that they fit the study."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import simstudy.measures
import simstudy.plots  # noqa: F401 (a description may name any kind, and importing registers them)
from simstudy.analysis.descriptions import decode, encode
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.levels import several
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.measures.custom import Custom
from simstudy.analysis.measures.null_cells import is_null
from simstudy.analysis.measures.paired import Paired
from simstudy.analysis.measures.rates import Share
from simstudy.analysis.measures.view import UnsuitableValuesError, names_in
from simstudy.analysis.published import Finding, Published
from simstudy.analysis.reader import Reader
from simstudy.analysis.summary import Tally
from simstudy.api.pilot import Cells, Pilot
from simstudy.core.errors import StudyError, suggest
from simstudy.reporting.plots.base import Plot
from simstudy.reporting.plots.replicates import Distribution
from simstudy.reporting.plots.sample_series import SeriesPlot
from simstudy.store.block import Block


@dataclass(frozen=True)
class Analysis:
    """Without measures or plots, the results get default ones."""

    measures: Mapping[str, Measure] | None = None
    plots: Sequence[Plot] | Plot | None = None
    published: Sequence[Published | Finding] | Published | Finding | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.measures, Mapping | None):
            raise StudyError(
                'measures must be a dict, as in {"rejected": measures.Rate("reject")}.'
            )
        for name, measure in (self.measures or {}).items():
            if not isinstance(name, str) or not isinstance(measure, Measure):
                raise StudyError(
                    f"{name!r}: {measure!r} is not a name with one of simstudy.measures. "
                    "For a function of your own, use measures.Custom."
                )
        for given, kind, what in (
            (self.plot_list, Plot, "one of simstudy.plots"),
            (self.published_list, Published | Finding, "a Published table or finding"),
        ):
            for part in (part for part in given if not isinstance(part, kind)):
                raise StudyError(f"{part!r} is not {what}.")

    @property
    def plot_list(self) -> list[Plot]:
        return several(self.plots)

    @property
    def published_list(self) -> list[Published | Finding]:
        return several(self.published)

    def describe(self) -> dict[str, Any]:
        return {
            "measures": encode(self.measures or None),
            "plots": None if self.plots is None else encode(self.plot_list),
            "published": encode(self.published_list),
        }

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> "Analysis":
        return cls(**{name: decode(part) for name, part in description.items()})

    def changed(self, asked: "Analysis") -> "Analysis":
        """With whatever `asked` gives, and those of the other parts that still fit the measures."""

        def fits(reader: Reader) -> bool:
            with suppress(StudyError):
                if asked.measures:
                    reader.check(asked.measures)
                return True
            return False

        plots = list(filter(fits, self.plot_list)) or (None if self.plot_list else self.plots)
        published = list(filter(fits, self.published_list))
        return Analysis(
            asked.measures or self.measures,
            plots if asked.plots is None else asked.plots,
            published if asked.published is None else asked.published,
        )

    def parameters_used(self) -> set[str]:
        """The names that truths and the user's functions ask for."""
        measures = list((self.measures or {}).values())
        measures += [measure.paired for measure in measures if isinstance(measure, Paired)]
        truths = [truth for measure in measures for truth in measure.truths]
        truths += [name for measure in measures for name in measure.conditions]
        truths += [name for m in measures if isinstance(m, Custom) for name in m.asks_for]
        for plot in self.plot_list:
            if isinstance(plot, Distribution):
                truths += [plot.minus, plot.times, plot.density if callable(plot.density) else None]
        return {name for truth in truths for name in names_in(truth)}

    def examples(self, cells: Cells) -> dict[int, int]:
        """How many series to store for each cell that a plot shows."""
        counts: dict[int, int] = {}
        for plot in self.plot_list:
            for cell, count in plot.examples(cells).items() if isinstance(plot, SeriesPlot) else ():
                counts[cell] = max(count, counts.get(cell, 0))
        return counts

    def check(self, cells: Cells, parameters: Sequence[str], methods: Iterable[str]) -> None:
        """Refuse what is wrong whatever the methods return. `methods` are all of the study's."""
        methods, grid = list(methods), Indexed.of(cells, parameters)
        for name, measure in (self.measures or {}).items():
            with _about(f"Measure {name!r}"):
                _require(measure.named_methods, methods, "a method")
                if isinstance(measure, Share) and "category" in parameters:
                    raise StudyError("Its column is called 'category', so rename that parameter.")
                if null := measure.null_values:
                    _require(null, parameters, "a parameter")
                    grid.check(null)
                    if not any(is_null(cell, null) for cell in cells):
                        raise StudyError(f"No cell has the null values {dict(null)}.")
        for reader in self._readers():
            with _about(str(reader)):
                _require(reader.named_methods, methods, "a method")
                if self.measures:
                    reader.check(self.measures)
                if isinstance(reader, SeriesPlot):
                    _require(reader.dimensions, parameters, "a parameter")
                grid.check(reader.where)
                of_cells = {n: v for n, v in (reader.where or {}).items() if n in parameters}
                if not len(grid.where(of_cells)):
                    raise StudyError("No cell has all the values in where=.")
                if isinstance(reader, Finding):
                    reader.check_directions(grid.where(of_cells))

    def check_outputs(self, block: Block, cells: Cells, methods: Iterable[str]) -> None:
        """Refuse what a few replicates show to be wrong. `cells` and `methods` are all of the
        study's, since those that the block lacks may give other outputs."""
        pilot = Pilot(block, cells, list(methods))
        for name, measure in (self.measures or {}).items():
            with _about(f"Measure {name!r}"):
                pilot.check_measure(measure)
        measures = self.measures or Tally(None).of([block]).measures
        alone = replace(block, layout=replace(block.layout, read=None))
        for name, measure in (self.measures or {}).items():
            # A user's function may need more replicates than these.
            with suppress(UnsuitableValuesError), warnings.catch_warnings(action="ignore"):
                Tally({name: measure}).of([alone])
        for reader in self._readers():
            with _about(str(reader)):
                if isinstance(reader, Distribution):
                    pilot.check_distribution(reader, reader.measure_of(self.measures or {}))
                for name in () if self.measures else reader.measure_names:
                    pilot.check_measure(Measure(name))
                if not self.measures and all(name in measures for name in reader.measure_names):
                    reader.check(measures)
                pilot.check_dimensions(reader, measures)

    def _readers(self) -> list[Reader]:
        return [*self.plot_list, *self.published_list]


def _require(wanted: Iterable[Any], known: Iterable[str], what: str) -> None:
    known = list(known)
    for name in (name for name in wanted if name not in known):
        raise StudyError(f"{name!r} is not {what} of the study. {suggest(name, known)}")


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        raise StudyError(f"{subject}: {error}") from error
