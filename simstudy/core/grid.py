"""The cells of a study: every combination of its parameters' values."""

import inspect
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from simstudy.core.errors import StudyError, suggest

if TYPE_CHECKING:
    import pandas as pd

Cell = dict[str, Any]

MAX_CELLS = 1_000_000
TABLE_COLUMNS = (
    *("replicate", "method", "failure", "warning"),
    *("measure", "estimate", "mcse", "lower", "upper", "replicates", "failed"),
)
_DIGITS = 12  # a value within rounding error of a decimal this short is that decimal


class _Part(NamedTuple):
    """One term of a sum of grids, as it was written: rows, crossed with axes, and then filtered."""

    rows: list[Cell]
    axes: dict[str, list[Any]]
    tests: tuple[Callable[[Cell], Any], ...] = ()

    def cells(self) -> list[Cell]:
        _limit(len(self.rows) * math.prod(map(len, self.axes.values())))
        cells = [
            row | dict(zip(self.axes, values, strict=True))
            for row in self.rows
            for values in itertools.product(*self.axes.values())
            if row or values
        ]
        for test in self.tests:
            cells = list(filter(test, cells))
        return cells

    def with_axes(self, axes: dict[str, list[Any]], known: list[str]) -> "_Part":
        rows = self.rows
        for name, values in axes.items():
            if any(name in row for row in rows):
                each = ([row | {name: v} for v in values] if name in row else [row] for row in rows)
                rows = Grid.of(itertools.chain.from_iterable(each)).cells
        own = {name: v for name, v in axes.items() if name in self.axes or name not in known}
        return _Part(rows, self.axes | own, self.tests)


class Grid:
    """The cells of a study: every combination of the axes, or the rows of a table.

    `+` joins two grids. 1 and 1.0 are one cell, and 0.30000000000000004 is 0.3.

    Parameters
    ----------
    cells : pandas.DataFrame, optional
        A cell in each row, which lacks the parameters that are missing there. Each is crossed with
        any `axes`.
    **axes
        For each parameter a list, range or array, or one value. Values are numbers, strings,
        booleans, None, or tuples, as which vectors and matrices arrive.

    Examples
    --------
    >>> import pandas as pd
    >>> from simstudy import Grid
    >>> Grid(mu=[0, 0.1], n=[120, 240])
    <Grid of 4 cells over mu, n>
    >>> Grid(pd.DataFrame({"phi": [1, 0.9], "theta": [0, -0.5]}), n=100).cells[1]
    {'phi': 0.9, 'theta': -0.5, 'n': 100}
    """

    def __init__(self, cells: "pd.DataFrame | None" = None, /, **axes: Any) -> None:
        listed = [{}] if cells is None else _rows(cells, axes)
        self.parameters = [*(() if cells is None else cells.columns), *axes]
        for name in self.parameters:
            if name in (*TABLE_COLUMNS, "cell", "rng"):
                raise StudyError(f"A parameter cannot be called {name!r}: simstudy uses that name.")
        given = {name: _values(name, axis) for name, axis in axes.items()}
        _limit(len(listed) * math.prod(map(len, given.values())))
        levels = {name: _levels(name, values) for name, values in given.items()}
        self._parts = [_Part(listed, levels)]
        self.cells = self._parts[0].cells()

    def where(self, keep: Callable[..., Any]) -> "Grid":
        """The cells for which `keep` is true, as in `grid.where(lambda n, lags: lags < n / 4)`.

        Its arguments are filled by name; a parameter that a cell lacks is None.
        """
        asked = inspect.signature(keep).parameters.values()
        names = [a.name for a in asked if a.default is a.empty or a.name in self.parameters]
        if any(a.kind is a.VAR_KEYWORD for a in asked):
            names = self.parameters
        for name in names:
            if name not in self.parameters:
                raise StudyError(
                    f"where() asks for {name!r}, which is not a parameter of the grid. "
                    + suggest(name, self.parameters)
                )

        def test(cell: Cell) -> Any:
            return keep(**{name: cell.get(name) for name in names})

        grid = Grid.of(filter(test, self.cells))
        grid._parts = [part._replace(tests=(*part.tests, test)) for part in self._parts]
        return grid

    def with_axes(self, axes: Mapping[str, list[Any]]) -> "Grid":
        """The grid as it would be had these values been written wherever their axes are named.

        Each `where` is applied again. An axis that the grid lacks is crossed with all its cells.

        Examples
        --------
        >>> from simstudy import Grid
        >>> grid = Grid(n=[20, 100], lags=[1, 10]).where(lambda n, lags: lags < n / 4)
        >>> grid.with_axes({"n": [30]}).cells
        [{'n': 30, 'lags': 1}]
        """
        if Grid.of(cell for part in self._parts for cell in part.cells()).cells != self.cells:
            raise StudyError(
                "The grid's axes cannot be replaced, because a function given to where() no longer "
                "keeps the same cells. Does it use a variable that has since changed?"
            )
        levels = {name: _levels(name, _values(name, axis)) for name, axis in axes.items()}
        parts = [part.with_axes(levels, self.parameters) for part in self._parts]
        grid = Grid.of(cell for part in parts for cell in part.cells())
        grid._parts = parts
        return grid

    def __add__(self, other: "Grid") -> "Grid":
        if not isinstance(other, Grid):
            return NotImplemented
        grid = Grid.of([*self.cells, *other.cells])
        grid._parts = [*self._parts, *other._parts]
        return grid

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the cells alone, since the functions that chose them may not pickle."""
        return {"parameters": self.parameters, "cells": self.cells}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _parts=[_Part(state["cells"], {})])

    def __radd__(self, other: int) -> "Grid":
        """For `sum(grids)`, which starts from 0."""
        return self if other == 0 else NotImplemented

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> "Grid":
        """A grid of exactly these cells, without repeats."""
        distinct: dict[str, Cell] = {}
        for cell in cells:
            distinct.setdefault(cell_identity(cell), cell)
        _limit(len(distinct))
        grid = cls()
        grid.cells = list(distinct.values())
        grid._parts = [_Part(grid.cells, {})]
        grid.parameters = list(dict.fromkeys(name for cell in grid.cells for name in cell))
        return grid

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"<Grid of {len(self):,} cells over {', '.join(self.parameters)}>"


def identity(value: Any) -> str:
    """Text that is equal just when two values are one level: 1 is 1.0, but neither is True."""
    if isinstance(value, tuple):
        return f"({','.join(map(identity, value))})"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def cell_identity(cell: Mapping[str, Any]) -> str:
    return ",".join([f"{name}={identity(cell[name])}" for name in sorted(cell)])


def process_of(cell: Mapping[str, Any], processes: Iterable[str]) -> str:
    """The name of a cell's process. A study with only one need not name it in its cells."""
    return cell.get("dgp", next(iter(processes)))


def describe(cell: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in cell.items())


def cell_frame(cells: Iterable[Cell], parameters: Sequence[str]) -> "pd.DataFrame":
    """A row for each cell and a column for each parameter, null where the cell lacks it."""
    import pandas as pd

    cells = list(cells)
    columns = {}
    for name in parameters:
        values = [cell.get(name) for cell in cells]
        kinds = set(map(type, values))
        plain = kinds <= {int, float, type(None)} or kinds == {bool} or kinds <= {str, type(None)}
        columns[name] = pd.Series(values, dtype=None if plain else object)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(cells)))


def plain_value(name: str, value: Any) -> Any:
    """A parameter's value as plain Python, free of rounding error."""
    if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim):
        return tuple(plain_value(name, part) for part in value)
    if isinstance(value, np.floating):
        value = float(str(value))  # so that a 32-bit 0.1 is 0.1
    elif isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, float):
        if math.isnan(value):
            raise StudyError(f"The axis {name!r} holds NaN. Use None for no value.")
        short = float(f"{value:.{_DIGITS}g}")
        return (short if math.isclose(short, value, rel_tol=1e-14) else value) + 0.0
    if value is None or type(value) in (bool, int, str):
        return value
    raise StudyError(
        f"The axis {name!r} holds a {type(value).__name__}. Values must be numbers, strings, "
        "booleans, None or tuples; give anything else a name, and look it up in your function."
    )


def _rows(table: "pd.DataFrame", axes: Mapping[str, Any]) -> list[Cell]:
    if not hasattr(table, "columns"):
        raise StudyError("Give a grid's axes by name, as in Grid(n=[50, 100]), or a DataFrame.")
    names = [*table.columns, *axes]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise StudyError(f"A grid's parameters need names, each once, and not {names}.")
    if table.empty:
        raise StudyError("The grid is empty: the table has no rows.")
    _limit(len(table))
    cells: list[Cell] = [{} for _ in range(len(table))]
    for name, column in table.items():
        present = column.dropna()
        if column.hasnans and column.dtype.kind == "f" and (present % 1 == 0).all():
            present = present.astype(int)  # pandas made floats of them, to hold the gaps
        for row, value in zip(np.flatnonzero(column.notna()), present.to_numpy(), strict=True):
            cells[row][name] = plain_value(name, value)
    return Grid.of(cells).cells


def _values(name: str, axis: Any) -> Sequence[Any]:
    if isinstance(axis, tuple):
        raise StudyError(
            f"{name}={axis!r} is ambiguous. Write {list(axis)!r} for a cell with each value, "
            f"or [{axis!r}] for one cell that holds the tuple."
        )
    if isinstance(axis, str | Mapping | set | frozenset) or not np.iterable(axis):
        return [axis]
    if isinstance(axis, Sized):
        _limit(len(axis))
    values = list(itertools.islice(axis, MAX_CELLS + 1))
    if not values:
        raise StudyError(f"The grid is empty: the axis {name!r} has no values.")
    return values


def _levels(name: str, axis: Sequence[Any]) -> list[Any]:
    values = [plain_value(name, value) for value in axis]
    if len(values) > 2 and all(type(value) is float and math.isfinite(value) for value in values):
        values = _without_spacing_error(values)
    distinct: dict[str, Any] = {}
    for value in values:
        distinct.setdefault(identity(value), value)
    return list(distinct.values())


def _without_spacing_error(values: list[float]) -> list[float]:
    """On an even axis, rounding error follows the largest value, so -1.1e-16 can stand for 0."""
    largest = max(map(abs, values))
    error = 2 * len(values) * sys.float_info.epsilon * largest
    steps = np.diff(values)
    if np.ptp(steps) > 4 * error or abs(steps[0]) <= 1e4 * error:
        return values
    decimals = _DIGITS - 1 - math.floor(math.log10(largest))
    return [round(v, decimals) + 0.0 if abs(round(v, decimals) - v) <= error else v for v in values]


def _limit(count: int) -> None:
    if count > MAX_CELLS:
        raise StudyError(f"The grid would have {count:,} cells, and the limit is {MAX_CELLS:,}.")
