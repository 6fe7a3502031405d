"""The open questions as one message, which ends with one command to paste."""

import shlex
from collections.abc import Sequence

from abkit.choices import UNANSWERED, Ask, Question, merged_asks, proposed
from abkit.config.file import typed_settings
from abkit.errors import listing
from abkit.results.analysis import Analysis


def questions_of(analysis: Analysis) -> list[Question]:
    """Those that hold a verdict, and with them the others. Alone, the others are only warnings."""
    holding = [question for experiment in analysis.experiments for question in experiment.questions]
    return list(dict.fromkeys([*holding, *(analysis.questions if holding else ())]))


def to_ask(analysis: Analysis) -> list[Question]:
    """None where no setting would answer any of them."""
    questions = questions_of(analysis)
    return questions if merged_asks(questions) else []


def option_lines(question: Question) -> list[str]:
    return [f"{ask.setting}: {_options(ask)}" for ask in question.asks if not ask.proposal]


def question_lines(questions: Sequence[Question], with_advice: bool = False) -> list[str]:
    lines = []
    for question in questions:
        lines.append(f"  {question if with_advice else question.text}")
        lines += [f"    {line}" for line in option_lines(question)]
    return lines


def _options(ask: Ask) -> str:
    names = listing([option or "nothing" for option in ask.options], 30)
    if ask.several:
        return f"any of {names}, or nothing"
    return f"one of {names}" if ask.options[1:] else names or "a value of your own"


def invitation(questions: Sequence[Question]) -> str:
    asks = merged_asks(questions)
    steps = ["Check these choices"] if any(ask.proposal for ask in asks) else []
    steps += [f"put your answer in place of each {UNANSWERED}"] if not all(ask.proposal for ask in asks) else []
    text = ", ".join([*steps, "then run:"])
    return text[0].upper() + text[1:]


def command_with_answers(words: Sequence[str] | None, questions: Sequence[Question]) -> str:
    """`words` are those of the command that was run. With none, it was a call in Python."""
    overrides = [proposed(ask) for ask in merged_asks(questions)]
    if words is None:
        return f"abkit.analyze(..., config={typed_settings(overrides)!r})"
    kept: list[str] = []
    for word in words:
        was_left_open = word.endswith(f"={UNANSWERED}") and kept[-1:] == ["--set"]
        kept = kept[:-1] if was_left_open else [*kept, word]
    return shlex.join([*kept, *(word for override in overrides for word in ("--set", override))])


def command_for(analysis: Analysis, words: Sequence[str] = ()) -> str:
    """Without the `words` that were typed, it builds on the command that the result records."""
    recorded = shlex.split(analysis.command) if analysis.command.startswith("abkit analyze") else None
    return command_with_answers(words or recorded, questions_of(analysis))


def questions_text(analysis: Analysis, words: Sequence[str] = (), with_advice: bool = False) -> list[str]:
    if not (questions := to_ask(analysis)):
        return []
    lines = question_lines(questions, with_advice)
    return ["Open questions:", *lines, invitation(questions), command_for(analysis, words)]
