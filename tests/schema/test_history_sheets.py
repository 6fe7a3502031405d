"""What a history's headings mean, with no engine."""

import pytest

from abkit.errors import InputError
from abkit.schema.history_sheets import (
    Heading,
    headings_of,
    is_shipped,
    kind_of_file,
    read_heading,
    side_of,
    usual_proxies,
)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("CTR lift (%)", ("ctr", "lift", 0.95, True)),
        ("Δ NDCG@10", ("ndcg@10", "lift", 0.95, False)),
        ("CTR 90% CI low", ("ctr", "low", 0.9, False)),
        ("95% CI", ("", "both", 0.95, False)),
        ("Error rate lift", ("error_rate", "lift", 0.95, False)),
        ("CTR std error", ("ctr", "error", 0.95, False)),
        ("Latency percentile lift", ("latency_percentile", "lift", 0.95, False)),
    ],
)
def test_heading_gives_metric_kind_level_and_unit(text, meaning):
    assert read_heading(text) == Heading(text, *meaning)


@pytest.mark.parametrize("text", ["Owner", "Error rate", "Facelift", ""])
def test_other_heading_has_no_meaning(text):
    assert read_heading(text) is None


def test_bare_interval_belongs_to_the_lift_on_its_left_and_twins_stay_apart():
    headings = headings_of(["Offline CTR lift", "CTR lift (pp)", "Online CTR lift", "CI", "Revenue p"], [], "s.csv")
    assert [(h.metric, h.kind) for h in headings] == [("offline_ctr", "lift"), ("ctr", "lift"), ("ctr", "both")]


@pytest.mark.parametrize(
    ("names", "cause"), [(["CTR lift (pp)"], "must be relative"), (["CTR lift", "CTR uplift"], "the same thing")]
)
def test_doubtful_headings_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        headings_of(names, [], "s.csv")


@pytest.mark.parametrize(
    ("headers", "kind"),
    [
        ([["Notes"], ["Experiment", "CTR lift"]], "sheet"),
        ([["experiment", "Type", "Control", "value", "lift"]], "long"),
        ([["variant", "visitors", "conversions", "lift"]], "other"),
    ],
)
def test_kind_of_file(headers, kind):
    assert kind_of_file(headers) == kind


@pytest.mark.parametrize(
    ("heading", "metric", "is_tested", "side"),
    [
        ("NDCG lift", "ndcg", True, "offline"),
        ("Online NDCG lift", "ndcg", False, "online"),
        ("CTR lift", "ctr", False, "online"),
        ("Zing lift", "zing", True, "online"),
        ("Zing lift", "zing", False, "offline"),
    ],
)
def test_side_is_told_by_heading_then_metric_then_having_an_error(heading, metric, is_tested, side):
    assert side_of(heading, metric, is_tested) == side


def test_unclear_decision_is_refused():
    assert [is_shipped(text, "s.csv") for text in ("Shipped 100%", "not shipped", None)] == [True, False, False]
    with pytest.raises(InputError, match="'maybe' means shipped"):
        is_shipped("maybe", "s.csv")


def test_early_metrics_stand_in_for_late_ones():
    assert usual_proxies(["retention_d7", "retention_d1", "ctr"]) == [("ctr", "retention_d7")]
