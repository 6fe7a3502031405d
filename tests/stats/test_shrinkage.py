"""Empirical Bayes and combinations, against dense algebra, statsmodels and simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import expit, softmax
from statsmodels.stats.meta_analysis import combine_effects

from abkit.model.prior import Belief
from abkit.stats import beliefs, combination, shrinkage
from benchmarks import histories

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
PRIOR = Belief(np.array([0.8, 0.2]), np.array([0.01, 0.0]), np.array([0.02, 0.2]) ** 2)


@quick
@given(st.integers(0, 1000), st.integers(1, 5))
def test_posterior_is_that_of_the_full_covariance_matrix(seed, variants):
    rng = np.random.default_rng(seed)
    values, own, shared = rng.normal(0, 0.1, variants), rng.uniform(1e-4, 4e-3, variants), 1e-3
    mean, log_scale, log_tail, link, _ = parameters = np.array([0.01, np.log(0.05), np.log(0.5), rng.normal(), 0.3])
    seen = shrinkage.Observed(np.zeros(variants, int), values, np.full(variants, shared), own)
    [found], fits = shrinkage.posteriors(seen, parameters[None]), []
    for n, node in enumerate(shrinkage.NODES):
        prior = np.exp(2 * (log_scale + np.exp(log_tail) * node)) * (expit(link) + expit(-link) * np.eye(variants))
        total = prior + shared + np.diag(own)
        gain = prior @ np.linalg.inv(total)
        fits.append(stats.multivariate_normal(np.full(variants, mean), total).logpdf(values) - node**2 / 2)
        assert found.means[:, n] == pytest.approx(mean + gain @ (values - mean))
        assert found.variances[:, n] == pytest.approx(np.diag(prior - gain @ prior))
    assert found.weights[0] == pytest.approx(softmax(fits))


def test_spread_of_normal_lifts_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.01, 0.04, 600) ** 2
    values = rng.normal(0.005, np.sqrt(0.03**2 + noise))
    seen = shrinkage.Observed(np.arange(600), values, noise / 2, noise / 2)
    prior = shrinkage.prior_of(seen, shrinkage.fit(seen))
    peer = combine_effects(values, noise, method_re="iterated")
    assert prior.weights @ prior.variances == pytest.approx(peer.tau2, rel=0.08)
    assert prior.means[0] == pytest.approx(peer.mean_effect_re, abs=3e-4)


@quick
@given(st.floats(-0.4, 0.4), st.floats(0.01, 0.1))
def test_updated_belief_agrees_with_numerical_integration(value, error):
    grid = np.linspace(-1.5, 1.5, 60_001)
    density = PRIOR.weights @ stats.norm.pdf(grid, PRIOR.means[:, None], np.sqrt(PRIOR.variances)[:, None])
    density *= stats.norm.pdf(value, grid, error)
    density /= integrate.trapezoid(density, grid)
    belief, lift = beliefs.updated(PRIOR, value, error**2), np.expm1(grid)
    assert beliefs.moments(belief)[0] == pytest.approx(integrate.trapezoid(density * lift, grid), abs=1e-6)
    for sign in (1, -1):
        loss = integrate.trapezoid(density * np.maximum(-sign * lift, 0), grid)
        assert beliefs.expected_loss(belief, sign) == pytest.approx(loss, abs=1e-6)
    under = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert beliefs.quantile(belief, 0.9) == pytest.approx(np.interp(0.9, under, lift), abs=1e-4)


def test_spread_is_recovered_and_the_winners_curse_removed():
    spread, true_sum, raw_sum, shrunk_sum, coverage, _ = histories.recovery(25, 60, 5)
    assert spread == pytest.approx(0.03, rel=0.12) and 0.92 < coverage < 0.98
    assert raw_sum > 1.2 * true_sum and shrunk_sum == pytest.approx(true_sum, rel=0.15)


def test_line_with_no_ridge_is_weighted_least_squares():
    rng = np.random.default_rng(1)
    x, weights = rng.normal(size=(40, 3)), rng.uniform(0.5, 2, 40)
    y = x @ [1, -2, 0] + rng.normal(size=40)
    table = combination.Table(np.arange(40), x, y, 0 * x, weights)
    [line] = combination._lines(table, lambda _: [(np.arange(3), 0)])
    assert line == pytest.approx(sm.WLS(y, sm.add_constant(x), weights).fit().params)


def test_error_that_is_shared_with_the_outcome_earns_no_weight():
    rng = np.random.default_rng(2)
    noise, true = rng.normal(size=(2, 2000))
    x, shared = np.c_[true + rng.normal(size=2000), noise + rng.normal(size=2000)], np.tile([0.0, 1.0], (2000, 1))
    found = combination.combine(combination.Table(np.arange(2000), x, true + noise, shared, np.ones(2000)))
    assert found.line[1:] == pytest.approx([0.5, 0], abs=0.07) and found.p_value > 0.05


def test_combination_is_recommended_only_where_it_beats_one_metric():
    none, one, three = (sum(histories.recommends(seed, useful) for seed in range(12)) for useful in (0, 1, 3))
    assert none + one <= 1 and three >= 9
