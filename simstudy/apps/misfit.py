"""Whether the residuals reject the model that was fitted to a series."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.apps.likeness import Like
from simstudy.core.arrays import Floats
from simstudy.core.spacing import label
from simstudy.methods.hypothesis.diagnostics import LjungBox

LEVEL = 0.05 / 3  # so that the three checks together reject a right model at most 5% of the time


class Check(NamedTuple):
    """`fault` says what is wrong if the check fails."""

    asks: str
    test: str
    pvalue: float
    fault: str

    @property
    def fails(self) -> bool:
        return self.pvalue < LEVEL


def dated_residuals(y: pd.Series, process: Like) -> pd.Series:
    return pd.Series(process.residuals, y.index[process.residual_positions])


def residual_size(process: Like) -> float:
    """Their root mean square."""
    return math.hypot(*process.residuals) / math.sqrt(len(process.residuals))


def is_normal(residuals: Floats) -> bool:
    from scipy.stats import jarque_bera

    return bool(jarque_bera(residuals / np.abs(residuals).max()).pvalue >= LEVEL)


def check_fit(y: pd.Series, process: Like) -> list[Check]:
    from scipy.stats import jarque_bera, levene

    residuals = dated_residuals(y, process)
    residuals /= residual_size(process)
    n = len(residuals)
    patterns = LjungBox(period=y.attrs["period"], fitted=process.terms)(residuals.to_numpy())
    largest = residuals.abs().idxmax()
    first, last = residuals.iloc[: n // 3], residuals.iloc[-(n // 3) :]
    with np.errstate(all="ignore"):
        steady = float(levene(first, last).pvalue)
    change = "grows" if last.std() > first.std() else "shrinks"
    return [
        Check(
            "Is the noise free of extreme values?",
            "Jarque-Bera",
            float(jarque_bera(residuals).pvalue),
            f"the noise is not bell-shaped (the largest surprise, in "
            f"{label(largest, y.attrs['unit'])}, is {abs(residuals[largest]):.0f} times its usual "
            "size)",
        ),
        Check(
            "Is the noise as large at the end as at the start?",
            "Levene, first third against last",
            steady,
            f"the noise {change} over time",
        ),
        Check(
            "Is the noise free of patterns?",
            f"Ljung-Box, {patterns['lags']} lags",
            patterns["pvalue"],
            "a pattern is left in the noise",
        ),
    ]
