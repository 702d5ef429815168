"""`race` and `assess` from the shell, on monthly files the size of common downloads."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import commands
from benchmarks.harness import Figure, seasonal_series, seconds
from simstudy import read_series


def _write(path: Path, values: np.ndarray, frequency: str) -> Path:
    dates = pd.date_range("1950", periods=len(values), freq=frequency, name="date")
    pd.Series(values.round(2), dates, name="value").to_csv(path)
    return path


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng()
    kinds = {
        "240 seasonal months": 500 + seasonal_series(1, 240)[0],
        "900 months of a walk": 1000 + rng.normal(1, 15, 900).cumsum(),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, values in kinds.items():
            file = _write(Path(folder, "monthly.csv"), values, "MS")
            commands.simstudy("assess", file, "--replicates", 10)  # compiles
            races = [commands.simstudy("race", file, "--horizon", 12) for _ in range(2)]
            yield Figure(f"race, {name}", commands.fastest(*races), at_most=30, form="{:.1f} s")
            spent = commands.simstudy("assess", file).seconds
            yield Figure(f"assess, {name}", spent, at_most=41 / 4, form="{:.1f} s")
        file = _write(Path(folder, "hourly.csv"), rng.normal(size=100_000), "h")
        yield Figure(
            "read_series, 100,000 hours", seconds(lambda: read_series(file)), form="{:.1f} s"
        )
