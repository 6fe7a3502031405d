"""Whether the users are comparable."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from abkit.analysis.checks import users
from abkit.config.settings import Experiment
from abkit.model.moments import Moments
from abkit.model.summary import ALL, CROSSOVERS, Tail
from tests.analysis.builders import against_100, cell, metric, with_design, with_diagnostics

FLAT = against_100(m=100)


@pytest.mark.parametrize(("mixed", "status"), [(0, "pass"), (1000, "warn"), (1100, "fail")])
def test_crossover_fails_beyond_one_user_in_twenty(mixed, status):
    assert users.crossover(with_diagnostics(FLAT, excluded={CROSSOVERS[0]: mixed}), ()).status == status


def test_crossover_does_not_apply_where_users_change_variant_by_design():
    assert users.crossover(with_design(FLAT, plan=Experiment(design="switchback")), ()) is None


@pytest.mark.parametrize(("gap", "status"), [(0, "pass"), (1, "fail")])
def test_balance_before_entry_is_welchs_test_on_the_history(gap, status):
    control, treated = np.random.default_rng(0).normal(size=(2, 100))
    histories = {"a": control, "b": treated + gap}
    cells = {("m", ALL, name): Moments.of(np.c_[np.ones((100, 2)), past]) for name, past in histories.items()}
    check = users.pre_period_balance(replace(FLAT, cells=cells), ())
    assert check.status == status
    assert check.p_value == pytest.approx(stats.ttest_ind(*histories.values(), equal_var=False).pvalue)


def test_a_column_is_uneven_if_it_is_empty_more_often_in_one_variant():
    def blanks(filled):
        cells = {("m", ALL, "a"): cell(1, 9000), ("m", ALL, "b"): cell(1, filled)}
        return users.uneven_blanks(replace(FLAT, metrics=(metric("m", skips_empty=True),), cells=cells))

    assert blanks(8000) == {"m": [0.1, 0.2]} and blanks(8990) == {}


@pytest.mark.parametrize(
    ("top_share", "skew", "status", "start"),
    [
        (0.4, 0.3, "pass", "No result rests on a few users."),
        (0.1, -0.5, "warn", "m: too skewed for this many users. Such"),
        (0.6, 0.9, "warn", "One user gives 60% of the variance of m in b. Such"),
    ],
)
def test_a_heavy_tail_is_told_once_by_its_top_user_or_else_its_skew(top_share, skew, status, start):
    check = users.heavy_tails(with_diagnostics(FLAT, tails=[Tail("m", "b", top_share, skew)]), ())
    assert check.status == status and check.message.startswith(start)
