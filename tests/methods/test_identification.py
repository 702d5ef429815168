import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa import arima_process, stattools
from statsmodels.tsa.ar_model import AutoReg, ar_select_order

from simstudy.core.errors import OptionError
from simstudy.methods import ACF, AR, PACF, arma_acf, arma_pacf

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def ar2(n, seed=1):
    return 30 + lfilter([1], [1, -0.5, 0.4], np.random.default_rng(seed).normal(size=n))


@pytest.mark.parametrize("lags", [10, 300])
@pytest.mark.parametrize("bands", ["bartlett", "white"])
def test_acf_equals_statsmodels(lags, bands):
    y = ar2(700)
    r, interval = stattools.acf(y, nlags=lags, alpha=0.1, bartlett_confint=bands == "bartlett")
    ours = ACF(lags, level=0.1, bands=bands)(y)
    assert ours["acf"].to_numpy() == pytest.approx(r[1:], abs=1e-12)
    assert ours["band"].to_numpy() == pytest.approx((interval[:, 1] - r)[1:])
    assert (ours["acf"].index.name, list(ours["acf"].index)) == ("lag", list(range(1, lags + 1)))


def test_pacf_equals_statsmodels():
    y = ar2(200)
    partial, interval = stattools.pacf(y, 23, method="ywm", alpha=0.05)
    ours = PACF()(y)
    assert ours["pacf"].to_numpy() == pytest.approx(partial[1:], abs=1e-10)
    assert ours["band"].to_numpy() == pytest.approx((interval[:, 1] - partial)[1:])


def test_the_pacf_of_an_ar2_cuts_off_at_2():
    assert PACF(level=1e-5)(ar2(5000))["cutoff"] == 2


@pytest.mark.parametrize(("phi", "theta"), [((), ()), (0.7, ()), ((), -0.5), ((0.5, -0.3), [0.4])])
def test_theory_equals_statsmodels(phi, theta):
    ar, ma = np.r_[1, -np.array(phi)], np.r_[1, theta]
    assert list(arma_acf(phi, theta, 9)) == pytest.approx(arima_process.arma_acf(ar, ma, 10)[1:])
    assert list(arma_pacf(phi, theta, 9)) == pytest.approx(arima_process.arma_pacf(ar, ma, 10)[1:])


@pytest.mark.parametrize(("phi", "message"), [((0.7, 0.3), "not stationary"), ("a", "finite")])
def test_theory_refuses_what_has_no_acf(phi, message):
    with pytest.raises(OptionError, match=message):
        arma_pacf(phi)


@pytest.mark.parametrize(
    ("trend", "terms"), [("n", []), ("c", ["constant"]), ("ct", ["constant", "slope"])]
)
def test_ar_equals_statsmodels(trend, terms):
    y = ar2(120) + 0.1 * np.arange(120)
    theirs, ours = AutoReg(y, 2, trend=trend).fit(use_t=True), AR(2, trend=trend)(y)
    names = [*terms, "ar1", "ar2"]
    assert [ours[name] for name in names] == pytest.approx(theirs.params)
    assert [ours[f"{name}_se"] for name in names] == pytest.approx(theirs.bse)
    assert ours["sigma"] ** 2 == pytest.approx(theirs.resid @ theirs.resid / (118 - len(names)))


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("seed", range(4))
def test_ar_chooses_statsmodels_order(criterion, seed):
    y = ar2(40, seed)
    ours = AR(criterion, max_order=6)(y)
    assert ours["p"] == len(ar_select_order(y, 6, criterion).ar_lags or ())
    assert [np.isnan(ours[f"ar{lag}"]) for lag in range(1, 7)] == [
        lag > ours["p"] for lag in range(1, 7)
    ]
