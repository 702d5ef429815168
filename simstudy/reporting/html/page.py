"""What every report is made with: the page shell, embedded figures and sortable tables.

A report's template extends "page.html" and imports `picture` and `listing` from "parts.html".
Everything that a template prints is escaped.
"""

import base64
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2
import pandas as pd

import simstudy
from simstudy.analysis.levels import is_number, text
from simstudy.core.labels import as_text

MOST_ROWS = 1000


@dataclass(frozen=True)
class Picture:
    png: bytes
    description: str
    caption: str = ""

    @property
    def address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()

    @property
    def width(self) -> int:
        """In CSS pixels, at which text is a little larger than it would be in print."""
        return round(int.from_bytes(self.png[16:20]) * 0.7)


class Cell(NamedTuple):
    """A table's cell. It sorts by `number` if it has one; `aside` follows the text, fainter."""

    text: str
    number: float | None = None
    aside: str = ""
    style: str = ""
    """A class of the style sheet: "good", "bad" or "code"."""


@dataclass(frozen=True)
class Listing:
    """A sortable table. `total` is the number of rows before any were cut."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    total: int = 0

    @classmethod
    def of(cls, frame: pd.DataFrame, note: str = "") -> "Listing":
        """A DataFrame's first rows. Its values may be `Cell`s."""
        rows = [list(map(cell, row)) for row in frame.head(MOST_ROWS).astype(object).to_numpy()]
        return cls(list(map(str, frame.columns)), rows, note, len(frame))

    @property
    def numeric(self) -> list[bool]:
        columns = zip(*self.rows, strict=True)
        return [any(own.number is not None for own in column) for column in columns]


def cell(value: Any) -> Cell:
    if isinstance(value, Cell):
        return value
    if value is None or value is pd.NA or (is_number(value) and math.isnan(value)):
        return Cell("")
    return Cell(text(value), float(value) if is_number(value) else None)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=simstudy.__version__, **values)


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("simstudy.reporting.html"),
        autoescape=True,
        finalize=lambda value: as_text(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
