"""The error that replicates share when their p-values come from one simulated null law.

Such a test gives `pvalue_mcse` and `level` beside its `statistic`, `pvalue` and `reject`. Another
simulation of the law would move all the p-values near a limit together, by about that error.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from simstudy.analysis.measures.view import View
from simstudy.core.arrays import Floats
from simstudy.store.block import Rows

OUTPUTS = ("pvalue_mcse", "level")
_STEP = 2
"""P-values are moved by so many errors each way: enough to take some across the limit."""


def gave(rows: Rows) -> bool:
    return all(name in rows.outputs for name in OUTPUTS)


def applies(view: View, output: str) -> bool:
    return output in ("reject", "pvalue") and gave(view.rows)


def variance(view: View, output: str, events: Callable[[View], Floats]) -> Floats:
    """What the simulated law adds to the variance of each cell's rate of these events."""
    pvalue, error = view.numbers("pvalue"), view.numbers("pvalue_mcse")

    def moved(errors: float) -> Floats:
        values = pvalue + errors * error
        if output == "reject":
            values = np.where(np.isnan(values), np.nan, values <= view.numbers("level"))
        return events(replace(view, changed={output: pd.Series(values)}))

    change = (moved(_STEP) - moved(-_STEP)) / (2 * _STEP)
    # The two critical values of a two-sided test err apart. The largest p-value lies between them.
    cells, statistic = view.groups, view.numbers("statistic")
    largest = pvalue == cells.repeat(np.fmax.reduceat(pvalue, cells.starts))
    upper = statistic > cells.repeat(cells.means(np.where(largest, statistic, np.nan)))
    view.remarks.shares_error = True
    return np.nan_to_num(cells.means(change * upper) ** 2 + cells.means(change * ~upper) ** 2)
