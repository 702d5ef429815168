"""Summarising a million stored replicates, beside a bare Parquet read and pandas group-by."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Figure, seconds
from simstudy import Grid, Study, batched, measures
from simstudy.analysis.summary import summarise
from simstudy.store.stored import StoredRun

ROWS = 1_000_000
MEASURES = {"rejected": measures.Rate("reject"), "bias": measures.Bias("estimate", truth="mu")}


@batched
def draw(rng, mu):
    return mu + np.array([generator.standard_normal(1) for generator in rng])


@batched
def test(y):
    return {"estimate": y[:, 0], "reject": abs(y[:, 0]) > 1.96}


def ours(folder: Path) -> pd.DataFrame:
    stored = StoredRun.open(folder)
    return summarise(MEASURES, stored.blocks(), stored.manifest.parameters)


def bare(file: Path) -> pd.DataFrame:
    by_cell = pd.read_parquet(file).groupby(["mu", "method"])
    return by_cell[["reject", "estimate"]].agg(["mean", "std", "count"])


def ratio(cells: int, folder: Path) -> Figure:
    study = Study(
        draw, Grid(mu=np.arange(cells) / cells), {"z": test}, ROWS // cells, 1, MEASURES, []
    )
    study.run(folder / "run", quiet=True).replicates().to_parquet(file := folder / "bare.parquet")
    mine, theirs = seconds(lambda: ours(folder / "run"), 5), seconds(lambda: bare(file), 5)
    return Figure(
        f"Summary of a million replicates in {cells:,} cells, over a bare read and group-by",
        mine / theirs,
        at_most=3,
        form="{:.2f}x",
        detail=f"ms: simstudy {1000 * mine:.0f}, pandas {1000 * theirs:.0f}",
    )


def measure() -> Iterator[Figure]:
    for cells in (10, 500, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            yield ratio(cells, Path(folder))
