"""`abkit init`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from abkit.choices import UNANSWERED, Ask, Question, merged_asks, override
from abkit.commands import analysing
from abkit.commands.advice import explain
from abkit.commands.inputs import Inputs, find_config, gather
from abkit.commands.workspace import Runtime
from abkit.config.settings import FILE_NAME
from abkit.errors import InputError, NeedsSetting, NotUnderstood, listing
from abkit.output import refuse_link, write_files
from abkit.progress import progress
from abkit.report.starter import starter_config
from abkit.results.analysis import Analysis
from abkit.schema.diagnosis import question_of

# Someone who answers: with the values, or with None to leave the setting open.
Answerer = Callable[[Question, Ask], Sequence[str] | None]


def init(folder: Path, answerer: Answerer | None = None) -> Path:
    """Without an `answerer`, the proposals are taken, and the other questions are written down as open."""
    path = (folder if folder.is_dir() else folder.parent) / FILE_NAME
    refuse_link(path)
    if os.path.lexists(path):
        raise InputError(f"{path}: already exists. Edit it, or remove it to start again.")
    inputs = gather([folder])
    answers: dict[str, str] = {}
    asked: dict[str, Question] = {}
    analysis, questions = _look(inputs, answers)
    while fresh := [question for question in questions if any(ask.setting not in asked for ask in question.asks)]:
        # One answer may settle or change the next questions, so a person is asked one at a time.
        due = fresh[:1] if answerer else fresh
        before = len(answers)
        for ask in (ask for ask in merged_asks(due) if ask.setting not in asked):
            question = asked[ask.setting] = next(q for q in due if ask.setting in (one.setting for one in q.asks))
            values = answerer(question, ask) if answerer else ask.proposal or None
            if values is not None:
                answers[override(ask.setting, values, ask.several)] = "" if answerer else "a guess: check it"
        if len(answers) > before:
            analysis, questions = _look(inputs, answers)
    answered = {answer.partition("=")[0] for answer in answers}
    for ask in merged_asks(question for question in questions if question.holds):
        if ask.setting not in answered:
            answers[f"{ask.setting}={UNANSWERED}"] = f"to answer: {listing(ask.options) or 'see above'}"
    notes = dict.fromkeys(question.text for question in (*(() if answerer else asked.values()), *questions))
    write_files({path: starter_config(analysis, [*notes], answers)})
    return path


def _look(inputs: Inputs, answers: Sequence[str] | dict[str, str]) -> tuple[Analysis | None, list[Question]]:
    """The analysis with these settings, if there can be one, and what is still open."""
    config = find_config({}, inputs.paths, [*answers])
    try:
        try:
            with progress(5) as step:
                analysis = analysing.analyse_input(inputs, config, analysing.Request(), Runtime(), step, ())
        except NotUnderstood as refusal:
            return None, explain(inputs, config, refusal).questions or [Question(str(refusal))]
    except NeedsSetting as refusal:
        return None, [question_of(refusal)]
    except InputError as error:
        if not inputs.paths[0].exists():
            raise
        return None, [Question(str(error))]
    holding = [question for experiment in analysis.experiments for question in experiment.questions]
    return analysis, list(dict.fromkeys([*holding, *analysis.questions]))
