"""Lanes rest on Numba's private parts, so each operation is checked against NumPy."""

import os
import subprocess
import sys

import numba
import numpy as np
from numba.core import codegen
from numpy.testing import assert_allclose

from simstudy.numerics import lanes


def check(width):
    @lanes.borrowing
    def operate(table):
        a, b, scratch = table[0], table[1], lanes.local_table(2, width)
        scratch[1] += a
        table[2] = lanes.fma(a, b, 1.5) - 2 / b + scratch[0] + scratch[1]
        table[3] = lanes.where((a > b) & (a >= 0) | (b <= 1e-3), -a, lanes.broadcast(7, width))
        table[4], table[5] = lanes.split_exponent(a)
        lanes.some_lanes(table, 4, 4)[6] = lanes.sqrt(lanes.some_lanes(table, 0, 4)[1])
        table[7, 0], table[7, 1] = lanes.any_lane(a > 1e9), lanes.any_lane(a < table[0, width - 1])

    @numba.njit
    def run(values):
        table, flat = lanes.new_table(len(values), width), values.ravel()
        for i in range(2 * width):
            table[0, i] = flat[i]
        operate(table)
        for i in range(len(flat)):
            flat[i] = table[0, i]

    values = np.full((8, width), np.nan)
    values[0], values[1] = np.linspace(-40, 50, width), np.geomspace(1e-9, 1e3, width)
    a, b = values[:2].copy()
    run(values)
    assert_allclose(values[2], a * b + 1.5 - 2 / b + a, rtol=1e-14)
    assert (values[3] == np.where((a > b) & (a >= 0) | (b <= 1e-3), -a, 7)).all()
    assert (values[4] == 2 * np.frexp(np.abs(a))[0]).all()
    assert (values[5] == np.frexp(a)[1] - 1).all()
    assert values[6].tolist() == [0] * 4 + np.sqrt(b[:4]).tolist() + [0] * (width - 8)
    assert values[7].tolist() == [0, 1] + [0] * (width - 2)


def test_lanes_agree_with_numpy():
    check(8)
    check(32)


def test_a_multiply_add_is_rounded_once_without_the_instruction():
    code = (
        "import numba; from simstudy.numerics.lanes import fma; "
        "assert numba.njit(lambda x: fma(x, x, -x * x))(1 + 2.0**-30) == 2.0**-60"
    )
    older = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", code], env=os.environ | older, check=True)


def test_the_first_of_a_set_is_taken():
    take = numba.njit(lambda bits: lanes.take_first(bits))
    assert [take(bits) for bits in (1, 6, 40, 3 << 31)] == [(0, 0), (1, 4), (3, 32), (31, 1 << 32)]


def test_lanes_agree_with_numpy_in_narrow_registers():
    features = codegen.get_host_cpu_features().replace("+avx512", "-avx512")
    code = (
        "from tests.numerics.test_lanes import *; assert not lanes.has_wide_registers(); check(16)"
    )
    environment = os.environ | {"NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
