# ruff: noqa: SIM300
"""Methods that lean on statsmodels and pandas."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.stattools import durbin_watson
from statsmodels.tsa.stattools import adfuller


def chow_search(y, trim=0.15):
    n = len(y)
    X = sm.add_constant(np.arange(n))
    pooled = sm.OLS(y, X).fit().ssr
    best, date = -np.inf, None
    for k in range(int(n * trim), int(n * (1 - trim))):
        apart = sm.OLS(y[:k], X[:k]).fit().ssr + sm.OLS(y[k:], X[k:]).fit().ssr
        F = (pooled - apart) / 2 / (apart / (n - 4))
        if F > best:
            best, date = F, k
    return {"supF": best, "date": date}


def spurious(data):
    y, x = data
    res = sm.OLS(y, sm.add_constant(x)).fit()
    return {
        "slope": res.params[1],
        "reject": res.pvalues[1] < 0.05,
        "r2": res.rsquared,
        "dw": durbin_watson(res.resid),
    }


def granger(Y, maxlag=4):
    y, x = Y[:, 0], Y[:, 1]
    fits = {}
    for p in range(1, maxlag + 1):
        own = np.column_stack([y[maxlag - j : -j] for j in range(1, p + 1)])
        other = np.column_stack([x[maxlag - j : -j] for j in range(1, p + 1)])
        small = sm.OLS(y[maxlag:], sm.add_constant(own)).fit()
        large = sm.OLS(y[maxlag:], sm.add_constant(np.hstack([own, other]))).fit()
        F = (small.ssr - large.ssr) / p / large.mse_resid
        fits[p] = (large.bic, stats.f.sf(F, p, large.df_resid))
    chosen = min(fits, key=lambda p: fits[p][0])
    return {"lags": chosen, "pvalue": fits[chosen][1]}


def arch_lm(y, q=4):
    import statsmodels.api as sm
    from scipy.stats import chi2

    e2 = (y - y.mean()) ** 2
    X = np.array([e2[q - j : len(e2) - j] for j in range(1, q + 1)]).T
    model = sm.OLS(e2[q:], sm.add_constant(X))
    result = model.fit()
    LM = result.nobs * result.rsquared
    return {"LM": LM, "reject": LM > chi2.ppf(0.95, q)}


def integration_order(y, level=0.05):
    d = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while d < 2 and adfuller(y, regression="c", autolag="AIC")[1] > level:
            y, d = np.diff(y), d + 1
    return d


def engle_granger(data):
    y, x = data
    try:
        first = sm.OLS(y, sm.add_constant(x)).fit()
        statistic, *_ = adfuller(first.resid, maxlag=1, autolag=None, regression="n")
    except (ValueError, np.linalg.LinAlgError):
        return {"statistic": np.nan, "reject": False}
    return {"statistic": statistic, "reject": statistic < -3.37}


def local_projections(Y, H=8):
    df = pd.DataFrame(Y[:, :2], columns=["shock", "y"])
    for lag in (1, 2):
        df[f"y_l{lag}"] = df["y"].shift(lag)
    responses = {}
    for h in range(1, H + 1):
        sample = df.assign(lead=df["y"].shift(-h)).dropna()
        X = sm.add_constant(sample[["shock", "y_l1", "y_l2"]])
        fit = sm.OLS(sample["lead"], X).fit(cov_type="HAC", cov_kwds={"maxlags": h})
        responses[h] = fit.params["shock"]
    return {"response": pd.Series(responses).rename_axis("h")}


def riskmetrics(returns, decay):
    variance = np.empty(len(returns))
    variance[0] = np.var(returns[:30])
    for t in range(1, len(returns)):
        variance[t] = decay * variance[t - 1] + (1 - decay) * returns[t - 1] ** 2
    return variance


def value_at_risk(y, level=0.05):
    df = pd.DataFrame({"r": y})
    df["historical"] = df["r"].rolling(250).quantile(level).shift(1)
    df["ewma"] = stats.norm.ppf(level) * np.sqrt(riskmetrics(df["r"].values, 0.94))
    df = df.dropna()
    return {name: (df["r"] < df[name]).mean() for name in ["historical", "ewma"]}


def out_of_sample(data, first=60):
    y, x = data
    model, benchmark = [], []
    for t in range(first, len(y)):
        b = sm.OLS(y[:t], sm.add_constant(x[:t])).fit().params
        model.append(b[0] + b[1] * x[t])
        benchmark.append(np.mean(y[:t]))
    e1, e0 = y[first:] - model, y[first:] - benchmark
    adjusted = e0**2 - e1**2 + (np.array(benchmark) - np.array(model)) ** 2
    t_ratio = sm.OLS(adjusted, np.ones(len(adjusted))).fit().tvalues[0]
    return {"r2": 1 - (e1**2).sum() / (e0**2).sum(), "clark_west": t_ratio}
