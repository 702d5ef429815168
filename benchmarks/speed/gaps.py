"""What missing values cost ETS and ARIMA."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure, design_walks, per_series_batched, seasonal_series
from simstudy.methods import ARIMA, ETS


def measure() -> Iterator[Figure]:
    rng, walks, seasonal = np.random.default_rng(), design_walks(100), [seasonal_series(32)]
    airline = ARIMA((0, 1, 1), seasonal_order=(0, 1, 1), period=12)
    for name, method, batches in (
        ("Automatic ARIMA, walks", ARIMA(), walks),
        ("ARIMA(2,1,1), walks", ARIMA((2, 1, 1)), walks),
        ("Automatic ARIMA, seasonal", ARIMA(period=12), seasonal),
        ("The airline model", airline, seasonal),
        ("ETS ml, walks", ETS(), walks),
        ("ETS classic, walks", ETS(optimizer="classic"), walks),
        ("ETS ml, seasonal", ETS(12), seasonal),
        ("ETS classic, seasonal", ETS(12, optimizer="classic"), seasonal),
    ):
        gappy = [np.where(rng.random(rows.shape) < 0.05, np.nan, rows) for rows in batches]
        ratio = per_series_batched(method, gappy) / per_series_batched(method, batches)
        yield Figure(f"{name}: time with 5% missing, over none", ratio, at_most=3, form="{:.1f}x")
