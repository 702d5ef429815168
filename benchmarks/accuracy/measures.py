"""Each measure's Monte Carlo error, beside its spread when a study is repeated with many seeds.

A parameter that changes only the random numbers makes every cell a repeat of the same small study.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from simstudy import Grid, Study, batched, measures

REPEATS = 1500
REPLICATES = 500


@batched
def sample(rng, repeat, mu):
    """Ten skewed values, so that no estimate is normal."""
    return np.array([mu + generator.gamma(4, 0.5, 10) - 2 for generator in rng])


def _outputs(estimate, se):
    t = estimate / se
    sign = np.where(abs(t) < 1, "unclear", np.where(t > 0, "positive", "negative"))
    return {"estimate": estimate, "se": se, "t": t, "reject": abs(t) > 2.26, "sign": sign}


@batched
def mean(y):
    return _outputs(y.mean(axis=1), y.std(axis=1, ddof=1) / np.sqrt(10))


@batched
def median(y):
    return _outputs(np.median(y, axis=1), 1.25 * y.std(axis=1, ddof=1) / np.sqrt(10))


MEASURES = {
    "Rate": measures.Rate("reject"),
    "Share": measures.Share("sign"),
    "Mean": measures.Mean("t"),
    "Median": measures.Median("t"),
    "Quantile": measures.Quantile("t", [0.01, 0.05, 0.9]),
    "Bias": measures.Bias("estimate", "mu"),
    "RelativeBias": measures.RelativeBias("estimate", "mu"),
    "EmpiricalSE": measures.EmpiricalSE("t"),
    "ModelSE": measures.ModelSE("se"),
    "MSE": measures.MSE("estimate", "mu"),
    "RMSE": measures.RMSE("estimate", "mu"),
    "Coverage": measures.Coverage("estimate", se="se", truth="mu"),
    "Width": measures.Width("estimate", se="se"),
    "SizeAdjustedPower": measures.SizeAdjustedPower("t", null={"mu": 0}, tail="upper"),
    "SizeAdjustedPower, both tails": measures.SizeAdjustedPower("t", null={"mu": 0}, tail="both"),
    "Difference of rates": measures.Difference("reject", "median"),
    "Difference of MSEs": measures.Difference(measures.MSE("estimate", "mu"), "median"),
    "Custom": measures.Custom("t", lambda t: np.abs(t - t.mean()).mean(), methods="mean"),
    "Mean where rejected": measures.Mean("estimate", where="reject"),
    "Rate at several levels": measures.Rate("t", above=[1, 2]),
    "Coverage by t": measures.Coverage("estimate", se="se", df=9, truth="mu"),
    "BiasEliminatedCoverage": measures.BiasEliminatedCoverage("estimate", se="se"),
    "RelativeSEError": measures.RelativeSEError("estimate", "se"),
}
_PAIRED = ["Rate", "RMSE", "EmpiricalSE", "Median", "SizeAdjustedPower", "RelativeSEError"]
MEASURES |= {
    f"{kind.__name__} of {name}": kind(MEASURES[name], "median")
    for name in _PAIRED
    for kind in (measures.Difference, measures.Ratio)
    if (kind, name) != (measures.Ratio, "RelativeSEError")  # whose baseline is near zero
}
MEASURES["Ratio of quantiles"] = measures.Ratio(measures.Quantile("t", 0.9), "median")


def measure() -> Iterator[Figure]:
    grid = Grid(repeat=range(REPEATS), mu=[0, 0.5])
    study = Study(sample, grid, {"mean": mean, "median": median}, REPLICATES, 1, MEASURES, plots=[])
    summary = study.run(quiet=True).summary().query("mu == 0.5 and method == 'mean'")
    summary["label"] = summary["category"].fillna(summary["quantile"].fillna(summary["level"]))
    summary["label"] = summary["label"].fillna("")
    for (name, label), rows in summary.groupby(["measure", "label"], sort=False):
        if name == "Share" and rows["estimate"].mean() < 0.01:
            continue  # too rare for a standard error to describe
        truth = rows["estimate"].mean()
        covered = (rows["lower"].fillna(-np.inf) <= truth) & (truth <= rows["upper"].fillna(np.inf))
        yield Figure(
            f"Reported error over spread: {name} {label}".strip(),
            rows["mcse"].mean() / rows["estimate"].std(),
            at_least=0.9,
            at_most=1.1,
            detail=f"{REPEATS:,} seeds of {REPLICATES}; {covered.mean():.1%} of intervals cover",
        )
