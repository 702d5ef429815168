"""What else could have made a series look as it does: other noises, or one shift in level."""

import math
from typing import Any, NamedTuple

import numpy as np

from simstudy.apps.likeness import Like
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.breaks.sup_wald import SupWald
from simstudy.methods.hypothesis.trend.noise import Fits, Noises, fit_lines
from simstudy.numerics.series import autocorrelations
from simstudy.numerics.sums import ROUNDING

_PLAUSIBLE = 3.0  # in log likelihood below the best: a 95% region for two coefficients
_PHIS = np.r_[np.arange(-8, 10) / 10, 0.95, 0.98]
_MODELS_AT_ONCE = 16  # which keeps the filter of the longest series to about 50 MB
_CLEAR_SHIFT = 13  # about the 1% point of the sup-Wald statistic


class Shift(NamedTuple):
    position: int
    """Of the first point at the new level."""
    size: float


def level_shift(y: Floats, moved: bool) -> Shift | None:
    """The best shift in level, if it leaves no more unexplained than a line or a parabola does.

    Without a movement for it to explain, it must also stand out from the autocorrelated noise.
    """
    found = SupWald(trim=0.1)(y)
    date, unit = found["date"], np.abs(y).max()
    before, after = y[:date].mean(), y[date:].mean()
    left = np.r_[y[:date] - before, y[date:] - after] / unit
    time = np.arange(len(y))
    if (
        left @ left
        > np.square(y / unit - np.polynomial.Polynomial.fit(time, y / unit, 2)(time)).sum()
    ):
        return None
    r = autocorrelations(left, 1)[1] if np.ptp(left) > ROUNDING else 0
    clear = found["statistic"] * (1 - r) / (1 + r) > _CLEAR_SHIFT
    return Shift(date, after - before) if moved or clear else None


def plausible_noises(y: Floats, fitted: Like) -> list[dict[str, Any]]:
    """Parameters for `fitted` under which its noise wanders the least, midway and the most that
    the data allow. `y` has had its seasonal pattern removed, and may have gaps.

    The candidates are ARIMA(1,1,1). There are none if the data clearly need a larger model.
    """
    n, estimates = len(y), fitted.estimates
    noises, unit = _candidates(n), estimates["sigma"]
    lost = len(estimates["seasons"]) - 1
    df = np.isfinite(y).sum() - 2 - lost
    parts = np.array_split(np.array(noises), len(noises.phi) // _MODELS_AT_ONCE, axis=1)
    fits = Fits(*np.hstack([fit_lines(y / unit, Noises(*part.copy()), lost) for part in parts]))
    best = fits.loglik.argmax()
    larger = len(estimates["phi"]) > 1 or len(estimates["theta"]) > estimates["d"]
    if larger and df * math.log(fits.sigma[best]) > _PLAUSIBLE + fitted.terms * math.log(n) / 2:
        return []
    plausible = np.flatnonzero(fits.loglik >= fits.loglik[best] - _PLAUSIBLE)
    wandering = np.log(fits.error[plausible])
    targets = np.linspace(wandering.min(), wandering.max(), 3)
    chosen = dict.fromkeys(plausible[np.abs(wandering - target).argmin()] for target in targets)
    return [
        {
            "d": 1,
            "phi": round(float(noises.phi[k]), 2),
            "theta": round(float(noises.theta[k]), 6),
            "sigma": float(f"{unit * fits.sigma[k]:.4g}"),
            **{"seasonal_phi": (), "seasonal_theta": (), "mean": 0, "start": float(f"{y[0]:.4g}")},
        }
        for k in chosen
    ]


def _candidates(n: int) -> Noises:
    """From stationary noise, through ever stronger walks under it, to steps that persist."""
    faint = np.geomspace(1 / n, 0.25, math.ceil(3 * math.log(n / 4)), endpoint=False)
    thetas = np.r_[-1, faint - 1, np.arange(-15, 19) / 20]
    phi, theta = (axis.ravel() for axis in np.meshgrid(_PHIS, thetas))
    # Steps whose roots nearly cancel have a drift that comes and goes, which no one would call
    # a series without a trend.
    wanted = (phi + theta < 0) | (theta >= 0)
    return Noises(phi[wanted], theta[wanted], np.zeros(wanted.sum()))
