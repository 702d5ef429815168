"""Plain functions in the styles of public replication code and course notes, to try `@compiled` on.

They were written without regard to what compiles. Keep it so: mend the compiler, not the function.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.corpus import libraries, likelihoods, loops, matrices, processes


class Entry(NamedTuple):
    """A function and its length of series. A method has `data(rng, n)`, which makes its input."""

    function: Callable[..., Any]
    n: int
    data: Callable[..., Any] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def is_process(self) -> bool:
        return self.data is None


def walk(rng, n):
    return rng.normal(size=n).cumsum()


def noisy_walk(rng, n):
    return 0.5 * walk(rng, n) + rng.normal(size=n)


def two_walks(rng, n):
    return walk(rng, n), walk(rng, n)


def three_walks(rng, n):
    return rng.normal(size=(n, 3)).cumsum(axis=0)


def regression(rng, n):
    x = processes.arma_lists(rng, n)
    return 0.2 * x + rng.normal(size=n), x


def returns(rng, n):
    r, variance = rng.normal(size=n), 1.0
    for t in range(n):
        r[t] *= variance**0.5
        variance = 0.05 + 0.1 * r[t] ** 2 + 0.85 * variance
    return r


def heavy_tails(rng, n):
    return rng.standard_t(4, n)


def regimes(rng, n):
    high = (rng.random(n) < 0.08).cumsum() % 2 == 1
    return np.where(high, rng.normal(1, 0.7, n), rng.normal(-1, 1.2, n))


def factors(rng, n):
    return rng.normal(size=(n, 3)) @ rng.normal(size=(3, 40)) + rng.normal(size=(n, 40))


arma, var, counts = processes.arma_lists, processes.var2, processes.integer_ar

CORPUS = [
    Entry(processes.ar1_global, 200),
    Entry(processes.arma_lists, 200),
    Entry(processes.garch_t, 1000),
    Entry(processes.markov_switching, 200),
    Entry(processes.stochastic_volatility, 500),
    Entry(processes.var2, 200),
    Entry(processes.predictive_system, 250),
    Entry(processes.fractional_noise, 250),
    Entry(processes.jump_diffusion, 500),
    Entry(processes.filtered_skewed, 200),
    Entry(processes.integer_ar, 200),
    Entry(processes.smooth_transition, 200),
    Entry(processes.cointegrated_frame, 200),
    Entry(processes.dynamic_panel, 20),
    Entry(loops.mann_kendall, 100, arma),
    Entry(loops.sen_slope, 100, arma),
    Entry(loops.ljung_box, 250, returns),
    Entry(loops.equal_accuracy, 200, arma),
    Entry(loops.hurst, 512, arma),
    Entry(loops.variance_ratio, 500, walk),
    Entry(loops.kpss_by_hand, 200, arma),
    Entry(loops.block_bootstrap_mean, 200, arma),
    Entry(loops.wild_unit_root, 100, walk),
    Entry(loops.permutation_entropy, 500, arma),
    Entry(loops.holt_grid, 120, noisy_walk),
    Entry(loops.mean_shifts, 300, regimes),
    Entry(loops.log_periodogram, 512, arma),
    Entry(matrices.dfgls_maic, 200, walk),
    Entry(matrices.newey_west_matrix, 150, regression),
    Entry(matrices.var_responses, 200, var),
    Entry(matrices.var_order, 200, var),
    Entry(matrices.johansen_trace, 200, three_walks),
    Entry(matrices.sup_adf, 200, walk),
    Entry(matrices.threshold_search, 200, arma),
    Entry(matrices.drifting_slope, 200, regression),
    Entry(matrices.gibbs_ar2, 150, arma),
    Entry(matrices.factor_count, 100, factors),
    Entry(libraries.chow_search, 120, arma),
    Entry(libraries.spurious, 100, two_walks),
    Entry(libraries.granger, 200, var),
    Entry(libraries.arch_lm, 500, returns),
    Entry(libraries.integration_order, 200, walk),
    Entry(libraries.engle_granger, 200, two_walks),
    Entry(libraries.local_projections, 200, var),
    Entry(libraries.value_at_risk, 1000, returns),
    Entry(libraries.out_of_sample, 180, regression),
    Entry(likelihoods.garch_fit, 1000, returns),
    Entry(likelihoods.arma_css, 200, arma),
    Entry(likelihoods.local_level_fit, 150, noisy_walk),
    Entry(likelihoods.switching_fit, 200, regimes),
    Entry(likelihoods.whittle, 500, arma),
    Entry(likelihoods.student_fit, 500, heavy_tails),
    Entry(likelihoods.poisson_autoregression, 200, counts),
    Entry(likelihoods.learning, 200, arma),
]
