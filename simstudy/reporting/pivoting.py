"""From estimates to the rows, columns and digits of a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simstudy.analysis.facets import Naming, unshown
from simstudy.analysis.indexed import ABSENT, Indexed, Where
from simstudy.analysis.levels import key, listed
from simstudy.analysis.source import Source
from simstudy.analysis.wording import decimals, rounded, uncertainty
from simstudy.core.errors import StudyError
from simstudy.core.phrases import joined
from simstudy.reporting.tables import DAGGER, Entry, Table


@dataclass(frozen=True)
class Pivot:
    """Where each dimension goes, and how the numbers are written."""

    rows: Sequence[str]
    columns: Sequence[str]
    panels: Sequence[str] = ()
    averaged: Sequence[str] = ()
    naming: Naming = field(default_factory=Naming)
    errors: bool | str = True
    digits: Mapping[str, int] = field(default_factory=dict)
    in_percent: Collection[str] = ()
    known: Sequence[str] = ()
    """The fixed dimensions that the note need not give."""

    def table(self, estimates: Indexed) -> Table:
        """Dimensions that are not placed, and vary, go in front of `rows`."""
        naming, placed = self.naming.among(estimates), [*self.panels, *self.rows, *self.columns]
        others = [name for name in estimates.varying() if name not in placed]
        rows = [*(unshown(estimates, placed) if self.rows else others), *self.rows]
        lines = [*self.panels, *rows]
        down, across = estimates.first_of_each(lines), estimates.first_of_each(self.columns)
        entries = [[Entry()] * len(across) for _ in range(len(down))]
        places = estimates.group_numbers(lines), estimates.group_numbers(self.columns)
        for i, j, entry in zip(*places, self._entries(estimates), strict=True):
            entries[i][j] = entry
        texts = [[*(naming(v, name) for v in estimates.levels[name]), ""] for name in rows]
        headings = [
            [
                "" if c == ABSENT else naming.level(n, estimates.levels[n][c])
                for n, c in zip(self.columns, codes, strict=True)
            ]
            for codes in across.codes[list(self.columns)].to_numpy()
        ]
        return Table(
            stub=[naming(name) for name in rows],
            rows=[
                [own[c] for own, c in zip(texts, codes, strict=True)]
                for codes in down.codes[rows].to_numpy()
            ],
            columns=[heading or ["estimate"] for heading in headings],
            entries=entries,
            note=self._note(estimates, naming, [*others, *placed, *self.known]),
            panels=[
                naming.of(down.record(i, self.panels)) for i in range(len(down)) if self.panels
            ],
            errors_below=self.errors == "below",
        )

    def _entries(self, estimates: Indexed) -> list[Entry]:
        measure = estimates.texts("measure")
        factor = np.where(np.isin(measure, list(self.in_percent)), 100, 1)
        value, error = factor * estimates["estimate"], factor * estimates["mcse"]
        spread = factor * uncertainty(estimates)
        places = np.array(list(map(decimals, value.tolist(), spread.tolist())))
        for name in set(measure):
            own = measure == name
            chosen = self.digits.get(name)
            places[own] = (
                _shared(places[own], value[own], spread[own]) if chosen is None else chosen
            )
        places = np.where(factor == 100, np.maximum(places, 0), places)
        parts = value.tolist(), error.tolist(), places.tolist(), estimates["failed"].tolist()
        return [
            Entry(rounded(v, p), rounded(e, p) if self.errors else "", failed, number)
            for v, e, p, failed, number in zip(*parts, estimates["estimate"], strict=True)
        ]

    def _note(self, estimates: Indexed, naming: Naming, shown: list[str]) -> str:
        fixed = naming.settings(
            estimates.record(0, [n for n in estimates.levels if n not in shown])
        )
        notes = [fixed, *naming.averaged(estimates, self.averaged)]
        if set(self.in_percent) >= set(estimates.texts("measure")):
            notes[0] = f"{fixed}, in percent" if fixed else "In percent"
        elif self.in_percent:
            notes.append(f"{joined(list(map(naming, self.in_percent)))} in percent")
        if self.errors:
            notes.append("Monte Carlo standard errors in brackets")
        if estimates["failed"].any():
            notes.append(f"{DAGGER} Some replicates failed or were left out")
        return " ".join(f"{note}." for note in notes if note)


def _shared(places: np.ndarray, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """One number of decimals for a measure, but for the estimates that it would wipe out."""
    sound = np.isfinite(values) & (errors > 0) & np.isfinite(errors)
    sound = sound if sound.any() else np.isfinite(values)
    if not sound.any():
        return places
    usual = min(places[sound].max(), int(np.ceil(np.median(places[sound]))) + 1)
    tiny = sound & (places > usual + 1) & (abs(values) < 10.0 ** (1 - usual))
    return np.where(tiny, places, usual)


def in_order(estimates: Indexed, where: Where | None) -> Indexed:
    """With the levels of each dimension in the order in which `where` lists them."""
    for name, wanted in (where or {}).items():
        known = {key(level): level for level in estimates.levels.get(name, ())}
        first = [known.pop(key(value)) for value in listed(wanted) if key(value) in known]
        if len(first) > 1:
            estimates = estimates.relevelled(name, [*first, *known.values()])
    return estimates


def with_sizes(source: Source, power: str, size: str, where: Where | None) -> Indexed:
    """A size-adjusted power, with another measure's estimates in the null cells, which lead."""
    if not (nulls := source.measure(power).null_cells(source.stored.layout)):
        raise StudyError(f"size= goes with one SizeAdjustedPower measure, which {power!r} is not.")
    both = source.select([power, size], where)
    is_null = np.isin(both["cell"], list(nulls.values()))
    both = both.take(is_null == (both.texts("measure") == size))
    both = replace(both, codes=both.codes.assign(measure=0))
    null = source.cells.record(next(iter(nulls.values())))
    for name in (name for name in source.measure(power).null_values if name in null):
        levels = both.levels[name]
        if all(isinstance(level, int | float) for level in levels):
            distance = pd.Series(levels).sub(null[name]).abs()
            levels = [levels[i] for i in distance.sort_values(kind="stable").index]
        both = both.relevelled(name, sorted(levels, key=lambda v: key(v) != key(null[name])))
    return both
