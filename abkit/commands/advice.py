"""Turn a refusal into one that lists every open question, and ends with a command to paste."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from abkit.choices import Question, merged_asks, override
from abkit.commands import analysing
from abkit.commands.inputs import ConfigSource, Inputs, find_config
from abkit.commands.workspace import Runtime
from abkit.config.settings import Config
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, NeedsSetting, NotUnderstood
from abkit.events.gathering import gathering
from abkit.events.pushdown import Reach
from abkit.events.survey import survey
from abkit.read.find import find_logs
from abkit.read.stored.connections import is_connection
from abkit.report.questions import command_with_answers, invitation, question_lines, questions_of
from abkit.schema.diagnosis import Diagnosis, diagnose, question_of
from abkit.urls import is_url

# Proposals are tried on input up to this size, to find the questions that lie behind them.
MAX_TRIED_BYTES = 200_000_000
ROUNDS = 5


@dataclass
class Inquiry:
    """With a `dead_end`, no setting would make the input readable."""

    understood: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    dead_end: bool = False


def explain(inputs: Inputs, config: Config, refusal: NotUnderstood, outputs: Collection[Path] = ()) -> Diagnosis:
    """The questions behind one refusal, from a closer look at the tables."""
    asked = [question_of(refusal)] if isinstance(refusal, NeedsSetting) else []
    if isinstance(refusal, NeedsSetting) and not refusal.key.startswith("columns."):
        return Diagnosis([], asked)
    with gathering(inputs.paths, inputs.others, config, outputs, Reach(), None) as logs, open_duckdb() as engine:
        diagnosis = diagnose(survey(engine, logs.files, config, thorough=True).profiles, config)
    return Diagnosis(diagnosis.understood, diagnosis.questions or asked)


def examine(inputs: Inputs, source: ConfigSource, refusal: NotUnderstood, outputs: Collection[Path]) -> Inquiry:
    """Try the likeliest answers, and go on to whatever is asked next."""
    inquiry = Inquiry()
    error = InputError()
    for _ in range(ROUNDS):
        try:
            diagnosis = explain(inputs, _with_likeliest(inputs, source, inquiry.questions), refusal, outputs)
            fresh = [question for question in diagnosis.questions if question not in inquiry.questions]
            inquiry.understood = inquiry.understood or diagnosis.understood
            inquiry.questions += fresh
            inquiry.dead_end = not all(question.asks for question in fresh)
            if not fresh:
                break
            if not inquiry.dead_end:
                behind = _behind(inputs, _with_likeliest(inputs, source, inquiry.questions), outputs)
                if proposals := [question for question in behind if all(ask.proposal for ask in question.asks)]:
                    # Taking these may settle the others.
                    inquiry.questions += proposals
                    behind = _behind(inputs, _with_likeliest(inputs, source, inquiry.questions), outputs)
                inquiry.questions += [question for question in behind if question not in inquiry.questions]
            return inquiry
        except NotUnderstood as later:
            refusal = error = later
        except InputError as later:
            error = later
            break
    # An error behind an answer that was only tried says nothing of the right answer.
    if inquiry.questions and all(ask.proposal for ask in merged_asks(inquiry.questions)):
        inquiry.questions.append(Question(str(error)))
        inquiry.dead_end = True
    return inquiry


def _with_likeliest(inputs: Inputs, source: ConfigSource, questions: Sequence[Question]) -> Config:
    asks = [ask for ask in merged_asks(questions) if ask.proposal or ask.options]
    overrides = [override(ask.setting, ask.proposal or ask.options[:1], ask.several) for ask in asks]
    return find_config(source, inputs.paths, overrides)


def _behind(inputs: Inputs, config: Config, outputs: Collection[Path]) -> list[Question]:
    """What an analysis with these settings would ask."""
    files = find_logs(inputs.paths, config.input, outputs).files
    is_remote = config.sources or any(is_url(given) or is_connection(given) for _, given in inputs.others)
    if is_remote or sum(file.path.stat().st_size for file in files if file.path) > MAX_TRIED_BYTES:
        return []
    analysis = analysing.analyse_input(inputs, config, analysing.Request(), Runtime(), lambda _: None, outputs)
    return [question for question in questions_of(analysis) if question.asks]


@contextmanager
def advising(inputs: Inputs, source: ConfigSource, words: list[str], outputs: Collection[Path]) -> Iterator[None]:
    """`words` are those of the command that was run."""
    try:
        yield
    except NotUnderstood as refusal:
        inquiry = examine(inputs, source, refusal, outputs)
        if not inquiry.questions:
            raise
        lines = ["The input cannot be analysed as it is."]
        more = [f"and {len(inquiry.understood) - 8:,} more tables."] if inquiry.understood[8:] else []
        lines += ["Understood:", *(f"  {line}" for line in inquiry.understood[:8] + more)] if inquiry.understood else []
        lines += ["Missing or unclear:", *question_lines(inquiry.questions)]
        if not inquiry.dead_end:
            is_command = inputs.words is not None and not isinstance(source, Mapping)
            lines += [
                invitation(inquiry.questions),
                command_with_answers(words if is_command else None, inquiry.questions),
            ]
        raise InputError("\n".join(lines)) from None
