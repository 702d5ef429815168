"""A trial of a study on a few replicates: what it will cost, and what looks wrong."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.api.views import all_failed, manifest_of, stop_because_all_failed, view
from simstudy.runner.planning.design import spread_over
from simstudy.runner.planning.plan import Plan
from simstudy.runner.planning.precision import Precision
from simstudy.runner.scheduling.execution import Execution, Resources
from simstudy.runner.scheduling.progress import Progress
from simstudy.store.block import Block
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun
from simstudy.store.tallies import by_cause

if TYPE_CHECKING:
    from simstudy.api.study import Study

_CELLS = 24
_ENOUGH_SECONDS = 1.0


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

    def __str__(self) -> str:
        duration = timedelta(seconds=math.ceil(self.seconds))
        lines = [
            f"Tried {self.tried:,} of {self.replicates:,} replicates.",
            f"A whole run should take about {duration} (h:mm:ss) with --jobs {self.workers}, "
            f"and {max(self.bytes / 1e6, 0.1):,.1f} MB of disk for its replicates.",
            *(f"Note: {note}" for note in self.notes),
            *(f"Problem: {problem}" for problem in self.problems),
        ]
        return "\n".join(lines if self.problems else [*lines, "No problems found."])


def check(study: "Study", resources: Resources) -> Checkup:
    design, wanted = study.design, study.replicates
    each = int(wanted.at_most if isinstance(wanted, Precision) else wanted)
    plan, store = Plan(design), Store(None)
    manifest = replace(manifest_of(plan, each), study_file=study.file)
    chosen = sorted(spread_over(len(design.cells), _CELLS))
    whole_run = sum(span.work for span in plan.missing(store, manifest.replicates))
    count = rounds = 0
    with Execution(
        plan, store, replace(resources, probe_all=True), Progress(quiet=True)
    ) as execution:
        # The first round pays for imports and compiling, and small batches are slow: time the last.
        while count < each and (rounds < 2 or execution.seconds.total() < _ENOUGH_SECONDS):
            count, rounds = min(each, max(1, 4 * count)), rounds + 1
            counts = [count if cell in chosen else 0 for cell in range(len(design.cells))]
            earlier = set(store.memory)
            execution.seconds.clear()
            execution.fill(counts)
        examples = execution.examples(dict.fromkeys(chosen[:4], 3))
    stored = view(manifest, store, counts)
    block = stored.block(chosen)
    if all_failed(block):
        stop_because_all_failed(stored)
    study.analysis.check_outputs(block, design.cells, list(design.methods))
    latest = store.memory.keys() - earlier
    scale = whole_run / sum(store.footers[part].rows for part in latest)
    notes = [
        f"the {title} draws from a global random generator, which is therefore seeded for each "
        "replicate. Drawing from `rng` is faster."
        for title in sorted(execution.seeded_globally)
    ]
    if isinstance(wanted, Precision):
        notes.append(f"the estimates are for {each:,} replicates in every cell, the most allowed.")
    problems = [*_tallies(stored, "failure"), *_empty_outputs(block)]
    if examples and all(np.array_equal(rows, rows[[0] * len(rows)]) for rows in examples.values()):
        notes.append("every replicate of a cell has the same data. Does the process use `rng`?")
    return Checkup(
        *(sum(manifest.replicates), sum(counts), resources.workers),
        execution.seconds.total() * scale / resources.workers,
        sum(len(store.memory[part]) for part in latest) * scale,
        *(problems, [*notes, *_tallies(stored, "warning")]),
    )


def _tallies(stored: StoredRun, kind: str) -> Iterator[str]:
    for row in by_cause(stored.failures()).query("kind == @kind").head(10).itertuples():
        verb = "failed" if kind == "failure" else "warned"
        yield f"{row.method} {verb} on {row.count:,} replicates: {row.cause}\n  {row.replay}"


def _empty_outputs(block: Block) -> Iterator[str]:
    for method, rows in block.methods.items():
        if not rows.failed.all() and all(np.all(pd.isna(v)) for v in rows.outputs.values()):
            yield f"{method} gave no output that has a value."
