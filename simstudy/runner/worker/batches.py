"""Data as one replicate has them, and as a batch has them."""

import bisect
import copy
import sys
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from simstudy.core.errors import StudyError
from simstudy.core.protocol import Sample

_LONG_LIST = 32


class ByRow(dict[int, Any]):
    """Replicates' data, or None. An array of many stays whole until one of its rows is wanted."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._blocks: list[Any] = []

    def add_block(self, start: int, block: Any) -> None:
        """Keep consecutive rows, which come after those of any earlier block."""
        self._starts.append(start)
        self._blocks.append(block)

    def several(self, rows: Sequence[int]) -> Any:
        """The data of these rows, which rise and have one layout. It may be a view of a block."""
        pieces, row, stop = [], rows[0], rows[-1] + 1
        while row < stop:
            start, block = self._block_from(row)
            if row >= start + len(block) or stop - rows[0] != len(rows):
                return [self[each] for each in rows]
            pieces.append(block[row - start : stop - start])
            row = start + len(block)
        return np.concatenate(pieces) if len(pieces) > 1 else pieces[0]

    def __missing__(self, row: int) -> Any:
        start, block = self._block_from(row)
        if row >= start + len(block):
            return None
        self.update(enumerate(block, start))
        return self[row]

    def _block_from(self, row: int) -> tuple[int, Any]:
        """The last block that starts no later than this row, with its start."""
        found = bisect.bisect(self._starts, row) - 1
        return (self._starts[found], self._blocks[found]) if found >= 0 else (0, ())


def is_pandas(value: Any, kind: str) -> bool:
    """Whether it is a "Series" or "DataFrame", without making a worker import pandas."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def private_copy(data: Any) -> Any:
    if type(data) is np.ndarray and not data.dtype.hasobject:
        return data.copy()
    if type(data) is Sample:
        return Sample(private_copy(data.data), {k: private_copy(v) for k, v in data.truth.items()})
    return tuple(map(private_copy, data)) if type(data) is tuple else copy.deepcopy(data)


def split(result: Any, count: int) -> Any:
    """Each replicate's part of what a batched process returned. An array stays whole."""
    if type(result) is np.ndarray and result.shape[:1] == (count,) and not result.dtype.hasobject:
        return result
    if not isinstance(result, Sample):
        return _rows(result, count)
    truths = {
        name: [value] * count if np.isscalar(value) else _rows(value, count)
        for name, value in result.truth.items()
    }
    return [
        Sample(data, {name: values[row] for name, values in truths.items()})
        for row, data in enumerate(_rows(result.data, count))
    ]


def _rows(batch: Any, count: int) -> list[Any]:
    if isinstance(batch, tuple):
        return list(zip(*(_rows(part, count) for part in batch), strict=True))
    if is_pandas(batch, "DataFrame"):
        rows = [row for _, row in batch.iterrows()]
    else:
        rows = list(batch) if np.iterable(batch) and not isinstance(batch, dict | str) else []
    if len(rows) != count:
        raise StudyError(
            f"a batched process must return a row for each of its {count} generators, and this "
            f"{type(batch).__name__} has {len(rows)}"
        )
    return rows


def only_row(result: Any) -> Any:
    """What a batched method returned for a batch of one, as a plain method would return it."""
    if isinstance(result, dict):
        return {name: only_row(values) for name, values in result.items()}
    return _rows(result, 1)[0]


def layout(data: Any) -> Hashable:
    """Equal for data that can go in one batch. It is None for objects, which go in a list."""
    if type(data) is np.ndarray:
        return data.shape, data.dtype
    if isinstance(data, np.ma.MaskedArray):
        return "masked", data.shape
    if is_pandas(data, "DataFrame"):
        return "table", data.shape
    if isinstance(data, tuple):
        return ("tuple", *map(layout, data))
    numbers = isinstance(data, list) and all(isinstance(value, Real) for value in data)
    if numbers or np.isscalar(data) or is_pandas(data, "Series"):
        return layout(np.asarray(data))
    return None


def stack(rows: Sequence[Any]) -> Any:
    """A new batch from replicates of one layout."""
    if isinstance(rows[0], tuple):
        return tuple(stack(part) for part in zip(*rows, strict=True))
    if isinstance(rows[0], np.ma.MaskedArray):
        return np.ma.stack(rows)
    if layout(rows[0]) is None or is_pandas(rows[0], "DataFrame"):
        return [private_copy(row) for row in rows]
    return np.array(rows, order="C")


def size(data: Any, depth: int = 4) -> int:
    """Roughly how many numbers the data hold."""
    if isinstance(found := getattr(data, "size", None), int):
        return max(found, 1)
    if not depth or np.isscalar(data):
        return 1
    if isinstance(data, list):
        if len(data) > _LONG_LIST:  # its items are alike, or too many to look at
            step = len(data) // _LONG_LIST
            return step * size((*data[::step], data[-1]), depth)
        data = tuple(data)
    if isinstance(data, tuple | dict):
        parts = data.values() if isinstance(data, dict) else data
        return max(sum(size(part, depth - 1) for part in parts), 1)
    return max(size(dict(getattr(data, "__dict__", {})), depth), 1000)
