"""The estimate that a verdict rests on."""

from dataclasses import replace

import pytest
from statsmodels.stats.multitest import multipletests

import abkit
from abkit.analysis.effects.readings import direction, metric_rows
from abkit.analysis.effects.stopping import ALWAYS_VALID, FIXED, GROUP_SEQUENTIAL, LAST_LOOK
from abkit.config.settings import Experiment
from abkit.model.roles import Roles
from tests.analysis.builders import against_100, entering, rows_of, summary


def test_a_direction_needs_a_significant_change_and_a_good_way():
    rows = rows_of(against_100(rose=110, unclear=102))
    assert [direction(rows["rose"], good) for good in ("up", "down", "neither")] == [1, -1, 0]
    assert direction(rows["unclear"], "up") == 0


def test_a_deciding_metric_shares_alpha_among_the_variants():
    row, _ = metric_rows(summary({"m": {"a": 100, "b": 103, "c": 100}}))
    assert row.reading.adjusted_p_value == pytest.approx(2 * row.p_value)
    assert row.lift_interval[0] > 0 > row.reading.lift_interval[0] and not row.reading.significant


def test_secondary_metrics_are_one_benjamini_hochberg_family():
    _, *rows = metric_rows(replace(against_100(m=100, x=103, y=105, z=100.5), roles=Roles("m")))
    significant, adjusted, _, _ = multipletests([row.p_value for row in rows], method="fdr_bh")
    assert [row.reading.adjusted_p_value for row in rows] == pytest.approx(adjusted)
    assert [row.reading.significant for row in rows] == list(significant) == [False, True, False]


@pytest.mark.parametrize(
    ("running", "methods"), [(True, [GROUP_SEQUENTIAL, ALWAYS_VALID]), (False, [LAST_LOOK, FIXED])]
)
def test_only_a_deciding_metric_follows_the_plan_of_looks(running, methods):
    experiment = replace(against_100(m=110, other=110), roles=Roles("m"))
    experiment = entering(experiment, [(5000, 5000)] * 2, running=running, plan=Experiment(end="1970-01-09"))
    assert [row.reading.method for row in metric_rows(experiment)] == methods


def test_a_small_control_that_missed_the_big_spenders_is_no_win(tmp_path):
    """One user in 200 spends 100, and by chance none of the control's 200 does."""
    revenue = {"control": [1] * 10 + [0] * 190, "b": [100] * 9 + [1] * 90 + [0] * 1701}
    rows = [f"{variant}{n},{variant},{spent}" for variant in revenue for n, spent in enumerate(revenue[variant])]
    (tmp_path / "users.csv").write_text("\n".join(["user_id,variant,revenue", *rows]))
    config = {"experiment": {"split": {"control": 10, "b": 90}}, "doubts": {"extremes": "keep"}}
    [experiment] = abkit.analyze(tmp_path, config=config)._analysis.experiments
    [row] = experiment.metrics
    assert row.p_value < 0.01 and not row.reading.significant
    assert row.reading.method.endswith("borrowed from the larger variant")
    assert experiment.decisions[0].label == "Inconclusive"
