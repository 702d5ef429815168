"""Numbers as people write them."""

import re

import numpy as np
import pandas as pd

from simstudy.core.errors import DataFileError

_UNITS = re.compile(r" ?[$€£¥%] ?")
NUMBER = re.compile(r"[-+(]?(?:[$€£¥] ?)?-?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)? ?[$€£¥%]?\)?", re.A)
MISSING = re.compile(r"|[.:*?—-]+|x|f|n[/.]?[ad]\.?|nan|null|none|missing|#[a-z/0]+[!?]?", re.I)


def parse_values(texts: pd.Series, decimal: str | None, usual: str | None) -> pd.Series:
    """The numbers, with NaN for a missing-value mark. One decimal mark must fit them all."""
    present = texts[[not MISSING.fullmatch(text) for text in texts]]
    readings = {mark: _read(present, mark) for mark in decimal or ".,"}
    whole = {mark: values for mark, values in readings.items() if np.isfinite(values).all()}
    if not whole:
        mark = max(readings, key=lambda mark: np.isfinite(readings[mark]).sum())
        row = present.index[~np.isfinite(readings[mark])][0]
        hint = f" with {mark!r} as the decimal mark" if NUMBER.fullmatch(texts[row]) else ""
        raise DataFileError(
            f"row {row} has {texts[row]!r} in the column {texts.name!r}, which is not a "
            f"number{hint}. Correct it, or choose another --column."
        )
    if len(whole) > 1 and usual is None and (differs := whole["."] != whole[","]).any():
        row = differs.idxmax()
        raise DataFileError(
            f"row {row} has {texts[row]!r}, which could be {whole['.'][row]:g} or "
            f"{whole[','][row]:g}. Say which with --decimal point or --decimal comma."
        )
    return next(iter(whole.values())).reindex(texts.index)


def _read(texts: pd.Series, decimal: str) -> pd.Series:
    group = "[,' ]" if decimal == "." else "[.' ]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+"  # in pairs too, as in India
    form = re.compile(rf"[-+]?(?=.?\d)(?:\d*|{grouped})(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?")
    plain = str.maketrans(decimal, ".", group[1:-1])

    def number(text: str) -> float:
        text = _UNITS.sub("", text)
        if text.startswith("(") and text.endswith(")"):  # an accountant's minus
            text = f"-{text[1:-1]}"
        return float(text.translate(plain)) if form.fullmatch(text) else np.nan

    return pd.Series([number(text) for text in texts], texts.index, dtype=float)
