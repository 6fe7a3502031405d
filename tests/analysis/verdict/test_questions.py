"""What is asked, and with which setting."""

from collections import Counter

from abkit.analysis.verdict.questions import undermining_questions, unsettled_questions
from abkit.choices import Ask
from abkit.model.summary import SegmentColumn
from tests.analysis.builders import against_100, with_design, with_diagnostics

TIDY = against_100(m=110)


def settings(**diagnostics):
    questions = undermining_questions(with_diagnostics(TIDY, **diagnostics))
    return [ask.setting for question in questions for ask in question.asks]


def test_a_tidy_experiment_gets_no_question():
    assert undermining_questions(TIDY) == unsettled_questions(TIDY) == []


def test_a_guessed_control_is_asked_for_under_its_experiments_key():
    [question] = unsettled_questions(with_design(TIDY, control_is_guessed=True, alone=False))
    assert question.asks == (Ask("experiments.test.control", ("a", "b")),)


def test_a_likely_unit_and_an_unused_time_are_asked_together():
    asked = settings(likely_unit=("store", 40), unused_times=["joined"])
    assert asked == ["columns.unit", "columns.timestamp", "experiment.start"]


def test_early_entries_are_a_doubt_beyond_a_fifth_of_the_users():
    assert settings(early_entries=0.2) == []
    assert settings(early_entries=0.21) == ["experiment.start"]


def test_an_uneven_segment_may_be_an_outcome_unless_it_was_named():
    segments = {"plan": SegmentColumn({"free": Counter(a=6000, b=4000), "paid": Counter(a=4000, b=6000)})}
    assert settings(segments=segments) == ["users.segments"]
    assert settings(segments=segments, segments_named=True) == []
