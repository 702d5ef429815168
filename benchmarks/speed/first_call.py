"""The wait for the first call of a method, with an empty cache."""

import tempfile
from collections.abc import Iterator

from benchmarks.commands import python
from benchmarks.harness import Figure

TIMED = """
import time
import numpy as np
from simstudy.methods import ADF, ARIMA, ETS, KPSS
y, start = np.random.default_rng().normal(size=120).cumsum(), time.process_time()
{}(y)
print(time.process_time() - start)
"""


def measure() -> Iterator[Figure]:
    forecasters = "ARIMA()", "ARIMA((2, 1, 1))", "ETS()", "ETS(optimizer='classic')", "ETS(12)"
    for method in (*forecasters, "KPSS()", "ADF()"):
        with tempfile.TemporaryDirectory() as cache:
            output = python("-c", TIMED.format(method), SIMSTUDY_CACHE_DIR=cache).output
        yield Figure(f"First call of {method}, CPU", float(output.split()[-1]), form="{:.1f} s")
