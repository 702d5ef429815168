# ruff: noqa: NPY002, E741
"""Methods in matrix algebra, many as they come over from MATLAB or GAUSS."""

import numpy as np
import pandas as pd
import scipy.linalg
from numpy import eye, hstack, log, ones, sqrt, zeros
from numpy.linalg import det, inv
from scipy import stats


def lagmatrix(x, p):
    x = np.atleast_2d(x.T).T
    T, k = x.shape
    out = np.full((T, k * p), np.nan)
    for j in range(1, p + 1):
        out[j:, (j - 1) * k : j * k] = x[: T - j]
    return out


def olsq(y, x):
    b = inv(x.T @ x) @ (x.T @ y)
    return b, y - x @ b


def dfgls_maic(y, kmax=8):
    y = y.reshape(-1, 1)
    nt = np.size(y, 0)
    z = hstack((ones((nt, 1)), np.arange(1, nt + 1)[:, None]))
    abar = 1 - 13.5 / nt
    ya = np.vstack((y[0:1], y[1:] - abar * y[:-1]))
    za = np.vstack((z[0:1], z[1:] - abar * z[:-1]))
    yt = y - z @ olsq(ya, za)[0]
    dy = np.diff(yt, axis=0)
    reg = hstack((yt[:-1], lagmatrix(dy, kmax)))[kmax:]
    dy = dy[kmax:]
    nef = len(dy)
    maic, tstat = zeros(kmax + 1), zeros(kmax + 1)
    for k in range(kmax + 1):
        x = reg[:, : k + 1]
        b, e = olsq(dy, x)
        s2 = (e.T @ e).item() / nef
        maic[k] = log(s2) + 2 * (k + b[0, 0] ** 2 * np.sum(x[:, 0] ** 2) / s2) / nef
        tstat[k] = b[0, 0] / sqrt(s2 * inv(x.T @ x)[0, 0])
    kopt = np.argmin(maic)
    return {"statistic": tstat[kopt], "lags": kopt}


def newey_west_matrix(data, L=6):
    y = np.matrix(data[0]).T
    X = np.matrix(np.c_[ones(len(y)), data[1]])
    T, K = X.shape
    b = (X.T * X).I * X.T * y
    e = y - X * b
    S = np.matrix(zeros((K, K)))
    for l in range(L + 1):
        G = np.matrix(zeros((K, K)))
        for t in range(l, T):
            G += e[t, 0] * e[t - l, 0] * X[t].T * X[t - l]
        S += G if l == 0 else (1 - l / (L + 1)) * (G + G.T)
    V = (X.T * X).I * S * (X.T * X).I
    return {"slope": b[1, 0], "t": b[1, 0] / sqrt(V[1, 1])}


def var_responses(Y, p=2, H=12):
    T, K = Y.shape
    X = np.concatenate([ones([T - p, 1]), lagmatrix(Y, p)[p:]], axis=1)
    B, U = olsq(Y[p:], X)
    Sigma = U.T.dot(U) / (T - p - K * p - 1)
    A = np.block([[B[1:].T], [eye(K * (p - 1)), zeros((K * (p - 1), K))]])
    J = eye(K, K * p)
    impact = np.linalg.cholesky(Sigma)
    irf = [(J @ np.linalg.matrix_power(A, h) @ J.T @ impact)[1, 0] for h in range(H + 1)]
    return {
        "response": pd.Series(irf, index=pd.Index(range(H + 1), name="h")),
        "root": max(abs(np.linalg.eigvals(A))),
    }


def var_order(Y, pmax=8):
    T, K = Y.shape
    lags = lagmatrix(Y, pmax)[pmax:]
    N = T - pmax
    penalties = {"aic": 2, "hq": 2 * log(log(N)), "bic": log(N)}
    fit = []
    for p in range(1, pmax + 1):
        _, U = olsq(Y[pmax:], np.column_stack([ones(N), lags[:, : K * p]]))
        fit.append(log(det(U.T @ U / N)))
    size = K**2 * np.arange(1, pmax + 1) / N
    return {name: int(np.argmin(fit + c * size)) + 1 for name, c in penalties.items()}


def johansen_trace(Y):
    dY = np.diff(Y, axis=0)
    Z = np.c_[dY[:-1], ones(len(dY) - 1)]
    M = eye(len(Z)) - Z @ np.linalg.pinv(Z)
    R0, R1 = M @ dY[1:], M @ Y[1:-1]
    T = R0.shape[0]
    S00, S01, S11 = R0.T @ R0 / T, R0.T @ R1 / T, R1.T @ R1 / T
    values = scipy.linalg.eigh(S01.T @ np.linalg.solve(S00, S01), S11, eigvals_only=True)
    values = np.sort(values)[::-1]
    return {"trace": -T * np.sum(log(1 - values)), "largest": -T * log(1 - values[0])}


def sup_adf(y):
    T = len(y)
    smallest = int(np.floor((0.01 + 1.8 / sqrt(T)) * T))
    path = np.array([])
    for end in range(smallest, T + 1):
        x = np.column_stack((y[: end - 1], ones(end - 1)))
        b, e = olsq(y[1:end] - y[: end - 1], x)
        se = sqrt(np.diag(e @ e / (end - 3) * inv(x.T @ x)))
        path = np.append(path, b[0] / se[0])
    return {"sadf": path.max(), "date": smallest + path.argmax()}


def threshold_search(y, trim=0.15):
    now, lag = y[1:], y[:-1]
    X = np.stack([np.ones_like(lag), lag], axis=1)
    ssr0 = np.linalg.lstsq(X, now, rcond=None)[1][0]
    candidates = np.sort(lag)[int(trim * len(lag)) : int((1 - trim) * len(lag))]
    ssr = []
    for c in candidates:
        low = (lag <= c)[:, np.newaxis]
        both = hstack([X * low, X * ~low])
        e = now - both.dot(np.linalg.lstsq(both, now, rcond=None)[0])
        ssr.append(e.dot(e))
    return {"F": len(now) * (ssr0 / min(ssr) - 1), "threshold": candidates[ssr.index(min(ssr))]}


def drifting_slope(data, q=0.001):
    y, x = data
    state, P, Q = zeros((2, 1)), 10 * eye(2), np.diag([0, q])
    loglik = 0
    for t in range(len(y)):
        H = np.array([[1, x[t]]])
        P = P + Q
        v = y[t] - (H @ state)[0, 0]
        F = (H @ P @ H.T)[0, 0] + 1
        gain = P @ H.T / F
        state = state + gain * v
        P = (eye(2) - gain @ H) @ P
        loglik += stats.norm.logpdf(v, scale=sqrt(F))
    return {"slope": state[1, 0], "loglik": loglik}


def gibbs_ar2(y, reps=300, burn=100):
    Y, X = y[2:], np.vstack([ones(len(y) - 2), y[1:-1], y[:-2]]).T
    sigma2, kept = 1, []
    for i in range(reps):
        V = inv(eye(3) + X.T @ X / sigma2)
        M = V @ (X.T @ Y) / sigma2
        while True:
            b = M + np.linalg.cholesky(V) @ np.random.randn(3)
            if np.all(np.abs(np.roots([1, -b[1], -b[2]])) < 1):
                break
        e = Y - X @ b
        sigma2 = 1 / np.random.gamma((1 + len(Y)) / 2, 2 / (0.1 + e @ e))
        if i >= burn:
            kept.append(b)
    kept = np.array(kept)
    return {"persistence": kept.mean(axis=0)[1:].sum(), "spread": kept[:, 1].std()}


def factor_count(X, kmax=6):
    T, N = X.shape
    X = (X - X.mean(0)) / X.std(0, ddof=1)
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    criterion = zeros(kmax + 1)
    for k in range(kmax + 1):
        e = X - U[:, :k] @ np.diag(s[:k]) @ Vt[:k]
        criterion[k] = log(np.mean(e**2)) + k * (N + T) / (N * T) * log(min(N, T))
    return criterion.argmin()
