"""What a combination, a race or a backtest declares follows from the forecasters that it holds."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.core.errors import OptionError
from simstudy.core.protocol import Param
from simstudy.methods.base import Method
from simstudy.methods.forecasting.base import Forecaster, ForecasterWithContext
from simstudy.methods.forecasting.custom import as_forecaster


class Holding(Method):
    """A method that runs forecasters of one series. Regressors reach those that ask for them."""

    takes: Any = ("series", "pair")

    @abstractmethod
    def held(self) -> Sequence[Any]:
        """The forecasters, as the user gave them."""

    def members(self) -> list[Forecaster]:
        return [as_forecaster(each) for each in self.held() if not isinstance(each, Param)]

    def check_options(self) -> None:
        for member in self.members():
            if "series" not in member.takes:
                raise OptionError(
                    f"{type(self).__name__} takes forecasters of one series, and {member.label} is "
                    "not: score it with against_future."
                )

    @property
    def random(self) -> bool:
        return any(member.random for member in self.members())

    @property
    def takes_gaps(self) -> bool:
        return any(member.takes_gaps for member in self.members())


@dataclass(frozen=True)
class Holder(Holding, ForecasterWithContext):
    """A forecaster that is made of others."""

    @property
    def takes(self) -> tuple[str, ...]:
        asked = any("pair" in member.takes for member in self.members())
        return ("series", "pair") if asked else ("series",)

    @property
    def uses_dates(self) -> bool:
        return any(member.uses_dates for member in self.members())
