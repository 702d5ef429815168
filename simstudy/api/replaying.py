"""One replicate, rebuilt in this process so that it can be looked at and debugged."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from simstudy.core import options
from simstudy.core.errors import StudyError
from simstudy.core.grid import Cell, describe, identity, plain_value
from simstudy.core.protocol import Sample
from simstudy.core.streams import Stream
from simstudy.runner.planning.design import Design
from simstudy.runner.provenance import global_random
from simstudy.runner.worker import outputs
from simstudy.runner.worker.calling import Callee, data_and_truth


def sample(design: Design, replicate: int, given: Mapping[str, Any]) -> Sample:
    return _draw(design, _find_cell(design, given), replicate)[0]


def replay(
    design: Design,
    method: str,
    replicate: int,
    given: Mapping[str, Any],
    around_the_method: AbstractContextManager[Any] | None = None,
) -> dict[str, Any]:
    callee = Callee(method, design.only(method).method_bindings[method], seed_globals=True)
    cell = _find_cell(design, given)
    drawn, stream = _draw(design, cell, replicate)
    arguments = (stream(method), int(replicate)), drawn.data, drawn.truth
    with global_random.borrowed(), around_the_method or nullcontext():
        if callee.batched:
            returned = outputs.of_many(callee.applying(cell)(*([a] for a in arguments)), [0])
        else:
            returned = outputs.of_one(callee.applying(cell)(*arguments), 0)
    if returned.failures:
        raise StudyError(f"The method {method!r} failed: {returned.failures[0]}")
    return {str(column): values[0] for column, _, _, values in returned.entries}


def _draw(design: Design, cell: Cell, replicate: int) -> tuple[Sample, Callable[..., Stream]]:
    name = design.process_of(cell)
    process = Callee(name, [design.process_bindings[name]], seed_globals=True)
    stream = process.stream(design.seed, design.common_random_numbers, cell)
    place = stream(), options.whole_number("replicate", replicate)
    with global_random.borrowed():
        data, truth = data_and_truth(process.drawing_one(cell)(place))
    return Sample(data, {**process.truths(cell), **truth}), stream


def _find_cell(design: Design, given: Mapping[str, Any]) -> Cell:
    design.require_parameters(given)
    wanted = {name: identity(plain_value(name, value)) for name, value in given.items()}
    found = [c for c in design.cells if all(identity(c.get(n)) == v for n, v in wanted.items())]
    found = [cell for cell in found if cell.keys() == wanted.keys()] or found
    if not found:
        raise StudyError(f"The grid has no cell with {describe(given)}.")
    if len(found) > 1:
        vary = [n for n in design.parameters if len({identity(c.get(n)) for c in found}) > 1]
        raise StudyError(f"That leaves {len(found):,} cells: also give {', '.join(vary)}.")
    return found[0]
