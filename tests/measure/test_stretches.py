"""What a report holds for the reader to choose from: every metric's days and segments, and the weeks."""

import re

import pytest

import abkit
from tests.measure.slices import oracle
from tests.support import analyze, credited, leaves


def test_one_guardrail_takes_no_metrics_days_or_segments_away(simulated):
    experiment = abkit.analyze(simulated, config={"experiment": {"guardrails": {"conversion": 0}}}).experiment()
    ratios = {entry.name for entry in experiment.definitions if entry.numerator}
    assert {series.metric for series in experiment.series} == ratios
    for column in ("platform", "is_new"):
        assert {segment.metric for segment in experiment.segments if segment.name == column} == ratios
    readings = {row.name: row.reading for row in experiment.metrics}
    for series in experiment.series:
        assert series.days[-1].reading_lift == pytest.approx(readings[series.metric].lift)
        assert series.days[-1].reading_interval == pytest.approx(readings[series.metric].lift_interval)


def test_days_export_has_each_days_sums(simulated):
    days = abkit.analyze(simulated).to_frame("days").query("metric == 'ctr'").set_index("day")
    shown = credited(simulated[simulated.variant == "treatment"])
    sums = shown.groupby(shown.timestamp.dt.strftime("%Y-%m-%d")).clicked.agg(["sum", "size"])
    assert days[["numerator", "denominator"]].to_numpy().tolist() == sums.to_numpy().tolist()


@pytest.mark.parametrize("design", ["restart", "ramp", "bucket-ramp", "clusters", "switchback"])
def test_weeks_and_new_users_equal_their_slices(design):
    rows, config = oracle.designed(design, users=1500, days=17)
    experiment = abkit.analyze(rows, config=config).experiment()
    with abkit.open_logs(rows, config=config) as logs:
        for metric in ("ctr", "revenue_per_user"):
            stretches = [stretch for stretch in experiment.stretches if stretch.metric == metric]
            assert [one.without_first_week for one in stretches] == [False] * (len(stretches) - 1) + [True]
            assert stretches[-1].start == stretches[1].start and stretches[-1].end == experiment.last_day
            for stretch in stretches:
                [row] = logs.slice(from_=stretch.start, to=stretch.end, metric=metric).metrics
                assert (stretch.control_value, stretch.value) == pytest.approx((row.control_value, row.value))
                if design == "restart" and row.standard_error:
                    assert stretch.lift_interval == pytest.approx(row.lift_interval)
        if design != "switchback":
            [segment] = [one for one in experiment.segments if (one.name, one.metric) == ("is_new", "ctr")]
            sliced = {row.by["is_new"]: row.lift for row in logs.slice(by="is_new", metric="ctr").metrics}
            assert {level.level: level.lift for level in segment.levels} == pytest.approx(sliced)


@pytest.mark.parametrize("scale", [1e-8, 1e11])
def test_unit_of_the_amounts_changes_no_lift_or_interval(simulated, scale):
    def lifts(log):
        config = {"experiment": {"primary": "revenue_per_user", "breakdowns": ["position"]}}
        found = leaves(analyze(log, config=config)["experiments"][0])
        wanted = [name for name in found if re.search(r"/(lifts?|(lift_)?intervals?)\b", name)]
        return {name: found[name] for name in wanted if found[name] is not None}

    usual = lifts(simulated.assign(revenue=simulated.revenue.round()))
    assert any("/series/" in name for name in usual)
    assert lifts(simulated.assign(revenue=simulated.revenue.round() * scale)) == pytest.approx(usual, rel=1e-6)
