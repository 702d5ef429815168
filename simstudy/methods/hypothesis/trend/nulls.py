"""The three null hypotheses of `TrendTest`: models of the noise, their weights, and a calibration.

The weights and the calibration were tuned together by simulation on Gaussian noise, for the most
power at which no noise of a null is given many more false trends than the level allows.
`benchmarks/accuracy/trend_test*.py` measure both on other series.
"""

import functools

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.trend.noise import Noises
from simstudy.methods.hypothesis.trend.portable import normal_score, normal_tail_and_density
from simstudy.numerics.exponentials import exp_of as exp
from simstudy.numerics.exponentials import expm1_of as expm1
from simstudy.numerics.exponentials import log1p_of as log1p
from simstudy.numerics.exponentials import log_of as log

STATIONARY, WALKS, PERSISTENT = range(3)

# The grids are fine enough that neighbours give much the same slope and error in 200 points.
_PHIS = (-0.6, -0.3, 0, 0.3, 0.5, 0.7, 0.85, 0.95)
_GAINS = (
    0,
    0.025,
    0.05,
    0.1,
    0.17,
    0.27,
    0.4,
    0.55,
    0.75,
    1,
    1.35,
    1.8,
    2.5,
    3.5,
    5,
    7,
    10,
    15,
    22,
)
# Steps have a short memory up to those of an AR(0.7), whose gain is 3.33. With more, a smooth rise
# of any size passes for a run of chance steps.
_SHORT_PHI, _SHORT_GAIN = 0.7, 3.4
# Steps that are correlated a cycle apart both move a seasonal pattern and carry over from one
# cycle's mean to the next. So a moving pattern makes gains like those of AR(0.5) steps this many
# times likelier, which about halves the false trends under seasonal AR(0.5) steps in ten cycles.
_CARRIED_GAIN, _CARRIED_ODDS = 1.5, 10
_TRIES = 1.35  # with `_shrinkage`, it keeps the size near the level both at 5% and far in the tail
_LEAST_AREA = 1e-300  # so that the statistic stays finite


def _models() -> tuple[Noises, Floats]:
    """The models, with their gains.

    The gain (1 + theta) / (1 - phi) is the share of a shock that lasts for ever: 0 for stationary
    noise, up to 1 for a walk plus such noise, and above 1 for steps that persist. At a gain of 1
    every phi gives the plain walk, which is listed once.
    """
    plain = [(phi, gain * (1 - phi) - 1, 0, gain) for gain in _GAINS for phi in _PHIS]
    plain = [model for model in plain if model[1] < 0.95 and (model[3] != 1 or model[0] == 0)]
    steps = [(phi, 0, white, 1 / (1 - phi)) for white in (0.3, 1, 3, 10) for phi in _PHIS[-4:]]
    # Slow swings under white noise stand in for long memory.
    swings = [(phi, -1, white, 0) for white in (1, 4, 16) for phi in _PHIS[-3:]]
    *noises, gain = np.array([*plain, *steps, *swings], float).T.copy()
    return Noises(*noises), gain


NOISES, _GAIN = _models()


@functools.lru_cache(maxsize=256)
def log_priors(n: int, of_cycles: bool) -> Floats:
    """The log of each model's weight under each null, in a series of n points.

    `of_cycles` says that they are means of the cycles of a seasonal pattern that moves.
    """
    phi, plain = NOISES.phi, NOISES.white == 0
    stationary = np.where(plain, 1, 0.3) * (_GAIN == 0)
    # The longer the series, the fainter the walk that would be taken for a trend if overlooked.
    faint, lasting = 1.2 * exp(0.85 * log(60 / n)), 0.17 * exp(0.45 * log(60 / n))
    by_phi = np.select([phi < 0, phi == 0], [0.5, 1.5], 1.0)
    by_gain = np.select(
        [_GAIN < 0.2, _GAIN < 1, _GAIN == 1, _GAIN < 4], [faint, 1, 7.5, 0.08], lasting
    )
    under_noise = np.where(phi > 0.75, 4.5 * lasting, 0.3) * (_GAIN > 0)
    persistent = np.where(plain, by_phi * by_gain, under_noise)
    # Without the persistent models, the nearest that remain need more weight to guard their side.
    short = (phi <= _SHORT_PHI) & (_GAIN <= _SHORT_GAIN)
    walks = persistent * np.where(_GAIN > 1, short * np.where(plain, 4, 1), 1)
    if of_cycles:
        walks *= np.where(_GAIN > _CARRIED_GAIN, _CARRIED_ODDS, 1)
    return np.array([[*map(log, null.tolist())] for null in (stationary, walks, persistent)])


def calibrated(area: float, n: int) -> float:
    """The two-sided p-value for a mixture's tail area, cautious enough for the worst noise.

    As it stands the area is right only on average over the models. So its normal score is shrunk,
    and the p-value of that is treated as the least of `_TRIES` independent ones.
    """
    score = normal_score(max(abs(area), _LEAST_AREA)) / _shrinkage(n)
    return -expm1(_TRIES * log1p(-min(2 * normal_tail_and_density(score)[0], 1.0)))


def critical_score(level: float, n: int) -> float:
    """The normal score, below zero, of the area that `calibrated` takes to this p-value."""
    return -_shrinkage(n) * normal_score(-expm1(log1p(-level) / _TRIES) / 2)


def _shrinkage(n: int) -> float:
    """A short series says less about which model is right, and so needs more caution."""
    return 1.035 + 2.2 / n
