"""One replicate, rebuilt in this process so that it can be looked at and debugged."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from simstudy.core import options
from simstudy.core.errors import StudyError
from simstudy.core.grid import Cell, describe, identity, plain_value
from simstudy.core.protocol import Sample
from simstudy.runner.planning.design import Design
from simstudy.runner.worker import single


def sample(design: Design, replicate: int, given: Mapping[str, Any]) -> Sample:
    return single.draw(
        design, _find_cell(design, given), options.whole_number("replicate", replicate)
    )[0]


def replay(
    design: Design,
    method: str,
    replicate: int,
    given: Mapping[str, Any],
    around_the_method: AbstractContextManager[Any] | None = None,
) -> dict[str, Any]:
    design, cell = design.only(method), _find_cell(design, given)
    number = options.whole_number("replicate", replicate)
    returned = single.compute(design, method, cell, number, around_the_method)
    if returned.failures:
        raise StudyError(f"The method {method!r} failed: {returned.failures[0]}")
    return {str(column): values[0] for column, _, _, values in returned.entries}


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
