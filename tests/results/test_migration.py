"""A result of an earlier release opens in today's shape."""

import gzip
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from abkit.history.reading import read_history
from abkit.report.figures import time_figures
from abkit.results.analysis import Decision, read_analysis, to_json
from abkit.results.migration import UNADJUSTED
from tests.support import ROOT

RELEASED = ROOT / "tests/released"


def opened(plain):
    Path("result.json").write_text(json.dumps(plain))
    return read_analysis(Path("result.json"))


@pytest.fixture
def first():
    """From version 0.1, with CTR made to look adjusted by CUPED."""
    plain = json.loads((RELEASED / "format_1/result.json").read_text())
    ctr = plain["experiments"][0]["metrics"][0]
    ctr["cuped"] = {"control_value": 0.1, "value": 0.09, "variance_removed": 0.2}
    ctr["reading"] |= {"lift": -0.1, "standard_error": 0.02}
    return plain


@pytest.fixture
def later():
    return json.loads(gzip.decompress((RELEASED / "version_0_4/results/analysis.json.gz").read_bytes()))


def test_reading_gets_the_values_that_give_its_lift(first):
    ctr, long_ctr, *_ = opened(first).experiments[0].metrics
    assert ctr.values == (0.1, 0.09)
    assert long_ctr.values == (long_ctr.control_value, long_ctr.value) != (None, None)
    lift = read_history(Path("result.json"), {}).lifts["online"]["ctr"]["ranker_v2", "treatment"]
    assert (lift.value, lift.error) == pytest.approx((-0.1, 0.2))


def test_correlations_of_plain_estimates_stay_only_where_the_readings_are_plain(first):
    stored = {tuple(entry["metrics"]) for entry in first["experiments"][0]["error_correlations"]}
    kept = {entry.metrics for entry in opened(first).experiments[0].error_correlations}
    assert kept == {metrics for metrics in stored if "ctr" not in metrics} != stored


def caption(experiment):
    return time_figures(experiment, experiment.definition(experiment.primary), None)[0].caption


def test_unadjusted_lift_so_far_is_not_said_to_end_on_the_scorecard(first, later):
    [experiment] = opened(first).experiments
    last = experiment.series[0].days[-1]
    assert last.so_far == (last.cumulative_lift, last.cumulative_interval)
    assert "differs from the scorecard" in caption(experiment)
    assert UNADJUSTED in experiment.notices
    assert "It ends on the scorecard's lift" in caption(opened(later).experiments[0])


@pytest.mark.parametrize(("name", "sign"), [("ndcg@10", 1), ("auc", 1), ("log_loss", -1), ("odd", 0)])
def test_guessed_direction_of_an_offline_metric_does_not_decide(first, name, sign):
    experiment = first["experiments"][0]
    experiment["offline"] = [experiment["offline"][0] | {"name": name, "good": "up"}]
    opened(first)
    assert read_history(Path("result.json"), {}).sign("offline", name) == sign


def test_result_that_a_later_release_carried_forward_is_migrated_too(first):
    expected = opened(first).experiments
    first["version"] = "0.4.0"
    for row in first["experiments"][0]["metrics"]:
        row["reading"] |= {"control_value": None, "value": None}
    assert opened(first).experiments == expected


def test_migrated_result_is_not_migrated_again(first):
    once = opened(first)
    assert opened(json.loads(to_json(once))) == once


def test_wording_of_version_0_4_becomes_fields(later):
    later["experiments"][0]["decisions"] = [
        {"variant": "b", "verdict": "ship", "reason": "Up.", "label": "Not the best", "next_step": "Launch c."},
        {"variant": "c", "verdict": "ship", "reason": "Up.", "label": "Ship", "next_step": "Launch it."},
        {"variant": "d", "verdict": "invalid", "reason": "Which? Say.", "label": "No verdict", "next_step": "Say."},
    ]
    decisions = opened(later).experiments[0].decisions
    assert [decision.beaten for decision in decisions] == [True, False, False]
    assert [decision.further_step for decision in decisions] == ["Launch c.", "Launch it.", ""]


@pytest.mark.parametrize("beaten", [True, False])
def test_history_counts_a_launch_by_its_field_whatever_its_label(later, beaten):
    analysis = opened(later)
    [experiment] = analysis.experiments
    decision = Decision("treatment", "ship", "Up.", "Second" if beaten else "Not the best", beaten=beaten)
    Path("result.json").write_text(to_json(replace(analysis, experiments=[replace(experiment, decisions=[decision])])))
    assert read_history(Path("result.json"), {}).advised == {(experiment.name, "treatment"): not beaten}
