"""One replicate, computed by the study's own objects in this process, with nothing in between."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from simstudy.core.fingerprints import global_random
from simstudy.core.grid import Cell
from simstudy.core.protocol import Sample
from simstudy.core.streams import Stream
from simstudy.runner.planning.design import Design
from simstudy.runner.worker import outputs
from simstudy.runner.worker.calling import Callee, data_and_truth


def draw(design: Design, cell: Cell, replicate: int) -> tuple[Sample, Callable[..., Stream]]:
    name = design.process_of(cell)
    process = Callee(name, [design.process_bindings[name]], seed_globals=True)
    stream = process.stream(design.seed, design.common_random_numbers, cell)
    with global_random.borrowed():
        data, truth = data_and_truth(process.drawing_one(cell)((stream(), replicate)))
    return Sample(data, {**process.truths(cell), **truth}), stream


def compute(
    design: Design,
    method: str,
    cell: Cell,
    replicate: int,
    around_the_method: AbstractContextManager[Any] | None = None,
) -> outputs.Returned:
    callee = Callee(method, design.method_bindings[method], seed_globals=True)
    drawn, stream = draw(design, cell, replicate)
    arguments = (stream(method), replicate), drawn.data, drawn.truth
    with global_random.borrowed(), around_the_method or nullcontext():
        if callee.batched:
            return outputs.of_many(callee.applying(cell)(*([a] for a in arguments)), [0])
        return outputs.of_one(callee.applying(cell)(*arguments), 0)
