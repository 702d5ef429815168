# ruff: noqa: NPY002, SIM108
"""Methods written from the formula, in loops and lists."""

import itertools
import math
from collections import Counter, namedtuple

import numpy as np
import scipy.stats
from scipy.stats import chi2, norm

Comparison = namedtuple("Comparison", "statistic pvalue")


def mann_kendall(y, alpha=0.05):
    n = len(y)
    s = 0
    for i, j in itertools.combinations(range(n), 2):
        s += np.sign(y[j] - y[i])
    _, ties = np.unique(y, return_counts=True)
    variance = (n * (n - 1) * (2 * n + 5) - sum(ties * (ties - 1) * (2 * ties + 5))) / 18
    z = (s - np.sign(s)) / math.sqrt(variance)
    p = 2 * norm.sf(abs(z))
    if p >= alpha:
        trend = "none"
    else:
        trend = "up" if z > 0 else "down"
    return {"z": z, "pvalue": p, "trend": trend}


def sen_slope(y):
    slopes = []
    for i in range(len(y) - 1):
        for j in range(i + 1, len(y)):
            slopes.append((y[j] - y[i]) / (j - i))
    return np.median(slopes)


def ljung_box(y, lags=(5, 10, 20)):
    n, centred = len(y), y - np.mean(y)
    rho = [sum(centred[k:] * centred[:-k]) / sum(centred**2) for k in range(1, max(lags) + 1)]
    out = {}
    for m in lags:
        q = n * (n + 2) * sum(r**2 / (n - k) for k, r in enumerate(rho[:m], 1))
        out[f"p{m:02d}"] = 1 - chi2.cdf(q, df=m)
    return out


def equal_accuracy(y, h=3):
    """The random walk against the running mean, h steps ahead."""
    losses = []
    for t in range(20, len(y) - h):
        losses.append((y[t + h] - y[t]) ** 2 - (y[t + h] - y[: t + 1].mean()) ** 2)
    count, average = len(losses), sum(losses) / len(losses)

    def gamma(k):
        pairs = zip(losses[k:], losses, strict=False)
        return sum((a - average) * (b - average) for a, b in pairs) / count

    spread = gamma(0) + 2 * sum([(1 - k / h) * gamma(k) for k in range(1, h)])
    statistic = average / (spread / count) ** 0.5
    return Comparison(statistic, 2 * scipy.stats.t.cdf(-abs(statistic), count - 1))


def hurst(y):
    sizes = [2**k for k in range(3, int(np.log2(len(y))))]
    ratios = []
    for size in sizes:
        each = []
        for start in range(0, len(y) - size + 1, size):
            piece = y[start : start + size]
            walk = np.cumsum(piece - piece.mean())
            each.append((max(walk) - min(walk)) / np.std(piece, ddof=1))
        ratios.append(np.mean(each))
    slope, _ = np.polyfit(np.log(sizes), np.log(ratios), 1)
    return slope


def variance_ratio(y, q=4):
    from math import erf, sqrt

    assert q > 1, f"q must be above 1, not {q}"
    r = np.diff(y)
    T, mu = r.size, r.mean()
    squares = np.square(r - mu)
    long = sum((y[t] - y[t - q] - q * mu) ** 2 for t in range(q, T + 1))
    ratio = long / (q * (T - q + 1) * (1 - q / T)) / (squares.sum() / (T - 1))
    theta = 0
    for j in range(1, q):
        theta += (2 * (q - j) / q) ** 2 * (squares[j:] @ squares[:-j]) / squares.sum() ** 2
    z = (ratio - 1) / sqrt(theta)
    return {"ratio": ratio, "pvalue": 1 - erf(abs(z) / sqrt(2))}


def kpss_by_hand(y, trend=True):
    T = y.shape[0]
    if trend:
        e = y - np.polyval(np.polyfit(range(T), y, deg=1), range(T))
    else:
        e = y - y.mean()
    lags = int(np.ceil(12 * np.power(T / 100, 1 / 4)))
    s2 = np.sum(e**2) / T
    for lag in range(1, lags + 1):
        s2 += 2 / T * (1 - lag / (lags + 1)) * np.sum(e[lag:] * e[: T - lag])
    eta = np.sum(np.cumsum(e) ** 2) / T**2 / s2
    critical = {True: 0.146, False: 0.463}
    return {"eta": eta, "reject": eta > critical[trend]}


def block_bootstrap_mean(y, B=199, block=8):
    n = len(y)
    means = np.empty(B)
    for b in range(B):
        starts = np.random.randint(0, n - block + 1, size=math.ceil(n / block))
        means[b] = np.concatenate([y[s : s + block] for s in starts])[:n].mean()
    lower, upper = np.percentile(means, [2.5, 97.5])
    return {"lower": lower, "upper": upper}


def wild_unit_root(y, rng, B=99):
    def tau(z):
        lag, change = z[:-1] - z[:-1].mean(), np.diff(z)
        rho = lag @ change / (lag @ lag)
        e = change - change.mean() - rho * lag
        return rho / np.sqrt(e @ e / (len(e) - 2) / (lag @ lag))

    observed, steps = tau(y), np.diff(y)
    draws = [tau(np.r_[0, np.cumsum(steps * rng.choice([-1, 1], len(steps)))]) for _ in range(B)]
    return {"tau": observed, "pvalue": (1 + np.sum(np.array(draws) <= observed)) / (B + 1)}


def permutation_entropy(y, order=3):
    patterns = Counter(tuple(np.argsort(y[t : t + order])) for t in range(len(y) - order + 1))
    total = sum(patterns.values())
    entropy = -sum(c / total * math.log(c / total) for c in patterns.values())
    return entropy / math.log(math.factorial(order))


def holt_grid(y):
    best = {"sse": float("inf"), "alpha": None, "beta": None, "forecast": None}
    for alpha, beta in itertools.product(np.arange(0.1, 1, 0.2), [0.01, 0.1, 0.3]):
        level, slope, sse = y[0], 0, 0
        for value in y[1:]:
            error = value - level - slope
            sse += error**2
            level, slope = level + slope + alpha * error, slope + alpha * beta * error
        if sse < best["sse"]:
            best = {"sse": sse, "alpha": alpha, "beta": beta, "forecast": level + slope}
    return best


def mean_shifts(y, shortest=15):
    def split(low, high):
        if high - low < 2 * shortest:
            return []
        part = y[low:high]
        bridge = abs(np.cumsum(part - part.mean())) / (part.std() * np.sqrt(len(part)))
        at = shortest + int(bridge[shortest - 1 : -shortest].argmax())
        if bridge[at - 1] < 1.358:
            return []
        return [*split(low, low + at), low + at, *split(low + at, high)]

    dates = split(0, len(y))
    return {"count": len(dates), "first": dates[0] if dates else np.nan}


def log_periodogram(y, power=0.5):
    n = len(y)
    m = int(n**power)
    frequencies = 2 * np.pi * np.array(range(1, m + 1)) / n
    ordinates = np.abs(np.fft.fft(y)[1 : m + 1]) ** 2 / (2 * np.pi * n)
    line = scipy.stats.linregress(-2 * np.log(2 * np.sin(frequencies / 2)), np.log(ordinates))
    return {"d": line.slope, "d_se": line.stderr}
