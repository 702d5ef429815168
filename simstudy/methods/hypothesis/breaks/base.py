"""What the tests of a regression's stability share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError
from simstudy.methods.hypothesis.base import TabulatedTest


@dataclass(frozen=True, kw_only=True)
class StabilityTest(TabulatedTest):
    """A test that a series' mean, or the coefficients of a regression, never change."""

    takes = ("series", "pair")
    tail = "upper"
    null_differences = 0

    intercept: bool = True

    def check_options(self) -> None:
        super().check_options()
        options.one_of("intercept", self.intercept, (True, False))

    @abstractmethod
    def test(self, y: Floats, X: Floats) -> Outputs:
        """The outputs, given regressors that include any constant."""

    def compute(self, y: Floats, X: Floats | None = None) -> Outputs:
        ones = np.broadcast_to(1.0, (*y.shape, 1))
        if X is not None:
            return self.test(y, np.concatenate([ones, X], axis=2) if self.intercept else X)
        if not self.intercept:
            raise OptionError("intercept=False needs the pair (y, X): a series has only its mean.")
        return self.test(y, ones)
