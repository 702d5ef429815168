"""The Ljung-Box test of autocorrelation in a series or in a model's residuals."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import only_row, worked
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.fits import Fits
from simstudy.methods.forecasting.fitted_model import FittedModel
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.methods.hypothesis.lag_rules import SCHWERT, check_lags, require_points, schwert_lags
from simstudy.numerics.conventions import ROUNDING


@compiled
def portmanteau(y: Floats, m: int, demean: bool, box_pierce: bool) -> Outputs:
    """Q = n (n + 2) times the sum of r(k)² / (n - k), or Box and Pierce's n times that of r(k)²."""
    n, r, Q = float(len(y)), numerics.autocorrelations(y, m, demean), 0.0
    for k in range(1, m + 1):
        Q += n * r[k] ** 2 * (1.0 if box_pierce else (n + 2) / (n - k))
    return {"statistic": Q}


@dataclass(frozen=True)
class LjungBox(HypothesisTest):
    """The Ljung-Box test. The null hypothesis is no autocorrelation up to `lags`.

    Residuals have fewer degrees of freedom than lags: one less for each AR or MA coefficient. To
    have them counted, call the test on a fitted model, or give a `model`. A model's residuals are
    first brought to one variance: multiplicative ETS errors are taken as shares of the forecast,
    the first ARIMA errors are scaled down, and a transform is not undone. Where the model has
    been fitted through gaps, its residuals are joined up.

    Parameters
    ----------
    lags : int, "auto", "l4" or "l12"
        `"auto"` is 10 or two periods, whichever is more, but at most n / 5. l4 and l12 are as in
        `ADF`. A rule leaves at least three degrees of freedom, and as many as the coefficients
        take.
    period : int
        The number of seasons, for `"auto"`.
    model : forecaster, optional
        It is fitted to each series, and its residuals are tested.
    fitted : int, optional
        The number of coefficients, for residuals from elsewhere.
    box_pierce : bool
        Use the statistic of Box and Pierce, which has no small-sample weights.
    demean : bool
        Take autocorrelations around the mean, or else around zero.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
        The p-value is chi-squared.
    reject : bool
    lags, df : int

    References
    ----------
    Ljung, G. M. and Box, G. E. P. (1978). On a measure of lack of fit in time series models.
    Biometrika 65, 297-303.

    Box, G. E. P. and Pierce, D. A. (1970). Distribution of residual autocorrelations in
    autoregressive-integrated moving average time series models. Journal of the American
    Statistical Association 65, 1509-1526.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> found = methods.LjungBox(period=12, fitted=2)(np.random.default_rng(1).normal(size=200))
    >>> found["lags"], found["df"]
    (24, 22)
    """

    tail = "upper"
    null_differences = 0
    null_restricts = "autocorrelation"

    lags: int | str = "auto"
    _: dataclasses.KW_ONLY
    period: int = 1
    model: Forecaster | None = None
    fitted: int | None = None
    box_pierce: bool = False
    demean: bool = True

    def check_options(self) -> None:
        super().check_options()
        check_lags(self.lags, ("auto", *SCHWERT))
        options.whole_number("period", self.period, 1)
        options.one_of("box_pierce", self.box_pierce, (False, True))
        options.one_of("demean", self.demean, (False, True))
        fitted = 0 if self.fitted is None else options.whole_number("fitted", self.fitted)
        if not isinstance(self.lags, str) and self.lags <= fitted:
            raise OptionError(_too_few(self.lags, fitted))
        if not isinstance(self.model, Forecaster | None):
            raise OptionError(
                f"model must be a forecaster such as ARIMA(), not a {type(self.model).__name__}. "
                "To test a fitted model, call the test on it."
            )

    @property
    def takes_gaps(self) -> bool:
        return self.model is not None and self.model.takes_gaps

    def __call__(self, y: ArrayLike | FittedModel, rng: Any = None, **named: Any) -> Outputs:
        if isinstance(y, FittedModel):
            return only_row(self._test_fits(y.fits, y.y[None]))
        return super().__call__(y, rng, **named)

    def compute(self, rows: Floats) -> Outputs:
        if self.model is None:
            return self._test(rows, int(self.fitted or 0))
        return self._test_fits(self.model.fit_rows(rows), rows)

    def _test(self, rows: Floats, fitted: int) -> Outputs:
        lags = _lags(self.lags, self.period, fitted, rows.shape[1])
        found = portmanteau.on_batch(rows, lags, bool(self.demean), bool(self.box_pierce))
        statistic, failure = found.get("statistic", np.full(len(rows), np.nan)), found["failure"]
        used = np.full(len(rows), lags)
        pvalue = scipy.special.chdtrc(lags - fitted, statistic)
        return self.decide(statistic, pvalue, lags=used, df=used - fitted, failure=failure)

    def _test_fits(self, fits: Fits, rows: Floats) -> Outputs:
        residuals, failure = fits.residuals(), fits.failure.copy()
        size = np.abs(np.nan_to_num(residuals)).max(axis=1)
        exact = size <= ROUNDING * np.fmax.reduce(np.abs(rows), axis=1)
        failure[exact & worked(failure)] = "the model is a perfect fit: it leaves no noise"
        residuals = fits.innovations()
        (statistic, pvalue), (lags, df) = (
            np.full((2, len(rows)), np.nan),
            np.zeros((2, len(rows)), int),
        )
        outputs = self.decide(statistic, pvalue, lags=lags, df=df, failure=failure)

        # Automatic models differ in how many residuals and coefficients they have.
        groups: dict[tuple[int, int], list[int]] = {}
        seen = ~np.isnan(residuals)
        for row in np.flatnonzero(worked(failure)).tolist():
            fitted = fits.arma_terms(row) if self.fitted is None else self.fitted
            groups.setdefault((seen[row].sum(), int(fitted)), []).append(row)
        for (count, fitted), members in groups.items():
            try:
                found = self._test(
                    residuals[members][seen[members]].reshape(len(members), count), fitted
                )
            except UnusableSeriesError as error:
                found = {"failure": str(error)}
            for name, values in found.items():
                outputs[name][members] = values
        return outputs


def _lags(asked: int | str, period: int, fitted: int, n: int) -> int:
    if isinstance(asked, str):
        require_points(n, fitted + 3, "LjungBox")
        usual = min(max(10, 2 * int(period)), n // 5)
        wanted = usual if asked == "auto" else schwert_lags(asked, n)
        # With fewer degrees of freedom than these, the test rejects a large model far too often.
        lags = min(max(wanted, fitted + max(fitted, 3) if fitted else 1), n - 1)
    else:
        lags = int(asked)
        require_points(n, max(lags + 1, 3), f"LjungBox with {lags} lags")
        if lags <= fitted:
            raise UnusableSeriesError(_too_few(lags, fitted))
    return lags


def _too_few(lags: int, fitted: int) -> str:
    return f"lags must be more than the {fitted} fitted coefficients, not {lags}."
