"""What a run gives back: its tables, figures and report."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis.claims import judge
from simstudy.analysis.comparison import Comparison, Verdict, as_frame, compare
from simstudy.analysis.descriptions import decode, encode
from simstudy.analysis.findings import for_terminal, overview
from simstudy.analysis.published import Published
from simstudy.analysis.source import Source, skipping
from simstudy.analysis.summary import Tally, expand
from simstudy.analysis.wording import counted
from simstudy.api.presenting import Presenting
from simstudy.api.specification import Analysis
from simstudy.core.errors import StudyError
from simstudy.store.manifest import Manifest
from simstudy.store.stored import StoredRun


def load(folder: str | os.PathLike[str]) -> "Results":
    """The results in a folder. It needs no study file, and runs none of the study's code."""
    return Results(StoredRun.open(Path(folder)))


class Results(Presenting):
    """A run's replicates, and everything that is made from them."""

    def __init__(self, stored: StoredRun, analysis: Analysis | None = None) -> None:
        self.stored = stored
        self._given = analysis

    @classmethod
    def of_run(cls, stored: StoredRun, analysis: Analysis) -> "Results":
        """Summarise the replicates, and store all that needs the study's own functions."""
        results = cls(stored, analysis)
        compact = results._source.compact.copy(deep=False)
        compact.attrs = {"analysis": json.dumps(results._digest)}
        stored.save_summary(compact)
        return results

    analyse = of_run

    @property
    def folder(self) -> Path | None:
        return self.stored.folder

    @property
    def manifest(self) -> Manifest:
        return self.stored.manifest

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

    def __repr__(self) -> str:
        manifest = self.manifest
        lines = (f"  {subject}: {finding}" for subject, finding in self.findings().to_numpy())
        counts = {"cell": len(manifest.cells), "replicate": sum(manifest.replicates)}
        size = ", ".join(counted(count, noun) for noun, count in counts.items())
        return "\n".join([f"Results of {manifest.name}: {size}", *lines, *self.notes])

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
