"""A holdout beside its launches."""

import pytest

from abkit.analysis.effects.holdout import with_launches
from abkit.analysis.experiment import analyse
from abkit.config.settings import Experiment
from tests.analysis.builders import against_100, with_design


def holdout(**plan):
    launches = [with_design(against_100(m=mean), name=name) for name, mean in {"x": 110, "y": 105, "flat": 101}.items()]
    summaries = [with_design(against_100(m=112), holdout=True, plan=Experiment(**plan)), *launches]
    return with_launches(summaries, [analyse(summary) for summary in summaries])[0]


def test_the_lifts_of_shipped_variants_add_up_and_their_errors_add_in_squares():
    summed = holdout().holdout
    assert [launch.experiment for launch in summed.launches] == ["x", "y"]
    assert summed.launches_lift == pytest.approx(0.15)
    assert summed.launches_interval == pytest.approx((0.15 - 0.0402, 0.15 + 0.0413), abs=2e-4)


def test_a_named_launch_counts_whatever_its_verdict_and_a_missing_one_is_told():
    result = holdout(launches=("flat", "gone"))
    assert result.holdout.launches_lift == pytest.approx(0.01)
    assert "The launch gone has no valid lift in m here, so the sum lacks it." in result.notices
