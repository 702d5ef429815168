"""Which replicates a measure's `where=` keeps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.descriptions import LostFunction, function_name
from simstudy.analysis.measures.view import View, arguments, call, is_boolean, is_text
from simstudy.core.arrays import Booleans
from simstudy.core.errors import StudyError

Condition = str | Callable[..., Any]
"""The name of a boolean output, or a function of one replicate's outputs. A name that is no output
of the method may be that of a truth, parameter or label."""


def outputs_in(condition: Condition | None) -> list[str]:
    """An argument with a default is the function's own, as in `lambda se, most=most: se < most`."""
    if callable(condition):
        return [name for name, required in arguments(condition).items() if required]
    return [] if condition is None else [condition]


def holds(condition: Condition, view: View) -> Booleans:
    """It does not hold for a replicate that has no value for one of its outputs."""
    names = outputs_in(condition)
    others = {name: _as_output(view, name) for name in names if name not in view.rows.outputs}
    view = replace(view, changed={**view.changed, **others})
    if isinstance(condition, str):
        return view.events(condition, "where=") == 1
    if isinstance(condition, LostFunction):
        condition()
    kept = np.all([view.output(name).notna() for name in names], axis=0)
    columns, present = [_plain(view, name, kept) for name in names], view.groups.keep(kept)
    answers = [
        call(condition, view.block.cells[cell], **dict(zip(names, values, strict=True)))
        for cell, *values in zip(present.repeat(present.cells).tolist(), *columns, strict=True)
    ]
    for answer in {type(answer): answer for answer in answers}.values():
        if not isinstance(answer, bool | np.bool_):
            raise StudyError(
                f"where= must say true or false for one replicate, and {function_name(condition)} "
                f"gave {answer}."
            )
    kept[kept] = answers
    return kept


def _as_output(view: View, name: str) -> pd.Series:
    """A truth, parameter or label, with the dtype that an output of those values would have."""
    values = pd.Series(view.truth_values(name))
    drawn = view.rows.truths.get(name)
    if pd.api.types.infer_dtype(values) == "boolean" or (drawn is not None and is_boolean(drawn)):
        return values.astype("boolean")
    return values if values.dtype == float else values.astype("category")


def _plain(view: View, name: str, kept: Booleans) -> np.ndarray:
    """As NumPy's values, for which `~converged` means what `not converged` does."""
    values = view.output(name)[kept]
    return values.to_numpy(
        dtype=object if is_text(values) else bool if is_boolean(values) else float
    )
