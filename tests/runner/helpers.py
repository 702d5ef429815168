import numpy as np

from simstudy import Grid, Study
from simstudy.store import memory

ANOTHER_MACHINE = {
    "OPENBLAS_CORETYPE": "Sandybridge",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
}
"""Another BLAS and maths library. Another target for Numba would mean compiling everything."""


def noise(rng, n, mu=0.0):
    return rng.normal(mu, 1, n)


def average(y):
    return {"mean": y.mean()}


def make(**given):
    """A small study. It draws no plots, which would take most of the time."""
    defaults = {"dgp": noise, "grid": Grid(n=[5, 8]), "methods": {"m": average}, "replicates": 20}
    return Study(**defaults | {"plots": []} | given)


def fresh(study, **options):
    """The results of a run that reuses nothing."""
    memory._parts.clear()
    return study.run(**{"jobs": 1, "quiet": True} | options)


def rows(**given):
    return fresh(make(**given)).replicates()


def distinct(values):
    return len(np.unique(values)) == len(values)
