"""What a run gives back: its replicates, and the estimates and verdicts that are made from them."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis.agreement import as_frame
from simstudy.analysis.effects import effects
from simstudy.analysis.findings import for_terminal, overview
from simstudy.analysis.indexed import Where
from simstudy.analysis.levels import spread
from simstudy.analysis.measures.base import Measure
from simstudy.analysis.reader import require_dicts
from simstudy.analysis.summary import expand
from simstudy.analysis.surface import Surface, surface
from simstudy.analysis.write_up import paragraph
from simstudy.api.presenting import Presenting
from simstudy.api.specification import Analysis
from simstudy.core import options
from simstudy.core.errors import OptionError, StoreError
from simstudy.core.phrases import counted
from simstudy.store.manifest import Manifest
from simstudy.store.stored import StoredRun

_TRIAL_CELLS, _TRIAL_REPLICATES = 200, 10


def load(folder: str | os.PathLike[str]) -> "Results":
    """The results in a folder. It needs no study file, and runs none of the study's code.

    Parameters
    ----------
    folder : path
        Where a run wrote its results, such as "results/trend_detection".

    Returns
    -------
    Results

    Examples
    --------
    >>> import tempfile
    >>> from simstudy import Grid, Study, load
    >>> study = Study(lambda rng, n: rng.normal(size=n), Grid(n=5), {"size": len}, 3, plots=[])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = study.run(folder, jobs=1, quiet=True)
    ...     load(folder).summary()["estimate"].item()
    5.0
    """
    return Results(StoredRun.open(Path(folder)))


class Results(Presenting):
    """A run's replicates, and everything that is made from them.

    `Study.run`, `load` and `from_table` make one.

    Attributes
    ----------
    folder : Path or None
        Where the results are written, unless they are only in memory.
    notes : list of str
        Why a measure, method, cell, plot or comparison has no figure.
    unfinished : str
        A sentence that says so if the run lacks replicates, and otherwise empty. The summary of
        such a run has a further column, `unfinished`.

    Examples
    --------
    >>> from simstudy import from_table
    >>> from_table({"method": "t", "replicate": range(400), "reject": [True] * 20 + [False] * 380})
    Results of table: 1 cell, 400 replicates
      reject, t: 5% ± 1%
    """

    @classmethod
    def of_run(cls, stored: StoredRun, analysis: Analysis) -> "Results":
        """Summarise the replicates, and store all that needs the study's own functions."""
        results = cls(stored, analysis)
        stored.save_summary(results._stored_form())
        return results

    @classmethod
    def revised(cls, stored: StoredRun, analysis: Analysis, notes: Sequence[str]) -> "Results":
        """As `of_run`, but in place of the run's own analysis. The caller saves the manifest."""
        results, manifest = cls(stored, analysis, notes), stored.manifest
        summary, examples = results._stored_form(), stored.examples()
        # No run has this stamp, so the next one writes its own files again.
        manifest.stamp = f"{manifest.stamp.removesuffix(' revised')} revised"
        manifest.analysis = analysis.describe()
        stored.save_examples(examples)
        stored.save_summary(summary)
        return results

    @property
    def manifest(self) -> Manifest:
        return self.stored.manifest

    @property
    def unfinished(self) -> str:
        return self.stored.unfinished

    @cached_property
    def notes(self) -> list[str]:
        return list(self._digest["notes"])

    def analyse(
        self,
        measures: Mapping[str, Measure] | None = None,
        plots: Any = None,
        published: Any = None,
    ) -> "Results":
        """New results from the same replicates. It computes none, and needs no study file.

        Parameters
        ----------
        measures, plots, published : optional
            As for `Study`. What is not given stays as it is, but for plots and published values
            of measures that are gone.

        Returns
        -------
        Results
            They are in memory, and change nothing stored; `write(folder)` writes them.

        Examples
        --------
        >>> from simstudy import from_table, measures
        >>> results = from_table({"method": "ols", "replicate": range(3), "b": [1, 2, 9]})
        >>> results.analyse({"middle": measures.Median("b")}).summary()["estimate"].item()
        2.0
        """
        manifest, asked = self.manifest, Analysis(measures, plots, published)
        checked = Analysis(measures or self._analysis.measures, plots, published)
        checked.check(manifest.cells, manifest.parameters, manifest.methods)
        trial = self.stored.block(spread(len(manifest.cells), _TRIAL_CELLS), _TRIAL_REPLICATES)
        if measures or plots or published:
            checked.check_outputs(trial, manifest.cells, manifest.methods)
        results = Results(self.stored, self._analysis.changed(asked))
        results.folder = None  # so that the run's own files always show the run's own analysis
        if not measures:
            results._source = self._source
        return results

    def summary(self) -> pd.DataFrame:
        """A row for each cell, method, measure and label.

        `mcse` is the estimate's Monte Carlo standard error, and `lower` and `upper` bound its 95%
        interval. `replicates` went into it, and `failed` were left out, because the method failed,
        the output was missing, or the measure's `where` or `common` did not keep them.
        """
        cells = self.stored.layout.cells
        return self._marked(expand(self._source.compact, cells, self.manifest.parameters))

    def replicates(self) -> pd.DataFrame:
        """A row for each cell, replicate and method, with the outputs and any `failure`."""
        return self.stored.replicates()

    def failures(self) -> pd.DataFrame:
        """Failures and warnings, counted by cell, method and cause, with a command to replay."""
        return self.stored.failures()

    def findings(self) -> pd.DataFrame:
        """A few lines on each measure, and the verdict on each published table and finding."""
        digest = self._digest
        lines = [("Unfinished", self.unfinished)] if self.unfinished else []
        lines += for_terminal(
            digest["findings"] if "findings" in digest else overview(self._source)
        )
        lines += [(subject, f"{verdict}. {why}") for subject, verdict, why in digest["verdicts"]]
        return pd.DataFrame(lines, columns=["subject", "finding"])

    def describe(self) -> str:
        """The methods paragraph of a paper.

        It gives the aims, processes, grid, methods, replicates, measures, largest Monte Carlo
        errors, failures, seed and versions. The aims are the first paragraph of the study's
        question, and a function of yours is explained by the first paragraph of its docstring.

        Examples
        --------
        >>> from simstudy import from_table
        >>> table = {"method": "t", "replicate": range(400), "reject": [True] * 20 + [False] * 380}
        >>> print(from_table(table).describe())  # doctest: +ELLIPSIS
        We ran ... The Monte Carlo standard error was 0.011 for reject...
        """
        return paragraph(self._source)

    def verdicts(self) -> pd.DataFrame:
        """Whether each published table agrees with ours, and each published finding holds."""
        marker = " From an unfinished run." if self.unfinished else ""
        rows = [
            (subject, verdict, why + marker) for subject, verdict, why in self._digest["verdicts"]
        ]
        return pd.DataFrame(rows, columns=["subject", "verdict", "detail"])

    def comparison(self) -> pd.DataFrame:
        """Each published value beside ours, with their standardised difference `z`."""
        return self._marked(as_frame(self._published.comparisons))

    def effects(self, measure: str, *, where: Where | None = None, order: int = 3) -> pd.DataFrame:
        """Each factor's and interaction's share of a measure's variation, net of Monte Carlo noise.

        It is an analysis of variance of the estimates. The factors are whatever varies: parameters,
        the method and labels. In a grid that is not a full cross, a term gets only what the terms
        before it leave, in the order of the grid's parameters.

        Parameters
        ----------
        measure : str
            The measure's name.
        where : dict, optional
            The values to keep, as in `{"method": "adf"}`.
        order : int, default 3
            The most factors in one term. Further interactions are summed in one row.

        Returns
        -------
        DataFrame
            For each `term`, such as "mu" or "mu:n", its `share`, and its standard deviation `sd` in
            the measure's units. The largest comes first. Every share is 0 if the estimates differ
            by no more than chance.

        Examples
        --------
        >>> from simstudy import from_table
        >>> table = [
        ...     {"a": a, "b": b, "x": 2 * a + b + r} for a in (0, 9) for b in (0, 9) for r in (0, 1)
        ... ]
        >>> from_table(table, ["a", "b"], None, None).effects("x").round(2)
          term  share   sd
        0    a    0.8  9.0
        1    b    0.2  4.5
        2  a:b    0.0  0.0
        """
        self._check_where(where)
        order = options.whole_number("order", order, 1)
        return self._marked(effects(self._source, measure, where, order))

    def surface(self, measure: str, formula: str, *, where: Where | None = None) -> Surface:
        """A response surface: a formula fitted to a measure's estimates, through statsmodels.

        Estimates are weighted by their Monte Carlo errors, and a rate's fit is logistic. Errors
        allow for estimates that share their data, and are widened if the formula fits badly.

        Parameters
        ----------
        measure : str
            The measure's name.
        formula : str
            The terms, such as "I(1 / n) + I(1 / n**2)". They may use parameters, labels, `method`,
            `np`, `log`, `exp` and `sqrt`. A constant is added.
        where : dict, optional
            The values to keep. A method or label that varies must be here or in the formula.

        Returns
        -------
        Surface
            With `coefficients`, `lack_of_fit`, `fitted` and `predict(n=[...])`.

        References
        ----------
        MacKinnon, J. G. (2010). Critical values for cointegration tests. Queen's Economics
        Department Working Paper 1227.

        Examples
        --------
        >>> from simstudy import from_table
        >>> table = [{"n": n, "x": 1 + 20 / n + e} for n in (10, 20, 40) for e in (-0.1, 0, 0.1)]
        >>> fit = from_table(table, ["n"], None, None).surface("x", "I(1 / n)")
        >>> fit.predict(n=[100]).round(2)
             n  estimate    se  lower  upper
        0  100       1.2  0.06   1.08   1.32
        """
        self._check_where(where)
        if not isinstance(formula, str):
            raise OptionError(f'A formula is text such as "I(1 / n)", not {formula!r}.')
        return surface(self._source, measure, formula, where)

    def write(self, folder: str | os.PathLike[str] | None = None, *, jobs: int = 1) -> list[Path]:
        """Write summary.csv, the figures and report.html, and return their paths.

        Parameters
        ----------
        folder : str or path, optional
            By default the results' own.
        jobs : int, default 1
            How many processes may draw the figures. Only Linux uses more than one.
        """
        from simstudy.reporting.html.files import write_files

        if (folder := folder or self.folder) is None:
            raise StoreError("These results are only in memory. Give write() a folder.")
        comparisons, jobs = self._published.comparisons, options.whole_number("jobs", jobs, 1)
        return write_files(self, self._source, comparisons, Path(folder).expanduser(), jobs)

    def _repr_html_(self) -> str:
        from simstudy.reporting.html.study_report import notebook_view

        return notebook_view(self, self._source)

    def __repr__(self) -> str:
        manifest = self.manifest
        lines = (f"  {subject}: {finding}" for subject, finding in self.findings().to_numpy())
        counts = {"cell": len(manifest.cells), "replicate": sum(manifest.replicates)}
        size = ", ".join(counted(count, noun) for noun, count in counts.items())
        notes = (note for note in self.notes if note != self.unfinished)
        return "\n".join([f"Results of {manifest.name}: {size}", *lines, *notes])

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(unfinished=True) if self.unfinished else frame

    def _check_where(self, where: Where | None) -> None:
        require_dicts(where=where)
        self._source.estimates.check(where)
