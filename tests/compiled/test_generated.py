"""Small programs that mix integers, floats, lists, aliases and NaN do as they do in Python."""

import math
import random

import numpy as np
import pytest

from tests.compiled.plain import agrees

NUMBERS = [
    "k",
    "x",
    "a",
    "b",
    "0",
    "2",
    "-3",
    "0.5",
    "np.nan",
    "len(y)",
    "y[k]",
    "v[1]",
    "items[k]",
]
EXPRESSIONS = [
    *(f"({{}} {operator} {{}})" for operator in ("+", "-", "*", "/", "//", "%")),
    *("({} ** 2)", "({} ** k)", "({} if {} > {} else {})", "max({}, {})", "min({}, {})", "abs({})"),
    *("int({})", "round({})", "float({})", "math.sqrt({})", "np.log({})", "np.sign({})"),
    *("sum(items)", "max(items)", "min(v)", "np.median(v)", "np.max(y)", "np.argmax(v)"),
    *("y.std()", "np.mean(items)", "w.sum()", "np.clip({}, -1, 2.5)", "(k << k)", "(x > {})"),
]
STATEMENTS = [
    *("a = {}", "b = {}", "a += {}", "b *= {}", "a, b = b, {}"),
    *("items[k] = {}", "alias[0] += {}", "alias.append({})", "items = items + [{}]"),
    *("y[k] = {}", "v[0] += {}", "w[k] = {}", "v *= {}", "y[1:] += y[:-1]", "v[:] = v[::-1]"),
    *("v = y[k:]", "y = y + {}", "w += k", "y[y > {}] = 0", "v.sort()"),
    "for i in range(k): a = a + items[i] * {}",
    "if {} > {}: b = {}",
]
START = "a, b = 1, 0.5; items = [0] * 4; alias = items; v = y[2:]; w = np.arange(4)"


def expression(rng, depth):
    if not depth:
        return rng.choice(NUMBERS)
    form = rng.choice(EXPRESSIONS)
    return form.format(*(expression(rng, rng.randrange(depth)) for _ in range(form.count("{}"))))


def program(seed):
    rng = random.Random(seed)
    forms = rng.choices(STATEMENTS, k=5)
    lines = [f.format(*(expression(rng, rng.randrange(3)) for _ in range(3))) for f in forms]
    return "\n    ".join(
        ["def generated(y, k, x):", START, *lines, "return a, b, items, alias, v, w"]
    )


def calls():
    rng = np.random.default_rng(0)
    for k in (0, 1, 2, 3, -1, 5, 70):
        for x in (0.0, -1.5, 2.0, math.nan):
            y = rng.choice([0, 1, -2.5, 0.3, 7, math.nan], 6, p=[0.2, 0.2, 0.2, 0.2, 0.1, 0.1])
            yield y, k, x


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_program_gives_pythons_result_or_exception(seed):
    members = {"__name__": "__main__", "np": np, "math": math}
    exec(source := program(seed), members)
    print(source)
    agrees(members["generated"], *calls())
