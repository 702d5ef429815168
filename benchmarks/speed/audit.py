"""What it costs to compute a sample again, in a one-minute study of plain functions."""

import json
import tempfile
from collections.abc import Iterator

from benchmarks.commands import python
from benchmarks.harness import Figure

# Prints the seconds of each of two runs, and of the audits in them.
STUDY = """
import json, time
import numpy as np
from simstudy import Grid, Study
from simstudy.runner.scheduling.auditing import Auditor

WEIGHTS = {}

def walk(rng, n, mu):
    return rng.normal(mu, 1, n).cumsum()

def lag_search(y):
    steps = np.diff(y)
    lags = np.column_stack([steps[8 - k : -k] for k in range(1, 9)])
    return min(np.linalg.lstsq(lags[:, :k], steps[8:])[1][0] for k in range(1, 9))

def smoothed(y):
    return WEIGHTS.setdefault(len(y), np.hanning(len(y))) @ y

def timed(*arguments, audit=Auditor.audit, **named):
    began = time.perf_counter()
    found = audit(*arguments, **named)
    spent.append(time.perf_counter() - began)
    return found

def run(replicates, folder):
    spent.clear()
    began = time.perf_counter()
    study.run(folder, replicates=replicates, jobs=2, quiet=True)
    return time.perf_counter() - began, sum(spent)

Auditor.audit, spent = timed, []
study = Study(walk, Grid(n=[100, 200], mu=np.linspace(0, 1, 10)), [lag_search, smoothed], plots=[])
run(10, "warm")
seconds, audits = run(1000, "trial")
replicates = int(1000 * 60 / (seconds - audits))
print(json.dumps([run(replicates, "whole"), run(replicates, "whole")]))
"""


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        output = python("-c", STUDY, folder=folder).output
    (whole, audit), (_, proof) = json.loads(output.splitlines()[-1])
    yield Figure(
        "The audit's addition to a study of plain functions",
        audit / (whole - audit),
        at_most=0.05,
        form="{:.1%}",
        detail=f"s: audit {audit:.1f}, run {whole:.0f}",
    )
    yield Figure("Proving its stored work before reuse", proof, at_most=5, form="{:.1f} s")
