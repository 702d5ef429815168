"""Exponential smoothing as a method and a forecaster."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.methods.failures import require_length
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.ets import classic, maximum_likelihood
from simstudy.methods.forecasting.ets.fits import CRITERIA, ETSFits
from simstudy.methods.forecasting.ets.selection import Optimiser, fit_best
from simstudy.numerics.ets.forms import Form, candidates, parse

MAX_PERIOD = 400
OPTIMISERS = {
    "ml": Optimiser(maximum_likelihood.optimise, as_in_r=False),
    "classic": Optimiser(classic.optimise, as_in_r=True),
}


@dataclass(frozen=True)
class ETS(Forecaster):
    """Exponential smoothing state space models, chosen by an information criterion.

    The series may have missing values (NaN).

    Parameters
    ----------
    period : int
        The points in a season, up to 400; 1 means none.
    optimizer : {"ml", "classic"}
        `"ml"` finds the maximum of the likelihood, whatever the units of the data, and allows
        multiplicative errors only where every one-step forecast is positive. `"classic"` follows
        the search of R's `ets()`, which often stops short of the maximum, and so reproduces
        results that were published with R. It also treats gaps as R does, which finds many false
        trends: see the manual.
    model : str
        The error (A or M), the trend (N, A or Ad, for damped) and the season (N, A or M), as in
        `"AAdN"` or `"ETS(A,Ad,N)"`; a part that is `"Z"` is chosen. A choice leaves out the
        multiplicative forms unless every value is positive, and the forms that have too many
        parameters for the series.
    damped : bool, optional
        As in R: False leaves out the damped trends, and True allows only those.
    criterion : {"aicc", "aic", "bic"}
        What the choice minimises, as R's `ic`.

    Returns
    -------
    model
        As `"ETS(A,Ad,N)"`.
    trend, damped, seasonal
        Whether it has a trend (damped or not), damping and a season.
    aicc, aic, bic, loglik
        From the full Gaussian likelihood.
    alpha, beta, gamma, phi
        NaN where the form has none.
    sigma
        The standard deviation of the errors, or of the relative errors if they are multiplicative.

    References
    ----------
    Hyndman, R. J., Koehler, A. B., Ord, J. K. and Snyder, R. D. (2008). Forecasting with
    Exponential Smoothing: The State Space Approach. Springer.

    Examples
    --------
    >>> from simstudy import methods
    >>> methods.ETS().forecast(range(1, 21), 2)["mean"].round(2).tolist()
    [21.0, 22.0]
    """

    period: int = 1
    _: KW_ONLY
    optimizer: Literal["ml", "classic"] = "ml"
    model: str = "ZZZ"
    damped: bool | None = None
    criterion: Literal["aicc", "aic", "bic"] = "aicc"
    takes_gaps = True

    def check_options(self) -> None:
        options.whole_number("period", self.period, 1, MAX_PERIOD)
        options.one_of("optimizer", self.optimizer, OPTIMISERS)
        options.one_of("damped", self.damped, (None, True, False))
        options.one_of("criterion", self.criterion, CRITERIA)
        self._candidates()

    def fit_rows(self, rows: Floats) -> ETSFits:
        period, forms = int(self.period), self._candidates()
        needed = [form.parameter_count(period) + 2 for form in forms]  # for a finite AICc
        require_length(rows, needed[0], str(forms[0]))
        forms = tuple(form for form, n in zip(forms, needed, strict=True) if n <= rows.shape[1])
        return fit_best(rows, forms, period, OPTIMISERS[self.optimizer], self.criterion)

    def _candidates(self) -> tuple[Form, ...]:
        return candidates(parse(self.model), int(self.period), self.damped)
