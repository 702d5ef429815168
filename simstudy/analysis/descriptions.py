"""Measures, plots and published values as JSON, and back again without the user's code."""

import ast
import dataclasses
import inspect
import linecache
from collections.abc import Mapping
from dataclasses import dataclass
from types import CodeType
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from simstudy.core.errors import StoreError, StudyError
from simstudy.core.protocol import Param


class Described:
    """A dataclass whose fields say all that there is to say about it."""

    kinds: ClassVar[dict[str, type]] = {}
    subclass = ""
    """In one that was read from a results folder, the user's own class that it stands in for."""

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("simstudy."):
            Described.kinds[cls.__name__] = cls


class NotStoredError(StudyError):
    """The analysis needs a function from the study file, which is not at hand."""


@dataclass(frozen=True)
class LostFunction(Described):
    """Stands in for a user's function in an analysis that was read from a results folder."""

    name: str

    def __call__(self, *data: Any) -> Any:
        raise NotStoredError(
            f"It needs the study's function {self.name}: give the study file to `simstudy report`."
        )


def function_name(function: Any) -> str:
    if isinstance(function, LostFunction):
        return function.name
    name = getattr(function, "__name__", type(function).__name__)
    code = getattr(inspect.unwrap(function), "__code__", None) if name == "<lambda>" else None
    return (code and _lambda_text(code)) or name


def _lambda_text(code: CodeType) -> str:
    """A lambda as it was written, on one line. It is empty if the source is not at hand."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return ""
    # One line may hold several lambdas. Ours is the innermost whose body holds its instructions.
    starts = {(line, start) for line, _, start, end in code.co_positions() if end}
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        if starts and all(_holds(node.body, *start) for start in starts)
    ]
    return ast.unparse(found[-1]) if found else ""


def _holds(node: Any, line: Any, column: Any) -> bool:
    first, last = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return first <= (line, column) < last


def encode(value: Any) -> Any:
    if isinstance(value, Described):
        kind = next(k for k in type(value).__mro__ if k in Described.kinds.values())
        fields = {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(kind)}
        subclass = value.subclass if type(value) is kind else type(value).__name__
        return {"kind": kind.__name__, **fields} | ({"subclass": subclass} if subclass else {})
    if isinstance(value, Param):
        return value.name
    if isinstance(value, pd.DataFrame):
        return encode(value.astype(object).where(value.notna(), None).to_dict("list"))
    if isinstance(value, Mapping):
        return {"pairs": [[encode(name), encode(part)] for name, part in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [encode(part) for part in value]}
    if isinstance(value, list | range | set):
        return [encode(part) for part in value]
    if isinstance(value, np.ndarray | np.generic):
        return encode(value.tolist())
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if callable(value):
        return encode(LostFunction(function_name(value)))
    return value if isinstance(value, str | int | float | None) else str(value)


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(part) for part in value]
    if not isinstance(value, dict):
        return value
    if "kind" in value:
        if value["kind"] not in Described.kinds:
            raise StoreError(f"These results use {value['kind']}, which needs a newer simstudy.")
        fields = {name: decode(part) for name, part in value.items() if name != "kind"}
        subclass = fields.pop("subclass", "")
        described = Described.kinds[value["kind"]](**fields)
        if subclass:
            object.__setattr__(described, "subclass", subclass)
        return described
    if "pairs" in value:
        return dict(decode(value["pairs"]))
    return tuple(decode(value["tuple"])) if "tuple" in value else float(value["float"])
