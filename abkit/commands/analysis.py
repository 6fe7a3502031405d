"""`abkit analyze` and `abkit.analyze`."""

import os
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from abkit.analysis.checks.logging import judge_file
from abkit.analysis.experiment import analyse
from abkit.analysis.holdout import with_launches
from abkit.clock import day_name, local, parse_time
from abkit.commands.advice import advising
from abkit.commands.guarding import guarding
from abkit.commands.history import Priors
from abkit.commands.inputs import ConfigSource, Inputs, as_flags, find_config, gather, with_primary
from abkit.commands.measuring import measure_experiments
from abkit.commands.offline_side import OfflineSide
from abkit.commands.results import Result
from abkit.commands.totals import analyse_totals, open_input
from abkit.commands.workspace import Runtime, Workspace
from abkit.config.settings import Config
from abkit.errors import InputError, NotComparable, listing, suggestion
from abkit.events.pushdown import Reach
from abkit.events.warnings import input_warnings
from abkit.model.metric import Metric
from abkit.progress import Step, progress
from abkit.results.analysis import Analysis, Experiment, NotAnalysed
from abkit.schema.directions import stated_direction
from abkit.urls import without_secrets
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
    primary: str | None = None,
) -> Result:
    """Analyse the experiments in event logs.

    `paths_or_frames` is a folder, a file or an address; a pandas, Polars, Arrow, DuckDB or Spark frame; an ADBC or
    DB-API connection; a Delta or Iceberg table; a list of those; or a dictionary whose keys name the frames, as in
    {"impressions": a, "clicks": b, "items": c, "offline": {"recommendations": d, "truth": e}}. `config` is the path of
    an abkit.toml, or a dictionary with the same keys. The other arguments are the options of `abkit analyze`.
    Bad input raises `InputError`.
    """
    question = Question(experiment, None if control is None else str(control), None if until is None else str(until))
    runtime = Runtime(engine, Path(db) if db else None, memory_limit, master)
    with guarding(paths_or_frames, config, [(db, "database")]) as guard:
        return Result(run(paths_or_frames, with_primary(config, primary), question, runtime), guard)


def run(
    logs: Any, source: ConfigSource, question: Question, runtime: Runtime, outputs: Collection[Path] = ()
) -> Analysis:
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    until = parse_time(question.until, config.time_zone, "--until") if question.until else None
    words = command_words("analyze", inputs, source, question)
    with (
        advising(inputs, source, words, [*outputs, *filter(None, [runtime.db])]),
        progress(5) as step,
        open_input(inputs, config, runtime, step, outputs, reach=Reach(until, whole=False)) as space,
    ):
        if isinstance(space, Workspace):
            analysis = analyse_logs(
                space, OfflineSide(space, runtime.memory_limit), Priors(config), question, until, step
            )
        else:
            analysis = analyse_totals(
                space, config, Priors(config).given_to, question.experiment, question.control, until
            )
    return replace(analysis, settings=shown_settings(config), command=command_line(inputs, source, question))


def analyse_logs(
    space: Workspace,
    offline: OfflineSide,
    priors: Priors,
    question: Question,
    until: int | None,
    step: Step,
    as_of: bool = False,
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
    step("Measuring")
    names = [question.experiment] if question.experiment else log.experiments
    measured = measure_experiments(space, names, question.control, until, as_of)
    step("Testing the differences")
    experiments, books = (
        with_launches(measured.summaries, [analyse(priors.given_to(own)) for own in measured.summaries]),
        measured.account,
    )
    skipped = [str(reason) for reason in measured.not_comparable.values()]
    not_analysed = [
        NotAnalysed(name, str(reason), day_name(reason.last_day) if log.timed else None)
        for name, reason in measured.not_comparable.items()
        if reason.last_day is not None
    ]
    if not experiments and not (as_of and not_analysed):
        lost = [f"{problem.reason} ({problem.rows:,})" for problem in books.problems]
        raise NotComparable(f"{skipped[0]} Rows set aside: {listing(lost, 4)}." if lost else skipped[0])
    overall = judge_file(measured.worst_file)
    if overall.status == "fail" and not as_of and not any(overall in found.checks for found in experiments):
        skipped.append(f"In the log as a whole, {overall.message}")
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
        notices=space.notices + skipped + warnings + _unused_directions(config, measured.metrics, experiments),
        offline_conventions=conventions,
        files=books.files,
        version=VERSION,
        not_analysed=not_analysed,
        warnings=input_warnings(space.engine, log, config, space.passed_over, books.ledger.duplicate > 0),
    )


def _unused_directions(config: Config, metrics: list[Metric], experiments: list[Experiment]) -> list[str]:
    names = [*(m.name for m in metrics), *(row.name for e in experiments for row in e.offline)]
    unused = [given for given in config.good if not any(stated_direction(name, {given: "up"}) for name in names)]
    return [f"[good] names {given}, which is no metric here. {suggestion(given, names)}" for given in unused]


def shown_settings(config: Config) -> dict[str, Any]:
    """The settings that differ from the defaults. Excluded users are counted, not named."""
    shown: dict[str, Any] = {key: value for key, value in msgspec.to_builtins(config).items() if value}
    if config.users.exclude:
        shown["users"]["exclude"] = f"{len(config.users.exclude)} user ids"
    for own in shown.get("sources", {}).values():
        own |= {name: without_secrets(text) if name == "from" else "..." for name, text in own.items()}
    if config.has_sql:
        from abkit.engine.expressions import without_ids

        if config.users.exclude_where:
            shown["users"]["exclude_where"] = without_ids(config.users.exclude_where, everywhere=True)
        for plan in (shown.get("experiment", {}), *shown.get("experiments", {}).values()):
            plan |= {"trigger": without_ids(plan["trigger"])} if plan.get("trigger") else {}
        for metric in shown.get("metrics", {}).values():
            for part in (metric, metric.get("numerator", {}), metric.get("denominator", {})):
                part |= {name: without_ids(part[name]) for name in ("where", "value") if name in part}
            metric |= {"steps": [*map(without_ids, metric["steps"])]} if "steps" in metric else {}
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(shown))
    return plain


def _flags(source: ConfigSource, question: Question) -> list[str]:
    given = as_flags(source)
    flags = {"config": given.path, "primary": given.primary} | vars(question)
    return [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]


def command_words(command: str, inputs: Inputs, source: ConfigSource, question: Question) -> list[str]:
    """The command as it was typed, if it was."""
    typed = as_flags(source).words
    return [*map(without_secrets, typed)] or ["abkit", command, *(inputs.words or ()), *_flags(source, question)]


def command_line(inputs: Inputs, source: ConfigSource, question: Question) -> str:
    """A command that gives the same result, without the ids of any users."""
    if inputs.words is None:
        return "abkit.analyze(...) in Python, with frames"
    words = _flags(source, question)
    for override in as_flags(source).overrides:
        name = override.partition("=")[0].strip()
        private = re.match(r"users(\.exclude|$)|sources(?!.*\.from$)", name) or (
            name.startswith(("metrics", "experiment")) and "user_id" in override.lower()
        )
        words += ["--set", f"{name}=..." if private else override]
    return shlex.join(["abkit", "analyze", *inputs.words, *map(without_secrets, words)])
