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


def test_worth_has_three_digits_and_shows_a_possible_loss():
    impact = Impact(
        metric="revenue_per_user",
        variant="b",
        quantity="revenue",
        per_year=66_349,
        interval=(-25_812, 197_400),
        lift=0.1,
        baseline=663_490,
        assumptions="",
    )
    worth = answers_for(decision(), impact=[impact])["Worth"]
    assert worth == "A year at full rollout: +$66,300 in revenue (−$25,800 to +$197,000)."


def test_only_a_running_undecided_test_has_a_day_to_look_again():
    waiting = decision("keep_running", outlook=Outlook(7, "2026-02-01"))
    assert answers_for(waiting, running=True)["Look again"] == "On 2026-02-01."
    assert answers_for(decision(), running=True)["Look again"].startswith("No need to wait")
    assert answers_for(decision())["Look again"] == "No need: the experiment has ended."
