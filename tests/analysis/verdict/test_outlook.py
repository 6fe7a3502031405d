"""When a running experiment will decide. Each variant has had 1,000 new users on each of ten days."""

from dataclasses import replace

from abkit.analysis.verdict.outlook import with_outlook
from abkit.clock import DAY, day_name
from abkit.config.settings import Experiment
from abkit.model.design import Window
from abkit.model.roles import Roles
from abkit.results.analysis import Decision, Outlook
from tests.analysis.builders import against_100, entering, evidence_of, metric, rows_of, with_diagnostics

WAITING = Decision("b", "keep_running", "", next_step="Wait.")


def running(experiment, **design):
    return entering(experiment, [(1000, 1000)] * 10, running=True, **design)


def told(experiment, decision=WAITING):
    return with_outlook(experiment, decision, rows_of(experiment), evidence_of(experiment))


def test_a_decided_variant_gets_no_outlook():
    shipped = Decision("b", "ship", "")
    assert told(running(against_100(m=110)), shipped) == shipped


def test_a_larger_lift_decides_sooner():
    soon, late = (told(running(against_100(m=mean))).outlook for mean in (104, 102))
    assert 0 < soon.days_left < late.days_left and soon.chance >= 0.5
    assert late.date == day_name(9 + late.days_left)


def test_the_planned_end_is_the_date_if_it_comes_before_a_clear_result():
    decision = told(running(against_100(m=100), plan=Experiment(end="1970-01-12")))
    assert (decision.outlook.days_left, decision.outlook.date) == (2, "1970-01-12")
    assert decision.outlook.chance < 0.1 and "It ends on 1970-01-12, in 2 more days" in decision.next_step


def test_with_no_new_users_it_gives_the_users_needed_in_place_of_a_date():
    decision = told(running(against_100(m=101), window=Window(entry=(0, 10 * DAY))))
    assert decision.outlook.date is None and decision.outlook.users_needed > 20_000
    assert "To detect a lift of 1.0%" in decision.next_step and "test a larger change" in decision.next_step


def test_a_narrow_margin_is_named_as_what_takes_the_users():
    decision = told(running(against_100(m=110, g=100, margin=0.001)))
    assert "To rule out a loss of 0.1% in g, if it is truly unchanged, takes about" in decision.next_step
    assert "accept a wider margin" in decision.next_step


def test_a_deciding_metric_that_needs_follow_up_sets_the_date():
    retention = metric("retention", follow_us=15 * DAY)
    experiment = replace(running(against_100(m=101)), roles=Roles("retention"), unmet={retention: "follow_up"})
    assert told(experiment).outlook == Outlook(6, "1970-01-16")


def test_an_experiment_whose_rows_stopped_gets_no_date():
    decision = told(with_diagnostics(running(against_100(m=102)), rows_by_day={"1970-01-02": 5}))
    assert decision.outlook == Outlook(None, None) and "its rows stop on 1970-01-02" in decision.next_step
