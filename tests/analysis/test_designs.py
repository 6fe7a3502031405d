"""Estimates under each design, against statsmodels and cluster-experiments, with no engine."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.sandwich_covariance import S_hac_simple

from abkit.analysis.experiment import analyse
from abkit.model.summary import Slice
from abkit.stats import dependence
from abkit.stats.splits import change_points, trend, usual_split
from benchmarks.designs import CASES, converts, rates, summary, two_phases
from benchmarks.verdicts import allowed


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def test_phases_are_a_regression_with_a_term_for_each(rng):
    phase = np.repeat([0, 1], 5000)
    arm = (rng.random(10_000) < np.array([0.05, 0.5])[phase]).astype(int)
    values = converts(rng, np.array([0.2, 0.1])[phase] * (1 + 0.2 * arm))
    [row] = analyse(summary(values, arm, phase, window=two_phases())).metrics
    fit = smf.ols("y ~ arm + C(phase)", pd.DataFrame({"y": values[:, 0], "arm": arm, "phase": phase})).fit(
        cov_type="HC2"
    )
    assert row.difference == pytest.approx(fit.params["arm"], rel=1e-9)
    assert row.standard_error == pytest.approx(fit.bse["arm"], rel=0.002)
    assert row.lift == pytest.approx(row.value / row.control_value - 1) and row.totals.users == arm.sum()


def test_users_in_both_phases_are_clusters(rng):
    user, phase = np.tile(np.arange(900), 2), np.repeat([0, 1], 900)
    arm = (rng.random(900)[user] < np.array([0.05, 0.5])[phase]).astype(int)
    y = rng.gamma(1, 3, 900)[user] + rng.normal(size=1800)
    [row] = analyse(summary(np.c_[y, np.ones(1800)], arm, phase, user, window=two_phases(reentry="exposed"))).metrics
    table = pd.DataFrame({"y": y, "arm": arm, "phase": phase})
    fit = smf.ols("y ~ arm + C(phase)", table).fit(cov_type="cluster", cov_kwds={"groups": user})
    assert row.standard_error == pytest.approx(fit.bse["arm"], rel=0.01)


def test_interaction_and_main_effects_are_the_regressions(rng):
    a, b = rng.integers(2, size=(2, 4000))
    values = converts(rng, np.where(a & b, 0.13, np.where(a | b, 0.3, 0.1)))
    found = summary(values, a, slices={Slice("overlap", "other", name): b == n for n, name in enumerate("xy")})
    found.diagnostics.controls["other"] = "x"
    [table] = analyse(found).factorials
    fit = smf.ols("y ~ a * b", pd.DataFrame({"y": values[:, 0], "a": a - 0.5, "b": b - 0.5})).fit(cov_type="HC2")
    for own, term in zip([*table.main_effects, table.interaction], ["a", "b", "a:b"], strict=True):
        assert (own.difference, own.standard_error) == pytest.approx((fit.params[term], fit.bse[term]), rel=1e-6)
    assert table.both_is_worse and "worse than shipping one" in analyse(found).decisions[0].reason


def test_all_pairs_are_welchs_tests_under_bonferroni(rng):
    arm = rng.integers(4, size=40_000)
    values = converts(rng, 0.2 * np.array([1, 1.16, 1.3, 1.28])[arm])
    result, groups = analyse(summary(values, arm)), dict(zip(["control", *"bcd"], range(4), strict=True))
    plain = [
        stats.ttest_ind(*(values[arm == groups[v], 0] for v in (own.variant, own.against)), equal_var=False).pvalue
        for own in result.comparisons
    ]
    assert [own.adjusted_p_value for own in result.comparisons] == pytest.approx(multipletests(plain, method="b")[1])
    assert (result.best.variant, result.best.contenders) == (None, ["c", "d"])
    assert [decision.label for decision in result.decisions] == ["Not the best", "Ship", "Ship"]


def test_equal_clusters_agree_with_cluster_experiments(rng):
    peer = pytest.importorskip("cluster_experiments")
    store = np.repeat(np.arange(30), 50)
    table = pd.DataFrame({"store": store, "treatment": np.array(["A", "B"])[store % 2]})
    table["target"] = rng.normal(5, 1, 30)[store] + rng.normal(size=1500) + 0.5 * (store % 2)
    values = np.c_[table.groupby("store").target.sum(), np.full(30, 50)]
    [row] = analyse(summary(values, np.arange(30) % 2, block=np.arange(30) // 2, clustered=True)).metrics
    assert row.p_value == pytest.approx(peer.TTestClusteredAnalysis(cluster_cols=["store"]).get_pvalue(table), rel=1e-6)
    assert row.difference == pytest.approx(peer.ClusteredOLSAnalysis(cluster_cols=["store"]).get_point_estimate(table))


def test_unequal_clusters_lie_between_cr2_and_the_jackknife(rng):
    size = 2 + rng.lognormal(3, 1, 10).astype(int)
    size[0] = size.sum()
    total, share = size * np.r_[8, rng.normal(5, 1, 9)], size / size.sum()
    errors = (total - size * total.sum() / size.sum()) / size.sum()
    factor, df = dependence.few_clusters(errors[:, None], size[:, None])
    cr2, cr3 = ((errors**2 / (1 - share) ** power).sum() for power in (1, 2))
    assert cr2 < factor * (errors @ errors) * 10 / 9 < cr3
    # Bell and McCaffrey's degrees of freedom, from the eigenvalues as they define them.
    scaled = (np.diag(share) - np.outer(share, share)) / np.sqrt(np.outer(1 - share, 1 - share))
    roots = np.linalg.eigvalsh(scaled)
    assert df == pytest.approx(roots.sum() ** 2 / (roots @ roots))


def test_serial_variance_is_newey_wests(rng):
    errors = np.convolve(rng.normal(size=104), np.ones(5), "valid")
    assert dependence.serial_blocks(errors)[0] * (1 - 13 / 100) == pytest.approx(S_hac_simple(errors, nlags=12)[0, 0])


def test_a_step_in_the_split_is_found_and_a_steady_split_has_none(rng):
    def arrivals(shares):
        treated = rng.binomial(200, shares)
        return np.c_[200 - treated, treated].astype(float)

    assert change_points(arrivals(np.repeat([0.05, 0.2, 0.5], 10)), 5) == [(10, 10), (20, 20)]
    assert not any(change_points(arrivals(np.full(60, 0.3)), 5) for _ in range(200))
    assert trend(arrivals(np.linspace(0.4, 0.5, 30))) < 1e-4 < trend(arrivals(np.full(30, 0.5)))
    assert usual_split([9480, 520]) == [95, 5] and usual_split([5270, 4730]) is None


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case.name for case in CASES])
@pytest.mark.slow
def test_quick_form_of_the_benchmark(number):
    _, coverage, false, power = rates(number, 60)
    assert 60 * (1 - coverage) <= allowed(0.05, 60) and 60 * false <= allowed(0.025, 60) + 1 and power > 0.25
