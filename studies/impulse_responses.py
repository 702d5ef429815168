"""Should an impulse response be estimated by a VAR or by local projections, and with what interval?

Both fit two lags, and estimate the second series' response to a unit shock in the first. One
process is a VAR(1), so two lags are enough. In the other the first series acts again after four
steps, which the fitted VAR leaves out. Each estimator gets its usual 95% interval and a bootstrap
one: Kilian's (1998) for the VAR, and percentile-t for the projection.

The third process is the AR(1) of Montiel Olea and Plagborg-Møller (2021), with 90% intervals. Its
bootstrap is theirs, written as a scheme of one's own, with 199 draws for their 2,000. The delta
method has ordinary standard errors for their robust ones, which estimate the same variance here.
"""

import numpy as np
import scipy

from simstudy import (
    Grid,
    Published,
    Study,
    batched,
    dgp,
    measures,
    methods,
    plots,
    resampling,
    shipped,
)

FIRST_LAG, NOTHING = np.array([[0.8, 0], [0.3, 0.5]]), np.zeros((2, 2))
FOURTH_LAG = np.array([[0, 0], [0.4, 0]])
system = dgp.var.using(cov=[[1, 0.3], [0.3, 1]])
SYSTEMS = {
    "enough lags": system.using(coefs=FIRST_LAG),
    "too few lags": system.using(coefs=[FIRST_LAG, NOTHING, NOTHING, FOURTH_LAG]),
}


def bootstrap(method, scheme, **options):
    return methods.Bootstrap(method, scheme, draws=199, output="unit_irf", **options)


OPTIONS = {"lags": 2, "horizon": 16, "shock": 0, "response": 1}
VAR, LP = methods.VAR(impulse="unit", **OPTIONS), methods.LocalProjection(**OPTIONS)
OF_TWO = {
    "VAR": VAR,
    "VAR, bootstrap": bootstrap(VAR, resampling.Sieve(d=0, lags=2), interval="bias-corrected"),
    "LP, lag-augmented": LP,
    "LP, HAC": methods.LocalProjection(errors="hac", **OPTIONS),
    "LP, bootstrap": bootstrap(LP, resampling.Sieve(d=0)),
}


def wild_ar1(data):
    """A fitted AR(1) with Pope's bias correction, on normal weights, from a random observation."""
    y = data[:, 0]
    fit = methods.AR(1)(y)
    root, constant = fit["ar1"], fit["constant"]
    residuals = y[1:] - constant - root * y[:-1]
    if abs(root) < 1:  # as much of the correction as leaves it stationary
        roots = root + np.linspace(1, 0, 101) * (1 + 3 * root) / len(y)
        root = roots[np.abs(roots) < 1][0]

    @batched
    def process(rngs, n):
        weights = np.array([rng.standard_normal(n) for rng in rngs])
        pushes = constant + weights * np.resize(np.roll(residuals, 1), n)
        pushes[:, 0] = [y[rng.integers(len(y))] for rng in rngs]
        return scipy.signal.lfilter([1], [1, -root], pushes)[:, :, None]

    return process


PAPER = {"lags": 1, "horizon": 60, "level": 0.1}
PROJECTION = methods.LocalProjection(**PAPER)
WILD = resampling.Parametric(wild_ar1)
OF_ONE = {
    "AR(1): delta method": methods.VAR(impulse="unit", **PAPER),
    "AR(1): LP": PROJECTION,
    "AR(1): LP, bootstrap": bootstrap(PROJECTION, WILD, interval="studentized"),
}
ESTIMATORS, ENDS = ["VAR", "LP, lag-augmented"], ("unit_irf_lower", "unit_irf_upper")

study = Study(
    dgp=SYSTEMS | {"AR(1)": dgp.panel(dgp.near_unit_root.using(start=0), units=1)},
    grid=Grid(dgp=list(SYSTEMS), n=[100, 400]) + Grid(dgp="AR(1)", n=240, rho=[0, 0.5, 0.95, 1]),
    methods=OF_TWO | OF_ONE,
    where=dict.fromkeys(OF_TWO, lambda dgp: dgp in SYSTEMS)
    | dict.fromkeys(OF_ONE, lambda dgp: dgp not in SYSTEMS),
    replicates={name: 500 if "bootstrap" in name else 5000 for name in OF_TWO | OF_ONE},
    seed=1,
    measures={
        "bias": measures.Bias("unit_irf", truth="unit_irf", methods=ESTIMATORS),
        "sd": measures.EmpiricalSE("unit_irf", methods=ESTIMATORS),
        "coverage": measures.Coverage(*ENDS, truth="unit_irf", methods=list(OF_TWO)),
        "AR(1) coverage": measures.Coverage(
            *ENDS, truth=lambda rho, h: rho**h, methods=list(OF_ONE)
        ),
    },
    plots=[
        plots.Curves(
            ["bias", "sd"], x="h", col="measure", row="dgp", where={"n": 400}, share_y=False,
            title="Local projections have more variance, and less bias when lags are missing",
        ),
        plots.Curves(
            "coverage", x="h", col="n", row="dgp", reference=0.95, limits=(0, 1),
            title="The bootstrap mends small samples, but not a VAR that lacks lags",
        ),
        plots.Curves(
            "AR(1) coverage", x="h", col="rho", reference=0.9, limits=(0, 1),
            title="Near a unit root, the bootstrap of a local projection holds out longest",
        ),
    ],
    published=[
        Published(
            shipped.table("montiel_olea_plagborg_moller_2021"), "AR(1) coverage",
            source="Montiel Olea and Plagborg-Møller (2021)", replicates=5000, rounding=0.001,
        )
    ],
)  # fmt: skip
