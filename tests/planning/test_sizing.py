"""The size of an experiment."""

import pytest
from statsmodels.stats.power import NormalIndPower

from abkit.config.settings import Experiment
from abkit.errors import InputError
from abkit.planning.sizing import Baseline, Goal, plan
from tests.analysis.builders import against_100, entering, rows_of

BASELINE = Baseline(value=10, variance=100, users_per_day=1000, variance_removed=0.5)


def test_a_plan_has_the_power_and_cuped_saves_the_share_of_variance_that_it_removes():
    sized = plan(BASELINE, Goal(0.05, None, None, 0.05, 0.8, looks="once"))
    assert NormalIndPower().power(0.05, sized.users / 2, 0.05) == pytest.approx(0.8, abs=1e-4)
    assert sized.days == 13 and sized.cuped_users == pytest.approx(sized.users / 2, abs=1)


def test_each_treatment_is_tested_at_its_share_of_alpha():
    sized = plan(BASELINE, Goal(None, 30_000, None, 0.05, 0.8, variants=3, looks="once"))
    assert NormalIndPower().power(sized.lift, 10_000, 0.025) == pytest.approx(0.8, abs=1e-4)


def test_only_one_of_lift_users_and_days_may_be_given():
    with pytest.raises(InputError, match="Give one of"):
        Goal(0.05, 1000, None, 0.05, 0.8)


@pytest.mark.parametrize("looks", ["daily", "weekly"])
def test_a_plan_has_its_power_at_the_level_that_the_analysis_will_use(looks):
    sized = plan(BASELINE, Goal(None, None, 21, 0.05, 0.8, looks=looks))
    ended = entering(against_100(m=100), [(500, 500)] * 21, plan=Experiment(end="1970-01-21", looks=looks))
    level = 1 - rows_of(ended)["m"].reading.confidence
    assert level < 0.045
    assert NormalIndPower().power(sized.lift, sized.users / 2, level) == pytest.approx(0.8, abs=1e-3)
