"""The schemes that resample the data's own residuals or rows."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.dgp.resampling import draws, fitting
from simstudy.dgp.resampling.base import Batch, Purpose, Scheme, World
from simstudy.dgp.resampling.fitted import Fitted
from simstudy.numerics.sums import TREND_TERMS

_WEIGHTS = {"rademacher": draws.RADEMACHER, "normal": draws.NORMAL, "mammen": draws.MAMMEN}
_ALWAYS_KEPT = ("distribution", "coefficients")
_KEPT_IN_BLOCKS = ("autocorrelation", "variance")
_FEWEST_POINTS = 4


@dataclass(frozen=True, kw_only=True)
class _OfData(Scheme):
    d: int = field()
    trend: str | None = None

    def check_options(self) -> None:
        options.whole_number("d", self.d, 0, 1)
        if self.trend is not None:
            options.one_of("trend", self.trend, TREND_TERMS)

    @property
    def fixes_regressors(self) -> bool:
        """Whether draws from (y, X) keep X, and resample the residuals of y on it."""
        return self.d == 0

    @property
    @abstractmethod
    def kind(self) -> int:
        """How its shocks are drawn."""

    @abstractmethod
    def model(self, u: Floats, purpose: Purpose) -> Outputs:
        """The `coefs`, `order`, `residuals`, `failure` and any block `length` for deviations u."""

    def fit(self, batch: Batch, purpose: Purpose) -> tuple[World, Causes]:
        terms, (rows, n), d = (
            TREND_TERMS[self.trend or purpose.trend],
            batch[0].shape[:2],
            int(self.d),
        )
        if n - d < _FEWEST_POINTS:
            raise UnusableSeriesError(f"the series is too short to resample: it has {n} points")
        columns, X = [part.reshape(rows, n, -1) for part in batch], None
        if len(batch) == 2 and self.fixes_regressors:
            if (X := columns[1]).shape[2] + terms >= n:
                raise UnusableSeriesError(
                    "there are too many regressors to leave residuals to resample"
                )
            line = fitting.regression.on_batch((batch[0], X), terms)
            parts = fitting.split.on_batch(line["residuals"][:, :, None], 0, 0)
            parts["path"] = line["fitted"][:, :, None]
        else:
            parts = fitting.split.on_batch(np.concatenate(columns, axis=2), d, terms)
        _require_some(parts, "u")
        found = self.model(parts["u"], purpose)
        world = Fitted(
            shapes=tuple(part.shape[2:] for part in batch),
            d=d,
            terms=terms,
            kind=self.kind,
            path=parts["path"],
            u=parts["u"],
            coefs=found["coefs"],
            settings=np.column_stack([found["order"], found.get("length", np.ones(rows))]),
            residuals=found["residuals"],
            X=X,
        )
        return world, np.where(parts["failure"].astype(bool), parts["failure"], found["failure"])


def _require_some(found: Outputs, name: str) -> None:
    if name not in found:
        raise UnusableSeriesError(f"the scheme failed: {found['failure'][0]}")


def _check_length(length: Any, check: Any = options.whole_number) -> None:
    if length != "auto":
        check("length", length, 1)


def _lengths(length: Any, u: Floats, purpose: Purpose, stationary: bool = False) -> Floats:
    """The block length of each row: the one given, or else the one that suits u."""
    if length == "auto":
        return fitting.longest_block.on_batch(np.nan_to_num(u), stationary, purpose.estimate)
    if length > u.shape[1] / 2:
        raise UnusableSeriesError(
            f"the series is too short: {u.shape[1]} points hold no two blocks of {length:g}"
        )
    return np.full(len(u), float(length))


@dataclass(frozen=True, kw_only=True)
class Sieve(_OfData):
    """Fit an autoregression, and run it on residuals that are drawn with replacement.

    It keeps the autocorrelation of the data, and assumes a constant variance. Several series get a
    vector autoregression. Each draw starts from a random stretch of the data.

    Parameters
    ----------
    d : {0, 1}
        With 1 the differences are resampled and summed again, which imposes a unit root on each
        series, and on y and X alike. With 0 the draws are stationary about the trend; from
        `(y, X)` they keep X, and resample the residuals of y on it.
    trend : {"n", "c", "ct"}, optional
        The deterministic terms that draws keep: none, a level, or a line. By default the method's
        own `trend`. Without one, a test keeps a level, and an estimate from series keeps the line.
    lags : int or {"aic", "bic"}
        The order of the autoregression, or how it is chosen. With 0 the draws are independent. For
        an estimate, a search starts at the method's own number of lags.
    max_lags : int, optional
        The most that a search tries. By default 12 (n / 100)^(1/4), divided among the series.

    References
    ----------
    Bühlmann, P. (1997). Sieve bootstrap for time series. Bernoulli 3, 123-148.

    Chang, Y. and Park, J. Y. (2003). A sieve bootstrap for the test of a unit root. Journal of
    Time Series Analysis 24, 379-400.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> test = methods.Bootstrap(methods.ADF(), resampling.Sieve(d=1))
    >>> test(dgp.ar(np.random.default_rng(1), n=400, phi=0.8), rng=1)["reject"]
    True
    """

    lags: int | str = "aic"
    max_lags: int | None = None

    def check_options(self) -> None:
        super().check_options()
        if isinstance(self.lags, str):
            options.one_of("lags", self.lags, ("aic", "bic"))
        else:
            options.whole_number("lags", self.lags)
        if self.max_lags is not None:
            options.whole_number("max_lags", self.max_lags)
            if not isinstance(self.lags, str):
                raise OptionError("max_lags is for a search: give lags='aic' or 'bic' with it.")

    @property
    def keeps(self) -> tuple[str, ...]:
        return _ALWAYS_KEPT if self.lags == 0 else (*_ALWAYS_KEPT, "autocorrelation")

    @property
    def fits_autoregression(self) -> bool:
        return self.lags != 0

    @property
    def kind(self) -> int:
        return draws.RESAMPLED

    def model(self, u: Floats, purpose: Purpose) -> Outputs:
        (_, m, k), lags = u.shape, 0 if self.d else purpose.lags
        possible = max((m - k - 2) // (k + 1), 0)
        search = self.lags if isinstance(self.lags, str) else "fixed"
        asked = self.lags if search == "fixed" else self.max_lags
        if asked is None:
            schwert = int(12 * ((m + self.d) / 100) ** 0.25 / k)
            most = max(min(schwert, possible // 2), min(lags, possible))
        elif (most := int(asked)) > possible:
            raise UnusableSeriesError(
                f"the series is too short: {m + self.d} points allow a sieve {possible} lags, "
                f"not {most}"
            )
        wild = self.kind in draws.WILD
        found = fitting.autoregression.on_batch(u, most, search, min(lags, most), wild)
        _require_some(found, "coefs")
        return found


@dataclass(frozen=True, kw_only=True)
class ResidualBlocks(Sieve):
    """Fit an autoregression, and run it on blocks of consecutive residuals.

    The blocks keep clusters of volatility, and the covariance of the shocks still varies from draw
    to draw. So it suits orthogonal impulse responses under GARCH, which `Sieve` and `SieveWild` do
    not.

    Parameters
    ----------
    d, trend, lags, max_lags
        As for `Sieve`.
    length : int or "auto"
        The length of a block. `"auto"` is Politis and White's rule for the squared residuals, of
        the series that needs most. For an estimate it is doubled as in `Blocks`, and is at least
        the square root of n.

    References
    ----------
    Brüggemann, R., Jentsch, C. and Trenkler, C. (2016). Inference in VARs with conditional
    heteroskedasticity of unknown form. Journal of Econometrics 191, 69-85.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> band = methods.Bootstrap(methods.VAR(lags=1), resampling.ResidualBlocks(d=0), output="irf")
    >>> y = dgp.var(np.random.default_rng(1), n=200, coefs=[[0.5, 0], [0.3, 0.4]])
    >>> round(float(band(y, rng=1)["irf_se"][0, 0, 0]), 2)
    0.04
    """

    length: Any = "auto"

    def check_options(self) -> None:
        super().check_options()
        _check_length(self.length)

    @property
    def keeps(self) -> tuple[str, ...]:
        return super().keeps if self.length == 1 else (*_ALWAYS_KEPT, *_KEPT_IN_BLOCKS)

    @property
    def kind(self) -> int:
        return draws.MOVING

    def model(self, u: Floats, purpose: Purpose) -> Outputs:
        found = super().model(u, purpose)
        e = found["residuals"]
        largest = np.abs(e).max(axis=1, keepdims=True)
        length = _lengths(self.length, (e / np.where(largest > 0, largest, 1)) ** 2, purpose)
        if purpose.estimate and self.length == "auto":
            # Volatility can last far longer than the weak autocorrelations of squares show.
            m = u.shape[1]
            length = np.minimum(np.maximum(length, m**0.5), m / 3)
        return found | {"length": length}


@dataclass(frozen=True, kw_only=True)
class SieveWild(Sieve):
    """Fit an autoregression, and run it on its residuals, each in its place times a random weight.

    It keeps both the autocorrelation of the data and any change in their variance. The
    autoregression is chosen and fitted on data that are divided by their local standard deviation.

    Parameters
    ----------
    d, trend, lags, max_lags
        As for `Sieve`.
    weights : {"rademacher", "normal", "mammen"}
        A random sign, a standard normal, or Mammen's two points, which keep skewness. Several
        series share the weight at each time.

    References
    ----------
    Cavaliere, G. and Taylor, A. M. R. (2009). Heteroskedastic time series with a unit root.
    Econometric Theory 25, 1228-1276.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> test = methods.Bootstrap(methods.ADF(), resampling.SieveWild(d=1))
    >>> test(dgp.ar(np.random.default_rng(1), n=400, phi=0.8), rng=1)["reject"]
    True
    """

    weights: str = "rademacher"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("weights", self.weights, _WEIGHTS)

    @property
    def keeps(self) -> tuple[str, ...]:
        return (*super().keeps, "variance")

    @property
    def kind(self) -> int:
        return _WEIGHTS[self.weights]


@dataclass(frozen=True, kw_only=True)
class Wild(SieveWild):
    """Multiply each deviation from the trend, or each difference, by a random weight.

    It keeps any change in the variance of the data, and none of their autocorrelation.

    Parameters
    ----------
    d, trend, weights
        As for `SieveWild`.

    References
    ----------
    Cavaliere, G. and Taylor, A. M. R. (2008). Bootstrap unit root tests for time series with
    nonstationary volatility. Econometric Theory 24, 43-71.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> test = methods.Bootstrap(methods.ADF(lags=0), resampling.Wild(d=1))
    >>> test(dgp.ar(np.random.default_rng(1), n=400, phi=0.8), rng=1)["reject"]
    True
    """

    lags: int | str = field(default=0, init=False, repr=False)
    max_lags: int | None = field(default=None, init=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Blocks(_OfData):
    """Join blocks of consecutive observations, which wrap around the end of the data.

    It keeps every kind of dependence within a block. Several series, and y and X, are drawn by
    whole rows.

    Parameters
    ----------
    d, trend
        As for `Sieve`.
    length : int or "auto"
        The length of a block. `"auto"` is Politis and White's rule, for the series that needs most.
        For an estimate it is doubled if the autocorrelation is positive, and is at least twice the
        last significant lag.
    stationary : bool
        Whether lengths are geometric with that mean, as in Politis and Romano (1994).

    References
    ----------
    Politis, D. N. and Romano, J. P. (1994). The stationary bootstrap. Journal of the American
    Statistical Association 89, 1303-1313.

    Politis, D. N. and White, H. (2004). Automatic block-length selection for the dependent
    bootstrap. Econometric Reviews 23, 53-70; corrected by Patton, Politis and White (2009),
    Econometric Reviews 28, 372-375.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> mean = methods.Bootstrap(lambda y: y.mean(), resampling.Blocks(d=0), output="mean")
    >>> found = mean(dgp.ar(np.random.default_rng(1), n=400, phi=0.5), rng=1)
    >>> round(found["mean_se"], 1)
    0.1
    """

    length: Any = "auto"
    stationary: bool = False

    fixes_regressors = False

    def check_options(self) -> None:
        super().check_options()
        options.one_of("stationary", self.stationary, (True, False))
        _check_length(self.length, options.number if self.stationary else options.whole_number)

    @property
    def keeps(self) -> tuple[str, ...]:
        return _ALWAYS_KEPT if self.length == 1 else (*_ALWAYS_KEPT, *_KEPT_IN_BLOCKS)

    @property
    def kind(self) -> int:
        return draws.STATIONARY if self.stationary else draws.CIRCULAR

    def model(self, u: Floats, purpose: Purpose) -> Outputs:
        rows, _, k = u.shape
        return {
            "coefs": np.zeros((rows, 0, k, k)),
            "order": np.zeros(rows),
            "residuals": u,
            "length": _lengths(self.length, u, purpose, bool(self.stationary)),
            "failure": np.full(rows, None),
        }
