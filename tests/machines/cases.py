"""Every built-in process and method, with the options that take it through different arithmetic."""

import functools

import numpy as np

from simstudy import dgp, evaluation, methods, resampling
from simstudy.core.protocol import Sample

# Two maths libraries disagree on a few calls in a hundred, so a case needs many replicates to tell.
MANY, FEW = 96, 12
N, HORIZON = 72, 5

# ruff: noqa: E501
PROCESSES = """
    white_noise.using(mean=3, sigma=0.7)
    white_noise.using(innovations="t5")
    white_noise.using(innovations=Skewed(1))
    white_noise.using(innovations=Skewed(3))
    white_noise.using(innovations=GARCH(0.1, 0.8, Normal()))
    white_noise.using(innovations=GARCH(0.1, 0, StudentT(4)))
    white_noise.using(innovations=Resampled(walks[0]))
    white_noise.using(innovations=VarianceBreak(1.7, at=0.3))
    white_noise.using(innovations=VariancePath((1, 4.3, 0.7, 2.9)))
    random_walk.using(mu=0.1, sigma=0.7)
    walk_plus_noise.using(mu=0.1, noise=0.3)
    fixed_series.using(values=walks[0])
    ar.using(phi=(0.5, 0.3), mean=2)
    ar.using(phi=0.1, innovations="garch")
    ma.using(theta=(-0.8, 0.3))
    arma.using(phi=0.7, theta=0.4, start=5)
    arima.using(phi=0.3, d=1, theta=-0.4, D=1, seasonal_phi=0.2, seasonal_theta=-0.6, period=4, drift=0.1)
    near_unit_root.using(c=7)
    explosive_ar.using(rho=1.03)
    arfima.using(d=0.3, phi=0.5, theta=0.2)
    arfima.using(d=0.8)
    bubble.using(collapse=0.7)
    trend_stationary.using(slope=0.1, phi=0.6)
    level_break.using(shift=2.3, slope=0.1)
    trend_break.using(shift=0.3, phi=0.5)
    seasonal.using(period=67, amplitude=30)
    ets.using(model="AAdA", slope=0.3, period=52, level=1)
    ets.using(model="MAM", slope=0.3, period=12)
    var.using(coefs=LAGS, cov=COV, mean=1)
    var.using(coefs=[[0.05, 0.05], [0.05, 0.05]], innovations="garch")
    cointegrated.using(alpha=[[-0.3, 0.1], [0.1, -0.2], [0.03, 0.07]], beta=[[1, 0.1], [0.3, 1], [-0.7, -0.9]], cov=COV, drift=0.1)
    regression.using(beta=(0.3, -1.7, 0.9), x=random_walk, errors=ar.using(phi=0.8))
    predictive_regression.using(rho=0.95, beta=0.1, sigma_x=0.3)
    panel(ar.using(phi=0.5), units=3, factor=0.7)
    with_gaps(random_walk, 0.1, run=2)
    with_outliers(random_walk, 0.05, size=7.3)
    with_future(random_walk, 4)
    like(walks[0])
    like(seasons[0], "ets", period=4)
"""
LAGS = [
    [[0.5, 0.1, -0.2], [0.3, 0.2, 0.1], [0.1, -0.3, 0.6]],
    [[0.1, 0.2, 0.1], [-0.2, 0.1, 0.1], [0.1, 0.1, 0.2]],
]
COV = [[1.3, 0.5, -0.3], [0.5, 0.9, 0.2], [-0.3, 0.2, 2.1]]

# By the data that they are given, and the number of replicates.
METHODS = {
    ("walks", MANY): """
        ADF()
        ADF(trend="ct", lags="t-stat", statistic="rho")
        ADF(trend="n", lags=2, pvalues="asymptotic")
        DFGLS(trend="ct", lags="maic")
        NgPerron()
        PointOptimal()
        PhillipsPerron()
        PhillipsPerron(trend="ct", kernel="qs", lags="andrews", prewhiten=True)
        KPSS()
        KPSS(trend="ct", kernel="parzen", lags="andrews", pvalues="asymptotic")
        KPSS(kernel="qs", lags="newey-west")
        JointVerdict()
        VarianceRatio(lags=4)
        ZivotAndrews(trend="ct")
        CUSUM()
        SupWald()
        SupWald(errors="hac")
        SADF()
        GSADF(lags=1)
        LjungBox()
        ACF(lags=8)
        PACF(lags=8)
        DriftTest()
        MannKendall()
        MannKendall(correction="hamed-rao")
        MannKendall(correction="prewhiten")
        HarveyLeybourneTaylor()
        Vogelsang()
        TrendTest()
        AR(2)
        AR("aic", trend="ct")
        Naive()
        Drift()
        Mean()
        MovingAverage(5)
        Theta()
        Combination([Naive(), Drift(), Mean()])
        Custom(last_value)
        LagRegression(lags=3)
        LagRegression(ElasticNet(alpha=0.1), lags=3)
        Detrend(2)
        Difference()
        FractionalDifference(0.4)
        Log()
        BoxCox()
        BoxCox("ml")
        Difference().then(AR(1))
        Log(bias_adjust=True).then(Drift())
        Backtest(Drift(), ExpandingWindow(horizon=2))
        Backtest(AR(1), SlidingWindow(train=40))
        Compare(Drift(), AR(1), ExpandingWindow())
        HorseRace([Drift(), Naive(), Mean()], split=TimeSeriesSplit())
        Tuned(MovingAverage(2), {"window": [2, 5]}, split=HoldOut(6))
        ProbabilityAbove(Naive(), 100, 3, paths=50)
    """,
    ("walks", FEW): """
        ETS()
        ETS(optimizer="classic")
        ARIMA()
        ARIMA(order=(2, 1, 2))
        Calibrated(ADF(lags=1), null=random_walk, draws=200)
        Bootstrap(ADF(lags=1), Wild(d=1), draws=39)
        Bootstrap(ADF(lags=1), SieveWild(d=1, weights="mammen"), draws=39)
        Bootstrap(ADF(lags=1), Blocks(d=1, stationary=True), draws=39)
        Bootstrap(ADF(lags=1), ResidualBlocks(d=1), draws=39)
        Bootstrap(ADF(lags=1), Parametric("walk"), draws=39)
    """,
    ("noise", FEW): """
        Bootstrap(AR(1), Sieve(d=0), draws=99, output="ar1")
        Bootstrap(AR(1), Sieve(d=0), draws=99, output="ar1", interval="bias-corrected")
        Bootstrap(AR(1), Blocks(d=0), draws=99, output="ar1", interval="percentile")
    """,
    ("seasons", MANY): """
        SeasonalNaive(4)
        TrendSeason(period=4)
        Theta(period=4)
        TrendTest(period=4)
        MannKendall(period=4)
        Deseasonalize(4)
        Deseasonalize((4, 10.5))
    """,
    ("seasons", FEW): """
        ETS(period=4)
        ARIMA(period=4)
        Deseasonalize(4).then(ETS())
        BoxCox(period=4).then(ARIMA(order=(1, 1, 1)))
        Log().then(ETS())
        Log().then(ARIMA())
    """,
    ("gaps", FEW): """
        Fill()
        Fill(period=4)
        ETS()
        ETS(period=4, optimizer="classic")
        ARIMA(period=4)
        TrendTest()
    """,
    ("short", FEW): """
        ETS(period=12)
    """,
    ("pairs", MANY): """
        OLS()
        OLS(errors="hc3")
        OLS(errors="hac", kernel="qs", lags="andrews", prewhiten=True)
        LAD()
        TLS()
        CUSUM()
        SupWald(errors="hac")
    """,
    ("pairs", FEW): """
        ARIMA(order=(1, 0, 1))
    """,
    ("several", MANY): """
        EngleGranger()
        PhillipsOuliaris()
        Johansen(lags=2)
        Granger()
        VAR(horizon=3)
        LocalProjection(horizon=3, lags=2)
        LocalProjection(horizon=3, lags=2, errors="hac")
        Panel(ADF(lags=1), combine="ips")
        Panel(KPSS(), combine="fisher")
    """,
    ("errors", MANY): """
        DieboldMariano(h=2)
        DieboldMariano(power=1.5)
        ClarkWest()
    """,
}


def last_value(y, h):
    return np.full(h, y[-1])


@functools.cache
def data():
    """Made by arithmetic on uniform draws, since normal ones call the maths library."""
    uniform = np.random.default_rng(1).random((2, 4, MANY, N, 3)) - 0.5
    steps, noise = 1.7 * (uniform[:, 0] + uniform[:, 1] + uniform[:, 2] + uniform[:, 3])
    row = np.arange(MANY)[:, None, None]
    several = 100 + (steps + 0.2 * (row % 2)).cumsum(axis=1) + (row % 3) * noise
    walks = several[..., 0]
    seasons = walks * np.resize([1.1, 0.97, 0.9, 1.03], N)
    return {
        "walks": walks,
        "noise": noise[..., 0] + 0.5 * np.roll(noise[..., 0], 1, axis=1),
        "seasons": seasons,
        "short": seasons[:, :30],
        "gaps": np.where(uniform[0, 0, ..., 1] > 0.42, np.nan, seasons),
        "pairs": (0.3 * several[..., 1] + steps[..., 0], several[..., 1:]),
        "several": several,
        "errors": noise[..., :2],
    }


def built(source):
    """The object that a line of the tables above describes."""
    faces = (evaluation, resampling, dgp, methods)
    names = {name: getattr(face, name) for face in faces for name in face.__all__ if name in source}
    return eval(source, globals() | data() | names)


def drawn(source):
    process = built(source)
    samples = [process(rng, n=N) for rng in np.random.default_rng(2).spawn(4)]
    samples = [each.data if isinstance(each, Sample) else each for each in samples]
    if isinstance(samples[0], tuple):
        outputs = dict(zip("yX", zip(*samples, strict=True), strict=True))
    else:
        outputs = {"y": samples}
    return outputs | (process.truths(n=N) if hasattr(process, "truths") else {})


def drawn_from_battery(null):
    battery = dgp.battery(null).items()
    return {name: process(np.random.default_rng(3).spawn(2), n=N) for name, process in battery}


def computed(source, kind, count):
    method, given, seeds = built(source), data()[kind], list(range(count))
    rows = tuple(part[:count] for part in given) if kind == "pairs" else given[:count]
    if isinstance(method, methods.Transform):
        fitted = method.fit(rows)
        return {"values": fitted.values, "inverse": fitted.inverse(fitted.values), **fitted.outputs}
    outputs = method.on_batch(rows, seeds)
    if isinstance(method, methods.Forecaster) and kind != "pairs":
        forecasts = method.forecast(rows, HORIZON, level=90, rng=seeds)
        outputs |= {f"forecast {name}": values for name, values in forecasts.items()}
    return outputs


def _lines(table):
    return [line.strip() for line in table.strip().splitlines()]


CASES = {
    **{f"dgp.{source}": functools.partial(drawn, source) for source in _lines(PROCESSES)},
    **{
        f"dgp.battery({null!r})": functools.partial(drawn_from_battery, null)
        for null in ("unit root", "stationary", "no trend")
    },
    **{
        f"{source} on {kind}": functools.partial(computed, source, kind, count)
        for (kind, count), table in METHODS.items()
        for source in _lines(table)
    },
}
"""For each case, a function that gives its outputs by name."""
