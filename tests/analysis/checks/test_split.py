"""Whether users were split as planned."""

from collections import Counter

import pytest
from scipy import stats

from abkit.analysis.checks import split
from abkit.clock import DAY
from abkit.model.design import Phase, Window
from abkit.model.summary import NO_VALUE, Entries, SegmentColumn
from tests.analysis.builders import against_100, entering, with_diagnostics

FLAT = against_100(m=100)


def ratio(a, b, **design):
    return split.sample_ratio(entering(FLAT, [(a, b)], **design), ())


def ramp(second_day, splits=({"a": 9, "b": 1}, {"a": 1, "b": 1})):
    """A day at 900 to 100, and a second day in a phase of its own."""
    window = Window(phases=tuple(Phase(day * DAY, shares) for day, shares in enumerate(splits)))
    experiment = entering(FLAT, [(900, 100), second_day], window=window)
    days = experiment.diagnostics.users_by_day
    by_phase = {day: Entries({day: users}, {day: users}) for day, users in days.items()}
    return with_diagnostics(experiment, entries_by_phase=by_phase)


@pytest.mark.parametrize(("users", "status"), [(9900, "pass"), (9600, "warn"), (9400, "fail")])
def test_the_sample_ratio_is_pearsons_test(users, status):
    check = ratio(10_000, users)
    assert check.status == status and check.p_value == pytest.approx(stats.chisquare([10_000, users]).pvalue)


def test_a_round_split_is_asked_about_unless_one_was_planned():
    check = ratio(9000, 1000)
    assert check.status == "warn" and "Was 90/10 the plan? If so, set experiment.split in" in check.message
    assert ratio(9000, 1000, split={"a": 9, "b": 1}).status == "pass"
    assert ratio(9000, 1000, split={"a": 1, "b": 1}).status == "fail"


def test_a_planned_variant_with_no_users_fails():
    assert ratio(500, 500, split={"a": 1, "b": 1, "c": 1}).status == "fail"


def test_each_phase_is_held_to_its_own_split():
    assert split.sample_ratio(ramp((500, 500)), ()).message == "Each phase fits its split."
    check = split.sample_ratio(ramp((600, 400)), ())
    assert check.status == "fail" and check.message.startswith("In the phase from 1970-01-02:")
    assert check.p_value == pytest.approx(2 * stats.chisquare([600, 400]).pvalue)


def test_the_advice_for_a_phase_names_the_phases_setting():
    assert "set its split in experiment.phases in" in split.sample_ratio(ramp((500, 500), ({}, {})), ()).message


def test_a_ramp_that_no_setting_confirms_is_warned_of():
    check = split.changing_split(ramp((500, 500)), ())
    assert check.status == "warn" and "90/10 from 1970-01-01, then 50/50 from 1970-01-02" in check.message


def test_the_day_that_breaks_the_split_is_named():
    check = split.sample_ratio_by_day(entering(FLAT, [(500, 500), (500, 300), (500, 500), (500, 500)]), ())
    assert check.status == "fail" and "at 1970-01-02" in check.message


def test_one_day_has_no_checks_over_time():
    one_day = entering(FLAT, [(500, 500)])
    assert split.sample_ratio_by_day(one_day, ()) is None and split.changing_split(one_day, ()) is None


def test_a_drift_fails_although_the_totals_are_even():
    check = split.changing_split(entering(FLAT, [(600, 400), (400, 600)]), ())
    assert check.status == "fail" and "from 60/40 to 40/60" in check.message


def test_the_least_even_segment_pays_for_the_columns_tried():
    columns = {
        "country": SegmentColumn({"x": Counter(a=50, b=50), "y": Counter(a=50, b=50), NO_VALUE: Counter(a=900)}),
        "device": SegmentColumn({"ios": Counter(a=70, b=30), "web": Counter(a=30, b=70)}),
        "outcome": SegmentColumn({"x": Counter(a=99, b=1), "y": Counter(a=1, b=99)}, checks_split=False),
    }
    uneven = split.least_even_segment(with_diagnostics(FLAT, segments=columns))
    plain = stats.chi2_contingency([[70, 30], [30, 70]], correction=False).pvalue
    assert uneven.column == "device" and uneven.p_value == pytest.approx(2 * plain)
