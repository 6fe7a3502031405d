"""Each method against a peer or a published table, and by a quick form of the simulation study."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from abkit.model.moments import Moments
from abkit.stats import bayes, binary, counts, multiple, sequential
from abkit.stats.compare import compare, lift_variance
from abkit.stats.cuped import cuped
from abkit.stats.ratio import ratio_estimate
from benchmarks import study

RNG = np.random.default_rng(0)
A, B = study.users("skewed", 3000, 0, RNG), study.users("skewed", 2000, 0.1, RNG)
quick = settings(max_examples=50, deadline=None, derandomize=True, database=None)


def moments(sample):
    return Moments.of(sample)


@quick
@given(st.integers(2, 60), st.integers(2, 60))
def test_welch_agrees_with_scipy_and_the_lift_interval_with_the_test(n, m):
    found, peer = (
        compare(ratio_estimate(moments(A[:n])), ratio_estimate(moments(B[:m])), 0.05),
        stats.ttest_ind(B[:m, 0], A[:n, 0], equal_var=False),
    )
    assert (found.p_value, *found.difference_interval) == pytest.approx((peer.pvalue, *peer.confidence_interval()))
    assert not found.lift_interval or (np.prod(found.lift_interval) > 0) == (found.p_value < 0.05)


@quick
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_corrections_agree_with_statsmodels(p):
    assert multiple.holm([None, *p])[1:] == pytest.approx(multipletests(p, method="holm")[1])
    assert multiple.benjamini_hochberg(p) == pytest.approx(multipletests(p, method="fdr_bh")[1])


def test_cuped_is_the_regression_coefficient():
    both = np.r_[A, B]
    fit = sm.OLS(both[:, 0], np.c_[both[:, 1:], np.arange(5000) >= 3000]).fit(cov_type="HC1")
    found = compare(*cuped([moments(A), moments(B)])[0], 0.05)
    assert found.difference == pytest.approx(fit.params[2]) and found.standard_error == pytest.approx(
        fit.bse[2], rel=0.01
    )


def test_counts_agree_with_scipy_and_statsmodels():
    found = binary.compare_rare((3, 500), (12, 400), 0.05)
    assert found.difference_interval == pytest.approx(confint_proportions_2indep(12, 400, 3, 500, method="newcomb"))
    assert binary.wilson(3, 20, 0.05) == pytest.approx(proportion_confint(3, 20, method="wilson"))
    assert binary.sign_test(12, 4) == pytest.approx(stats.binomtest(12, 16).pvalue)
    table = [[50, 60], [70, 40], [30, 30]]
    assert counts.independence(table) == pytest.approx(stats.chi2_contingency(table).pvalue)


def test_spending_bounds_match_the_published_table():
    """Five equal looks, two-sided 5%: Reboussin, DeMets, Kim and Lan (2000)."""
    looks = tuple(sequential.Look(share, sequential.spent(share, 0.05)) for share in (0.2, 0.4, 0.6, 0.8, 1.0))
    bounds = stats.norm.isf(np.array(sequential.nominal_alphas(looks)) / 2)
    assert bounds == pytest.approx([4.8769, 3.3569, 2.6803, 2.2898, 2.0310], abs=2e-4)


@pytest.mark.slow
def test_always_valid_and_bayes_agree_with_gbstats():
    peer = pytest.importorskip("gbstats.frequentist.tests", reason="gbstats is not installed; see docs/architecture.md")
    control, treated = ratio_estimate(moments(A)), ratio_estimate(moments(B))

    from gbstats.bayesian.tests import EffectBayesianABTest, EffectBayesianConfig, GaussianPrior
    from gbstats.models.statistics import SampleMeanStatistic

    arms = [SampleMeanStatistic(n=len(s), sum=s[:, 0].sum(), sum_squares=(s[:, 0] ** 2).sum()) for s in (A, B)]
    config = peer.SequentialConfig(difference_type="absolute", sequential_tuning_parameter=20_000)
    always = peer.SequentialTwoSidedTTest(*arms, config).compute_result()
    error = (control.variance + treated.variance) ** 0.5
    half = stats.norm.isf(sequential.always_valid_alpha(5000, 20_000, 0.05) / 2) * error
    plain = 2 * stats.norm.sf(abs(treated.value - control.value) / error)
    assert half == pytest.approx(np.ptp(always.ci) / 2)
    assert sequential.always_valid_p(plain, 5000, 20_000, 0.05) == pytest.approx(always.p_value)
    theirs = EffectBayesianABTest(
        *arms, EffectBayesianConfig(prior_effect=GaussianPrior(0, 0.09, True))
    ).compute_result()
    ours = bayes.chance_and_loss(
        *bayes.posterior(treated.value / control.value - 1, lift_variance(control, treated), 0.3)
    )
    assert ours == pytest.approx((theirs.chance_to_win, theirs.risk[1]))


@pytest.mark.parametrize("scenario", study.SCENARIOS)
@pytest.mark.slow
def test_error_rates(scenario):
    for false_positives, coverage, power in study.single_look(scenario, 1000).values():
        assert false_positives < 0.073 and coverage > 0.92 and power > 0.3
        assert false_positives > 0.027 or scenario == "rare"


@pytest.mark.slow
def test_a_small_control_without_its_big_spenders_ships_no_more_than_its_share():
    rates = study.uneven_split(200, 1800, 1000)
    assert rates["Welch"][0] > 0.08 and rates["verdict"][0] < 0.035


@pytest.mark.slow
def test_daily_looks_inflate_only_the_fixed_horizon_test():
    assert study.peeking("fixed-horizon", 0, 150)[0] > 0.07
    assert max(study.peeking(method, 0, 150)[0] for method in ("always-valid", "group-sequential")) <= 0.05


def test_corrected_correlation_is_unbiased_where_the_naive_one_is_not():
    naive, corrected, covers, predictions_cover = study.agreement(60)
    assert naive < 0.6 and abs(corrected - 0.7) < 0.05 and covers > 0.9 and 0.92 < predictions_cover < 0.98
