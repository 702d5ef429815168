"""How often `assess --all` makes a false discovery."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.harness import Figure
from benchmarks.trendless import WHITE, walk
from simstudy import read_collection
from simstudy.apps.discoveries import discover

SERIES, POINTS, FILES, RATE = 10_000, 60, 20, 0.05


def _found(rows: np.ndarray) -> np.ndarray:
    """The numbers of the rows in which a trend is discovered, once they are read from a file."""
    number, year = np.indices(rows.shape).reshape(2, -1)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "long.parquet")
        names = np.char.add("s", number.astype(str))
        pd.DataFrame({"unique_id": names, "year": 1950 + year, "y": rows.ravel()}).to_parquet(file)
        table = discover(read_collection(file), RATE, log=False)
    return table.index[table["qvalue"] <= RATE].str[1:].astype(int).to_numpy()


def _least_favourable(rng: np.random.Generator) -> np.ndarray:
    """Walks, and walks under noise, on which the test is closest to its level."""
    halves = walk(WHITE), walk(WHITE, 0.35, WHITE)
    return np.concatenate([make(rng, SERIES // 2, POINTS) for make in halves])


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    yield Figure(
        f"Files of {SERIES:,} series with no trend that give any discovery, of {FILES}",
        sum(len(_found(_least_favourable(rng))) > 0 for _ in range(FILES)),
        at_most=binom.ppf(0.99, FILES, RATE),
        form="{:.0f}",
    )
    rows, trending = _least_favourable(rng), np.arange(SERIES) % 5 == 0
    rows[trending] += 0.6 * np.arange(POINTS)
    found = _found(rows)
    yield Figure(
        "False discoveries, when a fifth of the series have a trend",
        np.mean(~trending[found]),
        at_most=RATE,
        form="{:.1%}",
        detail=f"{trending[found].sum() / trending.sum():.0%} of the trends are found",
    )
