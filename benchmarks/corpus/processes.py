# ruff: noqa: NPY002
"""Processes, as course notes and simulation scripts draw them."""

import math
import random

import numpy as np
import pandas as pd
from scipy import signal, stats


def ar1_global(n, phi=0.9, sigma=1):
    y = np.zeros(n)
    for t in range(1, n):
        y[t] = phi * y[t - 1] + np.random.normal(0, sigma)
    return y


def arma_lists(rng, n, phi=0.6, theta=0.3):
    y = [0] * (n + 50)
    previous = 0
    for t in range(1, n + 50):
        shock = rng.normal()
        y[t] = phi * y[t - 1] + shock + theta * previous
        previous = shock
    return np.array(y[50:])


def garch_t(n, omega=0.05, alpha=0.1, beta=0.85, nu=6):
    burn = 200
    z = np.random.standard_t(nu, size=n + burn) / np.sqrt(nu / (nu - 2))
    r, h = np.zeros_like(z), np.zeros_like(z)
    h[0] = omega / (1 - alpha - beta)
    r[0] = h[0] ** 0.5 * z[0]
    for t in range(1, len(z)):
        h[t] = omega + alpha * r[t - 1] ** 2 + beta * h[t - 1]
        r[t] = np.sqrt(h[t]) * z[t]
    return r[burn:]


def markov_switching(n, stay_low=0.9, stay_high=0.95):
    P = np.array([[stay_low, 1 - stay_low], [1 - stay_high, stay_high]])
    means, deviations = [-0.5, 1], [1.5, 0.7]
    state, out = 0, []
    for _ in range(n):
        state = np.random.choice([0, 1], p=P[state])
        out.append(means[state] + deviations[state] * np.random.randn())
    return np.asarray(out)


def stochastic_volatility(n, mu=-1.0, phi=0.95, tau=0.2, seed=None):
    gen = np.random.default_rng(seed)
    h = np.empty(n)
    h[0] = gen.normal(mu, tau / math.sqrt(1 - phi**2))
    for t in range(1, n):
        h[t] = mu + phi * (h[t - 1] - mu) + tau * gen.standard_normal()
    return np.exp(h / 2) * gen.standard_normal(n)


def var2(rng, n):
    A1 = np.array([[0.5, 0.1, 0], [0.2, 0.4, 0.1], [0, 0.2, 0.3]])
    A2 = 0.15 * np.eye(3)
    Sigma = [[1, 0.3, 0.1], [0.3, 1, 0.2], [0.1, 0.2, 1]]
    u = rng.multivariate_normal(np.zeros(3), Sigma, size=n + 100)
    Y = np.zeros([n + 100, 3])
    for t in range(2, n + 100):
        Y[t, :] = A1 @ Y[t - 1, :] + A2 @ Y[t - 2, :] + u[t]
    return Y[-n:]


def predictive_system(n, rho=0.98, delta=-0.9, beta=0):
    L = np.linalg.cholesky(np.array([[1, delta], [delta, 1]]))
    shocks = np.dot(np.random.randn(n + 1, 2), L.T)
    x = np.zeros(n + 1)
    for t in range(n):
        x[t + 1] = rho * x[t] + shocks[t + 1, 1]
    return beta * x[:-1] + shocks[1:, 0], x[:-1]


def fractional_noise(rng, n, d=0.3):
    weights = [1]
    for k in range(1, n):
        weights.append(weights[-1] * (k - 1 + d) / k)
    e = rng.standard_normal(n)
    return np.array([np.dot(weights[: t + 1], e[t::-1]) for t in range(n)])


def jump_diffusion(n, kappa=2, level=0.05, vol=0.1, intensity=3):
    dt = 1 / 252
    path = [level]
    while len(path) < n:
        step = kappa * (level - path[-1]) * dt + vol * math.sqrt(dt) * random.gauss(0, 1)
        if random.random() < intensity * dt:
            step += random.uniform(-0.02, 0.02)
        path.append(path[-1] + step)
    return np.array(path)


def filtered_skewed(rng, n, phi=0.7):
    e = stats.chi2.rvs(4, size=n + 100, random_state=rng)
    return signal.lfilter([1], [1, -phi], (e - 4) / np.sqrt(8))[100:]


def integer_ar(rng, n, survival=0.5, arrivals=2):
    counts = np.zeros(n, dtype=int)
    counts[0] = rng.poisson(arrivals / (1 - survival))
    for t in range(1, n):
        counts[t] = rng.binomial(counts[t - 1], survival) + rng.poisson(arrivals)
    return counts


def smooth_transition(rng, n, **settings):
    speed, centre = settings.get("speed", 5.0), settings.get("centre", 0.0)

    def weight(s):
        return 1 / (1 + np.exp(-speed * (s - centre)))

    y = np.zeros(n)
    for t, e in enumerate(rng.normal(size=n - 1), start=1):
        g = weight(y[t - 1])
        y[t] = (1 - g) * 0.8 * y[t - 1] - g * 0.3 * y[t - 1] + e
    return y


def cointegrated_frame(rng, n, adjustment=0.2):
    income = np.cumsum(rng.normal(0.1, 1, n))
    gap = np.zeros(n)
    for t in range(1, n):
        gap[t] = (1 - adjustment) * gap[t - 1] + rng.normal(scale=0.5)
    return pd.DataFrame({"income": income, "spending": 1 + 0.8 * income + gap})


def dynamic_panel(n, units=30, gamma=0.5):
    effects = np.random.uniform(-1, 1, units)
    y = np.zeros((units, n))
    for i in range(units):
        y[i][0] = effects[i] / (1 - gamma) + np.random.randn()
        for t in range(1, n):
            y[i][t] = effects[i] + gamma * y[i][t - 1] + np.random.randn()
    return y.T
