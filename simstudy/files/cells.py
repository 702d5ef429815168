"""A sheet's cells. A text that repeats is kept and judged once, which makes large files quick."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Booleans, Integers
from simstudy.files import patterns

EMPTY, MARK, NUMBER, DATE, TEXT = range(5)
"""The kinds of cell. A mark stands for a missing value."""
_KINDS = (
    (NUMBER, patterns.PLAIN_NUMBER),
    (DATE, patterns.DATE),
    (NUMBER, patterns.NUMBER),
    (MARK, patterns.MISSING),
)
_TYPOGRAPHY = str.maketrans("\u2212\u2010\u2013\u2019", "---'", "\u200b\ufeff\x1a\0")
_UNTIDY = r"[^ -~]|^ | $|  "
SAMPLE = 1000
_PIECE = 2**13


class Column(NamedTuple):
    """Row i holds `texts[codes[i]]`, and people know it as row `rows[i]`."""

    name: str
    codes: Integers
    texts: pa.Array
    rows: Integers

    def text(self, row: Any) -> str:
        return self.texts[int(self.codes[row])].as_py()

    def found(self, row: Any) -> str:
        """The start of a message about one cell."""
        return f"row {self.rows[row]} has {self.text(row)!r} in the column {self.name!r}"


@dataclass(frozen=True)
class Cells:
    """`codes` are positions in `words`, of which the first is empty. `rows` and `columns` number
    them as a spreadsheet would."""

    codes: Integers
    words: pa.Array
    word_kinds: Integers
    rows: Integers
    columns: Integers

    @classmethod
    def of(cls, columns: Sequence[pa.ChunkedArray]) -> "Cells":
        chunks = [chunk for column in columns for chunk in column.chunks]
        pieces = [each[at : at + _PIECE] for each in chunks for at in range(0, len(each), _PIECE)]
        plain = [(piece, _plain_kind(piece)) for piece in pieces]
        shared, words, kinds = _judged([piece for piece, kind in plain if not kind])
        # Each measurement or time stamp of a long stretch is a word of its own, unexamined.
        codes, all_words, all_kinds, count = [], [words], [kinds], len(words)
        for piece, kind in plain:
            if kind:
                codes.append(np.arange(count, count + len(piece), dtype=shared.dtype))
                all_words.append(piece)
                all_kinds.append(np.full(len(piece), kind, np.int8))
                count += len(piece)
            else:
                codes.append(shared[: len(piece)])
                shared = shared[len(piece) :]
        grid = np.concatenate(codes).reshape(len(columns), -1).T
        numbers = (np.arange(1, size + 1) for size in grid.shape)
        return cls(grid, pa.concat_arrays(all_words), np.concatenate(all_kinds), *numbers)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def width(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def kinds(self) -> Integers:
        return self.word_kinds.take(self.codes.T).T

    def take(self, rows: Any) -> "Cells":
        if not isinstance(rows, slice) and rows.dtype == bool and rows.all():
            return self
        return replace(self, codes=self.codes.T[:, rows].T, rows=self.rows[rows])

    def take_columns(self, columns: Any) -> "Cells":
        return replace(self, codes=self.codes[:, columns], columns=self.columns[columns])

    def row(self, row: Any) -> list[str]:
        return self.words.take(self.codes[row]).to_pylist()

    def sample(self, column: int) -> list[str]:
        """The first cells of a column that are not empty."""
        codes = self.codes[:, column]
        codes = codes[:SAMPLE] if codes[:SAMPLE].all() else codes[codes > 0][:SAMPLE]
        return self.words.take(codes).to_pylist()

    def column(self, column: int, name: str = "") -> Column:
        codes = self.codes[:, column]
        if 100 * len(codes) < len(self.words):  # one of very many, which cannot each scan the words
            found, places = np.unique(codes, return_inverse=True)
            return Column(name, places, self.words.take(found), self.rows)
        used = np.zeros(len(self.words), bool)
        used[codes] = True
        places = np.empty(len(used), codes.dtype)
        places[used] = np.arange(np.count_nonzero(used), dtype=codes.dtype)
        return Column(name, places.take(codes), self.words.filter(used), self.rows)

    def levels(self, column: int) -> Integers:
        """Numbers that are equal just where the column's texts are."""
        own = self.column(column)
        return own.texts.dictionary_encode().indices.to_numpy().take(own.codes)

    def varies(self, column: int) -> bool:
        return len(set(self.sample(column))) > 1 or bool(self.levels(column).any())

    def respelt(self) -> "Cells":
        """With a rare spelling of a label, such as "NORTH" or "North.", as the usual "North"."""
        labels = np.flatnonzero(self.word_kinds == TEXT)
        folded = pc.utf8_rtrim(pc.utf8_lower(self.words.take(labels)), ".").dictionary_encode()
        if len(folded.dictionary) == len(labels):
            return self
        codes = self.codes.copy(order="K")
        for own in codes.T:
            counts = pd.Series(np.bincount(own, minlength=len(self.words))[labels], labels)
            alike = counts.groupby(folded.indices.to_numpy())
            slips = counts[(counts > 0) & (counts <= 3) & (2 * counts < alike.transform("max"))]
            for slip, usual in alike.transform("idxmax")[slips.index].items():
                own[own == slip] = usual
        return replace(self, codes=codes)

    def with_names_as_text(self) -> "Cells":
        """In a column of names such as H1 to H414, H119 is not the first half of 2019."""
        kinds = self.word_kinds
        for column in np.flatnonzero((self.kinds == DATE).any(axis=0))[:20]:
            codes = self.codes[:, column]
            example = self.words[int(codes[(self.kinds[:, column] == DATE).argmax()])].as_py()
            if example[0].isalpha() and example.isalnum():
                own = pd.unique(codes[codes > 0])
                if patterns.are_serial_names(self.words.take(own[:SAMPLE]).to_pylist()):
                    kinds = kinds.copy()
                    kinds[own] = TEXT
        return self if kinds is self.word_kinds else replace(self, word_kinds=kinds)

    def with_words(self, texts: list[list[str]]) -> tuple["Cells", Integers]:
        """The same cells, knowing these further texts too, and the texts' codes."""
        codes, words, kinds = _judged([pa.array(each) for each in texts])
        words, kinds = pa.concat_arrays([self.words, words]), np.append(self.word_kinds, kinds)
        codes = codes.reshape(len(texts), -1) + len(self.words)
        return replace(self, words=words, word_kinds=kinds), codes

    def words_matching(self, pattern: str) -> Booleans:
        """Which words are text of this form."""
        found = self.word_kinds == TEXT
        found[found] = patterns.matches(pattern, self.words.take(np.flatnonzero(found)))
        return found

    def matching(self, pattern: str, column: int) -> Booleans:
        return patterns.matches(pattern, self.words.take(self.codes[:, column]))


def _plain_kind(texts: pa.Array) -> int:
    """NUMBER or DATE, if Arrow reads these texts as such and they seldom repeat."""
    if len(texts) > SAMPLE and not texts.null_count and len(texts[:100].unique()) > 50:
        if (numbers := patterns.cast(texts, pa.float64())) is not None:
            return NUMBER if np.isfinite(numbers).all() else EMPTY
        # Time stamps are slow to read, and a bad one among them is named when they are read.
        alike = np.ptp(pc.binary_length(texts).to_numpy()) == 0 and ":" in texts[0].as_py()
        if alike and patterns.cast(texts[:100], pa.timestamp("us")) is not None:
            return DATE
    return EMPTY


def _judged(pieces: list[pa.Array]) -> tuple[Integers, pa.Array, Any]:
    """The cells' codes, their distinct texts made tidy, and the kind of each."""
    encoded = pa.chunked_array([[""], *pieces]).fill_null("").dictionary_encode().combine_chunks()
    codes, words = encoded.indices.to_numpy()[1:], encoded.dictionary
    untidy = pc.match_substring_regex(words, _UNTIDY)
    if pc.any(untidy).as_py():
        tidied = pa.array(map(tidy, words.filter(untidy).to_pylist()), pa.string())
        encoded = pc.replace_with_mask(words, untidy, tidied).dictionary_encode()
        codes, words = encoded.indices.to_numpy()[codes], encoded.dictionary
    kinds = np.full(len(words), TEXT, np.int8)
    for kind, pattern in _KINDS:
        left = np.flatnonzero(kinds == TEXT)
        kinds[left[patterns.matches(pattern, words.take(left))]] = kind
    kinds[0] = EMPTY
    return codes, words, kinds


def tidy(value: Any) -> str:
    """The text without the differences that nobody sees."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).translate(_TYPOGRAPHY).split())


def filled_down(codes: Integers) -> Integers:
    """Each empty cell as the last one before it, as under a merged cell."""
    return codes[np.maximum.accumulate(np.where(codes > 0, np.arange(len(codes)), 0))]


def combined(first: Integers, second: Integers) -> Integers:
    """Numbers the distinct pairs, in the order in which they come."""
    return pd.factorize(first * np.int64(second.max(initial=0) + 1) + second)[0]


def listed_rows(numbers: Integers) -> str:
    rows = np.unique(numbers)
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row{'s' if len(rows) > 1 else ''} {', '.join(map(str, rows[:5]))}{more}"
