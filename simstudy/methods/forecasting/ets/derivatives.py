"""The deviance of one series, with its gradient and information, at a point in each lane."""

from simstudy.core.arrays import Floats
from simstudy.methods.forecasting.ets.columns import ONE_REGISTER, ONES, RESPONSE, WIDTH, Task
from simstudy.methods.forecasting.ets.likelihood import (
    INVALID,
    LEVEL,
    Sums,
    deviance,
    has_negative_factor,
)
from simstudy.methods.forecasting.ets.plain_sweep import plain_sweep
from simstudy.methods.forecasting.ets.seasonal_sweep import Workspace, seasonal_sweep
from simstudy.numerics.ets.equations import MULTIPLICATIVE, NO_SEASON
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    borrowing,
    inlined,
    local_table,
    some_lanes,
    where,
)


@borrowing
def normal_equations(
    task: Task, point: Table, first: int, relative: bool, products: Table, work: Workspace | None
) -> tuple[Lanes, Lanes]:
    """Fill `products` for the coordinates from `first` on; give the deviance and variance.

    The response row is the gradient times -variance / 2, and the rest is the information.
    """
    n, size, uneven = task.n, task.size, relative or task.n < len(task.y)
    if work is None:  # noqa: SIM114 (so that Numba can drop the other branches)
        sums = _without_season(task.y, task.seen, point, first, relative, products)
    elif task.seasonality == NO_SEASON:
        sums = _without_season(task.y, task.seen, point, first, relative, products)
    else:
        sums = seasonal_sweep(task, point, first, relative, products, work)
    variance = sums.squares / n
    response, ones = (size + RESPONSE) * size, (size + ONES) * size
    for i in range(first, size if uneven else 0):  # the point then sets the errors' scales too
        products[response + i] -= variance * products[ones + i]
        mean = products[ones + i] * (1 / n)
        for j in range(first, i + 1 if relative else 0):
            centred = products[i * size + j] - mean * products[ones + j]
            products[i * size + j] += 2 * variance * centred
    value = deviance(sums, n, uneven)
    if work is not None:  # noqa: SIM102 (so that Numba can drop the branch)
        if task.seasonality == MULTIPLICATIVE:
            value = where(has_negative_factor(point, task.period, work.seasons), INVALID, value)
    return value, variance


@inlined
def _without_season(
    y: Floats, seen: Floats | None, point: Table, first: int, relative: bool, products: Table
) -> Sums:
    """Each call with constants becomes a loop of its own."""
    if first != LEVEL and relative:
        return _by_register(y, seen, point, True, True, products)
    if first != LEVEL:
        return _by_register(y, seen, point, True, False, products)
    if seen is None:  # this loop alone has registers for all the lanes
        if relative:
            return plain_sweep(y, seen, point, False, True, products)
        return plain_sweep(y, seen, point, False, False, products)
    if relative:
        return _by_register(y, seen, point, False, True, products)
    return _by_register(y, seen, point, False, False, products)


@inlined
def _by_register(
    y: Floats,
    seen: Floats | None,
    point: Table,
    with_smoothing: bool,
    relative: bool,
    products: Table,
) -> Sums:
    sums = local_table(3, WIDTH)
    for lane in range(0, WIDTH, ONE_REGISTER):
        at, out = some_lanes(point, lane, ONE_REGISTER), some_lanes(products, lane, ONE_REGISTER)
        found = plain_sweep(y, seen, at, with_smoothing, relative, out)
        part = some_lanes(sums, lane, ONE_REGISTER)
        part[0], part[1], part[2] = found
    return Sums(sums[0], sums[1], sums[2])
