"""The sentences that say why a metric moved."""

from collections import Counter
from dataclasses import replace

import pytest

from abkit.analysis.experiment import analyse
from abkit.analysis.explain.findings import MAX_FINDINGS, funnels
from abkit.model.summary import ALL, SINCE_ENTRY, BadFile, SegmentColumn, Slice
from tests.analysis.builders import USERS, against_100, cell, metric, rows_of, with_diagnostics, with_periods


def by_device(ios, web, names=("device",), known=2 * USERS):
    """The variant's mean in two levels, where the control has 100."""
    means = {"ios": {"a": 100, "b": ios}, "web": {"a": 100, "b": web}}
    experiment = against_100(m=(ios + web) / 2)
    cells = {
        ("m", Slice("segment", name, level), variant): cell(mean, USERS // 2)
        for name in names
        for level in means
        for variant, mean in means[level].items()
    }
    column = SegmentColumn({level: Counter(a=USERS // 2, b=USERS // 2) for level in means}, known=known)
    return with_diagnostics(replace(experiment, cells=experiment.cells | cells), segments=dict.fromkeys(names, column))


def texts(experiment):
    return [finding.text for finding in analyse(experiment).findings]


def test_one_lift_in_every_segment_is_no_finding():
    assert texts(by_device(110, 111)) == []


def test_a_finding_says_where_the_metric_moved():
    assert texts(by_device(120, 100)) == ["m rose where device is ios (+20.0%), with no clear change elsewhere."]
    assert texts(by_device(130, 110)) == [
        "m rose most where device is ios (+30.0%), and least where it is web (+10.0%)."
    ]
    assert texts(by_device(110, 90)) == ["m rose where device is ios (+10.0%), but fell where it is web (-10.0%)."]


def test_a_harmed_segment_is_a_caution_in_a_verdict_to_ship():
    result = analyse(by_device(130, 90))
    [finding], [decision] = result.findings, result.decisions
    assert finding.kind == "harmed_segment" and decision.verdict == "ship"
    assert decision.reason.startswith("m rose by 10.0%")
    assert decision.reason.endswith("Caution: m is clearly worse where device is web (-10.0%).")


def with_guardrail(experiment, ios, web):
    cells = {("g", ALL, "a"): cell(100), ("g", ALL, "b"): cell((ios + web) / 2)}
    for level, mean in {"ios": ios, "web": web}.items():
        part = Slice("segment", "device", level)
        cells |= {("g", part, "a"): cell(100, USERS // 2), ("g", part, "b"): cell(mean, USERS // 2)}
    both = against_100(m=0, g=0)
    return replace(experiment, metrics=both.metrics, roles=both.roles, cells=experiment.cells | cells)


def test_one_harmed_segment_does_not_hide_another_of_the_same_column():
    [decision] = analyse(with_guardrail(by_device(160, 80), ios=90, web=110)).decisions
    assert "m is clearly worse where device is web (-20.0%)" in decision.reason
    assert "g is clearly worse where device is ios (-10.0%)" in decision.reason


def test_a_harmed_segment_is_named_with_no_ship_too_unless_all_are_harmed_alike():
    [decision] = analyse(with_guardrail(by_device(110, 110), ios=60, web=105)).decisions
    assert decision.verdict == "do_not_ship" and "g is clearly worse where device is ios (-40.0%)" in decision.reason
    assert texts(with_guardrail(by_device(110, 110), ios=80, web=81)) == []


def test_no_caution_is_dropped_to_keep_the_findings_few():
    assert len(texts(by_device(130, 90, names="uvwxyz"))) == 6 > MAX_FINDINGS


def test_the_primary_metric_is_explained_before_a_surer_finding_on_a_guardrail():
    experiment = with_guardrail(by_device(115, 100), ios=110, web=110)
    fading = with_periods(against_100(g=110), SINCE_ENTRY, 150, 105).cells
    findings = analyse(replace(experiment, cells=experiment.cells | fading)).findings
    assert [finding.metric for finding in findings] == ["m", "g"]
    assert findings[0].adjusted_p_value > findings[1].adjusted_p_value


def test_a_column_that_was_not_known_at_entry_explains_nothing():
    assert texts(by_device(120, 100, known=USERS)) == []


def test_an_invalid_result_is_not_explained():
    assert texts(with_diagnostics(by_device(120, 100), bad_file=BadFile("x", 0.5, {"odd": (9, None)}))) == []


def test_each_column_tried_makes_a_finding_harder():
    assert len(texts(by_device(106, 100))) == 1
    assert texts(by_device(106, 100, names="abcdefghij")) == []


def test_only_a_few_findings_are_kept_and_each_kind_comes_before_a_second_of_any():
    experiment = with_periods(by_device(140, 100, names="uvwxyz"), SINCE_ENTRY, 125, 115)
    kinds = [finding.kind for finding in analyse(experiment).findings]
    assert kinds == ["segment", "fading", *["segment"] * (MAX_FINDINGS - 2)]


@pytest.mark.parametrize(("later", "kind", "caution"), [(105, "fading", False), (90, "reversal", True)])
def test_a_lift_that_reverses_is_a_caution_and_one_that_fades_is_not(later, kind, caution):
    [finding] = analyse(with_periods(against_100(m=110), SINCE_ENTRY, 120, later)).findings
    assert (finding.kind, finding.caution) == (kind, caution)


def test_the_steps_of_a_funnel_share_alpha():
    experiment = against_100(cart=103, pay=104)
    experiment = replace(experiment, metrics=tuple(metric(name, step_of="checkout") for name in ("cart", "pay")))
    [funnel] = funnels(experiment, list(rows_of(experiment).values()))
    assert (funnel.steps, funnel.moved) == (["cart", "pay"], ["pay"])
