"""The smoothing parameters that a fit may have: within the usual bounds, and admissible.

A model is admissible when it forgets the distant past, which is when the roots of a polynomial lie
inside the unit circle (Hyndman et al. 2008, ch. 10). The usual bounds ensure that, except with both
a trend and a season, where it puts one more ceiling on beta.
"""

import math

from simstudy.methods.forecasting.ets.likelihood import ALPHA, BETA, DAMPED, GAMMA, NO_TREND, PHI
from simstudy.numerics.elementary import angle_of, sine_and_cosine
from simstudy.numerics.lanes import Table, any_lane, borrowing, fma, inlined

# The bounds of R's `ets()`.
LOWEST, HIGHEST = 0.0001, 0.9999
LOWEST_PHI, HIGHEST_PHI = 0.8, 0.98
ROWS_OF_LIMITS = 3


@borrowing
def set_usual_bounds(limits: Table, first: int, trend: int, period: int) -> None:
    """Fill three rows: the least of each coordinate, the most, and how that rises with alpha."""
    least, most, tilt = first, first + 1, first + 2
    limits[least], limits[most], limits[tilt] = -math.inf, math.inf, 0
    limits[least, ALPHA], limits[most, ALPHA] = LOWEST, HIGHEST
    if trend != NO_TREND:
        limits[least, BETA], limits[most, BETA], limits[tilt, BETA] = LOWEST, 0, 1
    if trend == DAMPED:
        limits[least, PHI], limits[most, PHI] = LOWEST_PHI, HIGHEST_PHI
    if period > 1:
        limits[least, GAMMA], limits[most, GAMMA], limits[tilt, GAMMA] = LOWEST, 1, -1


@inlined
def is_usual(points: Table, row: int, limits: Table, first: int) -> bool:
    """Whether the point in a row is within those bounds."""
    most = fma(points[row, ALPHA], limits[first + 2], limits[first + 1])
    return not any_lane((points[row] < limits[first]) | (points[row] > most))


@inlined
def is_admissible(points: Table, row: int, period: int) -> bool:
    others = points[row, ALPHA], points[row, GAMMA], points[row, PHI], period
    return points[row, BETA] <= safe_beta(*others) or points[row, BETA] <= highest_beta(*others)


@inlined
def safe_beta(alpha: float, gamma: float, phi: float, period: int) -> float:
    """A quick lower bound on `highest_beta`, from bounds on its trigonometric functions."""
    widest = math.pi / period
    turn = gamma / alpha * 2 * widest if period > 2 else math.inf
    x = widest - min(turn, math.pi / 2) * (1 / period)
    return _beta_at(x - x * x * x * (1 / 6), alpha, gamma, phi)


@borrowing
def highest_beta(alpha: float, gamma: float, phi: float, period: int) -> float:
    """The beta at which a root first reaches the unit circle.

    The roots solve 1 + alpha / (z - 1) + beta z / ((z - 1)(z - phi)) + gamma / (z^m - 1) = 0. At
    z = exp(2ix), the real part gives beta, and the imaginary part then gives
    weight cot(x) + gamma cot(mx) = 0, whose first solution Newton's method finds.
    """
    weight = alpha + (2 - alpha - gamma) * (1 - phi) / (1 + phi)
    x = math.pi / period
    for _ in range(50):  # it takes about four steps, and the last one squares the excess
        sine, cosine = sine_and_cosine(x)
        sine, cosine = gamma * sine, weight * cosine
        excess = period * x + angle_of(cosine, sine) - math.pi
        x -= excess / (period + weight * gamma / (sine * sine + cosine * cosine))
        if abs(excess) < 1e-6:
            break
    return _beta_at(sine_and_cosine(x)[0], alpha, gamma, phi)


@inlined
def _beta_at(sine: float, alpha: float, gamma: float, phi: float) -> float:
    return (2 - alpha - gamma) * ((1 - phi) * (1 - phi) + 4 * phi * sine * sine) / (1 + phi)
