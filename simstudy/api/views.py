"""Looking at the replicates of a run that is under way."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NoReturn

from simstudy.analysis.measures.base import Measure
from simstudy.analysis.summary import Tally
from simstudy.api.listings import as_written
from simstudy.api.specification import Analysis
from simstudy.core.binding import declared_by
from simstudy.core.errors import StudyError, suggest
from simstudy.core.protocol import resolve
from simstudy.runner.planning.design import Design
from simstudy.runner.planning.plan import Plan
from simstudy.store.block import Block
from simstudy.store.manifest import Manifest
from simstudy.store.store import Store
from simstudy.store.stored import StoredRun


def manifest_of(plan: Plan, replicates: int) -> Manifest:
    design = plan.design
    everything = dict.fromkeys(design.parameters)
    bindings = design.process_bindings.items()
    return Manifest(
        name="",
        question="",
        seed=design.seed,
        common_random_numbers=design.common_random_numbers,
        processes={name: as_written(process) for name, process in design.processes.items()},
        methods={name: as_written(method) for name, method in design.methods.items()},
        parameters=design.parameters,
        cells=design.cells,
        defaults={name: binding.defaults for name, binding in bindings},
        replicates=[replicates] * len(design.cells),
        process_parameters={
            name: [
                p for p in everything if p in binding.arguments(everything) or p in binding.options
            ]
            for name, binding in bindings
        },
        keys=plan.keys,
        fingerprints=plan.fingerprints,
        in_python={code.as_written: code.in_python for code in plan.all_codes if code.in_python},
        limits=design.limits,
        tails={name: tails for name in design.methods if any(tails := _tails(design, name))},
    )


def _tails(design: Design, name: str) -> list[str | None]:
    method, *scorers = design.method_bindings[name]

    def tail(number: int) -> str | None:
        if scorers or (method.options and not design.applies(name, number)):
            return None
        declared = declared_by(resolve(method.function, design.cells[number]), "tail")
        return declared if isinstance(declared, str) else None

    count = len(design.cells)
    return list(map(tail, range(count))) if method.options else [tail(0)] * count


def view(
    manifest: Manifest, store: Store, counts: Sequence[int], cells: Collection[int] | None = None
) -> StoredRun:
    """The first `counts` replicates of these cells, or of all."""
    chosen = set(range(len(counts)) if cells is None else cells)
    asked = [count if cell in chosen else 0 for cell, count in enumerate(counts)]
    return StoredRun(replace(manifest, replicates=asked), None, store)


def measure_named(name: str, analysis: Analysis, stored: StoredRun) -> Measure:
    measures = analysis.measures or Tally(None).of(stored.blocks()).measures
    if name not in measures:
        raise StudyError(f"The study has no measure {name!r}. {suggest(name, measures)}")
    return measures[name]


def all_failed(block: Block) -> bool:
    return all(rows.failed.all() for rows in block.methods.values())


def stop_because_all_failed(stored: StoredRun) -> NoReturn:
    first = stored.failures().query("kind == 'failure'").iloc[0]
    reader = stored.readers[first["method"]]
    traces = (reader.store.footers[part].traceback for part in reader.parts)
    trace = next(filter(None, traces), first["cause"])
    count = sum(stored.manifest.replicates)
    which = f"Every one of the first {count:,} replicates" if count > 1 else "The only replicate"
    raise StudyError(
        f"{which} failed, so the run stopped. For the method {first['method']!r}:\n\n{trace}\n\n"
        f"To look into it: {first['replay']}"
    )
