"""The sentences that say why a metric moved."""

from collections import Counter
from dataclasses import replace

import pytest

from abkit.analysis.experiment import analyse
from abkit.analysis.explain.findings import MAX_FINDINGS, funnels
from abkit.model.summary import SINCE_ENTRY, BadFile, SegmentColumn, Slice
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
    assert texts(by_device(120, 100)) == ["By device, m rose in ios (+20.0%), with no clear change elsewhere."]
    assert texts(by_device(130, 110)) == ["By device, m rose most in ios (+30.0%) and least in web (+10.0%)."]
    assert texts(by_device(110, 90)) == ["By device, m rose in ios (+10.0%) but fell in web (-10.0%)."]


def test_a_harmed_segment_is_a_caution_in_a_verdict_to_ship():
    result = analyse(by_device(130, 90))
    [finding], [decision] = result.findings, result.decisions
    assert finding.kind == "harmed_segment" and decision.verdict == "ship"
    assert decision.reason.startswith("Caution: m is clearly worse where device is web (-10.0%).")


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
