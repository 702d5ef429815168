"""Solving the normal equations for the initial states, which have no bounds."""

from simstudy.methods.forecasting.ets.derivatives import RESPONSE, WIDTH
from simstudy.methods.forecasting.ets.likelihood import BETA, LEVEL, SLOPE
from simstudy.numerics.lanes import Lanes, Table, borrowing, broadcast, fma, where

RIDGE = 1e-11
"""Keeps the equations solvable when two states have nearly the same effect."""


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
        for i in range(first, k):
            factor = -products[k * size + i] * inverse
            products[response + i] = fma(factor, products[response + k], products[response + i])
            for j in range(first, i + 1):
                products[i * size + j] = fma(factor, products[k * size + j], products[i * size + j])
    return gain


@borrowing
def solve_states(products: Table, first: int, size: int, step: Table) -> None:
    """Complete a step in the coordinates from `first` up to the states."""
    for k in range(LEVEL, size):
        total = products[(size + RESPONSE) * size + k]
        for j in range(first, k):
            total = fma(-products[k * size + j], step[j], total)
        step[k] = total * products[k * size + k]
