"""Verdicts and checks from a few numbers, with no engine."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abkit.analysis.checks import CHECKS, of_totals, run_checks
from abkit.analysis.experiment import analyse
from abkit.analysis.verdict.remedies import NEXT_STEPS
from abkit.config.settings import Experiment
from abkit.model.moments import Moments
from abkit.model.summary import BadFile
from tests.analysis.builders import summary


def labels(found):
    return [decision.label for decision in analyse(found).decisions]


def test_three_variants_share_alpha():
    assert labels(summary({"m": {"a": 100, "b": 103}})) == ["Ship"]
    assert labels(summary({"m": {"a": 100, "b": 103, "c": 103.4}})) == ["Inconclusive", "Ship"]
    assert labels(summary({"m": {"a": 100, "b": 96, "c": 100}})) == ["Do not ship", "No difference"]


def test_a_fall_is_a_gain_where_less_is_good():
    assert labels(summary({"m": {"a": 100, "b": 94, "c": 106}}, good="down")) == ["Ship", "Do not ship"]
    [decision] = analyse(summary({"m": {"a": 100, "b": 90}, "errors": {"a": 100, "b": 100}}, good="down")).decisions
    assert decision.risks[0].worst_lift == pytest.approx(0.0281, abs=1e-4) and "errors up 2.8%" in decision.reason


@pytest.mark.parametrize(
    ("guardrail", "margin", "running", "label"),
    [
        (99, 0, False, "Ship"),
        (97.1, 0, True, "Keep running"),
        (100, 0.02, False, "Inconclusive"),
        (90, 0, False, "Do not ship"),
        (90, 0, True, "Do not ship"),
        (100, 0.02, True, "Keep running"),
        (95, 0.1, False, "Ship"),
    ],
)
def test_guardrail(guardrail, margin, running, label):
    means = {"m": {"a": 100, "b": 120}, "g": {"a": 100, "b": guardrail}}
    assert labels(summary(means, margin=margin, running=running, timed=running)) == [label]


def test_minimum_effect_ends_a_running_experiment():
    flat = {"m": {"a": 100, "b": 100}}
    assert labels(summary(flat, running=True, timed=True)) == ["Keep running"]
    assert labels(summary(flat, running=True, timed=True, plan=Experiment(minimum_effect=0.05))) == ["No difference"]


def test_failed_checks_make_a_result_invalid_and_say_what_to_do():
    found = summary({"m": {"a": 100, "b": 120}}, users={"a": 10_000, "b": 9300})
    spoilt = replace(
        found.diagnostics, excluded={"user in two units": 2000}, bad_file=BadFile("x", 0.02, {"odd": (9, None)})
    )
    found = replace(found, diagnostics=spoilt)
    failed = [check.name for check in run_checks(found, []) if check.status == "fail"]
    assert failed == ["sample_ratio", "crossover", "bad_rows"]
    assert analyse(found).decisions[0].next_step == " ".join(NEXT_STEPS[name] for name in failed)
    assert NEXT_STEPS.keys() <= {check.__name__ for check in (*CHECKS, of_totals.impossible_counts)}


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 39), st.sampled_from([0, 1e9]))
def test_moments_add_up(cut, offset):
    units = np.random.default_rng(0).normal(size=(40, 3)) + offset
    both = Moments.of(units[:cut]) + Moments.of(units[cut:])
    assert both.n == 40 and both.covariance == pytest.approx(np.cov(units.T), abs=1e-6)
