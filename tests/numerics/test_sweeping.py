import numpy as np
import pytest

from simstudy import numerics


@pytest.mark.parametrize("k", [1, 5, 6, 7, 8, 9, 15, 16, 17, 30])
@pytest.mark.parametrize("own_share", [1, 1e-1, 1e-2, 3e-3, 1e-3, 1e-5])
def test_ols_keeps_its_digits_at_any_width_and_on_both_sides_of_the_switch(k, own_share):
    rng = np.random.default_rng(k)
    X, y = rng.normal(size=(90, 1)) + own_share * rng.normal(size=(90, k)), rng.normal(size=(90, 3))
    units = 10.0 ** rng.integers(-20, 20, k)
    q, r = np.linalg.qr(X)
    residuals, inverse = y - q @ (q.T @ y), np.linalg.inv(r)
    cov = (residuals**2).sum(axis=0)[:, None, None] / (90 - k) * (inverse @ inverse.T)
    fit = numerics.ols(y, X * units)
    for ours, theirs in (
        (fit.coef * units[:, None], inverse @ q.T @ y),
        (fit.residuals, residuals),
        (fit.cov * units * units[:, None], cov),
        (fit.t, inverse @ q.T @ y / np.sqrt(np.diagonal(cov, axis1=1, axis2=2).T)),
    ):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9 * np.abs(theirs).max())
