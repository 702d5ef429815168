"""The forms of the ETS family, and their names."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from simstudy.core.errors import OptionError

_NAME = re.compile(r"([AMZ]),?(N|AD|A|Z),?([NAMZ])")


class Form(NamedTuple):
    """The error is "A" or "M"; the trend "N", "A" or "Ad"; the season "N", "A" or "M"."""

    error: str
    trend: str
    season: str

    def __str__(self) -> str:
        return f"ETS({self.error},{self.trend},{self.season})"

    @property
    def needs_positive_data(self) -> bool:
        return "M" in (self.error, self.season)

    def parameter_count(self, period: int) -> int:
        """Smoothing parameters, free initial states and the variance."""
        return {"N": 3, "A": 5, "Ad": 6}[self.trend] + (0 if self.season == "N" else period)


def parse(model: object) -> Form:
    """The parts of a name such as "AAdN" or "ETS(A,Ad,N)". Any of them may be "Z"."""
    letters = "".join(model.upper().split()) if isinstance(model, str) else ""
    if letters.startswith("ETS(") and letters.endswith(")"):
        letters = letters[4:-1]
    if not (match := _NAME.fullmatch(letters)):
        raise OptionError(
            f"model cannot be {model!r}. Name the error (A or M), the trend (N, A or Ad) and the "
            "season (N, A or M), as in 'AAdN' or 'ETS(A,Ad,N)'."
        )
    return Form(*(part.capitalize() for part in match.groups()))


def require_period(form: Form, period: int) -> None:
    if form.season in "AM" and period < 2:
        raise OptionError(f"{form} has a season, so it needs a period of 2 or more.")


@functools.cache
def candidates(pattern: Form, period: int, damped: bool | None = None) -> tuple[Form, ...]:
    """The forms that match a pattern, in the order in which they win ties."""
    require_period(pattern, period)
    seasons = "NAM" if period > 1 else "N"
    forms = tuple(
        Form(error, trend, season)
        for season in _matching(pattern.season, seasons)
        for error in _matching(pattern.error, "M" if season == "M" else "AM")
        for trend in _trends(pattern, damped)
    )
    if not forms:
        raise OptionError(
            f"{pattern} cannot be fitted: additive errors with a multiplicative season are "
            "numerically unstable. Use multiplicative errors."
        )
    return forms


def _trends(pattern: Form, damped: bool | None) -> list[str]:
    """As in R, `damped=True` damps a named trend, and rules out having none."""
    allowed = {None: ("N", "A", "Ad"), False: ("N", "A"), True: ("Ad",)}[damped]
    trends = _matching("Ad" if damped and pattern.trend == "A" else pattern.trend, allowed)
    if not trends:
        has = "no trend to damp" if damped else "a damped trend"
        raise OptionError(f"{pattern} has {has}, so it cannot go with damped={damped}.")
    return trends


def _matching(wanted: str, parts: Iterable[str]) -> list[str]:
    return [part for part in parts if wanted in ("Z", part)]
