"""A table with its headings, and what each of its columns is for."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simstudy.core.errors import DataFileError, suggest
from simstudy.core.terminal import quoted
from simstudy.files.cells import DATE, NUMBER, TEXT, Cells, Column, tidy


@dataclass
class Table:
    """`cells` are the data, and `heads` the rows that may name their columns, likeliest first."""

    cells: Cells
    heads: list[list[str]]
    time: dict[int, str] = field(default_factory=dict)
    """The columns that say when, each with what it holds, from the year down."""
    melted: bool = False
    """Whether the last column was gathered from a column for each period."""

    @property
    def columns(self) -> range:
        return range(self.cells.width)

    @property
    def dated(self) -> bool:
        return bool(self.time) and not {"count", "yearless"} & {*self.time.values()}

    def name(self, column: int) -> str:
        names = (head[column] for head in self.heads if head[column])
        return next(names, f"column {self.cells.columns[column]}")

    def column(self, column: int) -> Column:
        return self.cells.column(column, self.name(column))

    def named(self, name: Any) -> list[int]:
        """The columns with this heading, or else with it in another case, or with this number."""
        key = tidy(name)
        for fold in (str, str.casefold):
            for head in (*self.heads, list(map(self.name, self.columns))):
                if found := [c for c in self.columns if fold(head[c]) == fold(key)]:
                    return found
        return [c for c in self.columns if str(self.cells.columns[c]) == key]

    def find(self, name: Any) -> int:
        if not (found := self.named(name)):
            hint = suggest(name, map(self.name, self.columns))
            raise DataFileError(f"there is no column {name!r}. {hint}")
        if len(found) > 1:
            numbers = " or ".join(str(self.cells.columns[column]) for column in found)
            raise DataFileError(
                f"several columns are called {name!r}. Give its number instead: {numbers}."
            )
        return found[0]

    def option(self, flag: str, column: int, row: Any = None) -> str:
        """What to type to name a column, or the value that it has in a row."""
        name = self.name(column)
        if self.named(name) != [column] or "=" in name:
            name = str(self.cells.columns[column])
        value = "" if row is None else f"={self.cells.row(row)[column]}"
        return f"{flag} {quoted(name + value)}"

    def keep(self, name: Any, value: Any) -> None:
        """Leave only the rows with this value in this column."""
        column = self.column(self.find(name))
        texts, wanted = column.texts.to_pylist(), tidy(value)
        for fold in (str, str.casefold):
            if codes := [code for code, text in enumerate(texts) if fold(text) == fold(wanted)]:
                self.cells = self.cells.take(np.isin(column.codes, codes))
                return
        hint = suggest(value, texts[:100])
        raise DataFileError(f"no row has {value!r} in the column {column.name!r}. {hint}")

    def numeric(self) -> list[int]:
        """The columns that hold mostly numbers, and do not say when."""
        kinds = self.cells.kinds
        numbers = (kinds == NUMBER).sum(axis=0)
        others = ((kinds == TEXT) | (kinds == DATE)).sum(axis=0)
        found = np.flatnonzero((numbers > 0) & (numbers >= others)).tolist()
        return [column for column in found if column not in self.time]
