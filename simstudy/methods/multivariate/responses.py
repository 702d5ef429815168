"""The options and outputs that the estimators of impulse responses share."""

from dataclasses import dataclass
from typing import Any

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.multivariate.base import labelled, require_columns

MAX_HORIZON = 200  # the time for a VAR's standard errors grows with its cube


@dataclass(frozen=True, kw_only=True)
class ResponseOptions:
    """Which responses to give, and the level of their intervals. See `VAR`."""

    horizon: int = 10
    response: int | None = None
    shock: int | None = None
    level: float = 0.05

    def check_response_options(self) -> None:
        options.whole_number("horizon", self.horizon, 0, MAX_HORIZON)
        options.number("level, the chance that an interval misses,", self.level, 1e-12, 0.5)
        for name in ("response", "shock"):
            if getattr(self, name) is not None:
                options.whole_number(name, getattr(self, name))

    def response_axes(self, rows: Floats) -> dict[str, range]:
        axes = {"h": range(int(self.horizon) + 1)}
        for name in ("response", "shock"):
            if (column := getattr(self, name)) is None:
                axes[name] = range(rows.shape[2])
            else:
                require_columns(rows, name, column)
                axes[name] = range(int(column), int(column) + 1)
        return axes


def with_intervals(name: str, values: Floats, se: Floats, quantile: Any, **axes: range) -> Outputs:
    margin = quantile * se
    parts = {"": values, "_se": se, "_lower": values - margin, "_upper": values + margin}
    return {name + suffix: labelled(part, **axes) for suffix, part in parts.items()}
