"""Comparing replicates that were computed again with those that are stored.

The audit and `verify` share this one rule. On the kind of machine that stored a replicate, it must
repeat to `ROUNDING`. On another kind a search may amplify rounding: it then moves many results a
little and a few of them far, and as often up as down. Anything else is a change.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from simstudy.store import parts
from simstudy.store.parts import Column, Footer, Segment
from simstudy.store.store import Store

ROUNDING = 1e-8
_ROUNDING_IN_A_BATCH = 1e-5  # matrix products round by the size of the batch
PVALUES_ELSEWHERE = 1e-10
"""P-values rest on the system's maths library, so on two machines they count as equal to this."""
_NEGLIGIBLE = 1e-9  # of the tolerance: what is left of a sum that should be zero
_ZERO_ELSEWHERE = 1e-10  # on another machine, nothing of that remainder repeats
# An output that is merely as small keeps its order. Noise does so in under 1 of 1,000 such samples.
_SAME_ORDER, _LEAST_ORDERED = 0.95, 8

_SLIGHT = 1e-5
"""Smaller differences may all go one way, as they do when a constant is rounded differently."""
# A far move, in median absolute deviations of the output. Smaller ones that go both ways shift a
# mean by under a tenth of its Monte Carlo error. A count of iterations moves more easily.
_FAR, _FAR_FOR_A_COUNT = 0.1, 0.5
_FAR_OF_ITS_SIZE = 0.01  # for an output whose spread is unknown, or zero
_MOST_FAR = 0.25
_ONE_WAY = 0.9
# The two tests' levels. They are low, as each is made for every output and cell.
_LEVEL_OF_FAR, _LEVEL_OF_ONE_WAY = 1e-3, 1e-4

Values = dict[Column | None, Any]
"""Each column's values, and under None the failures."""


class Difference(NamedTuple):
    """A replicate that differs in this column, or with None in whether it worked."""

    key: str
    replicate: int
    column: Column | None
    then: Any
    now: Any
    elsewhere: bool = False
    """Whether the two come from different kinds of machine."""

    def __str__(self) -> str:
        where = " on another kind of machine" if self.elsewhere else ""
        if self.column is None:
            return f"it {self.then} and then {self.now}{where}"
        return f"{self.column} was {self.then!r} and then {self.now!r}{where}"


class Comparison:
    """One method's replicates, each counted once. Timings and stored accidents are passed over.

    `batched` has the keys whose replicates may round by the size of their batch. `elsewhere` says
    whether to allow for another kind of machine; by default the parts tell.
    """

    def __init__(
        self, store: Store, batched: Collection[str] = (), *, elsewhere: bool | None = None
    ) -> None:
        self.counts = Counter[str]()
        """Replicates that were "compared", are "unequal" in any bit, are "differing" beyond
        `ROUNDING`, are "unexplained" even by their batch, had "worked", and of those are "failing"
        now."""
        self.first: dict[str, Difference] = {}
        """For each key, its first difference that is unexplained."""
        self.failure = ""
        """The cause of the first replicate that had worked and now fails."""
        self.accident = ""
        """The cause of the first that this machine failed to compute."""
        self.timings: set[str] = set()
        self.travelled = False
        self.has_tiny_differences = False
        """Whether any was passed over only because the values are small enough to be noise."""
        self.pvalues_round = False
        """Whether p-values from another kind of machine differ at all."""
        self._store, self._batched, self._elsewhere = store, batched, elsewhere
        self._rows = functools.lru_cache(4)(lambda n: _Rows(store.read(n), store.footers[n]))
        self._seen: dict[str, Any] = defaultdict(lambda: np.zeros(0, dtype=bool))
        self._certain: dict[str, Difference] = {}
        self._moves: dict[tuple[str, Column | None], Counter[str]] = defaultdict(Counter)
        self._moved: dict[tuple[str, Column | None], Difference] = {}

    def add(self, again: Iterable[bytes]) -> "Comparison":
        for data in again:
            new = _Rows(data, footer := parts.read_footer(data))
            self.timings |= {column.name for _, column, _ in footer.columns if column.is_timing}
            for segment in footer.segments:
                for name, old in self._store.locate(segment.key, segment.stop):
                    if max(old.start, segment.start) < old.stop and not old.accident:
                        self._add_stretch(self._rows(name), old, new, segment)
        return self

    @property
    def doubtful_keys(self) -> list[str]:
        """Those with differences from another machine, on which a larger sample may decide."""
        return list(dict.fromkeys(key for key, _ in self._moved))

    @property
    def all_failing(self) -> bool:
        return 0 < self.counts["worked"] == self.counts["failing"]

    def changes(self) -> list[Difference]:
        """For each key, the first difference that rounding does not explain."""
        found, pooled = dict(self._certain), defaultdict[Any, Counter[str]](Counter)
        for (_, column), moves in self._moves.items():
            pooled[column].update(moves)
        changed = {c for c, m in pooled.items() if _is_a_change(m) or m["far"] == m["compared"]}
        for (key, column), difference in self._moved.items():
            if column in changed or _is_a_change(self._moves[key, column]):
                found.setdefault(key, difference)
        return list(found.values())

    def _add_stretch(self, stored: "_Rows", old: Segment, new: "_Rows", segment: Segment) -> None:
        key, start = segment.key, max(old.start, segment.start)
        count = old.stop - start
        then = stored.take(old.offset + start - old.start, count)
        now = new.take(segment.offset + start - segment.start, count)
        failed_then, failed_now = (np.not_equal(each[None], None) for each in (then, now))  # type: ignore[call-overload]
        fresh = self._unseen(key, start, old.stop)
        failing = ~failed_then & failed_now
        self.counts.update(worked=(fresh & ~failed_then).sum(), failing=(fresh & failing).sum())
        self.failure = self.failure or next(iter(now[None][failing]), "")
        if segment.accident:
            self.accident = self.accident or now[None][0]
            return
        elsewhere = self._elsewhere
        if elsewhere is None:
            elsewhere = stored.footer.machine != new.footer.machine
        self.travelled |= elsewhere
        unequal, differing, unexplained = np.zeros((3, count), dtype=bool)
        for column, before, after, used in _columns(then, now, failed_then, failed_now):
            if elsewhere:
                self._moves[key, column]["compared"] += (fresh & used).sum()
            if before.dtype == after.dtype and (before == after).all():
                continue
            pair = _Pair(before, after, used)
            from_the_maths_library = elsewhere and column and "pvalue" in column.name
            unequal |= pair.apart(PVALUES_ELSEWHERE if from_the_maths_library else 0)
            self.pvalues_round |= bool(from_the_maths_library and pair.apart(0).any())
            zero = _ZERO_ELSEWHERE if elsewhere and not pair.keeps_its_order() else 0
            differing |= (apart := pair.apart(ROUNDING, zero))
            self.has_tiny_differences |= bool(zero and (pair.apart(ROUNDING) & ~apart).any())
            if key in self._batched:
                apart = pair.apart(_ROUNDING_IN_A_BATCH, zero)
            unexplained |= apart
            at = functools.partial(_difference, key, start, column, then, now, elsewhere)
            if apart.any():
                self.first.setdefault(key, at(apart))
                if not elsewhere:
                    self._certain.setdefault(key, at(apart))
            if elsewhere and (moved := fresh & pair.apart(_SLIGHT, zero)).any():
                whole = stored.take(old.offset, stored.length_from(old.offset)) if column else {}
                self._moves[key, column].update(pair.moves(moved, whole.get(column)))
                self._moved.setdefault((key, column), at(moved))
        self.counts.update(
            compared=fresh.sum(),
            unequal=(fresh & unequal).sum(),
            differing=(fresh & differing).sum(),
            unexplained=(fresh & unexplained).sum(),
        )

    def _unseen(self, key: str, start: int, stop: int) -> Any:
        if len(seen := self._seen[key]) < stop:
            seen = self._seen[key] = np.pad(seen, (0, 2 * stop - len(seen)))
        unseen = ~seen[start:stop]
        seen[start:stop] = True
        return unseen


def _is_a_change(moves: Counter[str]) -> bool:
    """Whether too many results moved far, or nearly all that moved went the same way."""
    if _tail(moves["far"], moves["compared"], _MOST_FAR) < _LEVEL_OF_FAR:
        return True
    for one, other in (("up", "down"), ("outward", "inward")):
        most, both = max(moves[one], moves[other]), moves[one] + moves[other]
        if most >= _ONE_WAY * both and 2 * _tail(most, both, 0.5) < _LEVEL_OF_ONE_WAY:
            return True
    return False


def _tail(count: int, trials: int, chance: float) -> float:
    return float(scipy.special.bdtrc(count - 1, trials, chance)) if count else 1


class _Pair:
    """An output then and now, in the rows that are `used`."""

    def __init__(self, then: Any, now: Any, used: Any) -> None:
        self._used = used
        self._are_floats = then.dtype.kind == now.dtype.kind == "f"
        self._then, self._now = _numbers(then), _numbers(now)
        # Texts and whole numbers must be equal, while a float among them may round.
        self._unlike = np.zeros(len(used), dtype=bool)
        if not self._are_floats:
            pairs = zip(then.tolist(), now.tolist(), strict=True)
            self._unlike[:] = [float not in (type(a), type(b)) and a != b for a, b in pairs]
            self._unlike |= _is_text(then) != _is_text(now)

    def apart(self, tolerance: float, zero: float = 0) -> Any:
        sizes = np.abs(self._then[np.isfinite(self._then)])
        usual = np.median(sizes) if tolerance and len(sizes) > 2 else 0
        slack = max(tolerance * (usual + _NEGLIGIBLE), zero)
        close = np.isclose(self._then, self._now, tolerance, slack, equal_nan=True)
        return self._used & (~close | self._unlike)

    def keeps_its_order(self) -> bool:
        """Whether the replicates rank as they did, which rounding noise would not."""
        rows = self._used & np.isfinite(self._then) & np.isfinite(self._now)
        sides = self._then[rows], self._now[rows]
        if min(len(np.unique(side)) for side in sides) < _LEAST_ORDERED:
            return False
        ranks = [np.searchsorted(np.sort(side), side) for side in sides]
        return bool(np.corrcoef(*ranks)[0, 1] > _SAME_ORDER)

    def moves(self, moved: Any, stored: Any) -> dict[str, int]:
        """How these rows moved. The output's spread is that of the `stored` values around them."""
        then, now = self._then[moved], self._now[moved]
        others = _numbers(stored) if stored is not None else then
        others = others[np.isfinite(others)]
        spread = np.median(np.abs(others - np.median(others))) if len(others) > 2 else 0
        share = _FAR if self._are_floats else _FAR_FOR_A_COUNT
        with np.errstate(invalid="ignore"):
            near = np.abs(now - then) <= (share * spread or _FAR_OF_ITS_SIZE * np.abs(then))
        lost, gained = np.isnan(now) & ~np.isnan(then), np.isnan(then) & ~np.isnan(now)
        ways = {"far": ~near, "up": (now > then) | gained, "down": (now < then) | lost}
        ways |= {"outward": np.abs(now) > np.abs(then), "inward": np.abs(now) < np.abs(then)}
        return {way: int(rows.sum()) for way, rows in ways.items()}


def _columns(
    then: Values, now: Values, failed_then: Any, failed_now: Any
) -> Iterator[tuple[Column | None, Any, Any, Any]]:
    """What is compared: each column, its values then and now, and the rows in which they count."""
    worked, absent = ~(failed_then | failed_now), np.full(len(failed_then), np.nan)
    yield None, failed_then, failed_now, np.ones_like(worked)
    for column in filter(None, then | now):
        # Which labelled truths are stored depends on the other rows of the part.
        if not column.is_timing and (column.role == "out" or (column in then and column in now)):
            yield column, then.get(column, absent), now.get(column, absent), worked


def _difference(
    key: str, start: int, column: Column | None, then: Values, now: Values, elsewhere: bool, at: Any
) -> Difference:
    row = int(at.argmax())
    values = [each[column].tolist()[row] if column in each else np.nan for each in (then, now)]
    if column is None:
        values = [f"failed ({cause})" if cause else "worked" for cause in values]
    return Difference(key, start + row, column, values[0], values[1], elsewhere)


def _is_text(values: Any) -> Any:
    return np.array([isinstance(value, str) for value in values.tolist()], dtype=bool)


def _numbers(values: Any) -> Any:
    """Texts and missing values become NaN."""
    if values.dtype == object:
        values = np.where(_is_text(values), None, values)
    return values.astype(float)


class _Rows:
    """A part's failures and values. An output of several types has one array of objects."""

    def __init__(self, data: bytes, footer: Footer) -> None:
        self.footer = footer
        self._table = parts.read_rows(data, ["failure", *(name for name, _, _ in footer.columns)])

    def length_from(self, offset: int) -> int:
        """How many rows are left of the segment that holds this one."""
        ends = (segment.offset + segment.stop - segment.start for segment in self.footer.segments)
        return min(end for end in ends if end > offset) - offset

    def take(self, offset: int, count: int) -> Values:
        table = self._table.slice(offset, count)
        found: Values = {None: _array(table["failure"])}
        for name, column, _ in self.footer.columns:
            if table[name].null_count < count:
                values = _array(table[name])
                if column in found:
                    values = np.where(table[name].is_valid(), values, found[column].astype(object))
                found[column] = values
        return found


def _array(values: pa.ChunkedArray) -> Any:
    if pa.types.is_floating(values.type):
        return values.to_numpy()
    return np.array(values.to_pylist(), dtype=object)
