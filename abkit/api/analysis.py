"""`abkit analyze` and `abkit.analyze`."""

import os
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import msgspec

from abkit.api.inputs import ConfigSource, find_config, gather
from abkit.api.offline_side import OfflineSide
from abkit.api.results import Result
from abkit.api.workspace import Runtime, Workspace, open_logs
from abkit.clock import local, parse_time
from abkit.config import Config
from abkit.errors import InputError, listing, suggestion
from abkit.logs.ledger import account
from abkit.online.experiment import analyse_experiment
from abkit.online.trial import NotComparable, open_trial
from abkit.progress import Step, progress
from abkit.result import Analysis
from abkit.version import VERSION


@dataclass(frozen=True)
class Question:
    experiment: str | None = None
    control: str | None = None
    until: str | None = None


def analyze(
    paths_or_frames: Any,
    *,
    config: ConfigSource = None,
    experiment: str | None = None,
    control: str | None = None,
    until: str | date | None = None,
    db: str | os.PathLike[str] | None = None,
    engine: str = "duckdb",
    memory_limit: str | None = None,
    master: str | None = None,
) -> Result:
    """Analyse the experiments in event logs.

    `paths_or_frames` is a folder, a file, or a pandas, Polars, Arrow or Spark frame; a list of those; or a dictionary
    whose keys name the frames, as in {"impressions": a, "clicks": b}. `config` is the path of an abkit.toml, or a
    dictionary with the same keys. The other arguments are the options of `abkit analyze`. Bad input raises
    `InputError`.
    """
    question = Question(experiment, None if control is None else str(control), None if until is None else str(until))
    return Result(
        run(paths_or_frames, config, question, Runtime(engine, Path(db) if db else None, memory_limit, master))
    )


def run(
    logs: Any, source: ConfigSource, question: Question, runtime: Runtime, outputs: Collection[Path] = ()
) -> Analysis:
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    until = parse_time(question.until, config.time_zone, "--until") if question.until else None
    with progress(5) as step, open_logs(inputs, config, runtime, step, outputs) as space:
        analysis = analyse(space, OfflineSide(space, runtime.memory_limit), question, until, step)
    return msgspec.structs.replace(analysis, command=command_line(space, source, question))


def analyse(
    space: Workspace, offline: OfflineSide, question: Question, until: int | None, step: Step, as_of: bool = False
) -> Analysis:
    """With `as_of`, the result is the one that a log which ended at `until` would have given."""
    log, config = space.log, space.config
    if question.experiment and question.experiment not in log.experiments:
        raise InputError(
            f"{log.where}: no experiment '{question.experiment}'. {suggestion(question.experiment, log.experiments)}"
        )
    if until is not None and not log.timed:
        raise InputError(
            f"{log.where}: has no timestamps, so it cannot be cut at a time. Use abkit analyze without --until."
        )
    step("Building the views")
    built = space.build(until)
    books = account(space.engine, log, until, as_of)
    items = offline.catalogue_size()

    experiments, skipped = [], []
    for name in [question.experiment] if question.experiment else log.experiments:
        step("Testing the differences")
        try:
            trial = open_trial(space.engine, log, config, built.timeline, name, question.control)
            experiments.append(analyse_experiment(trial, built.metrics, space.money, items, books.checks))
        except NotComparable as reason:
            skipped.append(str(reason))
    if not experiments:
        lost = [f"{problem.reason} ({problem.rows:,})" for problem in books.problems]
        raise NotComparable(f"{skipped[0]} Rows set aside: {listing(lost, 4)}." if lost else skipped[0])
    step("Computing offline metrics")
    experiments, conventions, warnings = offline.attach(experiments)
    return Analysis(
        rows=books.ledger,
        experiments=experiments,
        alpha=config.statistics.alpha,
        currency=space.money.currency,
        until=None if until is None else local(until, config.time_zone).isoformat(),
        problems=books.problems,
        mappings=log.mappings,
        notices=space.notices + skipped + warnings,
        offline_conventions=conventions,
        files=books.files,
        settings=_shown_settings(config),
        version=VERSION,
    )


def _shown_settings(config: Config) -> dict[str, Any]:
    """The settings that differ from the defaults. Excluded users are counted, not named."""
    shown: dict[str, Any] = {key: value for key, value in msgspec.to_builtins(config).items() if value}
    if config.users.exclude:
        shown["users"]["exclude"] = f"{len(config.users.exclude)} user ids"
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(shown))
    return plain


def command_line(space: Workspace, source: ConfigSource, question: Question) -> str:
    if space.inputs.frames:
        return "abkit.analyze(...) in Python, with frames"
    flags = {"config": source if isinstance(source, str | os.PathLike) else None} | vars(question)
    words = [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]
    return shlex.join(["abkit", "analyze", *map(str, space.inputs.paths), *words])
