"""Results from a table of replicates that were made elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from simstudy.analysis.levels import names
from simstudy.analysis.measures.base import Measure
from simstudy.api.results import Results
from simstudy.api.specification import Analysis
from simstudy.core.errors import OptionError
from simstudy.store.importing import stored_table


def from_table(
    frame: Any,
    parameters: str | Sequence[str] = (),
    method: str | None = "method",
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
    method : str or None, default "method"
        The column that names the method, or None if there is one method.
    replicate : str or None, default "replicate"
        The column that says which rows of a cell saw the same data, or None if each method's rows
        are in the same order. Replicates are numbered anew from 0, in this column's order.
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
    stored = stored_table(
        frame.reset_index(drop=not any(frame.index.names)),
        names(parameters),
        method,
        replicate,
        name=name,
        common_random_numbers=common_random_numbers,
    )
    return Results(stored, Analysis()).analyse(measures, plots, published)
