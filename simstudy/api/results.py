"""What a run gives back: its tables, figures and report."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from simstudy.analysis.claims import judge
from simstudy.analysis.comparison import Comparison, Verdict, as_frame, compare
from simstudy.analysis.descriptions import decode, encode
from simstudy.analysis.facets import Naming
from simstudy.analysis.findings import for_terminal, overview
from simstudy.analysis.indexed import Where
from simstudy.analysis.levels import names
from simstudy.analysis.published import Published
from simstudy.analysis.reader import require_dicts
from simstudy.analysis.source import Source, skipping
from simstudy.analysis.summary import Tally, expand
from simstudy.analysis.wording import counted
from simstudy.api.specification import Analysis
from simstudy.core import options
from simstudy.core.errors import StoreError, StudyError
from simstudy.reporting.plots.base import Names, Plot
from simstudy.reporting.plots.defaults import default_plot, default_plots
from simstudy.reporting.tables import Table
from simstudy.store.manifest import Manifest
from simstudy.store.stored import StoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def load(folder: str | os.PathLike[str]) -> "Results":
    """The results in a folder. It needs no study file, and runs none of the study's code."""
    return Results(StoredRun.open(Path(folder)))


class Results:
    """A run's replicates, and everything that is made from them."""

    def __init__(self, stored: StoredRun, analysis: Analysis | None = None) -> None:
        self.stored = stored
        self._given = analysis

    @classmethod
    def analyse(cls, stored: StoredRun, analysis: Analysis) -> "Results":
        """Summarise the replicates, and store all that needs the study's own functions."""
        results = cls(stored, analysis)
        compact = results._source.compact.copy(deep=False)
        compact.attrs = {"analysis": json.dumps(results._digest)}
        stored.save_summary(compact)
        return results

    @property
    def folder(self) -> Path | None:
        return self.stored.folder

    @property
    def manifest(self) -> Manifest:
        return self.stored.manifest

    @property
    def plots(self) -> list[Plot]:
        """The descriptions of the study's plots, or of the default ones."""
        given = self._analysis
        return default_plots(self._source) if given.plots is None else given.plot_list

    @cached_property
    def notes(self) -> list[str]:
        """Why a measure, plot or comparison is missing."""
        return list(self._digest["notes"])

    def summary(self) -> pd.DataFrame:
        """A row for each cell, method, measure and label.

        `mcse` is the estimate's Monte Carlo standard error, and `lower` and `upper` bound its 95%
        interval. `replicates` went into it, and `failed` were left out, because the method failed
        or the output was missing.
        """
        manifest = self.manifest
        return expand(self._source.compact, dict(enumerate(manifest.cells)), manifest.parameters)

    def replicates(self) -> pd.DataFrame:
        """A row for each cell, replicate and method, with the outputs and any `failure`."""
        return self.stored.replicates()

    def failures(self) -> pd.DataFrame:
        """Failures and warnings, counted by cell, method and cause, with a command to replay."""
        return self.stored.failures()

    def findings(self) -> pd.DataFrame:
        """A few lines on each measure, and the verdict on each published table and finding."""
        lines = for_terminal(self._digest["overview"])
        lines += [
            (subject, f"{verdict}. {why}") for subject, verdict, why in self._digest["verdicts"]
        ]
        return pd.DataFrame(lines, columns=["subject", "finding"])

    def verdicts(self) -> pd.DataFrame:
        """Whether each published table agrees with ours, and each published finding holds."""
        return pd.DataFrame(self._digest["verdicts"], columns=["subject", "verdict", "detail"])

    def comparison(self) -> pd.DataFrame:
        """Each published value beside ours, with their standardised difference `z`."""
        return as_frame(self._comparisons)

    def plot(self, plot: Plot | int | str = 0) -> "Figure":
        """Draw any description from `simstudy.plots`, or one of the study's own plots by its
        position. A measure's name gives the study's plot of it, or else a default one."""
        if isinstance(plot, int | str):
            plot = self._own_plot(plot)
        source = self._source
        Analysis(plots=[plot])  # refuses anything else
        plot.check(source.measures)
        for own, gathered in zip(self._analysis.plot_list, self._digest["gathered"], strict=True):
            if own is plot:
                return plot.draw(source, gathered or plot.gather(source))
        source.estimates.check(plot.where)
        return plot.draw(source, plot.gather(source))

    def table(
        self,
        measure: str | Sequence[str] | None = None,
        *,
        rows: Names = None,
        columns: Names = None,
        where: Where | None = None,
        over: Names = None,
        errors: bool = True,
        digits: int | None = None,
        percent: bool = False,
        labels: Mapping[str, str] | None = None,
    ) -> Table:
        """One measure, several or all, pivoted for `.to_latex()`, `.to_markdown()` or `.to_csv()`.

        `columns` are by default the measures and methods. Whatever else varies goes in the rows,
        unless `where` fixes it or `over` averages it. Each estimate is rounded at the first digit
        of its error, or to `digits` decimals. `percent` multiplies by 100.
        """
        source = self._source
        require_dicts(where=where, labels=labels)
        source.estimates.check(where)
        estimates = source.select(measure or source.made, where)
        estimates = estimates.pooled(names(over))
        if columns is None:
            usual = (name for name in ("measure", "method") if name not in names(rows))
            columns = [name for name in usual if name in estimates.varying()]
        placed = [*names(rows), *names(columns), *names(over)]
        for name in (name for name in placed if placed.count(name) > 1):
            raise StudyError(f"{name!r} can be only once in rows, columns and over.")
        return Table.pivot(
            estimates,
            names(rows),
            names(columns),
            Naming(labels or {}),
            errors=errors,
            digits=None if digits is None else options.whole_number("digits", digits, 0, 17),
            factor=100 if percent else 1,
            averaged=names(over),
        )

    def write(self, folder: str | os.PathLike[str] | None = None) -> list[Path]:
        """Write summary.csv, the figures and report.html, by default into the results' folder."""
        from simstudy.reporting.html.files import write_files

        if (folder := folder or self.folder) is None:
            raise StoreError("These results are only in memory. Give write() a folder.")
        return write_files(self, self._source, self._comparisons, Path(folder).expanduser())

    def __repr__(self) -> str:
        manifest = self.manifest
        lines = (f"  {subject}: {finding}" for subject, finding in self.findings().to_numpy())
        counts = {"cell": len(manifest.cells), "replicate": sum(manifest.replicates)}
        size = ", ".join(counted(count, noun) for noun, count in counts.items())
        return "\n".join([f"Results of {manifest.name}: {size}", *lines, *self.notes])

    def _repr_html_(self) -> str:
        from simstudy.reporting.html.study import notebook_view

        return notebook_view(self)

    def _own_plot(self, which: int | str) -> Plot:
        plots = self.plots
        if isinstance(which, str):
            own = next((plot for plot in plots if plot.subject == which), None)
            return own or default_plot(which, self._source)
        if not plots:
            raise StudyError("The study has no plots. Give a measure's name, or a description.")
        return plots[options.whole_number("plot", which, -len(plots), len(plots) - 1)]

    @cached_property
    def _analysis(self) -> Analysis:
        return self._given or Analysis.from_description(self.stored.manifest.analysis)

    @cached_property
    def _saved(self) -> tuple[pd.DataFrame, dict[str, Any]] | None:
        if self._given or (compact := self.stored.summary()) is None:
            return None
        return compact, json.loads(compact.attrs.pop("analysis"))

    @cached_property
    def _source(self) -> Source:
        if self._saved:
            return Source(self.stored, decode(self._saved[1]["measures"]), self._saved[0])
        tally = Tally(self._analysis.measures).of(self.stored.blocks())
        return Source(self.stored, tally.measures, tally.compact(), tally.skipped)

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        found = []
        for published in self._analysis.published_list:
            with suppress(StudyError):  # the notes say why
                if isinstance(published, Published):
                    found.append(compare(published, self._source))
        return found

    @cached_property
    def _digest(self) -> dict[str, Any]:
        """What is stored with the summary, so that reading it back is quick and needs no code."""
        if self._saved:
            return self._saved[1]
        source, notes = self._source, self._source.notes()
        verdicts: list[Verdict] = []
        for published in self._analysis.published_list:
            with skipping(f"the comparison with {str(published)!r}", notes):
                if isinstance(published, Published):
                    verdicts.append(compare(published, source).verdict)
                else:
                    verdicts += judge(published, source)
        gathered: list[Any] = []
        for number, plot in enumerate(self._analysis.plot_list, start=1):
            gathered.append(None)
            with skipping(f"figure {number}, {plot}", notes):
                plot.check(source.measures)
                gathered[-1] = plot.gather(source)
        return {
            "measures": encode(source.measures),
            "overview": overview(source),
            "verdicts": verdicts,
            "gathered": gathered,
            "notes": notes,
        }
