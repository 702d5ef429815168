"""Reading large files, beside `pandas.read_csv`, which only splits them."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Figure, seconds
from simstudy import read_collection, read_series


def one_series(rows: int) -> pd.DataFrame:
    values = np.random.default_rng().normal(size=rows).cumsum().round(4)
    return pd.DataFrame({"time": pd.date_range("2015", periods=rows, freq="5min"), "load": values})


def many_series(rows: int) -> pd.DataFrame:
    names = np.repeat([f"item_{n}" for n in range(rows // 250)], 250)
    months = np.tile(pd.date_range("2000", periods=250, freq="MS"), rows // 250)
    return pd.DataFrame({"unique_id": names, "ds": months, "y": one_series(rows)["load"]})


def measure() -> Iterator[Figure]:
    cases = {
        "one series": (one_series, read_series),
        "a long file, every series": (many_series, read_collection),
        "a long file, one series": (
            many_series,
            partial(read_series, where={"unique_id": "item_7"}),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, read) in cases.items():
            small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
            make(100_000).to_csv(small, index=False)
            make(1_000_000).to_csv(large, index=False)
            ours, peer = seconds(partial(read, large)), seconds(partial(pd.read_csv, large))
            detail = f"{ours:.2f} s and {peer:.2f} s"
            yield Figure(
                f"A million rows over read_csv: {name}", ours / peer, at_most=5, detail=detail
            )
            growth = ours / seconds(partial(read, small))
            yield Figure(f"A million rows over a tenth of them: {name}", growth, at_most=15)
