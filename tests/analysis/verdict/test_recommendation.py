"""Several variants get one recommendation, and a verdict opens with its real reason."""

from abkit.analysis.experiment import analyse
from abkit.report.variants import recommendation
from tests.analysis.builders import entering, summary


def steps(result):
    return {decision.variant: decision.next_step for decision in result.decisions}


def test_of_three_that_are_too_close_to_call_one_is_launched():
    result = analyse(summary({"m": {"a": 100, "b": 110, "c": 112, "d": 111}}))
    assert [step.split(",")[0].split(".")[0] for step in steps(result).values()] == [
        "Launch c instead",
        "Launch it",
        "Launch c instead",
    ]
    assert (recommendation(result).label, recommendation(result).subject) == ("Ship", "c")


def test_a_loser_beside_a_winner_does_not_say_to_keep_the_control():
    result = analyse(summary({"m": {"a": 100, "b": 80, "c": 120, "d": 100, "e": 108}}))
    assert [steps(result)[variant] for variant in "bde"] == ["Launch c instead."] * 3


def test_the_lowest_is_recommended_where_less_is_good():
    assert analyse(summary({"m": {"a": 100, "b": 90, "c": 89}}, good="down")).recommended.variant == "c"


def test_a_larger_lift_that_harms_a_guardrail_is_not_recommended():
    result = analyse(summary({"m": {"a": 100, "b": 110, "c": 130}, "g": {"a": 100, "b": 100, "c": 80}}))
    assert result.recommended.variant == "b" and steps(result)["c"] == "Launch b instead."


def test_with_no_winner_the_control_is_kept_only_once_no_variant_may_still_win():
    experiment = summary({"m": {"a": 100, "b": 80, "c": 103.5}})
    running = analyse(entering(experiment, [[1000] * 3] * 10, running=True))
    assert steps(running)["b"] == "Do not launch this variant. Wait for the verdict on c."
    assert (recommendation(running).label, recommendation(running).subject) == ("Keep running", "c")
    assert recommendation(analyse(summary({"m": {"a": 100, "b": 80, "c": 100}}))).label == "Keep the control"


def test_an_interaction_does_not_stand_before_the_harm_that_stops_a_launch():
    means = {"m": {"a": 100, "b": 101, "c": 101, "both": 130}, "latency": {"a": 100, "b": 100, "c": 100, "both": 70}}
    [both] = (decision for decision in analyse(summary(means)).decisions if decision.variant == "both")
    assert both.reason.startswith("The guardrail latency") and "The two changes interact" in both.reason
