"""How often something happens."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from simstudy.analysis import groups
from simstudy.analysis.levels import listed, text
from simstudy.analysis.measures.base import Average, Labelled, Measure
from simstudy.analysis.measures.view import Truth, View, is_text
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, StudyError


@dataclass(frozen=True)
class Rate(Average):
    """How often a boolean output is true, with Wilson's interval.

    For any other output, say what counts: that it `equals` a value (or one of a list), that it
    equals the `truth`, or that it is strictly `above` a limit, `below` one, or `outside` a pair.
    Several conditions must all hold. Limits are given as a truth is: by name, as a constant or as
    a function of the parameters.
    """

    _: KW_ONLY
    equals: Any = None
    truth: Truth | None = None
    above: Truth | None = None
    below: Truth | None = None
    outside: tuple[Truth, Truth] | None = None

    is_rate: ClassVar[bool] = True

    def __post_init__(self) -> None:
        pair = self.outside
        if pair is not None and not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise OptionError(f"outside is a lower and an upper limit, not {pair!r}.")
        super().__post_init__()

    @property
    def truths(self) -> list[Any]:
        given = [self.truth, self.above, self.below, *(self.outside or ())]
        return [truth for truth in given if truth is not None]

    def terms(self, view: View, output: str) -> Floats:
        if self.equals is None and not self.truths:
            return _events(view, output)
        events = np.where(view.output(output).isna(), np.nan, 1.0)
        if self.equals is not None:
            events *= self._equals(view, output)
        if self.truth is not None:
            events *= _is_truth(view, output, self.truth)
        if self.above is not None:
            events *= _exceeds(view.numbers(output), view.truth(self.above))
        if self.below is not None:
            events *= _exceeds(view.truth(self.below), view.numbers(output))
        if self.outside is not None:
            values, (low, high) = view.numbers(output), map(view.truth, self.outside)
            events *= np.maximum(_exceeds(low, values), _exceeds(values, high))
        return events

    def _equals(self, view: View, output: str) -> np.ndarray:
        values = view.output(output)
        wanted = list(self.equals) if isinstance(self.equals, tuple) else listed(self.equals)
        if values.notna().any() and not any(isinstance(v, str) == is_text(values) for v in wanted):
            raise StudyError(
                f"{view.method}'s output {output!r} has values such as "
                f"{text(values.dropna().iloc[0])}, and can never equal {self.equals!r}. "
                "To compare it with a parameter, use truth=."
            )
        if is_text(values):
            return values.isin(wanted).to_numpy()
        return np.isin(view.numbers(output), [v for v in wanted if not isinstance(v, str)])


@dataclass(frozen=True)
class Share(Measure):
    """The share of replicates that gave each value of a text, boolean or whole-number output.

    The summary names the value in its column `category`.
    """

    is_rate: ClassVar[bool] = True

    def estimate(self, view: View, output: str) -> Labelled:
        values = view.output(output)
        whole = values.dtype == float
        if whole and (values.dropna() % 1 != 0).any():
            raise StudyError(
                f"{view.method}'s output {output!r} has fractions, so its values are not "
                "categories. Use Rate with above= or below=, or Quantile."
            )
        codes, categories = pd.factorize(values)
        cells = len(view.groups.cells)
        places = (codes + 1) * cells + view.groups.repeat(np.arange(cells))
        counts = np.bincount(places, minlength=(len(categories) + 1) * cells).reshape(-1, cells)
        present = view.groups.sizes - counts[0]
        for category, count in zip(categories.tolist(), counts[1:], strict=True):
            label = int(category) if whole else category
            yield {"category": label}, groups.proportion(count.astype(float), present)


def _events(view: View, output: str) -> Floats:
    values = view.numbers(output)
    odd = values * (1 - values) != 0
    if odd.any() and (others := values[odd & ~np.isnan(values)]).size:
        raise StudyError(
            f"Rate needs an output that is true or false, and {view.method}'s {output!r} has "
            f"values such as {others[0]:.4g}. Use Mean, or say what counts with above=, below=, "
            "equals= or truth=."
        )
    return values


def _exceeds(larger: Floats, smaller: Floats) -> Floats:
    return np.where(np.isnan(larger) | np.isnan(smaller), np.nan, larger > smaller)


def _is_truth(view: View, output: str, truth: Truth) -> Floats:
    values = view.output(output)
    if not is_text(values):
        expected = view.truth(truth)
        same = np.isclose(view.numbers(output), expected, rtol=1e-11, atol=0)
        return np.where(np.isnan(expected), np.nan, same)
    expected = view.truth_values(truth)
    known = pd.notna(expected)
    if known.any() and not any(isinstance(value, str) for value in expected):
        raise StudyError(
            f"{view.method}'s output {output!r} is text, and can never equal a truth such as "
            f"{text(expected[known][0])}."
        )
    return np.where(known, values.to_numpy(dtype=object) == expected, np.nan)
