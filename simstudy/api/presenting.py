"""The tables, figures and report of a run's results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.analysis.comparison import Comparison
from simstudy.analysis.facets import Naming
from simstudy.analysis.indexed import Where
from simstudy.analysis.levels import names
from simstudy.analysis.reader import require_dicts
from simstudy.analysis.source import Source
from simstudy.api.specification import Analysis
from simstudy.core import options
from simstudy.core.errors import StoreError, StudyError
from simstudy.reporting.plots.base import Names, Plot
from simstudy.reporting.plots.defaults import default_plot, default_plots
from simstudy.reporting.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presenting:
    """The part of `Results` that shows its estimates."""

    if TYPE_CHECKING:  # `Results` supplies these

        @property
        def folder(self) -> Path | None: ...
        @property
        def _analysis(self) -> Analysis: ...
        @property
        def _source(self) -> Source: ...
        @property
        def _comparisons(self) -> list[Comparison]: ...
        @property
        def _digest(self) -> dict[str, Any]: ...

    @property
    def plots(self) -> list[Plot]:
        """The descriptions of the study's plots, or of the default ones."""
        given = self._analysis
        return default_plots(self._source) if given.plots is None else given.plot_list

    def plot(self, plot: Plot | int | str = 0) -> "Figure":
        """Draw any description from `simstudy.plots`, or one of the study's own plots by its
        position. A measure's name gives the study's plot of it, or else a default one."""
        from simstudy.reporting.figures.drawing import draw

        if isinstance(plot, int | str):
            plot = self._own_plot(plot)
        source = self._source
        Analysis(plots=[plot])  # refuses anything else
        plot.check(source.measures)
        for own, gathered in zip(self._analysis.plot_list, self._digest["gathered"], strict=True):
            if own is plot:
                return draw(plot, source, gathered or plot.gather(source))
        source.estimates.check(plot.where)
        return draw(plot, source, plot.gather(source))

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
