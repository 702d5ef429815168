"""What all measures share."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.descriptions import Described, function_name
from simstudy.analysis.groups import Estimate, Groups
from simstudy.analysis.levels import is_number, names, text
from simstudy.analysis.measures.view import View
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.protocol import Param
from simstudy.store.block import Block

Output = str | Sequence[str] | Mapping[str, str]
Labelled = Iterator[tuple[dict[str, Any], Estimate]]
"""Estimates, each with the labels that tell it from the others, such as `{"quantile": 0.05}`."""


@dataclass(frozen=True)
class Measure(Described):
    """`output` names what is measured. Where methods name it differently, give a list, from which
    each method uses the first that it has, or a dict from method to output. The measure applies to
    every method that has the output, or only to `methods`.
    """

    output: Output
    _: KW_ONLY
    methods: str | Sequence[str] | None = None

    is_rate: ClassVar[bool] = False
    """Whether estimates are binomial proportions."""
    spans_cells: ClassVar[bool] = False
    """Whether one cell's estimate needs another cell's replicates."""

    def __post_init__(self) -> None:
        named = isinstance(self.output, str | Sequence | Mapping) and self.output_names
        if not named or not all(isinstance(name, str) for name in named):
            raise OptionError(
                f"The first argument of {type(self).__name__} names an output, "
                f"and cannot be {self.output!r}."
            )
        require_truths(type(self).__name__, self.truths)

    @property
    def output_names(self) -> list[str]:
        given = self.output.values() if isinstance(self.output, Mapping) else names(self.output)
        return list(dict.fromkeys(given))

    @property
    def other_outputs(self) -> list[str]:
        """Outputs that are needed besides `output`."""
        return []

    @property
    def truths(self) -> list[Any]:
        """Every option that is looked up as `truth=` is."""
        return []

    @property
    def named_methods(self) -> list[str]:
        return [*names(self.methods), *(self.output if isinstance(self.output, Mapping) else [])]

    @property
    def in_percent(self) -> bool:
        return self.is_rate

    @property
    def neutral(self) -> float | None:
        """The value that means "no effect", about which plots are centred."""
        return None

    def allows(self, method: str) -> bool:
        if isinstance(self.output, Mapping) and method not in self.output:
            return False
        return self.methods is None or method in names(self.methods)

    def output_of(self, block: Block, method: str) -> str | None:
        """The output to measure, if the method gave it."""
        wanted = self.output.get(method) if isinstance(self.output, Mapping) else self.output
        given = block.methods[method].outputs
        return next((name for name in names(wanted) if name in given), None)

    def views(self, block: Block, method: str) -> Iterator[tuple[View, str]]:
        """A view, with the output's name, for each of the output's labels."""
        if len(block.methods[method].cell) and (output := self.output_of(block, method)):
            whole = View(block, method, Groups.of(block.methods[method].cell))
            yield from ((view, output) for view in whole.by_label(output))

    def estimate(self, view: View, output: str) -> Labelled:
        raise NotImplementedError

    def __str__(self) -> str:
        first, *options = dataclasses.fields(self)
        parts = [_shown(getattr(self, first.name))]
        for option in options:
            if (shown := _shown(getattr(self, option.name))) != _shown(option.default):
                parts.append(f"{option.name}={shown}")
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True)
class Average(Measure):
    """A measure that is the mean of one term for each replicate, and so can be paired."""

    def terms(self, view: View, output: str) -> Floats:
        """NaN marks a replicate to leave out."""
        raise NotImplementedError

    def estimate(self, view: View, output: str) -> Labelled:
        average = groups.rate if self.is_rate else groups.mean
        yield {}, average(view.groups, self.terms(view, output))


def require_truths(owner: str, truths: Sequence[Any]) -> None:
    for truth in truths:
        if not (isinstance(truth, str | Param | bool) or is_number(truth) or callable(truth)):
            raise OptionError(
                f"{owner} cannot use {truth!r}. "
                "Give the name of a parameter or truth, a number or a function."
            )


def _shown(value: Any) -> str:
    if isinstance(value, Measure):
        return str(value)
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_shown, value))}]"
    if callable(value):
        return function_name(value).replace("<lambda>", "a function")
    return repr(value) if isinstance(value, str) else text(value)
