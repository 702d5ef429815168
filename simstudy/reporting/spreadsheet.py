"""CSV in which text stays text when a spreadsheet opens it."""

import re
from typing import Any

import pandas as pd

from simstudy.core.labels import as_text

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)


def as_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for position, values in list(safe.items()):
        if values.dtype == object:
            safe[position] = pd.Series(list(map(_inert, values)), index=safe.index, dtype=object)
        elif not pd.api.types.is_numeric_dtype(values):
            safe[position] = values.map({text: _inert(text) for text in values.dropna().unique()})
    return safe.to_csv(index=False, header=list(map(_inert, frame.columns)), lineterminator="\r\n")


def csv_bytes(text: str) -> bytes:
    """Excel reads UTF-8 only after a byte-order mark, which plain ASCII can do without."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _inert(value: Any) -> Any:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    value = as_text(value)
    risky = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
