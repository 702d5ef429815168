"""A trial of a study on a few replicates: what it will cost, and what looks wrong."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from simstudy.api.running import Request
from simstudy.api.views import all_failed, manifest_of, stop_because_all_failed, view
from simstudy.core.binding import name_of
from simstudy.runner.planning.design import spread_over
from simstudy.runner.planning.plan import Plan
from simstudy.runner.planning.precision import Precision
from simstudy.runner.scheduling.execution import Execution, again_after_a_difference
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.tasks import Span
from simstudy.store.block import Block
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun
from simstudy.store.tallies import by_cause

_CELLS = 24
_ENOUGH_SECONDS = 1.0
_LARGE_SHARE, _SLOW_CALL = 0.25, 30e-6
_COMPILABLE = {"numpy", "math", "builtins", "functools", "copyreg", "itertools", "scipy"}
_DRAWING = "drawing the data"


@dataclass(frozen=True)
class Checkup:
    """`seconds` and `bytes` are estimates for a whole run, on `workers` workers."""

    replicates: int
    tried: int
    workers: int
    seconds: float
    bytes: float
    problems: list[str]
    notes: list[str]
    shares: dict[str, float]
    """Each method's share of the time, and that of drawing the data."""

    def __str__(self) -> str:
        duration = timedelta(seconds=math.ceil(self.seconds))
        shares = sorted(self.shares.items(), key=lambda pair: -pair[1])
        lines = [
            f"Tried {self.tried:,} of {self.replicates:,} replicates.",
            f"A whole run should take about {duration} (h:mm:ss) with --jobs {self.workers}, "
            f"and {max(self.bytes / 1e6, 0.1):,.1f} MB of disk for its replicates.",
            f"Where the time goes: {', '.join(f'{name} {share:.0%}' for name, share in shares)}.",
            *(f"Note: {note}" for note in self.notes),
            *(f"Problem: {problem}" for problem in self.problems),
        ]
        return "\n".join(lines if self.problems else [*lines, "No problems found."])


@again_after_a_difference
def check(request: Request) -> Checkup:
    study, design, resources = request.study, request.design, request.resources
    wanted = request.replicates
    each = int(wanted.at_most if isinstance(wanted, Precision) else wanted)
    plan, store = Plan(design), Store(None)
    manifest = replace(manifest_of(plan, each), study_file=study.file, settings=[*study.settings])
    chosen = sorted(spread_over(len(design.cells), _CELLS))
    whole_run = _calls(plan.missing(store, manifest.replicates))
    count = rounds = 0
    spent: Counter[str] = Counter()
    with Execution(plan, store, resources, Progress(quiet=True)) as execution:
        # The first round pays for imports and compiling, and small batches are slow: time the last.
        while count < each and (rounds < 2 or spent.total() < _ENOUGH_SECONDS):
            count, rounds = min(each, max(1, 4 * count)), rounds + 1
            counts = [count if cell in chosen else 0 for cell in range(len(design.cells))]
            earlier = set(store.memory)
            timed = _calls(plan.missing(store, counts))
            before = execution.seconds.copy()
            execution.fill(counts)
            spent = execution.seconds - before
        execution.audit_early([0] * len(counts))
        examples = execution.examples(dict.fromkeys(chosen[:4], 3))
    stored = view(manifest, store, counts)
    block = stored.block(chosen)
    if all_failed(block):
        stop_because_all_failed(stored)
    study.analysis.check_outputs(block, design.cells, list(design.methods))
    latest = [name for name in store.footers.keys() - earlier if not store.footers[name].is_law]
    scale = {name: whole_run[name] / calls for name, calls in timed.items()}
    seconds = {name: spent[name] * times for name, times in scale.items()}
    each_call = {name: spent[name] / calls for name, calls in timed.items()}
    notes = [
        f"the {title} draws from a global random generator, which is therefore seeded for each "
        "replicate. Drawing from `rng` is faster."
        for title in sorted(execution.seeded_globally)
    ]
    notes += _worth_compiling(plan, seconds, each_call)
    if isinstance(wanted, Precision):
        notes.append(f"the estimates are for {each:,} replicates in every cell, the most allowed.")
    problems = [*_tallies(stored, "failure"), *_empty_outputs(block)]
    if examples and all(np.array_equal(rows, rows[[0] * len(rows)]) for rows in examples.values()):
        notes.append("every replicate of a cell has the same data. Does the process use `rng`?")
    return Checkup(
        *(sum(manifest.replicates), sum(counts), resources.workers),
        (sum(seconds.values()) + execution.seconds_for_laws) / resources.workers,
        sum(len(store.memory[part]) * scale[store.footers[part].method] for part in latest),
        *(problems, [*notes, *_tallies(stored, "warning")]),
        {name or _DRAWING: own / (sum(seconds.values()) or 1) for name, own in seconds.items()},
    )


def _calls(spans: list[Span]) -> Counter[str]:
    """How often these call each method, and under "" the process."""
    calls: Counter[str] = Counter()
    for span in spans:
        calls.update(dict.fromkeys(["", *span.keys], span.stop - span.start))
    return calls


def _worth_compiling(
    plan: Plan, seconds: dict[str, float], each: dict[str, float]
) -> Iterator[str]:
    for code in plan.all_codes:
        name = code.name if code.role == "method" else ""
        plain = code.reach.has_code and not (
            code.batched or code.compiled or code.reach.has_kernels
        )
        suitable = plain and code.reach.libraries <= _COMPILABLE
        share = seconds.get(name, 0) / (sum(seconds.values()) or 1)
        if suitable and share >= _LARGE_SHARE and each[name] >= _SLOW_CALL:
            yield (
                f"the {code.title} is plain Python and takes {each[name] * 1e6:,.0f} µs a call. "
                f"It is worth compiling: put @simstudy.compiled on {name_of(code.function)}."
            )


def _tallies(stored: StoredRun, kind: str) -> Iterator[str]:
    for row in by_cause(stored.failures()).query("kind == @kind").head(10).itertuples():
        verb = "failed" if kind == "failure" else "warned"
        yield f"{row.method} {verb} on {row.count:,} replicates: {row.cause}\n  {row.replay}"


def _empty_outputs(block: Block) -> Iterator[str]:
    for method, rows in block.methods.items():
        if not rows.failed.all() and all(np.all(pd.isna(v)) for v in rows.outputs.values()):
            yield f"{method} gave no output that has a value."
