"""`abkit analyze` and `abkit.analyze`."""

import os
import re
import shlex
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from abkit.commands.advice import advising
from abkit.commands.analysing import Request, analyse_input
from abkit.commands.guarding import guarding
from abkit.commands.inputs import ConfigSource, Inputs, as_flags, find_config, gather, with_primary
from abkit.commands.reruns import analyse_or_recall
from abkit.commands.results import Result
from abkit.commands.workspace import Runtime
from abkit.config.settings import Config
from abkit.progress import progress
from abkit.results.analysis import Analysis
from abkit.results.record import record_of, with_records
from abkit.urls import without_option, without_secrets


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
    request = Request(experiment, _as_text(control), _as_text(until))
    runtime = Runtime(engine, Path(db) if db else None, memory_limit, master)
    with guarding(paths_or_frames, config, [(db, "database")]) as guard:
        return Result(run(paths_or_frames, with_primary(config, primary), request, runtime), guard)


def _as_text(value: object) -> str | None:
    return None if value is None else str(value)


def run(
    logs: Any, source: ConfigSource, request: Request, runtime: Runtime, outputs: Collection[Path] = ()
) -> Analysis:
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    words = command_words("analyze", inputs, source, request)
    written = [*outputs, runtime.db] if runtime.db else outputs
    analyse = analyse_or_recall if runtime.db else analyse_input
    with advising(inputs, source, words, written), progress(5) as step:
        analysis = analyse(inputs, config, request, runtime, step, outputs)
    records = {name: record_of(config, name) for name in [*analysis.names, *config.experiments]}
    analysis = with_records(analysis, records, () if request.experiment else config.experiments)
    return replace(analysis, settings=shown_settings(config), command=command_line(inputs, source, request))


def shown_settings(config: Config) -> dict[str, Any]:
    """The settings that differ from the defaults. Excluded users are counted, not named, and records are apart."""
    given = msgspec.to_builtins(config.without_records)
    shown: dict[str, Any] = {key: value for key, value in given.items() if value}
    if config.users.exclude:
        shown["users"]["exclude"] = f"{len(config.users.exclude)} user ids"
    for source in shown.get("sources", {}).values():
        source |= {key: without_secrets(text) if key == "from" else "..." for key, text in source.items()}
    if config.has_sql:
        _hide_ids_in_sql(shown)
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(shown))
    return plain


def _hide_ids_in_sql(shown: dict[str, Any]) -> None:
    # It imports the SQL parser, which is slow to load.
    from abkit.engine.expressions import shown_filter, without_ids

    users = shown.get("users", {})
    if users.get("exclude_where"):
        users["exclude_where"] = without_ids(users["exclude_where"], everywhere=True)
    for plan in (shown.get("experiment", {}), *shown.get("experiments", {}).values()):
        if plan.get("trigger"):
            plan["trigger"] = without_ids(plan["trigger"])
    for question in shown.get("slices", ()):
        if question.get("where"):
            question["where"] = shown_filter(question["where"])
    for metric in shown.get("metrics", {}).values():
        for part in (metric, metric.get("numerator", {}), metric.get("denominator", {})):
            part |= {key: without_ids(part[key]) for key in ("where", "value") if key in part}
        if "steps" in metric:
            metric["steps"] = [without_ids(step) for step in metric["steps"]]


def _flags(source: ConfigSource, request: Request) -> list[str]:
    given = as_flags(source)
    flags = {"config": given.path, "primary": given.primary} | vars(request)
    return [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]


def command_words(command: str, inputs: Inputs, source: ConfigSource, request: Request) -> list[str]:
    """The command as it was typed, if it was, less any address to notify."""
    typed = without_option(as_flags(source).words, "--notify")
    return [*map(without_secrets, typed)] or ["abkit", command, *(inputs.words or ()), *_flags(source, request)]


def command_line(inputs: Inputs, source: ConfigSource, request: Request, command: str = "analyze") -> str:
    """A command that gives the same result, without the ids of any users."""
    if inputs.words is None:
        return f"abkit.{command}(...) in Python, with frames"
    words = _flags(source, request)
    for override in as_flags(source).overrides:
        name = override.partition("=")[0].strip()
        is_private = re.match(r"users(\.exclude|$)|sources(?!.*\.from$)", name)
        may_name_users = name.startswith(("metrics", "experiment", "slices")) and "user_id" in override.lower()
        words += ["--set", f"{name}=..." if is_private or may_name_users else override]
    return shlex.join(["abkit", command, *inputs.words, *map(without_secrets, words)])
