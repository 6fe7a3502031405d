from abkit.choices import Ask, Question
from abkit.report import questions
from tests.report.results import analysis, experiment

CONTROL = Question("Which is the control?", asks=(Ask("experiment.control", ("a", "b")),))
ZONE = Question("Which zone?", asks=(Ask("time_zone", ("UTC",), proposal=("UTC",)),), holds=False)


def test_questions_that_hold_no_verdict_are_asked_only_beside_one_that_does():
    assert questions.to_ask(analysis(experiment(), questions=[ZONE])) == []
    assert questions.to_ask(analysis(experiment(questions=[CONTROL]), questions=[ZONE])) == [CONTROL, ZONE]


def test_options_are_listed_only_where_nothing_is_proposed():
    assert questions.option_lines(CONTROL) == ["experiment.control: one of a, b"]
    assert questions.option_lines(ZONE) == []


def test_command_does_not_repeat_a_setting_that_was_left_open():
    typed = ["abkit", "analyze", "my logs", "--set", "experiment.control=?"]
    command = questions.command_with_answers(typed, [CONTROL, ZONE])
    assert command == "abkit analyze 'my logs' --set 'experiment.control=?' --set time_zone=UTC"
