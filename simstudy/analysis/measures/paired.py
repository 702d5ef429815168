"""Differences between methods that saw the same data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.groups import Groups
from simstudy.analysis.measures.base import Average, Labelled, Measure, Output
from simstudy.analysis.measures.estimators import Mean
from simstudy.analysis.measures.view import View, is_boolean
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.store.block import Block, Rows


@dataclass(frozen=True)
class Difference(Measure):
    """Each method's mean less that of the method `baseline`, on the replicates where both worked.

    The first argument names an output, or is a measure that averages over replicates (`Rate`,
    `Mean`, `Bias`, `RelativeBias`, `MSE`, `Coverage` or `Width`). Pairing usually makes the error
    much smaller than those of the two means.
    """

    output: Output | Average  # type: ignore[assignment]
    baseline: str

    def __post_init__(self) -> None:
        if isinstance(self.output, Measure) and not isinstance(self.output, Average):
            raise OptionError(
                f"{type(self.output).__name__} is not a mean over replicates, so it cannot be "
                "paired. Use Rate, Mean, Bias, RelativeBias, MSE, Coverage or Width."
            )
        self.paired.__post_init__()

    @property
    def paired(self) -> Average:
        return self.output if isinstance(self.output, Average) else Mean(self.output)

    @property
    def output_names(self) -> list[str]:
        return self.paired.output_names

    @property
    def other_outputs(self) -> list[str]:
        return self.paired.other_outputs

    @property
    def truths(self) -> list[Any]:
        return self.paired.truths

    @property
    def named_methods(self) -> list[str]:
        return [*super().named_methods, *self.paired.named_methods, self.baseline]

    @property
    def in_percent(self) -> bool:
        return self.paired.in_percent

    @property
    def neutral(self) -> float:
        return 0.0

    def allows(self, method: str) -> bool:
        return method != self.baseline and super().allows(method) and self.paired.allows(method)

    def output_of(self, block: Block, method: str) -> str | None:
        return self.paired.output_of(block, method)

    def views(self, block: Block, method: str) -> Iterator[tuple[View, str]]:
        if self.baseline in block.methods and any(self.paired.views(block, self.baseline)):
            yield from super().views(block, method)

    def estimate(self, view: View, output: str) -> Labelled:
        rows = view.block.methods[self.baseline]
        other = View(view.block, self.baseline, Groups.of(rows.cell), view.label)
        other_output = str(self.output_of(view.block, self.baseline))
        baseline = _aligned(self.paired.terms(other, other_output), rows, view.rows)
        binary = is_boolean(view.output(output)) and is_boolean(other.output(other_output))
        rates = self.paired.is_rate or (binary and isinstance(self.paired, Mean))
        average = groups.paired_rates if rates else groups.mean
        yield {}, average(view.groups, self.paired.terms(view, output) - baseline)


def _aligned(values: Floats, rows: Rows, wanted: Rows) -> Floats:
    """The values of `rows` at the replicates of `wanted`; an interrupted run may lack some."""
    have, want = ((part.cell.astype(np.int64) << 32) + part.replicate for part in (rows, wanted))
    if np.array_equal(have, want):
        return values
    position = np.searchsorted(have, want).clip(max=len(have) - 1)
    return np.where(have[position] == want, values[position], np.nan)
