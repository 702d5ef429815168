"""What is worked out from a run's replicates, once each, or read back from where it was stored."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from simstudy.analysis.agreement import Comparison, Verdict, compare
from simstudy.analysis.claims import judge
from simstudy.analysis.descriptions import decode, encode
from simstudy.analysis.findings import overview
from simstudy.analysis.published import Published
from simstudy.analysis.source import Source, skipping
from simstudy.analysis.summary import Tally, expected
from simstudy.analysis.wild import Wild
from simstudy.api.specification import Analysis
from simstudy.store.stored import StoredRun


class _AgainstPublished(NamedTuple):
    comparisons: list[Comparison]
    verdicts: list[Verdict]
    notes: list[str]


class Analysed:
    """The state behind `Results`. Without an `analysis`, it uses the one that was stored."""

    def __init__(
        self, stored: StoredRun, analysis: Analysis | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.stored = stored
        self._given, self._first_notes = analysis, list(notes)
        self.folder = stored.folder

    def _stored_form(self) -> pd.DataFrame:
        compact = self._source.compact.copy(deep=False)
        compact.attrs = {"analysis": json.dumps(self._digest)}
        return compact

    @cached_property
    def _analysis(self) -> Analysis:
        return self._given or Analysis.from_description(self.stored.manifest.analysis)

    @cached_property
    def _saved(self) -> tuple[pd.DataFrame, dict[str, Any]] | None:
        if self._given or self.stored.unfinished or (compact := self.stored.summary()) is None:
            return None
        return compact, json.loads(compact.attrs.pop("analysis"))

    @cached_property
    def _source(self) -> Source:
        if self._saved:
            compact, digest = self._saved
            omissions = digest.get("omissions", ())
            return Source(self.stored, decode(digest["measures"]), compact, (), omissions)
        measures, wild = self._analysis.measures, Wild()
        tally = Tally(measures, wild=wild).of(self.stored.blocks(expected=expected(measures)))
        compact, notes = tally.compact(), [*tally.notes(), *wild.notes(self.stored.manifest)]
        return Source(self.stored, tally.measures, compact, tally.skipped, notes)

    @cached_property
    def _published(self) -> _AgainstPublished:
        found, manifest = _AgainstPublished([], [], []), self.stored.manifest
        for published in self._analysis.published_list:
            with skipping(f"the comparison with {str(published)!r}", found.notes):
                if manifest.settings:  # which may have taken away the cells that it is about
                    Analysis(published=published).check(
                        manifest.cells,
                        manifest.parameters,
                        [*manifest.methods, *published.named_methods],
                    )
                if isinstance(published, Published):
                    found.comparisons.append(compare(published, self._source))
                    found.verdicts.append(found.comparisons[-1].verdict)
                else:
                    found.verdicts.extend(judge(published, self._source))
        return found

    @cached_property
    def _digest(self) -> dict[str, Any]:
        """What is stored with the summary, so that reading it back is quick and needs no code."""
        if self._saved:
            return self._saved[1]
        source = self._source
        notes = [*self._first_notes, *source.notes(), *self._published.notes]
        gathered: list[Any] = []
        for number, plot in enumerate(self._analysis.plot_list, start=1):
            gathered.append(None)
            with skipping(f"figure {number}, {plot}", notes):
                plot.check(source.measures)
                gathered[-1] = plot.gather(source)
        return {
            "measures": encode(source.measures),
            "findings": overview(source),
            "verdicts": self._published.verdicts,
            "gathered": gathered,
            "omissions": source.omissions,
            "notes": notes,
        }
