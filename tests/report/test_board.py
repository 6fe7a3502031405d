from datetime import date

import pytest
from msgspec.structs import replace

from abkit.report.board import board_of
from abkit.report.digest import alerts, digest
from abkit.results.analysis import Check, Explanation, NotAnalysed, Outlook, Record
from abkit.results.decisions import Estimate, TeamDecision
from abkit.results.unfinished import Unfinished
from tests.report.results import analysis, decision, experiment, row

WEEK = "2026-W03"


def running(verdict="keep_running", last_day="2026-01-18", name="ranker", **fields):
    return experiment(name, verdict, running=True, last_day=last_day, **fields)


def decided(outcome, label, name="ranker"):
    return TeamDecision(
        date=date(2026, 1, 12), experiment=name, outcome=outcome, reason="", verdicts=[Estimate("b", label)]
    )


def loss(errors):
    lost = row(lift=-0.1)
    return replace(lost, reading=replace(lost.reading, standard_error=0.02 / errors))


def board(result, *decisions, early=()):
    return board_of({WEEK: analysis(result)}, {}, decisions, Unfinished(experiments=[*early]))


@pytest.mark.parametrize(
    ("result", "group"),
    [
        (running("ship"), "to_decide"),
        (running("ship", "2026-01-11"), "to_decide"),
        (experiment(verdict="no_difference", last_day="2025-01-01"), "to_decide"),
        (running(decisions=[decision("keep_running", outlook=Outlook(None, None, 0.1))]), "to_decide"),
        (running(decisions=[decision("keep_running", outlook=Outlook(3, "2026-01-21", 0.1))]), "running"),
        (running(checks=[Check("identical_rows", "warn", "")]), "running"),
        (running(last_day="2026-01-12"), "running"),
        (running(last_day="2026-01-11"), "broken"),
        (experiment(verdict="invalid"), "broken"),
    ],
)
def test_group_of_an_experiment_with_no_decision(result, group):
    assert board(result).entries[0].group == group


@pytest.mark.parametrize(
    ("outcome", "label", "verdict", "group"),
    [
        ("shipped", "Ship", "ship", "finished"),
        ("shipped", "Ship", "keep_running", "to_decide"),
        ("shipped", "Ship", "invalid", "broken"),
        ("shipped", "Keep running", "no_difference", "to_decide"),
        ("stopped", "Keep running", "no_difference", "finished"),
        ("stopped", "Keep running", "ship", "to_decide"),
        ("rerun", "Invalid", "invalid", "finished"),
    ],
)
def test_decided_experiment_returns_only_with_another_label(outcome, label, verdict, group):
    assert board(experiment(verdict=verdict), decided(outcome, label)).entries[0].group == group


@pytest.mark.parametrize(
    ("verdict", "group"), [("ship", "running"), ("do_not_ship", "to_decide"), ("invalid", "broken")]
)
def test_unfinished_week_counts_only_for_harm_and_faults(verdict, group):
    early = [running(verdict, "2026-01-20", metrics=[loss(errors=4)])]
    shown = board(running(), early=early)
    assert shown.entries[0].group == group and len(alerts(shown)) == (group != "running")
    assert alerts(board(running(), decided("stopped", "Keep running"), early=early)) == []


def test_harm_that_is_only_just_clear_waits_for_the_week_to_end_and_is_no_alarm():
    harm = running("do_not_ship", metrics=[loss(errors=3)])
    assert alerts(board(running(), early=[harm])) == []
    assert alerts(board(harm))[0].text.startswith("Ready to decide: ranker. Do not ship")


def test_experiment_with_nothing_to_compare_is_broken_until_it_is_decided():
    weeks = {WEEK: analysis(not_analysed=[NotAnalysed("ranker", "One variant.", None)])}
    groups = [board_of(weeks, {}, given, Unfinished()).entries[0].group for given in ([], [decided("rerun", "")])]
    assert groups == ["broken", "finished"]


def test_digest_gives_the_caution_itself_what_holds_a_launch_and_the_end_of_a_long_name():
    harm = Explanation("harmed_segment", "b", "os", "Sales are clearly worse where os is ios (-45.0%).", 0.001, True)
    held = [decision("keep_running", held_by=["retention_d7"])]
    week = analysis(experiment(f"{'long_' * 20}v2", findings=[harm]), experiment("held", decisions=held))
    text = digest(board_of({WEEK: week}, {}, [], Unfinished()), week)
    assert "long_v2: Ship" in text and f"Caution: {harm.text}" in text and "Held back by Day 7 retention." in text


def test_digest_opens_with_counts_and_has_a_line_for_each_experiment_in_its_group():
    caution = [decision(caveat="A loss could go unnoticed.")]
    week = analysis(running(name="a"), experiment("old"), experiment("z", decisions=caution))
    records = {"z": Record(owner="Ranking"), "next": Record(start="2026-02-02")}
    text = digest(board_of({WEEK: week}, records, [decided("shipped", "Ship", "old")], Unfinished()), week)
    assert [*filter(None, text.splitlines())] == [
        "Experiments, 2026-W03 (2026-01-12 to 2026-01-18)",
        "1 to decide, 0 broken, 1 running, 1 planned, 1 finished.",
        "Needs a decision",
        "- z (Ranking): Ship, b: CTR +10.0% (+8.0% to +12.0%). A guardrail is noisy.",
        "Running",
        "- a: Keep running, b: CTR +10.0% (+8.0% to +12.0%).",
        "Planned",
        "- next: From 2026-02-02.",
        "Finished",
        "- old: Shipped on 2026-01-12.",
    ]


def test_harm_in_a_shipped_variant_does_not_wait_for_the_week_to_end():
    early = [running("do_not_ship", "2026-01-20", metrics=[loss(errors=4)])]
    [alert] = alerts(board(running(), decided("shipped", "Keep running"), early=early))
    assert alert.text.startswith("Clear harm") and "b was shipped on 2026-01-12, its verdict was Keep" in alert.text
