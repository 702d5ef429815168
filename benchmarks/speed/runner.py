"""What the framework itself costs, on functions that cost next to nothing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import Cost, fastest, python, simstudy
from benchmarks.harness import Figure, seconds
from benchmarks.speed.compiled import per_replicate
from simstudy import methods

FUNCTIONS = """
import numpy as np

def noise(rng, mu):
    return rng.normal(mu, 1, 20)

def average(y):
    return {{"mean": y.mean()}}
"""

STUDY = """
from simstudy import Grid, Study
study = Study(noise, Grid(mu=range({cells})), average, replicates={replicates})
"""

BY_HAND = """
import pandas as pd
from joblib import Parallel, delayed

def chunk(mu, replicates):
    return [
        {{"mu": mu, "replicate": r, **average(noise(np.random.default_rng([1, mu, r]), mu))}}
        for r in replicates
    ]

chunks = Parallel(2)(
    delayed(chunk)(mu, range(first, min(first + 5000, {replicates})))
    for mu in range({cells})
    for first in range(0, {replicates}, 5000)
)
pd.DataFrame([row for rows in chunks for row in rows]).groupby("mu")["mean"].agg(["mean", "sem"])
"""


def from_the_shell(cells: int, replicates: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        text = (FUNCTIONS + STUDY).format(cells=cells, replicates=replicates)
        Path(folder, "trivial.py").write_text(text)
        return simstudy("run", "trivial.py", "--jobs", 2, folder=folder)


def over_a_bare_loop() -> Figure:
    test, rng, n = methods.ADF(lags=4), np.random.default_rng(), 100

    def loop(batch: int, replicates: int = 200_000) -> float:
        def statistics():
            walks = (
                rng.standard_normal((batch, n)).cumsum(axis=1) for _ in range(replicates // batch)
            )
            return np.concatenate([test(rows)["statistic"] for rows in walks]).mean()

        return seconds(statistics) / replicates

    per_replicate(test, 5000, n=n)  # so that the next study compiles nothing
    ours, theirs = per_replicate(test, 2_000_000, n=n), min(map(loop, (1000, 10_000)))
    name = "A study of ADF with 4 lags, n = 100, over a bare NumPy loop"
    detail = f"µs: simstudy {1e6 * ours:.2f}, the loop {1e6 * theirs:.2f}"
    return Figure(name, ours / theirs, at_most=1.5, form="{:.2f}x", detail=detail)


def measure() -> Iterator[Figure]:
    yield over_a_bare_loop()
    for cells, replicates in ((10, 20_000), (1, 1_000_000), (20_000, 20)):
        ours, theirs = (
            fastest(
                *(python("-c", code.format(cells=cells, replicates=replicates)) for _ in range(3))
            )
            for code in (FUNCTIONS + STUDY + "study.run(jobs=2).summary()", FUNCTIONS + BY_HAND)
        )
        name = f"Trivial study over a joblib loop, {cells:,} cells of {replicates:,}"
        detail = f"s: simstudy {ours:.2f}, joblib {theirs:.2f}"
        yield Figure(name, ours / theirs, at_most=1.25, form="{:.2f}x", detail=detail)

    tenth, whole = from_the_shell(2000, 500), from_the_shell(20_000, 500)
    name, detail = (
        "10 million replicates over 20,000 cells",
        f"largest {whole.largest_process_mb:.0f}",
    )
    yield Figure(
        f"{name}: all processes",
        whole.all_processes_mb,
        at_most=1000,
        form="{:.0f} MB",
        detail=detail,
    )
    detail = f"s: {whole.seconds:.1f} and {tenth.seconds:.1f}"
    yield Figure(
        f"{name}: time over a tenth's",
        whole.seconds / tenth.seconds,
        at_most=11,
        form="{:.1f}x",
        detail=detail,
    )
