"""What plots, published tables and findings share: each reads some of a study's estimates."""

from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.analysis.descriptions import Described
from simstudy.analysis.indexed import Where
from simstudy.analysis.levels import listed
from simstudy.analysis.measures.base import Measure
from simstudy.core.errors import OptionError, StudyError, suggest


class Reader(Described):
    """It tells what it names, so that a mistake is found before the run."""

    where: Where | None

    @property
    def measure_names(self) -> list[str]:
        return []

    @property
    def dimensions(self) -> list[str]:
        """Every parameter and label that it names."""
        return list(self.where or {})

    @property
    def dimension_or_measure(self) -> str:
        """The one of its `dimensions`, if any, that may name a measure instead."""
        return ""

    @property
    def named_methods(self) -> list[str]:
        return listed((self.where or {}).get("method", []))

    def check(self, measures: Mapping[str, Measure]) -> None:
        """Refuse names that are not among the study's `measures`, and measures that do not suit."""
        for name in (name for name in self.measure_names if name not in measures):
            raise StudyError(f"{name!r} is not a measure of the study. {suggest(name, measures)}")
        self.check_kinds({name: measures[name] for name in self.measure_names})

    def check_kinds(self, measures: Mapping[str, Measure]) -> None:
        """Refuse any of the measures that it names if it cannot read them."""


def require_dicts(**given: Any) -> None:
    for option, value in given.items():
        if not isinstance(value, Mapping | None):
            raise OptionError(f"{option} must be a dict, not {value!r}.")


def require_fractions(measures: Mapping[str, Measure], values: Iterable[float | None]) -> None:
    """Refuse a percentage given for a rate. An axis may well end a little above 1."""
    if all(measure.is_rate for measure in measures.values()):
        for value in (value for value in values if value is not None and value >= 2):
            raise StudyError(f"A rate is a fraction: write {value / 100:g} for {value:g}%.")
