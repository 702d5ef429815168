"""How often the verdicts on a study, and `JointVerdict`, are wrong in each direction.

The studies here are of coins, so that the truth is known and a run is one binomial draw a cell.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import Figure
from simstudy import Finding, Grid, Published, dgp, from_table, measures, methods
from simstudy.analysis import groups
from simstudy.analysis.agreement import compare
from simstudy.analysis.claims import judge
from simstudy.analysis.findings import overview
from simstudy.analysis.source import Source

RUNS, SERIES = 200, 1000
CELLS = pd.DataFrame(Grid(n=range(4), k=range(3)).cells)
N = CELLS["n"].to_numpy()
Speaker = Callable[[Source], str]


def _finding(**claim) -> Speaker:
    return lambda source: judge(Finding("", "rate", **claim), source)[0].verdict


def _table(value: float, replicates: int | None, rng: np.random.Generator) -> Speaker:
    def speak(source: Source) -> str:
        values = rng.binomial(replicates, value, len(CELLS)) / replicates if replicates else value
        table = Published(CELLS.assign(value=values), "rate", source="", replicates=replicates)
        return compare(table, source).verdict.verdict

    return speak


def _pooling(source: Source) -> str:
    sentence = overview(source)[0][2]
    return "a range" if "from" in sentence or "elsewhere" in sentence else "one rate"


def _studies(rng: np.random.Generator) -> Iterator[Figure]:
    rate = {"rate": measures.Rate("x")}
    blank = from_table(CELLS.assign(x=True), ["n", "k"], None, None, measures=rate)._source

    def said(speaker: Speaker, truth: float | np.ndarray, replicates: int) -> pd.Series:
        verdicts, counts = [], np.full(len(CELLS), replicates)
        for _ in range(RUNS):
            found = groups.proportion(rng.binomial(counts, truth), counts)
            verdicts.append(
                speaker(replace(blank, compact=blank.compact.assign(**found._asdict())))
            )
        return pd.Series(verdicts)

    about, whatever = _finding(about=0.05), _finding(about=0.05, within=0.01, whatever="n")
    rises, exact, simulated = (
        _finding(rises_with="n"),
        _table(0.05, None, rng),
        _table(0.05, 1000, rng),
    )
    one_off = np.where(N == 3, 0.065, 0.045)
    # What is claimed, the truth, the replicates in a cell, the right verdict and the wrong one.
    for name, speaker, truth, replicates, right, wrong in [
        ("about 5%, which is true", about, 0.05, 200, "Holds", "Does not hold"),
        ("about 5%, and it is 7.4%", about, 0.074, 200, "Holds", "Does not hold"),
        ("about 5%, and it is 7.6%", about, 0.076, 200, "Does not hold", "Holds"),
        ("about 5%, and it is 10%", about, 0.1, 200, "Does not hold", "Holds"),
        ("about 5%, and it is 10%, on few replicates", about, 0.1, 2, "Does not hold", "Holds"),
        ("4 to 6% at every n, which is true", whatever, 0.05, 3000, "Holds", "Does not hold"),
        ("4 to 6% at every n, and one is 6.5%", whatever, one_off, 500, "Does not hold", "Holds"),
        ("a rise, which is true", rises, 0.3 + 0.05 * N, 200, "Holds", "Does not hold"),
        ("a rise, and there is none", rises, 0.3, 200, "Unclear", "Holds"),
        ("a right, exact table", exact, 0.05, 1000, "Agrees", "Differs"),
        ("a right, simulated table", simulated, 0.05, 1000, "Agrees", "Differs"),
        ("a table that is off by half", simulated, 0.075, 1000, "Differs", "Agrees"),
        ("a table that is off by half, on few replicates", exact, 0.075, 20, "Differs", "Agrees"),
        ("findings on equal cells", _pooling, 0.075, 100, "one rate", "a range"),
        ("findings on cells from 5 to 17%", _pooling, 0.05 + 0.04 * N, 200, "a range", "one rate"),
    ]:
        verdicts = said(speaker, truth, replicates)
        yield Figure(
            f'"{wrong}" for {name}',
            (verdicts == wrong).mean(),
            at_most=0.05,
            form="{:.1%}",
            detail=f'"{right}" in {(verdicts == right).mean():.0%}',
        )


def _joint_verdicts(rng: np.random.Generator) -> Iterator[Figure]:
    """It is made of published tests, so its bound is on the typical process and not the worst."""
    for null, wrong in (("unit root", "stationary"), ("stationary", "unit root")):
        rates = pd.Series({
            name: (methods.JointVerdict()(trial(rng.spawn(SERIES), 100))["verdict"] == wrong).mean()
            for name, trial in dgp.battery(null).items()
        })  # fmt: skip
        yield Figure(
            f'JointVerdict says "{wrong}" on the {null} battery, n = 100: the median',
            rates.median(),
            at_most=0.05,
            form="{:.1%}",
            detail=", ".join(f"{name} {rate:.0%}" for name, rate in rates.nlargest(3).items()),
        )


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    yield from _studies(rng)
    yield from _joint_verdicts(rng)
