"""Simulate a family of tests under its null, and fit the surfaces that give its p-values.

`python -m scripts.surfaces FAMILY` rewrites the package's table for that family. For each case it
prints the misfit at the 5%, 50% and 95% points in Monte Carlo errors (about 1 is a perfect fit, and
2 is fine), and the cell where a 5% test is furthest from its level.
"""

import argparse
import importlib
import pickle
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.surfaces import ENDLESS, SCORES, TABLES, Null, sample_quantiles

PROBABILITIES = np.array([0.05, 0.5, 0.95])
HELD = 10**12  # as many draws as hold a surface to a known limit
FEW_DEGREES = 4  # cells with fewer degrees of freedom are the least regular, and matter least


class Cell(NamedTuple):
    null: Null
    draws: int
    quantiles: Floats


def simulate(family: str) -> list[Cell]:
    return [
        Cell(null, values.size, sample_quantiles(values))
        for null, values in importlib.import_module(f"scripts.surfaces.{family}").simulate()
    ]


def fit(cells: list[Cell]) -> Floats:
    """One case's coefficients by weighted least squares."""
    terms = [cell.null.terms() for cell in cells]
    targets = [cell.null.straighten(cell.quantiles) for cell in cells]
    draws = [cell.draws * min(1, cell.null.size / FEW_DEGREES) ** 2 for cell in cells]
    for cell in cells:
        if (limit := cell.null.limit()).case() != cell.null.case():
            endless = replace(cell.null, size=ENDLESS)
            terms.append(endless.terms())
            targets.append(endless.straighten(limit.quantile(SCORES)))
            draws.append(HELD)
    weights = np.sqrt(draws)[:, None]
    return np.linalg.lstsq(weights * terms, weights * targets)[0]


def errors(cell: Cell, coefficients: Floats) -> Floats:
    """The simulated probabilities below the surface's quantiles, less what they should be."""
    smooth = np.interp(ndtri(PROBABILITIES), SCORES, np.sort(cell.null.terms() @ coefficients))
    return ndtr(np.interp(smooth, cell.null.straighten(cell.quantiles), SCORES)) - PROBABILITIES


def report(case: str, cells: list[Cell], coefficients: Floats) -> None:
    gaps = np.array([errors(cell, coefficients) for cell in cells])
    variances = np.outer([1 / cell.draws for cell in cells], PROBABILITIES * (1 - PROBABILITIES))
    in_tails = np.abs(gaps[:, [0, -1]]).max(axis=1)
    print(
        f"{case:24} misfit {np.sqrt(np.mean(gaps**2 / variances)):.1f}; "
        f"off by {in_tails.max():.4f} at {vars(cells[in_tails.argmax()].null)}"
    )


def write(family: str, cells: list[Cell]) -> None:
    cases = defaultdict(list)
    for cell in cells:
        cases[cell.null.case()].append(cell)
    table = {}
    for limits in True, False:  # first the cases that the others end at
        for case, members in cases.items():
            if (members[0].null.limit().case() == case) == limits:
                coefficients = fit(members)
                report(case, members, coefficients)
                table[case] = coefficients.astype(np.float32)
        np.savez_compressed(TABLES / f"{family}.npz", **table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m scripts.surfaces", description=__doc__)
    parser.add_argument("family", help="a module of scripts/surfaces")
    parser.add_argument(
        "--cells", type=Path, help="keep the simulation in this file, or refit from it if it exists"
    )
    asked = parser.parse_args()
    if asked.cells and asked.cells.exists():
        found = pickle.loads(asked.cells.read_bytes())
    else:
        found = simulate(asked.family)
        if asked.cells:
            asked.cells.write_bytes(pickle.dumps(found))
    write(asked.family, found)
