"""How far a run's estimates move when some of its replicates are computed again."""

import json
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.summary import Tally, expected
from simstudy.api.specification import Analysis
from simstudy.core.grid import describe
from simstudy.store.parts import Segment, is_timing
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun

MOST_MOVED = 0.25
"""Of an estimate's Monte Carlo error. A move of that size adds 3% to the error, in quadrature."""
_ROUNDING, _ZERO = 1e-8, 1e-10
_AS_SAVED = 1e-6  # a spreadsheet that saves the file again drops some digits
_LAST_BITS = 1e-15  # what is left of an estimate that should be zero, such as an exact one's bias
_ROW = ["cell", "method", "measure", "labels"]


class Move(NamedTuple):
    errors: float
    estimate: str
    then: float
    now: float

    def __str__(self) -> str:
        size = (
            f", by {self.errors:.2g} of its Monte Carlo error" if np.isfinite(self.errors) else ""
        )
        return f"{self.estimate}: from {self.then:.8g} to {self.now:.8g}{size}"


class Estimates:
    """Those that a run reported. `current` has the functions of the user's own measures."""

    def __init__(self, stored: StoredRun, current: Analysis) -> None:
        self.left_out: list[str] = []
        """What could not be compared."""
        self.unjudged: list[Move] = []
        """The estimates that `moves` found to move, but that have no error to go by."""
        self._stored, reported = stored, stored.manifest.analysis
        unchanged = json.loads(json.dumps(current.describe())) == reported
        self._measures = (current if unchanged else Analysis.from_description(reported)).measures

    def moves(self, again: Store, methods: Collection[str]) -> list[Move]:
        """The largest first, when these methods' replicates are taken from `again` if there."""
        if not methods:
            return []
        stored = self._stored
        mixed = _Mixed(next(iter(stored.readers.values())).store, again, methods)
        new = self._tally(StoredRun(stored.manifest, None, mixed))
        texts = dict.fromkeys(_ROW[1:], str)
        before, after = (each.astype(texts) for each in (self._compact, new.compact()))
        both = before.merge(after, "outer", _ROW, suffixes=("", "_now"))
        both = both[~both["measure"].isin(self._of_timings(new))]
        then, now, error = (both[c].to_numpy(float) for c in ("estimate", "estimate_now", "mcse"))
        # A rate of zero has no error by its formula, but its interval still has a width.
        width = (both["upper"] - both["lower"]).to_numpy(float) / (2 * 1.96)
        with np.errstate(all="ignore"):
            errors = np.abs(now - then) / np.where(error > 0, error, width)
        errors[np.isnan(then) != np.isnan(now)] = np.inf
        moved = ~np.isclose(then, now, _ROUNDING, _ZERO, equal_nan=True)
        rows = zip(errors[moved].tolist(), both[moved].itertuples(), strict=True)
        found = [Move(size, self._name(row), row.estimate, row.estimate_now) for size, row in rows]
        self.unjudged = [move for move in found if np.isnan(move.errors)]
        return sorted((move for move in found if move.errors > 0), reverse=True)

    def misreported(self) -> list[str]:
        """Where summary.csv is not what the stored replicates give."""
        assert self._stored.folder is not None
        compact, file = self._compact, self._stored.folder / "summary.csv"
        if not file.is_file():
            self.left_out.append("summary.csv, which is missing")
            return []
        # An earlier simstudy may have worked out errors and intervals in another way.
        footers = next(iter(self._stored.readers.values())).store.footers.values()
        current = all(footer.machine for footer in footers)
        columns = ["estimate", *(("mcse", "lower", "upper") if current else ())]
        try:
            table = pd.read_csv(file, dtype={"measure": str})
            written = table.loc[~table["measure"].isin(self._old.skipped), columns].to_numpy(float)
        except (ValueError, KeyError):
            return ["summary.csv is not the table that the run wrote"]
        if len(written) != len(compact):
            return [f"summary.csv has {len(written):,} rows, and the run gave {len(compact):,}"]
        given = compact[columns].to_numpy(float)
        sizes = np.nan_to_num(np.abs(given), posinf=0).max(axis=1, keepdims=True)
        zero = np.clip(_AS_SAVED * sizes, _LAST_BITS, _ZERO)
        rows, wrong = np.nonzero(~np.isclose(written, given, _AS_SAVED, zero, equal_nan=True))
        return [
            f"{self._name(compact.iloc[row])}: summary.csv gives the {columns[column]} as "
            f"{written[row, column]:.8g}, and the stored replicates as {given[row, column]:.8g}"
            for row, column in zip(rows, wrong, strict=True)
        ]

    @cached_property
    def _old(self) -> Tally:
        tally = self._tally(self._stored)
        self.left_out += [f"the measure {n}, whose function has changed" for n in tally.skipped]
        return tally

    @cached_property
    def _compact(self) -> pd.DataFrame:
        return self._old.compact()

    def _tally(self, stored: StoredRun) -> Tally:
        return Tally(self._measures).of(stored.blocks(expected=expected(self._measures)))

    def _of_timings(self, tally: Tally) -> list[str]:
        measures = tally.measures.items()
        return [n for n, each in measures if any(map(is_timing, expected({n: each}) or ()))]

    def _name(self, row: pd.Series) -> str:
        place = describe(self._stored.manifest.cells[row.cell] | json.loads(row.labels))
        return ", ".join(filter(None, [f"{row.measure} of {row.method}", place]))


class _Mixed(Store):
    """The stored replicates, with the first of each cell replaced for some methods."""

    def __init__(self, old: Store, new: Store, methods: Collection[str]) -> None:
        super().__init__(None)
        self._old, self._new, self._methods = old, new, methods
        self.footers = old.footers | new.footers

    def read(self, name: str) -> bytes:
        return (self._new if name in self._new.footers else self._old).read(name)

    def locate(self, key: str, count: int) -> list[tuple[str, Segment]]:
        found = self._new.locate(key, count)
        found = [each for each in found if self.footers[each[0]].method in self._methods]
        replaced = found[-1][1].stop if found else 0
        for name, old in self._old.locate(key, count):
            if (start := max(old.start, replaced)) < old.stop:
                found.append(
                    (name, old._replace(start=start, offset=old.offset + start - old.start))
                )
        return found
