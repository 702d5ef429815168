"""Estimators that hand an objective to SciPy, as functions, closures and classes."""

import numpy as np
import scipy.optimize as opt
from scipy import special, stats
from scipy.optimize import minimize, minimize_scalar


def garch_loss(params, r):
    omega, alpha, beta = params
    sigma2 = np.zeros(len(r))
    sigma2[0] = np.var(r)
    for t in range(1, len(r)):
        sigma2[t] = omega + alpha * r[t - 1] ** 2 + beta * sigma2[t - 1]
    return 0.5 * np.sum(np.log(2 * np.pi) + np.log(sigma2) + r**2 / sigma2)


def garch_fit(y):
    bounds = [(1e-6, None), (0, 1), (0, 1)]
    res = minimize(garch_loss, [0.1, 0.05, 0.8], args=(y,), method="L-BFGS-B", bounds=bounds)
    return {"alpha": res.x[1], "beta": res.x[2], "loglik": -res.fun}


def arma_css(y):
    def sum_of_squares(theta):
        c, phi, ma = theta
        errors = [0]
        for t in range(1, len(y)):
            errors.append(y[t] - c - phi * y[t - 1] - ma * errors[-1])
        return np.sum(np.square(errors))

    c, phi, ma = opt.fmin(sum_of_squares, x0=[0, 0.3, 0.1], disp=False)
    return {"constant": c, "phi": phi, "theta": ma}


class LocalLevel:
    def __init__(self, y):
        self.y = np.asarray(y)
        self.n = len(y)

    def filter(self, noise, drift):
        a, P = self.y[0], noise + drift
        self.v, self.F = np.zeros(self.n - 1), np.zeros(self.n - 1)
        for t in range(1, self.n):
            self.v[t - 1], self.F[t - 1] = self.y[t] - a, P + noise
            K = P / self.F[t - 1]
            a, P = a + K * self.v[t - 1], P * (1 - K) + drift

    def loss(self, logs):
        self.filter(*np.exp(logs))
        return 0.5 * np.sum(np.log(self.F) + self.v**2 / self.F)

    def fit(self, **options):
        self.result = minimize(self.loss, np.zeros(2), **options)
        return self


def local_level_fit(y):
    noise, drift = np.exp(LocalLevel(y).fit(method="Nelder-Mead").result.x)
    return {"noise": noise, "drift": drift}


def hamilton_filter(mu, sigma, p, q, y):
    P = np.array([[p, 1 - q], [1 - p, q]])
    xi = np.array([1 - q, 1 - p]) / (2 - p - q)
    total = 0
    for value in y:
        joint = xi * np.exp(-0.5 * ((value - mu) / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
        total += np.log(joint.sum())
        xi = P @ (joint / joint.sum())
    return total


def switching_fit(y):
    def objective(x):
        return -hamilton_filter(x[:2], np.exp(x[2:4]), *special.expit(x[4:]), y)

    res = minimize(objective, np.array([-1, 1, 0, 0, 2, 2]), method="SLSQP", bounds=[(-5, 5)] * 6)
    return {"low": res.x[0], "high": res.x[1], "loglik": -res.fun}


def whittle(y):
    n = len(y)
    m = int(n**0.65)
    t = np.arange(1, n + 1)
    lam = 2 * np.pi * np.arange(1, m + 1) / n
    power = np.array([abs(np.sum(y * np.exp(1j * t * w))) ** 2 for w in lam]) / (2 * np.pi * n)
    res = minimize_scalar(
        lambda d: np.log(np.mean(lam ** (2 * d) * power)) - 2 * d * np.mean(np.log(lam)),
        bounds=(-0.5, 1),
        method="bounded",
    )
    return {"d": res.x, "d_se": 1 / (2 * np.sqrt(m))}


def student_fit(y):
    def loss(x, data):
        if x[1] <= 0 or x[2] <= 2:
            return 1e10
        return -stats.t.logpdf(data, df=x[2], loc=x[0], scale=x[1]).sum()

    res = minimize(loss, (np.median(y), np.std(y), 8), args=(y,), method="Nelder-Mead")
    if not res.success:
        raise RuntimeError(f"no convergence after {res.nit} steps, at {res.fun:.2f}")
    return {"scale": res.x[1], "df": res.x[2]}


def poisson_autoregression(y):
    def loss(theta):
        rate, total = y.mean(), 0.0
        for t in range(1, len(y)):
            rate = theta[0] + theta[1] * y[t - 1] + theta[2] * rate
            total += y[t] * np.log(rate) - rate - special.gammaln(y[t] + 1)
        return -total / len(y)

    stable = {"type": "ineq", "fun": lambda theta: 0.999 - theta[1] - theta[2]}
    bounds = ((0.01, 10), (0, 1), (0, 1))
    res = minimize(loss, [1, 0.3, 0.2], bounds=bounds, constraints=[stable], tol=1e-10)
    return dict(zip(["omega", "alpha", "beta"], res.x, strict=True))


class RecursiveLeastSquares:
    def __init__(self, k, forgetting=0.99):
        self.b, self.P, self.forgetting = np.zeros(k), 100 * np.identity(k), forgetting

    def update(self, x, y):
        error = y - x.dot(self.b)
        gain = self.P.dot(x) / (self.forgetting + x.dot(self.P).dot(x))
        self.b += gain * error
        self.P = (self.P - np.outer(gain, x).dot(self.P)) / self.forgetting
        return error


def learning(y):
    agent = RecursiveLeastSquares(2)
    errors = [agent.update(np.array([1, y[t - 1]]), y[t]) for t in range(1, len(y))]
    return {"slope": agent.b[1], "rmse": np.sqrt(np.mean(np.square(errors[20:])))}
