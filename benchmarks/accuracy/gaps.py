"""Whether a gap is taken for a trend, and how good a model ARIMA finds for long, gappy series."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import dgp
from simstudy.methods import ARIMA, ETS
from tests.reference.gaps import r_long_gaps


def false_trends(count: int = 10_000, n: int = 120) -> Iterator[Figure]:
    rng = np.random.default_rng(1)
    walks = dgp.random_walk(rng.spawn(count), n)
    for name, method in (("ETS", ETS()), ("ARIMA", ARIMA())):
        complete = method(walks)["trend"].mean()
        for gap in (6, 12):
            since = np.arange(n) - rng.integers(1, n - gap, (count, 1))
            rate = method(np.where((since >= 0) & (since < gap), np.nan, walks))["trend"].mean()
            yield Figure(
                f"{name}: change in false trends from a gap of {gap}",
                rate - complete,
                -0.02,
                0.02,
                "{:+.1%}",
                f"{complete:.1%} to {rate:.1%}",
            )


def long_series() -> Iterator[Figure]:
    """Each is measured from R's exact search, and R's default search sets the bound."""
    ours, default = [], []
    for r in r_long_gaps():
        fit = ARIMA().fit(r["y"])
        errors = fit.fits.apply(np.r_[r["y"], r["future"]][None]).residuals()[0, -50:]
        found = {
            "order": [fit.outputs[name] for name in "pdq"],
            "constant": np.isfinite(fit.outputs["constant"]),
            "aicc": fit.outputs["aicc"],
            "mse": np.square(errors).mean(),
        }
        ours.append(_beside(found, r["exact"]))
        default.append(_beside(r["default"], r["exact"]))
    (same, aicc, mse), theirs = np.mean(ours, axis=0), np.mean(default, axis=0)
    name = "ARIMA with gaps, above 150 points, beside R's exact search"
    yield Figure(f"{name}: the same model", same, at_least=theirs[0], form="{:.0%}")
    yield Figure(f"{name}: excess AICc", aicc, at_most=theirs[1], form="{:.1f}")
    yield Figure(f"{name}: excess log MSE", mse, at_most=theirs[2], form="{:.3f}")


def _beside(fit, exact) -> tuple[bool, float, float]:
    same = (fit["order"], fit["constant"]) == (exact["order"], exact["constant"])
    return same, fit["aicc"] - exact["aicc"], np.log(fit["mse"] / exact["mse"])


def measure() -> Iterator[Figure]:
    yield from false_trends()
    yield from long_series()
