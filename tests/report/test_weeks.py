from abkit.report import weeks
from abkit.results.analysis import Change, Check, Revision, Variant
from tests.report.results import analysis, experiment, row

WEEK = "2026-W03"


def running(name="ranker", verdict="keep_running", last_day="2026-01-18", **fields):
    return experiment(name, verdict, running=True, last_day=last_day, **fields)


def test_week_runs_from_monday_to_sunday_across_a_new_year():
    assert weeks.dates("2026-W01") == "2025-12-29 to 2026-01-04"


def test_names_that_differ_only_in_case_get_different_pages():
    assert weeks.page_name("Ranker").lower() != weeks.page_name("ranker").lower()


def test_page_stays_in_its_folder_whatever_the_experiment_is_called():
    assert weeks.page_name("../a/b").startswith("experiments/a-b-")


def test_rows_that_stop_early_make_only_a_running_experiment_stale():
    assert weeks.staleness(running(), WEEK) == []
    assert "cut short" in weeks.staleness(running(last_day="2026-01-12"), WEEK)[0]
    assert "no rows since 2026-01-11" in weeks.staleness(running(last_day="2026-01-11"), WEEK)[0]
    assert weeks.staleness(experiment(last_day="2026-01-11"), WEEK) == []


def test_news_has_the_verdict_the_lift_new_failures_and_users():
    now = running(
        verdict="invalid",
        metrics=[row(lift=0.2)],
        checks=[Check("sample_ratio", "fail", "")],
        variants=[Variant("a", 100), Variant("b", 150)],
    )
    assert weeks.changes(now, running()) == [
        "b went from keep running to invalid.",
        "The lift of b in CTR moved from +10.0% to +20.0%.",
        "The check sample_ratio now fails.",
        "+50 users.",
    ]


def test_move_too_small_to_show_is_no_change():
    assert weeks.changes(running(metrics=[row(lift=0.1001)]), running()) == ["No change."]


def test_news_is_since_the_week_before_the_latest():
    assert weeks.Course({"2026-W02": running()}).news == ["New this week."]
    course = weeks.Course({"2026-W01": running(verdict="ship"), "2026-W02": running(), WEEK: running()})
    assert course.news == ["No change."]


def test_ended_experiment_gains_a_week_only_when_its_verdict_changes():
    verdicts = {"2026-W01": "ship", "2026-W02": "ship", WEEK: "invalid"}
    history = {week: analysis(experiment(verdict=verdict)) for week, verdict in verdicts.items()}
    assert [*weeks.courses(history)["ranker"].weeks] == ["2026-W01", WEEK]


def test_revision_says_what_each_verdict_was_and_is():
    changes = [Change("x", "b", None, None, "Ship", 0.1), Change("y", "b", "Ship", 0.1, "Ship", 0.1)]
    assert weeks.revision_text(Revision(1, 2, "Late rows.", "2026-01-20", changes)) == (
        "2026-01-20: Late rows. x, b: was absent, is now Ship at +10.0%. y, b: still Ship at +10.0%."
    )
