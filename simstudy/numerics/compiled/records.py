"""A batch's results as packed records, which spares making and reading a dict for each row.

That is for a function whose one `return` writes out a dict of numbers and arrays of numbers. A
record is a bytes object: a head, which names the fields and gives the arrays' shapes, and then
the values.
"""

import ast
import functools
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

MAGIC = b"simstudy"
WORD = 8
_LENGTHS = struct.Struct("II")  # of the head, and of its text


def head_of(fields: Sequence[tuple[str, str, int]]) -> bytes:
    """For fields with these names, dtypes and numbers of axes. The arrays' shapes follow it."""
    text = ascii(list(fields)).encode()
    text += b" " * (-len(text) % WORD)
    length = 2 * WORD + len(text) + WORD * sum(axes for _, _, axes in fields)
    return MAGIC + _LENGTHS.pack(length, len(text)) + text


def as_columns(results: Sequence[Any], failed: Sequence[int]) -> dict[str, Any] | None:
    """Each output for all rows, with blanks where they failed. None unless the rest are alike."""
    records = [each for each in results if each is not None] if failed else results
    if len(records) + len(failed) != len(results) or not (records and _is_record(records[0])):
        return None
    head = _head(records[0])
    layout, blank, has_arrays = _layout(head)
    try:
        joined = b"".join([each or blank for each in results] if failed else results)
    except TypeError:  # Python has given some of the results
        return None
    if len(joined) != len(results) * layout.itemsize:
        return None
    if has_arrays and joined.count(head) != len(results):  # their shapes differ
        return None
    table = np.frombuffer(joined, layout)
    return {name: table[name].copy() for name in layout.names}


def as_dicts(results: Sequence[Any]) -> Sequence[Any]:
    """The results as the function gave them."""
    if bytes not in set(map(type, results)):
        return results
    return [_as_dict(each) if _is_record(each) else each for each in results]


def _as_dict(result: bytes) -> dict[str, Any]:
    record = np.frombuffer(result, _layout(_head(result))[0])
    fields = ((name, record[name][0]) for name in record.dtype.names or ())
    return {name: value.copy() if value.ndim else value.item() for name, value in fields}


def _is_record(result: Any) -> bool:
    return type(result) is bytes and result.startswith(MAGIC)


def _head(record: bytes) -> bytes:
    return record[: _LENGTHS.unpack_from(record, WORD)[0]]


@functools.lru_cache(maxsize=256)
def _layout(head: bytes) -> tuple[Any, bytes, bool]:
    """The dtype of records with this head, a record of blanks, and whether any field is an array.

    Each field starts on a word.
    """
    end = 2 * WORD + _LENGTHS.unpack_from(head, WORD)[1]
    sizes, fields, offset = iter(np.frombuffer(head[end:], np.int64).tolist()), {}, len(head)
    for name, dtype, axes in ast.literal_eval(head[2 * WORD : end].decode()):
        kind = np.dtype((dtype, tuple(next(sizes) for _ in range(axes))))
        fields[name] = kind, offset
        offset += kind.itemsize + -kind.itemsize % WORD
    formats, offsets = zip(*fields.values(), strict=True)
    layout = np.dtype(
        {"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": offset}
    )
    blank = bytearray(head.ljust(offset, b"\0"))
    for name, (kind, _) in fields.items():
        if kind.base.kind == "f":
            np.frombuffer(blank, layout)[name] = np.nan
    return layout, bytes(blank), len(head) > end
