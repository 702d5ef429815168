"""What `Bootstrap` and `Calibrated` share: one output of a method, ranked among simulated ones."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers, Outputs
from simstudy.core.binding import name_of
from simstudy.core.errors import OptionError, suggest
from simstudy.methods.base import Method
from simstudy.methods.failures import worked
from simstudy.methods.shapes import Batch
from simstudy.methods.wrapping import Wrapper, apply

MAX_DRAWS = 10_000_000
VALUES_AT_A_TIME = 250_000
"""How many simulated numbers a method is given in one call."""
_FURTHER_STATISTICS = {
    "NgPerron": ("mza", "mzt", "msb", "mpt"),
}
"""Outputs that reject in the same tail as the test's `statistic`."""


@dataclass(frozen=True, repr=False)
class Simulated(Wrapper):
    _: KW_ONLY
    output: str = "statistic"
    tail: str | None = None
    level: float | None = None

    def check_options(self) -> None:
        super().check_options()
        self.check_output()
        if self.tail is not None:
            options.one_of("tail", self.tail, ("lower", "upper", "both"))
        if self.level is not None:
            options.probability("level", self.level)

    def check_output(self) -> None:
        if not isinstance(self.output, str):
            raise OptionError(f"output is the name of an output, not {self.output!r}.")

    @property
    def size(self) -> float:
        """The level that was given, or else that of the built-in inside."""
        levels = (getattr(each, "level", None) for each in built_ins(self))
        return self.level or next((x for x in levels if isinstance(x, float) and x < 1), 0.05)

    def known_tail(self) -> str | None:
        return self.tail_of(self.output)

    def tail_of(self, output: str) -> str | None:
        if self.tail:
            return self.tail
        inside = (type(each).__name__ for each in built_ins(self))
        if output == "statistic" or any(output in _FURTHER_STATISTICS.get(n, ()) for n in inside):
            return getattr(self.method, "tail", None)
        return "lower" if output.endswith("pvalue") else None

    def settle_tail(self, default: str | None = None) -> None:
        if not (tail := self.known_tail() or default):
            raise OptionError(
                f"{type(self).__name__} must know which values of {name_of(self.method)}'s "
                f"{self.output!r} reject: give tail='lower', 'upper' or 'both'."
            )
        object.__setattr__(self, "tail", tail)

    def require_draws(self, draws: int, tail: str | None) -> None:
        needed = int(np.ceil((2 if tail == "both" else 1) / self.size - 1 - 1e-9))
        if options.whole_number("draws", draws, 1, MAX_DRAWS) < needed:
            raise OptionError(f"A level of {self.size:g} needs {needed} draws, not {draws}.")

    def evaluate(
        self, batch: Batch, rngs: Sequence[Any] | None, named: Mapping[str, Any]
    ) -> tuple[Floats, Outputs]:
        """The chosen output with shape (rows, labels), NaN where it failed; and all the outputs."""
        outputs = apply(self.method, batch, rngs, named)
        return self.numbers(outputs, self.output), outputs

    def numbers(self, outputs: Outputs, name: str) -> Floats:
        """An output with shape (rows, labels). A row in which it is all NaN is marked as failed."""
        failure = outputs["failure"]
        if not (usable := worked(failure)).any():
            return np.full((len(failure), 1), np.nan)
        if outputs.keys() == {"value", "failure"}:
            outputs[name] = outputs.pop("value")
        if name not in outputs:
            raise OptionError(
                f"{name_of(self.method)} has no output {name!r}. "
                + suggest(name, [name for name in outputs if name != "failure"])
            )
        try:
            values = np.array(outputs[name], dtype=float).reshape(len(failure), -1)
        except (TypeError, ValueError):
            raise OptionError(f"the output {name!r} must be a number.") from None
        values[~usable] = np.nan
        failure[usable & np.isnan(values).all(axis=1)] = f"the output {name!r} is NaN"
        return values

    def labelled(self, results: Mapping[str, Any], observed: Outputs) -> Outputs:
        """Results of shape (rows, labels), in the form that the chosen output has."""
        return {name: in_form_of(observed[self.output], values) for name, values in results.items()}

    def others(self, observed: Outputs) -> Outputs:
        """The method's other outputs, such as its lags, without its own verdicts."""
        return {
            name: values
            for name, values in observed.items()
            if values.ndim == 1 or isinstance(values, pd.DataFrame)
            if "pvalue" not in name and "reject" not in name and name != self.output
        }


def built_ins(method: Any) -> list[Any]:
    """The method and those that it wraps, from the outside in, as far as they are built in."""
    if not isinstance(method, Method):
        return []
    return [method, *built_ins(getattr(method, "method", None))]


def in_form_of(output: Any, values: Any) -> Any:
    """Values of shape (rows, labels), with the labels of this output if it has any."""
    if output.ndim == 1:
        return values[:, 0]
    labels = getattr(output, "columns", pd.RangeIndex(output[0:1].size, name="position"))
    return pd.DataFrame(values, columns=labels)


def pvalues(at_most: Integers, at_least: Integers, count: Any, tail: Any) -> Floats:
    """From how many of `count` draws lie on each side. The observed value counts as one more."""
    lower, upper = (at_most + 1) / (count + 1), (at_least + 1) / (count + 1)
    both = np.minimum(2 * np.minimum(lower, upper), 1)
    return np.where(count > 0, {"lower": lower, "upper": upper, "both": both}[tail], np.nan)


def mostly_failed(failure: Causes, draws: str) -> str | None:
    """The cause for giving up, if more than half of these draws failed."""
    causes = failure[~worked(failure)]
    if 2 * len(causes) <= len(failure):
        return None
    return f"the method failed on most {draws}: {causes[0]}"
