"""A week from version 0.1 gets the counts of rows that later runs compare the logs with."""

from msgspec.structs import replace

from abkit.results.analysis import Analysis, Curve, Decision, Experiment, Ledger, Variant
from abkit.results.history_migration import with_row_counts
from abkit.results.weeks import carry_forward

MONDAY, TUESDAY, NEXT_WEEK = "2026-01-05", "2026-01-06", "2026-01-12"


def result(entries, verdict="ship", rows=None):
    """With so many users entering each variant on Monday and Tuesday."""
    return Experiment(
        name="test",
        control="a",
        variants=[Variant(name, sum(entries)) for name in "ab"],
        metrics=[],
        checks=[],
        decisions=[Decision("b", verdict, "")],
        curves=[Curve("enrolment", [MONDAY, TUESDAY], {"a": entries, "b": entries})],
        rows_by_day=rows or {},
    )


def week(experiment, until="2026-01-12T00:00:00+00:00"):
    return Analysis(rows=Ledger(0, 0, 0, 0, {}), experiments=[experiment], until=until)


def counted(stored, rows, fresh):
    [experiment] = with_row_counts(stored, lambda _: rows, lambda _: fresh).experiments
    return experiment


def test_whole_logs_give_their_counts_up_to_the_end_of_the_week():
    rows = {MONDAY: 500, TUESDAY: 400, NEXT_WEEK: 300}
    assert counted(week(result([50, 20])), rows, None).rows_by_day == {MONDAY: 500, TUESDAY: 400}
    in_new_york = week(result([50, 20]), "2026-01-12T00:00:00-05:00")
    assert counted(in_new_york, rows, None).rows_by_day == rows


def test_final_verdict_stays_when_a_day_of_entries_is_gone():
    rows = {TUESDAY: 400}
    fresh = result([0, 60], "no_difference", rows)
    stored = counted(week(result([50, 20])), rows, fresh)
    assert stored.rows_by_day == {MONDAY: 100, TUESDAY: 400}
    [standing] = carry_forward(week(fresh), {"test": stored}, lambda _: rows).experiments
    assert standing.decisions[0].verdict == "ship"
    assert standing.checks == []


def test_running_experiment_is_invalid_when_a_day_of_entries_is_gone():
    rows = {TUESDAY: 400}
    fresh = result([0, 60], rows=rows)
    stored = counted(week(replace(result([50, 20]), running=True)), rows, fresh)
    assert carry_forward(week(fresh), {"test": stored}, lambda _: rows).experiments[0].invalid


def test_entries_that_fall_on_another_day_in_utc_are_not_lost():
    rows = {TUESDAY: 900}
    assert counted(week(result([50, 20])), rows, result([50, 20])).rows_by_day == rows


def test_week_with_counts_is_left_as_it_is():
    stored = week(result([50, 20], rows={MONDAY: 7}))
    assert with_row_counts(stored, lambda _: {}, lambda _: None) is stored
