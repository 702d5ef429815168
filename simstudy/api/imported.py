"""Results from a table of replicates that were made elsewhere."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from simstudy.analysis.levels import names
from simstudy.analysis.measures.base import Measure
from simstudy.api.results import Results
from simstudy.api.specification import Analysis
from simstudy.core.errors import OptionError, StudyError
from simstudy.store.importing import stored_table


def from_table(
    frame: Any,
    parameters: str | Sequence[str] = (),
    method: str | Sequence[str] | None = "method",
    replicate: str | None = "replicate",
    *,
    measures: Mapping[str, Measure] | None = None,
    plots: Any = None,
    published: Any = None,
    name: str = "table",
    common_random_numbers: bool = False,
) -> "Results":
    """Results from replicates that were made elsewhere, as by SimDesign, Stata or a loop.

    Parameters
    ----------
    frame : DataFrame, or anything that makes one
        A row for each cell, replicate and method. The columns that are not named below are
        outputs, and a measure's `truth=` may name one. A column `failure` holds the cause where a
        replicate failed. Headings such as `truth.phi` and `error[h=1]` are read as
        `Results.replicates` writes them.
    parameters : list of str
        The columns that say which cell a row belongs to.
    method : str, list of str or None, default "method"
        The column that names the method, or None if there is one method. For a wide table, as
        SimDesign and Stata's `simulate` give, list the methods: `ols.se` or `se_ols` is then the
        output `se` of `ols`, a plain `ols` is its output `value`, and all share the other columns.
    replicate : str or None, default "replicate"
        The column that says which rows of a cell saw the same data, or None if the methods have
        as many rows, in the same order. Replicates are numbered anew from 0.
    measures, plots, published : optional
        As for `Study`.
    name : str
        For the report.
    common_random_numbers : bool, default False
        Whether the cells shared their random numbers, which matters to the errors of averages.

    Returns
    -------
    Results
        They are in memory; `write(folder)` writes their summary, figures and report.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"phi": [0.5, 0.5, 0.9, 0.9], "run": [1, 2, 1, 2], "ols": [0.4, 0.5, 0.7, 0.9]}
    >>> results = from_table(table, ["phi"], method=None, replicate="run")
    >>> summary = results.analyse({"bias": measures.Bias("ols", truth="phi")}).summary()
    >>> summary[["phi", "estimate", "mcse"]].round(2)
       phi  estimate  mcse
    0  0.5     -0.05  0.05
    1  0.9     -0.10  0.10
    """
    try:
        frame = pd.DataFrame(frame)
    except (TypeError, ValueError) as error:
        raise OptionError(f"from_table needs a DataFrame, as from pd.read_csv: {error}") from error
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis(["_".join(filter(None, map(str, c))) for c in frame.columns], axis=1)
    frame = frame.reset_index(drop=not any(frame.index.names))
    if not isinstance(method, str | None):
        frame, method = _long(frame, names(method), [*names(parameters), replicate]), "method"
    stored = stored_table(
        frame,
        names(parameters),
        method,
        replicate,
        name=name,
        common_random_numbers=common_random_numbers,
    )
    return Results(stored, Analysis()).analyse(measures, plots, published)


def _long(wide: pd.DataFrame, methods: list[str], keys: list[str | None]) -> pd.DataFrame:
    """With a row for each method, from columns whose headings begin or end with its name."""
    outputs: dict[str, dict[Any, str]] = {}
    shared = list(wide.columns)
    for method in sorted(methods, key=lambda name: -len(str(name))):  # "ols_hac" before "ols"
        name = re.escape(str(method))
        form = re.compile(rf"{name}(?:[._ ](.+))?|(.+)[._ ]{name}")
        found = {c: form.fullmatch(str(c)) for c in shared if c not in keys}
        outputs[method] = {
            c: match[1] or match[2] or "value" for c, match in found.items() if match
        }
        if not outputs[method]:
            raise StudyError(
                f"The table has no column for the method {method!r}, such as '{method}.estimate'. "
                f"Its columns are {', '.join(map(str, wide.columns))}."
            )
        shared = [column for column in shared if column not in outputs[method]]
    if not methods or "method" in shared:
        raise OptionError(
            'Name the methods of a wide table, or give method="method" for a long one.'
        )
    parts = []
    for method in methods:
        own = wide[list(outputs[method])].rename(columns=outputs[method])
        parts.append(pd.concat([wide[shared], own], axis=1).assign(method=method))
        for column in parts[-1].columns[parts[-1].columns.duplicated()]:
            raise StudyError(f"The table has more than one column {column!r} for {method!r}.")
    return pd.concat(parts, ignore_index=True)
