"""`Precision` and `solve` against exact answers."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, stats

from benchmarks.harness import Figure
from simstudy import Grid, Precision, Study, batched, dgp, measures, methods

TARGET, REPEATS, SEEDS = 0.01, 1000, 200


@batched
def coin(rng: list[np.random.Generator], p: float, repeat: int) -> np.ndarray:
    return np.array([each.random() for each in rng]) < p


def t_test_power(mu: float, n: float) -> float:
    steps = n - 1
    limit, shifted = stats.t.isf(0.025, steps - 1), stats.nct(steps - 1, mu * np.sqrt(steps))
    return shifted.sf(limit) + stats.nct.sf(limit, steps - 1, -mu * np.sqrt(steps))


def rare_large_values() -> Iterator[Figure]:
    """A mean of 0.5, from a value of 100 in one replicate of 200."""
    for target in (0.5, 0.15):
        study = Study(
            dgp=coin,
            grid=Grid(p=0.005, repeat=range(REPEATS)),
            methods={"prize": batched(lambda tosses: 100.0 * tosses)},
            replicates=Precision("mean", mcse=target),
            measures={"mean": measures.Mean("value")},
        )
        cells = study.run(quiet=True).summary()
        covered = ((cells["lower"] <= 0.5) & (cells["upper"] >= 0.5)).mean()
        name = f"Precision of {target} on a mean with rare large values: coverage"
        yield Figure(name, covered, 0.85, form="{:.1%}")


def measure() -> Iterator[Figure]:
    yield from rare_large_values()
    coins = Study(
        dgp=coin,
        grid=Grid(p=[0.005, 0.02, 0.075, 0.5], repeat=range(REPEATS)),
        methods={"heads": batched(lambda tosses: tosses)},
        replicates=Precision("rate", mcse=TARGET),
        measures={"rate": measures.Rate("value")},
    )
    for p, cells in coins.run(quiet=True).summary().groupby("p"):
        bias = abs(cells["estimate"].mean() - p) / TARGET
        error, count = cells["estimate"].sem() / TARGET, cells["replicates"].mean()
        detail = f"error {error:.2f}, {count:.0f} replicates a cell"
        yield Figure(
            f"Precision at rate {p}: bias over target",
            bias,
            at_most=0.25,
            form="{:.2f}",
            detail=detail,
        )
        covered = ((cells["lower"] <= p) & (p <= cells["upper"])).mean()
        yield Figure(f"Precision at rate {p}: coverage", covered, 0.93, form="{:.1%}")

    exact, held, widths = optimize.brentq(lambda n: t_test_power(0.25, n) - 0.8, 20, 400), 0, []
    for seed in range(SEEDS):
        grid = Grid(mu=0.25, n=[20, 400])
        study = Study(
            dgp.random_walk,
            grid,
            methods.DriftTest(),
            seed=seed,
            measures={"power": measures.Rate("reject")},
        )
        solution = study.solve("power", 0.8, "n", quiet=True)
        held += solution.lower <= exact <= solution.upper
        widths.append(solution.upper - solution.lower)
    detail = f"{SEEDS} seeds, n = {exact:.1f}, median width {np.median(widths):.0f}"
    yield Figure(
        "solve holds the noncentral t answer", held / SEEDS, 0.9, form="{:.1%}", detail=detail
    )
