"""The smoothing parameters that a fit may have: within the usual bounds, and admissible.

A model is admissible when it forgets the distant past, which is when the roots of a polynomial lie
inside the unit circle (Hyndman et al. 2008, ch. 10). The usual bounds ensure that, except with both
a trend and a season, where it puts one more ceiling on beta.
"""

import math

from simstudy.numerics.compiling import subroutine
from simstudy.numerics.ets.equations import Smoothing
from simstudy.numerics.lanes import inlined

LOWEST, HIGHEST = 0.0001, 0.9999
LOWEST_PHI, HIGHEST_PHI = 0.8, 0.98


@inlined
def is_allowed(smoothing: Smoothing, trended: bool, damped: bool, period: int) -> bool:
    alpha, beta, gamma, phi = smoothing
    usual = (alpha >= LOWEST) & (alpha <= HIGHEST)
    usual &= (not trended) | (beta >= LOWEST) & (beta <= alpha)
    usual &= (not damped) | (phi >= LOWEST_PHI) & (phi <= HIGHEST_PHI)
    if period == 1:
        return usual
    usual &= (gamma >= LOWEST) & (gamma <= 1 - alpha)
    return usual and (
        beta <= safe_beta(alpha, gamma, phi, period)
        or beta <= highest_beta(alpha, gamma, phi, period)
    )


@inlined
def safe_beta(alpha: float, gamma: float, phi: float, period: int) -> float:
    """A quick lower bound on `highest_beta`, from bounds on its trigonometric functions."""
    widest = math.pi / period
    turn = gamma / alpha * 2 * widest if period > 2 else math.inf
    x = widest - min(turn, math.pi / 2) / period
    return _beta_at(x - x * x * x / 6, alpha, gamma, phi)


@subroutine
def highest_beta(alpha: float, gamma: float, phi: float, period: int) -> float:
    """The beta at which a root first reaches the unit circle.

    The roots solve 1 + alpha / (z - 1) + beta z / ((z - 1)(z - phi)) + gamma / (z^m - 1) = 0. At
    z = exp(2ix), the real part gives beta, and the imaginary part then gives
    weight cot(x) + gamma cot(mx) = 0, whose first solution Newton's method finds.
    """
    weight = alpha + (2 - alpha - gamma) * (1 - phi) / (1 + phi)
    x = math.pi / period
    for _ in range(50):
        sine, cosine = gamma * math.sin(x), weight * math.cos(x)
        excess = period * x + math.atan2(sine, cosine) - math.pi
        x -= excess / (period + weight * gamma / (sine * sine + cosine * cosine))
        if abs(excess) < 1e-6:
            break
    return _beta_at(math.sin(x), alpha, gamma, phi)


@inlined
def _beta_at(sine: float, alpha: float, gamma: float, phi: float) -> float:
    return (2 - alpha - gamma) * ((1 - phi) * (1 - phi) + 4 * phi * sine * sine) / (1 + phi)
