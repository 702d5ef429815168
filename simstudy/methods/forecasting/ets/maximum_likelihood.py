"""The `ml` optimiser: the highest likelihood that the bounds allow.

The likelihood often has several peaks, some on a bound. So each lane takes one region of one
form's smoothing parameters, scans a few points there with the initial states solved for, and
climbs from the best by damped Gauss-Newton steps. All lanes work on the same series.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Integers
from simstudy.methods.forecasting.ets import regions
from simstudy.methods.forecasting.ets.columns import EXTRA_COLUMNS, WIDTH, Task
from simstudy.methods.forecasting.ets.derivatives import normal_equations
from simstudy.methods.forecasting.ets.elimination import eliminate_states, solve_states
from simstudy.methods.forecasting.ets.likelihood import ALPHA, GAMMA, INVALID, LEVEL, Problem
from simstudy.methods.forecasting.ets.polytope import (
    Polytope,
    clip,
    keep_in_bounds,
    new_polytope,
    solve_smoothing,
)
from simstudy.methods.forecasting.ets.seasonal_sweep import Workspace, new_workspace
from simstudy.methods.forecasting.ets.starts import starting_points
from simstudy.methods.forecasting.interpolation import interpolate
from simstudy.numerics.compiling import kernel
from simstudy.numerics.elementary import log
from simstudy.numerics.ets.equations import NO_SEASON
from simstudy.numerics.lanes import (
    Lanes,
    Mask,
    Table,
    any_lane,
    borrowing,
    broadcast,
    fma,
    inlined,
    local_table,
    new_table,
    where,
)

TOLERANCE = 1e-4
"""A climb ends when a step promises less than this in deviance: a hundredth of a standard error."""
STEP_TOLERANCE = TOLERANCE / 100
"""How closely each step is worked out, so that its error cannot end a climb."""
MAX_STEPS = 100
"""Most climbs take under ten. Only one that crawls along a level ridge meets this limit."""
HOPE, MARGIN = 10.0, 4.0
"""A climb is given up when this many times its promise, plus this margin, would not win.

A promise is too low where the surface is flatter than its quadratic, and is nil on a saddle. The
margin is what two more parameters cost in AIC.
"""
FAR_OFF = 0.2
"""With a promise above this for each observation, a climb is too far from its peak to judge."""
FEW_MISSING = 0.1
"""Below this share, filling the gaps leads to a lower peak for about one series in a thousand."""

# A step is judged by the share of its promised fall that it delivers. After a good one the damping
# eases, and after a poor one it doubles and gains a little, so that it can rise from zero.
GOOD_SHARE, POOR_SHARE = 0.75, 0.3
EASING, LEAST_DAMPING = 0.3, 0.2
# A fall of about twice the promise means that the surface is flatter than it seemed, so the next
# step is twice as long. A step that fails is cut short.
FLAT_SHARES, LONGEST_STEP, RETREAT = (1.5, 3), 64, 0.3

# The least share of the squared errors that new initial states are believed to leave. Relative
# errors are not linear in the states, so a large promise about them is not believed.
LEAST_LEFT, LEAST_RELATIVE_LEFT = 1e-10, 0.7
# A relative error below -1 is a negative forecast, which is not allowed. Relative errors
# whose squares sum to less than this are well clear of that.
SAFE_SQUARES = 0.5


class Climb(NamedTuple):
    """Each lane's best point and its step from there; the same for the point on trial; scratch."""

    point: Table
    step: Table
    trial: Table
    trial_step: Table
    products: Table
    work: Workspace | None
    polytope: Polytope


def optimise(problem: Problem) -> tuple[Floats, Floats]:
    """The deviance and the point of each row and form. A form that cannot win may stop short."""
    forms, scans = regions.layout(
        tuple(problem.relative.tolist()),
        tuple(problem.trends.tolist()),
        problem.period,
        problem.rows.shape[1] < regions.SHORT,
    )
    seen = None
    if problem.gappy:
        seen = 1.0 - np.isnan(problem.rows)
        problem = problem._replace(rows=interpolate(problem.rows))
    # A start without a slope keeps every forecast of a positive series positive.
    starts = starting_points(problem, sloped=False)
    deviances, points = np.full(problem.wanted.shape, INVALID), starts.copy()
    period = problem.period if problem.seasonal else None
    _search(problem, period, seen, forms, scans, starts, deviances, points)
    return deviances, points


@kernel
def _search(
    problem: Problem,
    period: int | None,
    seen: Floats | None,
    forms: Integers,
    scans: Floats,
    starts: Floats,
    deviances: Floats,
    points: Floats,
) -> None:
    size = points.shape[2]
    climb = Climb(
        new_table(size, WIDTH),
        new_table(size, WIDTH),
        new_table(size, WIDTH),
        new_table(size, WIDTH),
        new_table((size + EXTRA_COLUMNS) * size, WIDTH),
        new_workspace(problem.rows.shape[1], period, problem.gappy),
        new_polytope(),
    )
    start, penalties, reached = new_table(size, WIDTH), new_table(1, WIDTH), new_table(1, WIDTH)
    for row in range(len(points)):
        to_win, y = problem.to_win[row], problem.rows[row]
        observed = (None, len(y)) if seen is None else (seen[row], int(seen[row].sum()))
        for team in range(len(forms)):
            if not problem.wanted[row, forms[team, 0]]:
                continue
            for lane in range(WIDTH):
                penalties[0, lane] = problem.penalties[row, forms[team, lane]]
                for coordinate in range(size):
                    start[coordinate, lane] = starts[row, forms[team, lane], coordinate]
            relative = problem.relative[forms[team, 0]]
            task = Task(y, relative, problem.seasonality, period, size, *observed)
            _scan(task, scans[team], start, climb)
            if seen is not None:  # noqa: SIM102 (so that Numba can drop the branch)
                if period is None:  # a line across a gap would lack the season
                    _approach(task, penalties[0], problem.perfect[row], climb)
            reached[0] = _climb(task, penalties[0], to_win, problem.perfect[row], climb)
            for lane in range(WIDTH):
                form, value = forms[team, lane], reached[0, lane]
                to_win = min(to_win, value + penalties[0, lane])
                if value < deviances[row, form]:
                    deviances[row, form] = value
                    for coordinate in range(size):
                        points[row, form, coordinate] = climb.point[coordinate, lane]


@borrowing
def _scan(task: Task, scan: Floats, start: Table, climb: Climb) -> None:
    """Put each lane's most promising point in `climb.trial`."""
    candidate, best = climb.point, broadcast(math.inf, WIDTH)
    for position in range(len(scan)):
        for coordinate in range(LEVEL):
            for lane in range(WIDTH):
                candidate[coordinate, lane] = scan[position, coordinate, lane]
        keep_in_bounds(candidate, start, task.period)
        _reset_states(candidate, start, task.size)
        promised, _ = _profile(task, candidate, False, climb)
        if task.relative:
            promised, squares = _profile(task, candidate, True, climb)
            if any_lane((squares > SAFE_SQUARES) | (promised >= INVALID)):  # try the plain start
                best = _keep_best(promised, best, task.size, climb)
                _reset_states(candidate, start, task.size)
                promised, _ = _profile(task, candidate, True, climb)
        best = _keep_best(promised, best, task.size, climb)


@inlined
def _reset_states(point: Table, start: Table, size: int) -> None:
    for coordinate in range(LEVEL, size):
        point[coordinate] = start[coordinate]


@inlined
def _keep_best(promised: Lanes, best: Lanes, size: int, climb: Climb) -> Lanes:
    _copy_where(promised < best, climb.point, climb.trial, size)
    return where(promised < best, promised, best)


@borrowing
def _profile(task: Task, point: Table, relative: bool, climb: Climb) -> tuple[Lanes, Lanes]:
    """The deviance that better initial states promise, and the sum of squares without them.

    For additive errors the states are then moved there, by least squares.
    """
    n, products = task.n, climb.products
    value, variance = normal_equations(task, point, LEVEL, relative, climb.products, climb.work)
    left = 1 - eliminate_states(products, point, LEVEL, task.size) / (n * variance)
    if not relative:
        solve_states(products, LEVEL, task.size, climb.step)
        for coordinate in range(LEVEL, task.size):
            point[coordinate] += climb.step[coordinate]
    least = LEAST_RELATIVE_LEFT if relative else LEAST_LEFT
    return value + n * log(clip(left, least, 1)), n * variance


@borrowing
def _approach(task: Task, penalty: Lanes, perfect: float, climb: Climb) -> None:
    """Move `climb.trial` to a peak of the series with its gaps filled, where a step is far quicker.

    Not with relative errors, for which a point that is valid there may not be so across a gap.
    """
    n = len(task.y)
    if not task.relative and n - task.n < FEW_MISSING * n:
        filled = Task(task.y, False, task.seasonality, task.period, task.size, None, n)
        _climb(filled, penalty, math.inf, perfect, climb)
        for coordinate in range(task.size):
            climb.trial[coordinate] = climb.point[coordinate]


@borrowing
def _climb(task: Task, penalty: Lanes, to_win: float, perfect: float, climb: Climb) -> Lanes:
    """Climb from `climb.trial` to `climb.point`, and give the deviance there."""
    size, first = task.size, ALPHA if task.seasonality == NO_SEASON else GAMMA
    zero = broadcast(0, WIDTH)
    value, promise, length, damping = zero + INVALID, zero, zero + 1, zero
    climbing = length > 0
    for coordinate in range(size):
        climb.step[coordinate] = 0  # a lane that never finds a valid point stays where it is
    for _ in range(MAX_STEPS):
        reached, variance = normal_equations(
            task, climb.trial, first, task.relative, climb.products, climb.work
        )
        taken = clip(length, 0, 1)
        share = (value - reached) / (promise * length * (2 - taken))
        damping = where(share > POOR_SHARE, damping, 2 * damping + LEAST_DAMPING)
        damping = where(share > GOOD_SHARE, damping * EASING, damping)
        trial_promise = _plan_step(task, first, variance, damping, climb)

        better = climbing & (reached < value)
        _copy_where(better, climb.trial, climb.point, size)
        _copy_where(better, climb.trial_step, climb.step, size)
        value = where(better, clip(reached, perfect, INVALID), value)
        promise = where(better, trial_promise, promise)
        flat = (share > FLAT_SHARES[0]) & (share < FLAT_SHARES[1])
        onward = where(flat, clip(2 * length, 1, LONGEST_STEP), 1)
        length = where(better, onward, taken * RETREAT)

        to_win = min(to_win, _lowest(value + penalty))
        undamped = promise * (1 + damping)
        climbing = climbing & (undamped * length > TOLERANCE) & (value > perfect)
        far_off = promise > FAR_OFF * task.n
        hopeful = far_off | (value + penalty - HOPE * undamped - MARGIN < to_win)
        if not any_lane(climbing & hopeful):
            break
        for coordinate in range(size):
            climb.trial[coordinate] = fma(length, climb.step[coordinate], climb.point[coordinate])
        keep_in_bounds(climb.trial, climb.point, task.period)
    return value


@inlined
def _plan_step(task: Task, first: int, variance: Lanes, damping: Lanes, climb: Climb) -> Lanes:
    """Set `climb.trial_step` from the normal equations, and give the fall that it promises."""
    products, size, step = climb.products, task.size, climb.trial_step
    gain = eliminate_states(products, climb.trial, first, size)
    for i in range(first, LEVEL):
        products[i * size + i] *= 1 + damping
    negligible = variance * STEP_TOLERANCE
    gain += solve_smoothing(products, climb.trial, task.period, negligible, climb.polytope, step)
    solve_states(products, first, size, step)
    return gain / variance


@inlined
def _copy_where(mask: Mask, source: Table, target: Table, size: int) -> None:
    for coordinate in range(size):
        target[coordinate] = where(mask, source[coordinate], target[coordinate])


@inlined
def _lowest(lanes: Lanes) -> float:
    table = local_table(1, WIDTH)
    table[0] = lanes
    lowest = table[0, 0]
    for lane in range(1, WIDTH):
        lowest = min(lowest, table[0, lane])
    return lowest
