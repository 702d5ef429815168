"""What `assess` says of simulated series, beside the truth about the processes behind them."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from benchmarks.harness import Figure
from benchmarks.trendless import WHITE, level_shift, walk
from simstudy import Grid, Study, dgp, measures, methods
from simstudy.apps.assess_answer import Reading, opening, read
from simstudy.apps.assessment import Assessment, assess, study_source
from simstudy.apps.trust import FITTED, LITTLE, Verdict

SERIES, REPLICATES, DIRECT, VERDICTS = 20, 100, 2000, 150
TREND_FINDERS = ("trend_test", "ets", "arima", "drift_test")
TRENDLESS = {
    "a walk under noise of twice its step": walk(WHITE, 0.5, WHITE),
    "a walk with a tenth of the noise's variance": walk(WHITE, 0.1**0.5, WHITE),
    "one level shift of 2 sd": level_shift,
}


def seasonal_walk(rng, n, drift):
    return dgp.random_walk(rng, n, mu=drift, start=100) + np.resize([4, 1, -3, -2], n)


# Each has its length, drift and period.
PROCESSES = {
    "a walk": (dgp.arima.using(d=1, start=100), 240, 0.15, 1),
    "an ARIMA(1,1,0)": (dgp.arima.using(d=1, phi=0.5, start=200), 240, 0.3, 1),
    "AR(1) about a line": (dgp.arima.using(phi=0.5, mean=100), 240, 0.008, 1),
    "a quarterly walk": (seasonal_walk, 120, 0.2, 4),
}


def _series(values: np.ndarray, period: int = 1) -> pd.Series:
    y = pd.Series(values, name="y")
    y.attrs = {"period": period, "unit": "point", "notes": []}
    return y


def _assessed(values: np.ndarray, period: int, drifts: list[float]) -> Assessment:
    return assess(_series(values, period), drifts)


def _misses(rng: np.random.Generator) -> Iterator[Figure]:
    """The other direction of each sentence: what is there, and is not said."""
    time, trials = np.arange(120), dgp.battery("no trend")
    steep = [
        (y := trial(rng, 120)) + 0.5 * np.diff(y).std() * time
        for trial in trials.values()
        for _ in range(20)
    ]
    answers = [opening(read(_series(y))) for y in steep]
    missed = np.mean([not answer.startswith("Yes") for answer in answers])
    name = "assess misses a drift of half a step's sd, on the battery"
    yield Figure(name, missed, at_most=0.1, form="{:.1%}")
    noise = WHITE(rng, VERDICTS, 120)
    for name, rows, named in (
        ("assess does not name a level shift of 3 sd", noise + 3 * (time >= 70), False),
        ("assess names a level shift in a line that rises 6 sd", noise + 0.05 * time, True),
    ):
        wrong = np.mean([(read(_series(y)).shift is not None) == named for y in rows])
        yield Figure(name, wrong, at_most=0.1, form="{:.1%}")
    walks = (noise * np.linspace(1, 4, 120)).cumsum(axis=1)
    passed = np.mean([not any(c.fails for c in _assessed(y, 1, []).checks) for y in walks])
    yield Figure(
        "assess passes its model of steps that grow fourfold", passed, at_most=0.1, form="{:.1%}"
    )


def _growth(rng: np.random.Generator) -> Iterator[Figure]:
    """Any trend that is claimed, in the values or in percentage terms, where steps are relative."""
    for drift, name in ((0, "finds a trend in"), (0.06, "misses 6% growth in")):
        rows = np.exp(rng.normal(drift, 0.1, (2 * VERDICTS, 60)).cumsum(axis=1))
        claimed = np.array(
            [opening(read(_series(y))).startswith(("Yes", "There is")) for y in rows]
        )
        wrong = np.mean(claimed != bool(drift))
        yield Figure(f"assess {name} a geometric walk", wrong, at_most=0.1, form="{:.1%}")


def _worths(values: np.ndarray, rng: np.random.Generator) -> dict[str, str]:
    """The word under "Worth" for each method that finds a trend, from the cells it rests on."""
    found = _assessed(values, 1, [])
    cells = [(FITTED, {}, found.drift), (FITTED, {}, 0.0)]
    cells += [(name, noise, 0.0) for name, noise in found.noises.items()]
    words = {}
    for method in TREND_FINDERS:
        if not Verdict(method, found, pd.DataFrame()).finds:
            continue
        rates = []
        for name, noise, drift in cells:
            rows = found.process.using(**noise)(rng.spawn(REPLICATES), drift=drift)
            outputs = found.methods[method](rows)
            rate = np.mean(outputs.get("trend", outputs.get("reject")))
            rates.append({"dgp": name, "drift": drift, "n": len(values), "rate": rate})
        words[method] = Verdict(method, found, pd.DataFrame(rates)).weight
    return words


def _worth(rng: np.random.Generator) -> Iterator[Figure]:
    """On the battery, as it is and with a drift of one step's sd."""
    trials, time = dgp.battery("no trend").values(), np.arange(60)
    without = [trial(rng, 60) for trial in trials for _ in range(10)]
    drifting = [
        (y := trial(rng, 60)) + np.diff(y).std() * time for trial in trials for _ in range(2)
    ]
    false, true = (pd.DataFrame([_worths(y, rng) for y in rows]) for rows in (without, drifting))
    good = (false == "good evidence").mean()
    yield Figure(
        'assess calls a false trend "good evidence": the most for any method',
        good.max(),
        at_most=0.1,
        form="{:.1%}",
        detail=", ".join(f"{method} {share:.1%}" for method, share in good.items()),
    )
    little = (true == LITTLE).mean()
    yield Figure(
        'assess says that a steep trend found by the trend test "says little"',
        little["trend_test"],
        at_most=0.1,
        form="{:.1%}",
        detail=", ".join(f"{method} {share:.1%}" for method, share in little.items()),
    )


def _rates(study: Study) -> pd.Series:
    return study.run(jobs=1, quiet=True).summary().set_index(["drift", "method"])["estimate"]


def _claimed(values: np.ndarray, period: int, drift: float, seed: int) -> pd.Series:
    """From the study file that `assess` writes, cut down to the two cells that are compared."""
    found = dataclasses.replace(_assessed(values, period, []), drift=drift, drifts=[0.0, drift])
    members: dict = {}
    exec(study_source(dataclasses.replace(found, lengths=[len(values)]), "", REPLICATES), members)
    return _rates(dataclasses.replace(members["study"], seed=seed))


def _yes(name: str, assessments: Sequence[Reading]) -> Figure:
    answers = [opening(found) for found in assessments]
    return Figure(
        f"assess says that there is a trend in {name}, with none",
        np.mean([answer.startswith("Yes") for answer in answers]),
        at_most=0.1,
        form="{:.1%}",
        detail=f"names a level shift in {np.mean(['level shift' in a for a in answers]):.0%}",
    )


def _least_favourable(rng: np.random.Generator) -> Figure:
    """Whether the false trends that `assess` warns of are as many as there really are."""
    make, arima = walk(WHITE, 0.1**0.5, WHITE), methods.ARIMA()
    true, claims = arima(make(rng, DIRECT, 60))["trend"].mean(), []
    for y in make(rng, 2 * SERIES, 60):
        found = _assessed(y, 1, [])
        noises = [found.process.using(**noise) for noise in ({}, *found.noises.values())]
        rates = [arima(noise(rng.spawn(REPLICATES), drift=0))["trend"].mean() for noise in noises]
        claims.append((rates[0], max(rates)))
    fitted, worst = np.transpose(claims)
    return Figure(
        "assess on noisy walks: ARIMA's false trends are put at under half the true rate",
        np.mean(worst < true / 2),
        at_most=0.1,
        form="{:.1%}",
        detail=f"true {true:.0%}; from the fitted noise alone, {np.mean(fitted < true / 2):.0%}",
    )


def measure() -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    yield _least_favourable(rng)
    for name, make in TRENDLESS.items():
        yield _yes(name, [read(_series(y)) for y in make(rng, VERDICTS, 60)])
    for name, (process, n, drift, period) in PROCESSES.items():
        chosen = {"ets": methods.ETS(period), "arima": methods.ARIMA(period=period)}
        chosen["trend_test"] = methods.TrendTest(period=period)
        tests = {"drift_test": methods.DriftTest(), "adf": methods.ADF(), "kpss": methods.KPSS()}
        detected = {"detected": measures.Rate(["trend", "reject"])}
        grid = Grid(n=n, drift=[0.0, drift])
        true = _rates(Study(process, grid, chosen | tests, DIRECT, measures=detected))
        claims = pd.concat(
            [_claimed(process(rng, n, drift=drift), period, drift, k) for k in range(SERIES)],
            axis=1,
        )
        gap = claims.mean(axis=1) - true
        error = np.sqrt(claims.var(axis=1) / SERIES + (true * (1 - true) + 1 / DIRECT) / DIRECT)
        yield Figure(
            f"assess against a direct study of {name}: largest |z| of 12 rates",
            (gap / error).abs().max(),
            at_most=3.5,
            detail=f"largest gap {gap.abs().max():.3f}, in the mean over {SERIES} series",
        )
        nulls = [_assessed(process(rng, n, drift=0), period, []) for _ in range(VERDICTS)]
        yield _yes(name, nulls)
        yield Figure(
            f"assess rejects the model of {name}",
            np.mean([any(check.fails for check in found.checks) for found in nulls]),
            at_most=0.1,
            form="{:.1%}",
        )
    yield from _misses(rng)
    yield from _growth(np.random.default_rng(2))
    yield from _worth(np.random.default_rng(3))
