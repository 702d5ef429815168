"""The tables and figures of a run's results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from simstudy.analysis.facets import Naming
from simstudy.analysis.indexed import Where
from simstudy.analysis.levels import names
from simstudy.analysis.reader import require_dicts
from simstudy.api.analysed import Analysed
from simstudy.api.specification import Analysis
from simstudy.core import options
from simstudy.core.errors import StudyError
from simstudy.reporting.pivoting import Pivot, in_order, with_sizes
from simstudy.reporting.plots.base import Names, Plot
from simstudy.reporting.plots.defaults import default_plot, default_plots
from simstudy.reporting.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presenting(Analysed):
    """The part of `Results` that draws and tabulates its estimates."""

    @property
    def plots(self) -> list[Plot]:
        """The descriptions of the study's plots, or of the default ones."""
        given = self._analysis
        return default_plots(self._source) if given.plots is None else given.plot_list

    def plot(self, plot: Plot | int | str = 0) -> "Figure":
        """Draw a plot.

        Parameters
        ----------
        plot : description, int or str, default 0
            Anything from `simstudy.plots`; one of the study's own plots by its position; or a
            measure's name, for the study's plot of it or else a default one.

        Returns
        -------
        matplotlib.figure.Figure
            It shows in a notebook, keeps its labels when resized, and saves without Type 3 fonts.

        Examples
        --------
        >>> import pandas as pd
        >>> from simstudy import from_table, plots
        >>> rows = [dict(n=n, method="m", replicate=r, x=r / n) for n in (1, 2) for r in (0, 1)]
        >>> results = from_table(pd.DataFrame(rows), parameters=["n"])
        >>> results.plot(plots.Curves("x", x="n", size=(4, 3))).get_size_inches()
        array([4., 3.])
        """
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
        panels: Names = None,
        over: Names = None,
        size: str | None = None,
        errors: bool | Literal["below"] = True,
        digits: int | Mapping[str, int] | None = None,
        percent: bool | Sequence[str] = False,
        labels: Mapping[str, str] | None = None,
        caption: str = "",
        notes: str | Sequence[str] = (),
    ) -> Table:
        """Estimates pivoted for a paper.

        Parameters
        ----------
        measure : str or list of str, optional
            By default, all.
        rows, columns, panels : str or list of str, optional
            Parameters, labels, `"method"` or `"measure"`, from the outermost in. `columns` are by
            default the measures and methods. Whatever else varies joins the rows.
        where : dict, optional
            Keeps only these values, in the order given, as in `{"n": [200, 50]}`.
        over : str or list of str, optional
            Dimensions to average over, with equal weights.
        size : str, optional
            In a table of a `SizeAdjustedPower`, the measure that fills the null cells, which then
            come first: the test's own rate of rejection.
        errors : bool or "below", default True
            Monte Carlo errors in brackets, beside the estimates or, in LaTeX, below them.
        digits : int or dict, optional
            Decimals, for all or by measure. By default a measure has as many as its errors support.
        percent : bool or list of str, default False
            Multiplies the rates by 100, or else the only measure, or the measures listed.
        labels : dict, optional
            Replaces names and text values, with text or `Math`.
        caption : str, optional
        notes : str or list of str, optional
            Sentences to put before the table's own note.

        Returns
        -------
        Table
            With `.to_latex(path, label=)`, `.to_markdown(path)`, `.to_csv(path)` and `.to_frame()`.

        Examples
        --------
        >>> import pandas as pd
        >>> from simstudy import from_table
        >>> rows = [dict(n=n, method="m", replicate=r, x=r / n) for n in (1, 2) for r in (0, 1)]
        >>> from_table(pd.DataFrame(rows), parameters=["n"]).table("x", digits=2).to_frame()
           n     estimate
        0  1  0.50 (0.35)
        1  2  0.25 (0.25)
        """
        source, shown = self._source, names(measure or self._source.made)
        require_dicts(where=where, labels=labels)
        options.one_of("errors", errors, (True, False, "below"))
        source.estimates.check(where)
        if "measure" in names(over):
            raise StudyError("A table cannot average over measures. Put them in rows or columns.")
        naming, remarks = Naming(labels or {}), [source.unfinished, *names(notes)]
        if size is None:
            estimates = source.select(shown, where)
        elif len(shown) == 1:
            estimates = with_sizes(source, shown[0], size, where)
            remarks.append("Under the null hypothesis, the size; elsewhere, size-adjusted power.")
        else:
            raise StudyError("size= goes with one SizeAdjustedPower measure. Name it first.")
        estimates = in_order(estimates.pooled(names(over)), where)
        placed = [*names(rows), *names(panels), *names(over), *names(columns)]
        for name in (name for name in placed if placed.count(name) > 1):
            raise StudyError(f"{name!r} can be only once in rows, columns, panels and over.")
        if columns is None:
            columns = [
                n for n in ("measure", "method") if n in estimates.varying() and n not in placed
            ]
        pivot = Pivot(
            rows=names(rows),
            columns=names(columns),
            panels=names(panels),
            averaged=names(over),
            naming=naming,
            errors=errors,
            digits=self._digits(digits, shown),
            in_percent=self._in_percent(percent, shown),
            known=["measure"] if caption or size else [],
        )
        table = pivot.table(estimates)
        note = " ".join(filter(None, [*remarks, table.note]))
        return replace(table, note=note, caption=caption, unfinished=source.unfinished)

    def _digits(self, digits: int | Mapping[str, int] | None, shown: list[str]) -> dict[str, int]:
        if not isinstance(digits, Mapping):
            digits = {} if digits is None else dict.fromkeys(shown, digits)
        for name in digits:
            self._source.measure(name)  # refuses any other name
        return {name: options.whole_number("digits", each, 0, 17) for name, each in digits.items()}

    def _in_percent(self, percent: bool | Sequence[str], shown: list[str]) -> list[str]:
        if isinstance(percent, str | Sequence):
            return [name for name in names(percent) if self._source.measure(name) and name in shown]
        rates = [name for name in shown if len(shown) == 1 or self._source.measure(name).in_percent]
        if percent and not rates:
            raise StudyError(
                "No measure here is a rate. List in percent= those to multiply by 100."
            )
        return rates if percent else []

    def _own_plot(self, which: int | str) -> Plot:
        plots = self.plots
        if isinstance(which, str):
            own = next((plot for plot in plots if plot.subject == which), None)
            return own or default_plot(which, self._source)
        if not plots:
            raise StudyError("The study has no plots. Give a measure's name, or a description.")
        return plots[options.whole_number("plot", which, -len(plots), len(plots) - 1)]
