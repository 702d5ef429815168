"""The form in which analysis receives stored replicates."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from simstudy.core.arrays import Booleans, Integers


@dataclass(frozen=True)
class Rows:
    """One method's replicates, sorted by cell and then by replicate.

    Each output or truth is a Series, or for a labelled vector a DataFrame whose columns are named
    by the label. Both have a plain range index. Their dtypes are "boolean", "Int64", float64 or
    "category" (for strings), with a missing value where a replicate gave none. Failed replicates
    have no outputs.
    """

    cell: Integers
    replicate: Integers
    failed: Booleans
    outputs: dict[str, pd.Series | pd.DataFrame]
    truths: dict[str, pd.Series | pd.DataFrame]


@dataclass(frozen=True)
class Block:
    """Every replicate of some cells. A large study is read a block at a time, to bound memory.

    `cells` maps a cell's number to its parameters, leaving out absent ones. `defaults` maps it to
    the default arguments of its process, which a measure's `truth=` may also name. An output has
    the same dtype in every block of a study.
    """

    cells: dict[int, dict[str, Any]]
    defaults: dict[int, dict[str, Any]]
    methods: dict[str, Rows]
