"""Users grouped by their offline gain."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import abkit
from abkit.model.moments import Estimate
from abkit.stats.heterogeneity import trend
from benchmarks.replay import group_test_fires
from tests.support import START

USERS = 3000


def experiment(lifts, liked_at="2026-01-01", leaks=False):
    """The new model finds what a third of the users like, and loses it for another third. `lifts` are the thirds'."""
    rng = np.random.default_rng(0)
    user = np.arange(USERS)
    treated = rng.random(USERS) < 0.5
    third = np.where(treated & (user % 5 == 0), 2, user % 3) if leaks else user % 3
    shown = pd.DataFrame({"user_id": user, "variant": np.where(treated, "test", "control")})
    shown = shown.assign(chance=0.2 * (1 + treated * np.array(lifts)[third])).merge(
        pd.DataFrame({"item_id": range(10)}), how="cross"
    )
    log = shown.assign(timestamp=START, click=(rng.random(len(shown)) < shown.pop("chance")).astype(int))
    lists = [
        pd.DataFrame({"model": model, "user_id": user, "item_id": np.where(third == best, "liked", "other"), "rank": 1})
        for model, best in (("prod", 0), ("new", 2))
    ]
    truth = pd.DataFrame({"user_id": user, "item_id": "liked"} | ({"timestamp": liked_at} if liked_at else {}))
    config = {"experiment": {"models": {"control": "prod", "test": "new"}}}
    offline = {"recommendations": pd.concat(lists), "truth": truth}
    return abkit.analyze({"impressions": log, "offline": offline}, config=config)


@pytest.mark.parametrize(
    ("lifts", "finding"), [([-0.2, 0, 0.2], "rises"), ([0.2, 0.2, 0.2], "unclear"), ([0.2, 0, -0.2], "falls")]
)
def test_online_lift_is_tested_for_a_rise_with_the_offline_gain(lifts, finding):
    result = experiment(lifts)
    [test] = result.experiment().gain_tests
    assert (test.finding, test.times_known) == (finding, True)
    assert [(group.offline_gain, group.users) for group in test.groups] == [(-1, 1000), (0, 1000), (1, 1000)]
    assert [group.lift for group in test.groups] == pytest.approx(lifts, abs=0.12)
    assert "not of whether the metric predicts future experiments" in result.to_markdown()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"liked_at": "2026-01-06"}, "from after their entry"), ({"liked_at": None, "leaks": True}, "experiment itself")],
)
def test_truth_from_the_experiment_gives_no_groups(options, cause):
    found = experiment([-0.2, 0, 0.2], **options).experiment()
    assert not found.gain_tests and cause in " ".join(found.notices) and found.offline


def test_trend_is_the_slope_of_weighted_least_squares():
    places, values, variances = [-1, 0, 0.5, 3], np.array([0.9, 1.1, 1.0, 1.4]), np.array([0.01, 0.02, 0.005, 0.03])
    pairs = [(Estimate(1, 0.004, 1e9), Estimate(*cell, 1e9)) for cell in zip(values, variances, strict=True)]
    weights = 1 / (0.004 + variances / values**2)
    fit = sm.WLS(np.log(values), sm.add_constant(places), weights).fit(cov_type="fixed scale")
    assert trend(places, pairs) == pytest.approx((fit.params[1], fit.pvalues[1]))


def test_one_lift_for_all_is_seldom_called_a_trend_and_a_true_one_is_found():
    assert np.mean([group_test_fires(seed, 0) for seed in range(400)]) < 0.075
    assert np.mean([group_test_fires(seed, 0.15) for seed in range(50)]) > 0.8
