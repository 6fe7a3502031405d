import pytest

from abkit.report.answers import answers
from abkit.results.analysis import Check, Explanation, Impact, Outlook
from tests.report.results import analysis, decision, experiment


def answers_for(verdict, **fields):
    one = experiment(decisions=[verdict], **fields)
    return answers(analysis(one, currency="USD"), one, verdict)


def test_risk_and_caution_are_not_repeated_in_the_reason():
    verdict = decision(reason="CTR rose. Sales may fall. Caution: It fades.", risk="Sales may fall.")
    texts = answers_for(verdict, findings=[Explanation("fading", "b", "ctr", "It fades.", 0.01, caution=True)])
    assert (texts["Why"], texts["Risk"]) == ("CTR rose.", "Sales may fall.")


def test_having_no_guardrail_is_stated_as_a_risk():
    assert answers_for(decision())["Risk"].startswith("No guardrail was measured")


def test_invalid_result_has_its_first_failure_and_no_worth():
    checks = [Check("a", "warn", "Odd."), Check("b", "fail", "Users are lost."), Check("c", "fail", "Late.")]
    texts = answers_for(decision("invalid", reason="A check failed.", next_step="Mend it."), checks=checks)
    assert texts == {"Do": "Mend it.", "Why": "A check failed. Users are lost."}


def gain(quantity, interval):
    numbers = {"per_year": 66_349, "interval": interval, "lift": 0.1, "baseline": 663_490}
    return Impact(metric=quantity, variant="b", quantity=quantity, assumptions="", **numbers)


def worth(verdict="ship", last_day="2026-01-11", **fields):
    gains = [gain("revenue", (25_812, 197_400)), gain("orders", (-5, 100_000))]
    return answers_for(decision(verdict, **fields), impact=gains, first_day="2026-01-05", last_day=last_day).get(
        "Worth"
    )


def test_worth_has_three_digits_and_only_the_gains_that_are_clear():
    assert worth() == (
        "A year at full rollout: +$66,300 in revenue (+$25,800 to +$197,000)."
        " Not estimated, since no lasting change is clear: orders."
    )


@pytest.mark.parametrize("verdict", ["no_difference", "keep_running", "do_not_ship"])
def test_no_yearly_gain_without_a_launch(verdict):
    assert worth(verdict) is None


def test_no_yearly_gain_from_less_than_a_week_or_for_a_beaten_variant():
    assert worth(last_day="2026-01-10") == "No yearly gain is given from fewer than 7 days."
    assert worth(beaten=True) is None


def test_only_a_running_undecided_test_has_a_day_to_look_again():
    waiting = decision("keep_running", outlook=Outlook(7, "2026-02-01"))
    assert answers_for(waiting, running=True)["Look again"] == "On 2026-02-01."
    assert answers_for(decision(), running=True)["Look again"].startswith("No need to wait")
    assert answers_for(decision())["Look again"] == "No need: the experiment has ended."
