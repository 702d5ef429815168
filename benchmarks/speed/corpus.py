"""The functions of `benchmarks.corpus`, plain and under `@compiled`, as a worker calls them.

`python -m benchmarks.speed.corpus [NAME ...]` prints a line for each function.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpus import CORPUS, Entry, likelihoods
from benchmarks.harness import Figure
from simstudy import compiled
from simstudy.core import streams
from simstudy.core.binding import bind_method, bind_process
from simstudy.core.fingerprints import global_random
from simstudy.numerics.compiled.verdicts import NeedsRows
from simstudy.runner.worker import batches
from simstudy.runner.worker.calling import Callee

INPUTS = 8
COMPARED = 4
SECONDS_A_TIMING = 0.06
LARGEST_BATCH = 256
ROUNDING = 1e-7
ROUNDING_AFTER_A_SEARCH = 1e-3  # SciPy's searches stop about this far from the optimum


class Outcome(NamedTuple):
    """A function with a `fault` has a gain of 1, since its user would take the decorator off."""

    name: str
    fault: str
    gain: float
    plain_seconds: float


def replicates_of(
    function: Callable[..., Any], entry: Entry, inputs: list[Any], seed_globals: bool
) -> Callable[[range], list[Any]]:
    """Gives what a worker gets for those replicates: a result for each, or for each batch."""
    bind = bind_process if entry.is_process else bind_method
    callee = Callee(entry.name, bind(function), seed_globals)
    stream = streams.stream(1, entry.name, "")

    def calling() -> Any:
        return callee.drawing({"n": entry.n}) if entry.is_process else callee.applying({})

    callee.try_batches()
    call = calling()

    def one(replicate: int) -> Any:
        data = () if entry.is_process else (inputs[replicate % INPUTS], {})
        return call((stream, replicate), *data)

    def many(rows: range) -> Any:
        places = [(stream, row) for row in rows]
        if entry.is_process:
            return call(places)[0]
        results = call(places, [inputs[row % INPUTS] for row in rows], None)
        return batches.only_row(results) if len(rows) == 1 else results

    if callee.batched:
        try:
            many(range(1))
        except NeedsRows:
            call = calling()

    def run(replicates: range) -> list[Any]:
        if not callee.batched:
            return [*map(one, replicates)]
        size = 1 if seed_globals else LARGEST_BATCH  # global generators are seeded once a call
        return [many(replicates[i : i + size]) for i in range(0, len(replicates), size)]

    return run


def agree(plain: Any, ours: Any, tolerance: float) -> bool:
    ours = ours._asdict() if hasattr(ours, "_fields") else ours
    if isinstance(ours, dict):
        plain = plain._asdict() if hasattr(plain, "_fields") else plain
        plain = plain if isinstance(plain, dict) else {"value": plain}
        return all(name in ours and agree(plain[name], ours[name], tolerance) for name in plain)
    if isinstance(plain, str) or ours is None:
        return plain == ours
    plain, ours = np.asarray(plain, float), np.asarray(ours, float)
    return plain.shape == ours.shape and np.allclose(ours, plain, tolerance, tolerance, True)


def processor_seconds(run: Callable[[range], Any], count: int) -> float:
    start = time.process_time()
    run(range(count))
    return (time.process_time() - start) / count


def seconds_each(runs: list[Callable[[range], Any]]) -> list[float]:
    """The least of three timings of each, taken in turn, on the same first inputs if slow."""
    counts = [math.ceil(SECONDS_A_TIMING / max(processor_seconds(run, 1), 2e-5)) for run in runs]
    if min(counts) < INPUTS:  # a search takes longer on some inputs than on others
        counts = [min(counts)] * len(runs)
    timings = [[*map(processor_seconds, runs, counts)] for _ in range(3)]
    return np.min(timings, axis=0).tolist()


def outcome_of(entry: Entry) -> Outcome:
    rng = np.random.default_rng(1)
    inputs = [entry.data(rng, entry.n) for _ in range(INPUTS)] if entry.data else []
    global_random.disturbed()
    replicates_of(entry.function, entry, inputs, False)(range(1))
    seed_globals = global_random.disturbed()
    plain = replicates_of(entry.function, entry, inputs, seed_globals)
    searches = entry.function.__module__ == likelihoods.__name__
    tolerance = ROUNDING_AFTER_A_SEARCH if searches else ROUNDING
    singly = [range(row, row + 1) for row in range(COMPARED)]
    expected, fault = [plain(row)[0] for row in singly], ""
    try:
        ours = replicates_of(compiled(entry.function), entry, inputs, seed_globals)
        for row, wanted in zip(singly, expected, strict=True):
            (found,) = ours(row)
            if isinstance(found, dict) and found.get("failure"):
                fault = f"fails: {found['failure']}"
            elif not agree(wanted, found, tolerance):
                fault = "differs"
    except Exception as error:
        fault = f"refused: {type(error).__name__}"
    if fault:
        return Outcome(entry.name, fault, 1, processor_seconds(plain, 1))
    slow, fast = seconds_each([plain, ours])
    return Outcome(entry.name, "", slow / fast, slow)


def outcomes(names: list[str]) -> Iterator[Outcome]:
    with global_random.borrowed(), threadpool_limits(1):
        yield from (outcome_of(entry) for entry in CORPUS if entry.name in names or not names)


def figures(found: list[Outcome]) -> Iterator[Figure]:
    faulty = [each.name for each in found if each.fault]
    title = f"Of {len(found)} researchers' functions, those refused or different when compiled"
    yield Figure(title, len(faulty), at_most=0, detail=", ".join(faulty[:5]))
    median = float(np.median([each.gain for each in found]))
    yield Figure("Their median gain", median, 4, form="{:.1f}x")
    least = min(found, key=lambda each: each.gain)
    yield Figure("Their least gain", least.gain, 0.9, form="{:.2f}x", detail=least.name)


def measure() -> Iterator[Figure]:
    return figures([*outcomes([])])


if __name__ == "__main__":
    found = []
    for each in outcomes(sys.argv[1:]):
        found.append(each)
        plain_time = f"{1000 * each.plain_seconds:9.3f} ms plain"
        print(f"{each.name:24}{plain_time}{each.gain:8.2f}x  {each.fault[:80]}", flush=True)
    for figure in figures(found):
        print(f"{figure.name}: {figure.form.format(figure.value)}")
