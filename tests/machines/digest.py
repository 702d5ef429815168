"""A digest of each case's outputs, and the rule by which another machine's must agree with it.

`python -m tests.machines.digest` writes it again, after a change that is meant to move some bits.
"""

import hashlib
import json
import re
from pathlib import Path

import numpy as np

from tests.machines.cases import CASES

FILE = Path(__file__).with_name("digest.json")
TOLERANCE = 1e-10
_KEPT = 12  # values of each output that may round differently

# What may round differently, as patterns for a case and its outputs. docs/machines.md lists them.
EXCEPTIONS = {
    "": r"pvalue|lower|upper|^band$",
    r"StudentT|Skewed|\"t5\"|arfima": "",
    r"battery": r"t3|skewed|long memory",
    r"^Panel": r"^statistic$",
    r"^LAD": r"^statistic$|_se$",
    r"^DieboldMariano\(power": r"^(statistic|difference)$",
    r"^LagRegression": "",
}


def is_exception(case, output):
    return any(re.search(c, case) and re.search(o, output) for c, o in EXCEPTIONS.items())


def digest_of(case):
    outputs = CASES[case]()
    # A case that failed would agree everywhere, and show nothing.
    assert not any(outputs.pop("failure", ())), f"{case} fails"
    return {
        name: _summary(np.asarray(values), is_exception(case, name))
        for name, values in outputs.items()
    }


def _summary(values, may_round):
    """A hash of all the values; or if they may round, their size and some evenly spaced ones."""
    if values.dtype.kind != "f":
        return _hash(repr(values.tolist()).encode())
    values = values.ravel()
    if may_round:
        size = np.abs(values[np.isfinite(values)]).mean() if np.isfinite(values).any() else 0
        kept = values[:: -(-len(values) // _KEPT)]
        return [float(f"{value:.13g}") for value in (size, *kept)]
    return _hash(np.where(np.isnan(values), np.nan, values).tobytes())  # a NaN's sign is arbitrary


def _hash(contents):
    return hashlib.sha256(contents).hexdigest()[:12]


def differences(found, expected):
    """A line for each output that does not agree."""
    lines = [f"{name}: is new, or is gone" for name in sorted(found.keys() ^ expected.keys())]
    for name in sorted(found.keys() & expected.keys()):
        ours, theirs = found[name], expected[name]
        if isinstance(ours, str) or isinstance(theirs, str) or len(ours) != len(theirs):
            if ours != theirs:
                lines.append(f"{name}: has other bits")
        elif not np.allclose(ours, theirs, 0, TOLERANCE * theirs[0], equal_nan=True):
            gap = np.nanmax(np.abs(np.subtract(ours, theirs)))
            lines.append(f"{name}: differs by {gap:.1e}, in values of about {theirs[0]:.1e}")
    return lines


def stored():
    return json.loads(FILE.read_text(encoding="utf-8"))


def write():
    """With a line for each case, and a note of what has moved."""
    before, lines = stored() if FILE.exists() else {}, []
    for case in CASES:
        digest = digest_of(case)
        if case not in before:
            print(f"{case}: is new")
        elif moved := differences(digest, before[case]):
            print(case, *moved, sep="\n    ")
        else:
            digest = before[case]  # or each machine would rewrite the last digits
        lines.append(f"{json.dumps(case)}: {json.dumps(digest)}")
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write()
