from abkit.report.overview import MAX_DETAILED, ONLY_TABLE, detailed, overview, overview_notes, overview_rows
from abkit.results.analysis import NO_VERDICT, Check, Explanation, NotAnalysed, Trigger
from tests.report.results import analysis, decision, definition, experiment, row


def notes(one):
    return [line.cells[-1] for line in overview_rows(analysis(one))]


def test_one_experiment_needs_no_overview():
    assert overview(analysis(experiment())) == []


def test_experiment_that_was_not_analysed_is_listed_as_invalid():
    result = analysis(experiment(), not_analysed=[NotAnalysed("empty", "It has one variant.", None)])
    assert overview(result)[1:] == [
        ["ranker", "b", "Ship", "CTR", "+10.0%", "+8.0% to +12.0%", ""],
        ["empty", "", "Invalid", "", "", "", "not analysed"],
    ]
    assert [line.tone for line in overview_rows(result)] == ["ship", "invalid"]


def test_colour_follows_the_verdict_however_it_is_worded():
    reworded = experiment(decisions=[decision("do_not_ship", label="Keep the control")])
    assert [line.tone for line in overview_rows(analysis(reworded))] == ["do_not_ship"]


def test_note_names_a_guardrail_that_got_worse_but_no_secondary_metric():
    harmed = experiment(
        verdict="do_not_ship",
        definitions=[definition(), definition("sales", "guardrail"), definition("plays", "secondary")],
        metrics=[row(), row("sales", -0.2), row("plays", -0.3)],
    )
    assert notes(harmed) == ["SALES −20.0%"]


def test_gain_with_no_launch_is_said_to_be_held_back():
    assert notes(experiment(verdict="keep_running")) == ["held back: see its verdict"]
    assert notes(experiment(verdict="keep_running", metrics=[row(significant=False)])) == [""]


def test_note_has_the_caution_and_whom_a_triggered_lift_is_about():
    harm = Explanation("harmed_segment", "b", "os", "Sales are clearly worse where os is ios (-45.0%).", 0.001, True)
    assert notes(experiment(findings=[harm])) == ["Caution: Sales are clearly worse where os is ios (-45.0%)"]
    triggered = experiment(trigger=Trigger(0.1, [row(lift=0.048)]))
    assert notes(triggered) == ["among the 10% of users who triggered; +4.8% for all users"]


def test_checks_are_named_once_for_an_experiment():
    two_variants = experiment(
        metrics=[row(), row(variant="c")],
        decisions=[decision("invalid"), decision("invalid", "c")],
        checks=[Check("bots", "warn", ""), Check("sample_ratio", "fail", ""), Check("gaps", "pass", "")],
    )
    assert notes(two_variants) == ["failed: sample ratio; warnings: bots", ""]


def test_table_alone_still_says_what_holds_for_most_experiments():
    waiting = experiment(decisions=[decision("invalid", reason="Which is the control?", label=NO_VERDICT)])
    many = analysis(*[waiting] * MAX_DETAILED, experiment(notices=["Only here."]))
    assert detailed(many) == []
    assert overview_notes(many) == [ONLY_TABLE, "Which is the control?"]
    assert overview_notes(analysis(*[waiting] * MAX_DETAILED)) == []
