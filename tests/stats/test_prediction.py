"""The cross-fitted ridge regression, against least squares on the units themselves and by seeded simulation."""

import numpy as np
import pytest
from statsmodels.stats.contingency_tables import Table

from abkit.analysis.effects.estimates import ratio_arms
from abkit.model.moments import Moments
from abkit.stats.compare import compare
from abkit.stats.counts import trend
from abkit.stats.prediction import PENALTIES, cross_fitted, fold_of

FOLDS = 5


def weights_of(variants):
    """Each variant has a row for each unit: its numerator, its denominator and its predictors."""
    ratios = [[units[:, 0].sum() / units[:, 1].sum()] for units in variants]
    folds = [fold_of([[Moments.of(units[fold::FOLDS])] for units in variants], ratios) for fold in range(FOLDS)]
    return cross_fitted(folds, np.vstack(variants)[:, 2:].mean(axis=0))[:, :, 0]


def spenders(rng, n, predictors=8, effect=0.0):
    taste = rng.lognormal(0, 0.7, (n, 1))
    past = np.sqrt(rng.poisson(2 * taste, (n, predictors)))
    return np.c_[rng.poisson(taste[:, 0]) * rng.lognormal(0, 0.4, n) + effect, np.ones(n), past]


def test_weights_are_those_of_ridge_regression_with_the_penalty_that_gcv_picks():
    rng = np.random.default_rng(0)
    variants = [spenders(rng, 150), spenders(rng, 200, effect=3)]
    cells = [units[fold::FOLDS] for units in variants for fold in range(1, FOLDS)]
    centred = np.vstack([cell - cell.mean(axis=0) for cell in cells])
    outcome, scale, n = centred[:, 0], centred[:, 2:].std(axis=0), len(centred)
    known = centred[:, 2:] / scale

    def fit(penalty):
        solver = np.linalg.pinv(np.vstack([known, np.sqrt(n * penalty) * np.eye(8)]))[:, :n]
        left = outcome - known @ solver @ outcome
        return left @ left / (1 - np.trace(known @ solver) / n) ** 2, solver @ outcome / scale

    _, expected = min(map(fit, PENALTIES), key=lambda scored: scored[0])
    weights = weights_of(variants)[0]
    assert weights / np.linalg.norm(weights) == pytest.approx(expected / np.linalg.norm(expected))


def test_a_folds_own_outcomes_do_not_steer_its_weights():
    rng = np.random.default_rng(1)
    variants = [spenders(rng, 300), spenders(rng, 300)]
    before = weights_of(variants)
    variants[0][::FOLDS, 0] = 50 * variants[0][::FOLDS, 2]
    after = weights_of(variants)
    directions = [weights / np.linalg.norm(weights, axis=1, keepdims=True) for weights in (before, after)]
    assert directions[0][0] == pytest.approx(directions[1][0])
    assert directions[0][1] != pytest.approx(directions[1][1], abs=0.05)


def test_constant_and_repeated_predictors_and_a_constant_outcome_do_no_harm():
    rng = np.random.default_rng(2)
    variants = [np.c_[units, np.full(200, 0.1), units[:, 2]] for units in (spenders(rng, 200), spenders(rng, 200))]
    weights = weights_of(variants)
    assert not weights[:, -2].any() and weights[:, -1] == pytest.approx(weights[:, 0])
    assert not weights_of([np.c_[np.zeros(200), units[:, 1:]] for units in variants]).any()


@pytest.mark.parametrize(("users", "predictors"), [(100, 30), (500, 8)])
def test_false_positives_stay_at_alpha_and_the_variance_falls(users, predictors):
    rng, runs = np.random.default_rng(3), []
    for _ in range(1500):
        variants = [spenders(rng, users, predictors) for _ in "ct"]
        weights, means = weights_of(variants)[np.arange(users) % FOLDS], np.vstack(variants)[:, 2:].mean(axis=0)
        cells = [Moments.of(np.c_[units[:, :2], ((units[:, 2:] - means) * weights).sum(axis=1)]) for units in variants]
        control, arm = ratio_arms(dict(zip("ct", cells, strict=True)), False, False, True).values()
        adjusted = compare(control.adjusted, arm.adjusted, 0.05)
        runs.append((adjusted.p_value <= 0.05, adjusted.difference**2, (arm.value - control.value) ** 2))
    rejected, variance, plain_variance = np.mean(runs, axis=0)
    assert 0.035 <= rejected <= 0.065 and variance < 0.8 * plain_variance


def test_trend_is_the_cochran_armitage_test():
    days, counts = [3, 4, 6, 9], np.array([[30, 20], [25, 25], [22, 31], [10, 19]])
    expected = Table(counts).test_ordinal_association(np.array(days), np.arange(2)).pvalue
    assert trend(days, counts) == pytest.approx(expected)
    assert trend([3], [[5, 6]]) is None and trend([3, 4], [[5, 0], [6, 0]]) is None
