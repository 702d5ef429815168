"""Solving the normal equations for the initial states, which have no bounds."""

from simstudy.methods.forecasting.ets.columns import RESPONSE, WIDTH
from simstudy.methods.forecasting.ets.likelihood import BETA, LEVEL, SLOPE
from simstudy.numerics.lanes import (
    Lanes,
    Table,
    borrowing,
    broadcast,
    fma,
    inlined,
    local_table,
    where,
)

RIDGE = 1e-11
"""Keeps the equations solvable when two states act alike; above the rounding of a long sum."""
BLOCK = 8
"""With a long season the equations outgrow the cache, so each visit takes out this many states."""
_TWO_BLOCKS = 2 * BLOCK


@borrowing
def eliminate_states(products: Table, point: Table, first: int, size: int) -> Lanes:
    """Reduce the equations to the smoothing parameters; give the gain from moving states alone.

    Each state's diagonal entry is left holding the inverse of its pivot.
    """
    response = (size + RESPONSE) * size
    gain = broadcast(0, WIDTH)
    for k in range(LEVEL, size):
        products[k * size + k] *= 1 + RIDGE
    for k in range(size - 1, LEVEL - 1, -1):
        pivot = products[k * size + k]
        inverse = where(pivot > 0, 1 / pivot, 0)
        if k == SLOPE:
            inverse = where(point[BETA] > 0, inverse, 0)
        products[k * size + k] = inverse
        gain += products[response + k] * inverse * products[response + k]
        block = k + (size - 1 - k) % BLOCK - (BLOCK - 1)  # the lowest state of k's block
        for i in range(first, k):
            factor = -products[k * size + i] * inverse
            products[response + i] = fma(factor, products[response + k], products[response + i])
            if i >= block or block < LEVEL:  # the others wait until the block is whole
                for j in range(first, i + 1):
                    entry = i * size + j
                    products[entry] = fma(factor, products[k * size + j], products[entry])
        if k == block:
            _eliminate_block(products, first, block, size)
    return gain


@inlined
def _eliminate_block(products: Table, first: int, block: int, size: int) -> None:
    """Take a block of states out of the equations before it, two at a time to halve the reading."""
    factors = local_table(_TWO_BLOCKS, WIDTH)
    for i in range(block - 1, first - 1, -2):
        other = max(i - 1, first)
        for k in range(BLOCK):
            row = (block + k) * size
            factors[k] = -products[row + i] * products[row + block + k]
            factors[BLOCK + k] = -products[row + other] * products[row + block + k]
        for j in range(first, i + 1):
            total, other_total = products[i * size + j], products[other * size + j]
            for k in range(BLOCK):
                entry = products[(block + k) * size + j]
                total = fma(factors[k], entry, total)
                other_total = fma(factors[BLOCK + k], entry, other_total)
            products[i * size + j], products[other * size + j] = total, other_total


@borrowing
def solve_states(products: Table, first: int, size: int, step: Table) -> None:
    """Complete a step in the coordinates from `first` up to the states."""
    for k in range(LEVEL, size):
        total = products[(size + RESPONSE) * size + k]
        for j in range(first, k):
            total = fma(-products[k * size + j], step[j], total)
        step[k] = total * products[k * size + k]
