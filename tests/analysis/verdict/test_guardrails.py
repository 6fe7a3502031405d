"""What a guardrail shows. The control's mean is 100, and a difference has a standard error of 1.41."""

from dataclasses import replace

import numpy as np
import pytest

from abkit.analysis.verdict.guardrails import judge_guardrails, risk_sentences
from abkit.model.moments import Moments
from abkit.model.roles import Roles
from abkit.model.summary import ALL
from tests.analysis.builders import against_100, evidence_of, rows_of, summary


def judged(**means):
    experiment = against_100(primary=110, **means)
    return judge_guardrails(experiment.roles, rows_of(experiment), evidence_of(experiment).metrics, {})


def noisy(**means):
    """Against a control of 15, a difference's standard error is 9.4% of it."""
    experiment = summary({name: {"a": 15, "b": mean} for name, mean in {"primary": 25, **means}.items()})
    return judge_guardrails(experiment.roles, rows_of(experiment), evidence_of(experiment).metrics, {})


@pytest.mark.parametrize(
    ("mean", "state"), [(18, "passed"), (13.3, "passed"), (13.1, "sign of harm"), (12.1, "clear harm")]
)
def test_a_noisy_guardrail_holds_below_a_one_sided_p_of_a_tenth(mean, state):
    assert noisy(g=mean)[0].state == state


@pytest.mark.parametrize(("mean", "state"), [(97.3, "passed"), (97.1, "clear harm")])
def test_a_precise_guardrail_needs_more_evidence(mean, state):
    assert judged(g=mean)[0].state == state


def test_a_guardrail_is_blind_if_it_could_well_miss_the_loss_of_a_fifth():
    assert noisy(g=14, h=15)[0].is_blind
    assert not noisy(g=16.5, h=15)[0].is_blind
    assert not judged(g=100)[0].is_blind


@pytest.mark.parametrize(("mean", "state"), [(100, "passed"), (97.5, "margin open"), (97, "clear harm")])
def test_a_margin_must_lie_outside_the_interval(mean, state):
    assert judged(g=mean, margin=0.05)[0].state == state


def test_a_clear_loss_inside_the_margin_is_accepted():
    assert judged(g=96, margin=0.1)[0].state == "inside margin"


def test_a_rise_is_the_harm_where_less_is_good():
    rose, fell = judged(errors=104, latency=96, good="down")
    assert (rose.state, fell.state) == ("clear harm", "passed")
    assert rose.risk.worst_lift == rose.row.reading.lift_interval[1]


def test_guardrails_in_doubt_share_the_false_holds_and_improved_ones_take_no_share():
    assert noisy(g=13, h=15, i=15)[0].state == "passed"
    assert noisy(g=13, h=25, i=25)[0].state == "sign of harm"


def test_a_guardrail_that_the_log_lacks_is_not_measured_and_says_why():
    [guardrail] = judge_guardrails(Roles("m", {"revenue": 0.01}), {}, {}, {"revenue": "No purchases."})
    assert (guardrail.state, guardrail.risk.reason) == ("not measured", "No purchases.")
    assert risk_sentences([guardrail]) == ["Not measured: revenue."]


def test_the_risk_names_the_worst_loss_first():
    assert risk_sentences(judged(flat=100, lower=99, higher=110)) == [
        "In the worst case: lower down 3.7%, flat down 2.7%.",
        "Clearly no worse: higher.",
    ]


def test_a_small_treatment_that_missed_the_big_spenders_shows_no_sign_of_harm():
    """One user in 600 spends 100, so a variant of 200 usually has none."""
    spent = {"a": [100] * 3 + [1] * 90 + [0] * 1707, "b": [1] * 10 + [0] * 190}
    cells = {("g", ALL, variant): Moments.of(np.c_[spent[variant], np.ones(len(spent[variant]))]) for variant in spent}
    experiment = against_100(primary=110, g=100)
    rows = rows_of(replace(experiment, cells=experiment.cells | cells))
    [guardrail] = judge_guardrails(experiment.roles, rows, evidence_of(experiment).metrics, {})
    assert rows["g"].p_value / 2 < guardrail.level
    assert guardrail.state == "passed" and guardrail.is_blind
