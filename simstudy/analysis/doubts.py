"""What stands between an estimate and a verdict: its error, its failures, and being fixed."""

import numpy as np

from simstudy.analysis.groups import Z
from simstudy.analysis.indexed import Indexed
from simstudy.analysis.source import Source
from simstudy.core.arrays import Booleans, Floats

NOT_JUDGED = "Not judged"
BY_CONSTRUCTION = "in a null cell this measure is fixed by construction"
_FAILED_WITHIN = 3  # standard deviations; nothing bounds a failed value, so this is a convention
# A smaller share of failures moves a rate by under a point, and so few would have settled nothing.
_SHARE_NAMED, _FEWEST_NAMED = 0.01, 10


def error_of(rows: Indexed) -> Floats:
    """The error, or for a rate near 0 or 1 the larger one that its interval implies."""
    return np.maximum(rows["mcse"], (rows["upper"] - rows["lower"]) / (2 * Z))


def default_margin(value: Floats | float, rate: Booleans | bool) -> Floats:
    """Half the value. A rate of 95% is 5% for the opposite event, and so has the same margin."""
    return np.where(rate, np.minimum(value, 1 - value), np.abs(value)) / 2


def is_fixed(rows: Indexed, source: Source) -> Booleans:
    """Which rows could have had no other value, as a size-adjusted power in its own null cell."""
    fixed = np.zeros(len(rows), dtype=bool)
    for name in np.unique(measures := rows.texts("measure")):
        nulls = source.measure(name).null_cells(source.stored.layout)
        own = [cell for cell, null in nulls.items() if cell == null]
        fixed |= (measures == name) & np.isin(rows["cell"], own)
    return fixed


def reach_of_failures(rows: Indexed, source: Source) -> tuple[Floats, Floats]:
    """How far down and up each estimate could move, had its failed replicates given values.

    A measure with `where` is meant to hold for the replicates that it keeps, so it cannot move.
    """
    conditional = [name for name, measure in source.measures.items() if measure.conditions]
    share = rows["failed"] / np.maximum(rows["failed"] + rows["replicates"], 1)
    share = np.where(np.isin(rows.texts("measure"), conditional), 0, share)
    spread = np.nan_to_num(_FAILED_WITHIN * rows["mcse"] * np.sqrt(rows["replicates"]))
    down, up = np.where(rows["rate"], [rows["estimate"], 1 - rows["estimate"]], spread)
    return share * down, share * up


def failures_in(rows: Indexed, decisive: bool) -> str:
    """A clause that names the failures, if they are many or were `decisive` for a verdict."""
    failed, asked = rows["failed"], rows["failed"] + rows["replicates"]
    many = (failed > _SHARE_NAMED * asked).any() and failed.sum() >= _FEWEST_NAMED
    if not (decisive or many):
        return ""
    clause = f"{failed.sum():,} of {asked.sum():,} replicates failed or were left out"
    return clause + ", which could change the answer" * decisive
