"""The verdict on one variant. The control's mean is 100, and a difference has a standard error of 1.41."""

import pytest

from abkit.analysis.verdict.rules import change_of, decide, open_questions
from abkit.choices import Ask, Question
from abkit.model.roles import Roles
from abkit.results.analysis import Check
from tests.analysis.builders import against_100, evidence_of, rows_of, summary

QUESTION = Question("Which is it?", "Say which.")
FAILED = {"checks": [Check("bad_rows", "fail", "")], "next_steps": {"bad_rows": "Export again."}}


def verdict(experiment, **evidence):
    return decide("b", rows_of(experiment), evidence_of(experiment, **evidence))


@pytest.mark.parametrize(
    ("mean", "running", "label"),
    [
        (103, False, "Ship"),
        (97, False, "Do not ship"),
        (97, True, "Do not ship"),
        (101, True, "Keep running"),
        (101, False, "No difference"),
        (102.5, False, "Inconclusive"),
    ],
)
def test_the_primary_metric_decides(mean, running, label):
    assert verdict(against_100(m=mean), running=running).label == label


def test_no_difference_needs_an_interval_inside_the_minimum_effect():
    flat = against_100(m=100)
    assert verdict(flat, minimum_effect=0.03).label == "No difference"
    assert verdict(flat, minimum_effect=0.02).label == "Inconclusive"


def test_clear_harm_to_a_guardrail_outweighs_a_gain():
    decision = verdict(against_100(m=110, g=90), running=True)
    assert decision.verdict == "do_not_ship"
    assert decision.reason.startswith("The guardrail g fell by 10.0%") and "although m rose" in decision.reason


def test_a_failed_check_outweighs_a_gain():
    decision = verdict(against_100(m=110), **FAILED)
    assert (decision.label, decision.next_step) == ("Invalid", "Export again.")


def test_a_question_about_the_numbers_comes_before_a_failed_check_and_any_other_after_it():
    assert verdict(against_100(m=110), questions=[QUESTION], **FAILED).label == "No verdict"
    assert verdict(against_100(m=110), unsettled=[QUESTION], **FAILED).label == "Invalid"
    assert verdict(against_100(m=110), unsettled=[QUESTION]).label == "No verdict"


def test_weak_evidence_of_harm_is_inconclusive_and_says_what_would_settle_it():
    decision = verdict(summary({"m": {"a": 100, "b": 110}, "g": {"a": 15, "b": 13}}))
    assert decision.label == "Inconclusive" and "there is a sign of harm: g fell" in decision.reason
    assert "about 4 times as many users" in decision.next_step


def test_a_launch_names_the_guardrails_that_are_too_noisy_to_protect_it():
    decision = verdict(summary({"m": {"a": 100, "b": 110}, "g": {"a": 10, "b": 10}, "h": {"a": 100, "b": 100}}))
    assert (decision.label, decision.caveat) == ("Ship", "The test is too small to catch a 20% loss in g.")


def test_a_plan_of_one_look_stops_harm_early_but_launches_nothing():
    labels = [verdict(against_100(m=mean), running=True, waits_for_end=True).label for mean in (110, 90)]
    assert labels == ["Keep running", "Do not ship"]


def test_an_unmeasured_guardrail_holds_a_launch_only_if_it_was_named():
    default = verdict(against_100(m=110), roles=Roles("m", {"g": 0}))
    assert (default.verdict, default.risk) == ("ship", "Not measured: g.")
    assert verdict(against_100(m=110), roles=Roles("m", {"g": 0}, named=True)).label == "Inconclusive"


def test_a_guardrail_that_waits_for_a_setting_holds_a_launch_but_not_a_rejection():
    waits = {"roles": Roles("m", {"g": 0}), "waiting": {"g": QUESTION}}
    assert verdict(against_100(m=110), **waits).label == "No verdict"
    assert verdict(against_100(m=90), **waits).label == "Do not ship"


def test_a_column_with_no_good_direction_holds_a_launch_only_if_it_moved():
    roles = Roles("m", undirected=("x",))
    assert verdict(against_100(m=110, x=101), roles=roles).label == "Ship"
    assert verdict(against_100(m=110, x=110), roles=roles).label == "No verdict"


def test_a_primary_metric_with_no_values_waits_only_while_the_experiment_runs():
    lacks = {"roles": Roles("later"), "left_out": {"later": "No user has a value."}}
    assert verdict(against_100(m=110), running=True, **lacks).verdict == "keep_running"
    ended = verdict(against_100(m=110), **lacks)
    assert (ended.label, ended.reason) == ("No verdict", "later cannot be tested: no user has a value.")


def asks(experiment, **evidence):
    questions = open_questions(rows_of(experiment), evidence_of(experiment, **evidence))
    return [ask for question in questions for ask in question.asks]


def test_every_open_direction_is_asked_at_once():
    assert asks(against_100(m=110, g=100, good="neither")) == [Ask(f"good.{name}", ("up", "down")) for name in "mg"]


def test_the_primary_metric_is_not_asked_for_until_the_events_are_named():
    experiment = against_100(m=110, n=100)
    events = Question("Which is a click?", asks=(Ask("events.click"),))
    assert asks(experiment, roles=Roles(None)) == [Ask("experiment.primary", ("m", "n"))]
    assert asks(experiment, roles=Roles(None), unsettled=[events]) == [Ask("events.click")]


def test_a_change_is_stated_with_its_interval():
    assert change_of(rows_of(against_100(m=110))["m"]) == "rose by 10.0% (interval +7.1% to +13.0%)"
