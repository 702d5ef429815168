import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

from simstudy.methods.hypothesis.trend import portable


@pytest.mark.parametrize(
    ("ours", "truth", "points", "error"),
    [
        (portable.normal_score, stats.norm.isf, np.geomspace(1e-300, 0.49, 999), 1e-13),
        (
            lambda z: portable.normal_tail_and_density(z)[0],
            lambda z: special.ndtr(-z),
            [*np.linspace(-37, 37, 9999), 1e9, -np.inf],
            5e-13,
        ),
    ],
)
def test_each_function_is_right_to_rounding(ours, truth, points, error):
    assert [ours(float(x)) for x in points] == pytest.approx(
        truth(np.array(points)), rel=error, abs=0
    )


def test_statistics_and_slopes_do_not_depend_on_the_maths_library():
    code = """
import hashlib, numpy as np
from simstudy import methods as m
rows = np.random.default_rng(1).random((2000, 60)).cumsum(axis=1) - 0.48 * np.arange(60)
for test in m.TrendTest(), m.Vogelsang(), m.HarveyLeybourneTaylor():
    found = test(rows)
    print(hashlib.sha256(found["statistic"].tobytes() + found["slope"].tobytes()).hexdigest())
"""
    other = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA", "NPY_DISABLE_CPU_FEATURES": "X86_V3"}
    here, there = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | changes)
        for changes in ({}, other)
    )
    assert here == there
