"""Whether the effect is what it seems."""

from dataclasses import replace

import pytest

from abkit.analysis.checks import effect
from abkit.config.settings import Experiment
from abkit.model.summary import CALENDAR, SINCE_ENTRY
from abkit.schema.deciding import assign_roles
from tests.analysis.builders import against_100, rows_of, with_periods


@pytest.mark.parametrize(("later", "status"), [(110, "pass"), (100, "warn")])
def test_a_lift_that_fades_warns_and_never_fails(later, status):
    assert effect.novelty(with_periods(against_100(m=105), SINCE_ENTRY, 110, later), ()).status == status


def test_novelty_is_about_days_since_entry_and_not_the_calendar():
    assert effect.novelty(with_periods(against_100(m=105), CALENDAR, 110, 100), ()) is None


@pytest.mark.parametrize(
    ("means", "warns"),
    [
        ({"ctr": 110, "long_ctr_75": 90}, True),
        ({"ctr": 110, "retention_d7": 90}, True),
        ({"ctr": 110, "retention_d7": 99}, False),
        ({"ctr": 101, "retention_d7": 90}, False),
        ({"ctr": 110, "active_days": 90}, False),
    ],
)
def test_more_clicks_are_suspect_only_beside_a_clear_fall_in_their_worth(means, warns):
    experiment = against_100(**means)
    experiment = replace(experiment, roles=assign_roles(Experiment(primary="ctr"), experiment.metrics, means, False))
    assert bool(effect.clicks_without_value(experiment, list(rows_of(experiment).values()))) == warns
