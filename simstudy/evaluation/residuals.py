"""Whether a model's residuals look like white noise."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Outputs
from simstudy.core.calendars import index_of
from simstudy.evaluation.figures import draw_residuals
from simstudy.evaluation.one_forecast import one_series
from simstudy.methods.forecasting.fitted_model import FittedModel
from simstudy.methods.hypothesis.diagnostics import LjungBox
from simstudy.methods.regression.identification import ACF

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class ResidualCheck:
    """What `check_residuals` returns. Printing it gives the verdict, and `.plot()` the pictures.

    Attributes
    ----------
    model : str
    residuals : Series
    acf : DataFrame
        The columns `acf` and `band`, by lag.
    ljung_box : dict
        The outputs of `LjungBox`.

    Examples
    --------
    >>> from simstudy import evaluation
    >>> evaluation.check_residuals([1, -1] * 20).ljung_box["reject"]
    True
    """

    model: str
    residuals: pd.Series
    acf: pd.DataFrame
    ljung_box: Outputs

    @property
    def verdict(self) -> str:
        """The Ljung-Box test, in a sentence."""
        test = self.ljung_box
        pvalue = "p < 0.001" if test["pvalue"] < 0.001 else f"p = {test['pvalue']:.3f}"
        finding = "Autocorrelation remains" if test["reject"] else "No sign of autocorrelation"
        return (
            f"{finding}: Ljung-Box Q = {test['statistic']:.1f} at {test['lags']} lags, "
            f"{test['df']} degrees of freedom, {pvalue}."
        )

    def plot(self) -> "Figure":
        """The residuals over time, their autocorrelations and their distribution."""
        return draw_residuals(self.residuals, self.acf, f"Residuals: {self.model}", self.verdict)

    def __repr__(self) -> str:
        mean, deviation = self.residuals.mean(), self.residuals.std()
        return (
            f"{self.residuals.count()} residuals ({self.model}): mean {mean:.4g}, standard "
            f"deviation {deviation:.4g}\n{self.verdict}"
        )


def check_residuals(
    model: FittedModel | ArrayLike, *, lags: int | None = None, period: int = 1, level: float = 0.05
) -> ResidualCheck:
    """The time plot, ACF, distribution and Ljung-Box test of a fitted model, or of residuals.

    In a study, the same test is `LjungBox(model=forecaster)`. Gaps are closed up.

    Parameters
    ----------
    model : FittedModel or array-like
    lags : int, optional
        Of the test; by default as `LjungBox` chooses them.
    period : int
        The number of points in a season.
    level : float
        The size of the test.

    Returns
    -------
    ResidualCheck

    Examples
    --------
    >>> from simstudy import evaluation, methods
    >>> check = evaluation.check_residuals(methods.Mean().fit(range(40)))
    >>> check.verdict[:23]
    'Autocorrelation remains'
    """
    period = options.whole_number("period", period, 1)
    if isinstance(model, FittedModel):
        name, given = model.summary().splitlines()[0], model.residuals
    else:
        name, given = "as given", model
    residuals = pd.Series(one_series(given, with_gaps=True)[0], index_of(given), name="residual")
    seen = residuals.dropna().to_numpy()
    n, tested = len(seen), model if isinstance(model, FittedModel) else seen
    test = LjungBox("auto" if lags is None else lags, period=period, level=level)(tested)
    shown = min(max(test["lags"], 2 * period, int(10 * np.log10(n))), n - 1)
    correlations = ACF(shown, bands="white", level=level)(seen)
    acf = pd.DataFrame({column: correlations[column] for column in ("acf", "band")})
    return ResidualCheck(name, residuals, acf, test)
