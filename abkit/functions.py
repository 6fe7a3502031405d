"""A function for each command. Each takes frames where its command takes files, and raises `InputError` on bad input.

Keywords are the command's options, except those for output. `config` is the path of an abkit.toml, or a
dictionary with the same keys.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abkit import cli
from abkit.commands import history as past
from abkit.commands import planning, policies, queries
from abkit.commands.analysing import Request
from abkit.commands.guarding import guarding
from abkit.commands.init import init
from abkit.commands.inputs import ConfigSource, with_primary
from abkit.commands.offline import offline
from abkit.commands.permissions import explaining_permissions
from abkit.commands.results import Findings, Result, Weekly
from abkit.commands.workspace import Runtime
from abkit.engine.scratch import scratch_folder
from abkit.errors import InputError
from abkit.read.frames import save_frame, save_frames
from abkit.urls import has_secrets, is_url, without_secrets

if TYPE_CHECKING:
    import pandas as pd

    from abkit.results.decisions import TeamDecision

Place = str | os.PathLike[str]


def _checked(command: str, **given: Any) -> dict[str, Any]:
    """Within the limits that the command sets."""
    options = {option.opts[0].lstrip("-").replace("-", "_"): option for option in cli.main.commands[command].params}
    checked = dict(given)
    for name, value in given.items():
        if value is None:
            continue
        option = options[name]
        try:
            several = [value] if isinstance(value, str | int | float) else value
            checked[name] = [option.type(one) for one in several] if option.multiple else option.type(value)
        except (click.BadParameter, TypeError) as error:
            raise InputError(f"{name}: {error}") from None
    return checked


@contextmanager
def _as_path(given: Any, name: str) -> Iterator[Any]:
    """A path or None stays as it is. Frames and results become files, which messages know by their names alone."""
    if has_secrets(given):
        raise InputError(f"{without_secrets(given)}: {name} cannot be an address. Give a path or a frame.")
    if given is None or isinstance(given, str | os.PathLike):
        yield given and Path(given)
        return
    with scratch_folder() as scratch:
        place = scratch / name
        try:
            if isinstance(given, Mapping):
                yield save_frames(given, place)
            elif isinstance(given, list | tuple | Result):
                place.mkdir()
                for number, part in enumerate([given] if isinstance(given, Result) else given, 1):
                    if isinstance(part, Result):
                        part.to_json(place / f"{number}.json")
                    else:
                        save_frame(part, place / f"{number}.parquet", f"{name} {number}")
                yield place
            else:
                yield save_frame(given, place.with_suffix(".parquet"), name)
        except InputError as error:
            raise InputError(str(error).replace(f"{scratch}{os.sep}", "").replace(".parquet", "")) from None


def weekly(
    logs: Any,
    out: Place,
    *,
    config: ConfigSource = None,
    control: str | None = None,
    until: str | date | None = None,
    db: Place | None = None,
    engine: str = "duckdb",
    memory_limit: str | None = None,
    master: str | None = None,
    primary: str | None = None,
    notify: str | Sequence[str] | None = None,
) -> Weekly:
    """Bring the weekly history in the folder `out` up to date. `notify` is by default what ABKIT_NOTIFY holds."""
    from abkit.commands.weekly import weekly as update

    request = Request(None, control, None if until is None else str(until))
    runtime = Runtime(engine, Path(db) if db else None, memory_limit, master)
    urls = [notify] if isinstance(notify, str) else notify
    return update(logs, with_primary(config, primary), request, runtime, Path(out), urls)


def decide(
    history: Place,
    experiment: str,
    outcome: str,
    *,
    reason: str,
    variant: str | None = None,
    by: str | None = None,
    date: str | date | None = None,
) -> "TeamDecision":
    """Record that an experiment was "shipped", "stopped" or is to be "rerun". The result's attributes are its keys."""
    from abkit.commands.deciding import decide as add

    given = _checked("decide", outcome=outcome, date=date if isinstance(date, datetime) or not date else str(date))
    day = given["date"] and given["date"].date()
    decision, _ = add(Path(history), str(experiment), given["outcome"], variant and str(variant), reason, by, day)
    return decision


def evaluate_offline(
    tables: Any,
    *,
    k: int | Sequence[int] = (),
    history: Any = None,
    primary: str | None = None,
    config: ConfigSource = None,
    experiment: str | None = None,
    control: str | None = None,
    memory_limit: str | None = None,
) -> Findings:
    """`abkit offline`: of a folder, of a dictionary such as {"recommendations": a, "truth": b}, or of logs."""
    depths = _checked("offline", k=k)["k"]
    is_folder = isinstance(tables, Mapping | str | os.PathLike) and not is_url(tables)
    with (
        _as_path(tables, "offline") if is_folder else nullcontext(tables) as folder,
        _as_path(history, "history") as known,
        guarding(folder, config, also=[known]) as guard,
    ):
        request = Request(experiment, control)
        return Findings(offline(folder, depths, with_primary(config, primary), request, memory_limit, known), guard)


def replay(
    logs: Any,
    candidate: Any = (),
    *,
    primary: str | None = None,
    config: ConfigSource = None,
    experiment: str | None = None,
    control: str | None = None,
    memory_limit: str | None = None,
) -> Findings:
    """What candidate rankers would have done. `candidate` is a path or a frame, a list of those, or frames by name."""
    from abkit.commands.replay import replay as estimate

    listed = candidate if isinstance(candidate, list | tuple) else [candidate]
    names = ["candidate"] if len(listed) == 1 else [f"candidate_{number}" for number in range(1, len(listed) + 1)]
    named = candidate if isinstance(candidate, Mapping) else dict(zip(names, listed, strict=True))
    with ExitStack() as stack:
        paths = [stack.enter_context(_as_path(given, _file_name(name))) for name, given in named.items()]
        guard = stack.enter_context(guarding(logs, config, also=paths))
        source = with_primary(config, primary)
        return Findings(estimate(logs, source, paths, Request(experiment, control), memory_limit), guard)


def _file_name(name: object) -> str:
    return re.sub(r"[^\w -]", "_", str(name))[:100] or "candidate"


def meta(history: Any, *, primary: str | None = None, config: ConfigSource = None) -> Findings:
    """The true lifts of past experiments. `history` is a path, a frame, or a list of results and frames."""
    with _as_path(history, "history") as path, guarding(path, config) as guard:
        return Findings(past.meta(path, with_primary(config, primary)), guard)


def agreement(
    history: Any,
    *,
    predict: float | str | Sequence[float | str] = (),
    proxies: Sequence[tuple[str, str]] = (),
    error_correlation: float | None = None,
    primary: str | None = None,
    config: ConfigSource = None,
) -> Findings:
    """Whether offline metrics predicted online results. `history` is as for `meta`."""
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in proxies):
        raise InputError("proxies: give a list of pairs, such as [('ctr', 'retention_d7')].")
    options = _checked("agreement", predict=predict, proxy=proxies, error_correlation=error_correlation)
    with _as_path(history, "history") as path, guarding(path, config) as guard:
        source = with_primary(config, primary)
        return Findings(
            past.agreement(path, source, options["proxy"], options["error_correlation"], options["predict"]), guard
        )


def counterfactual(logs: Any, policy: Any = None, *, clip: float = 10.0, config: ConfigSource = None) -> Findings:
    """Another policy's CTR. `policy` is "uniform", a column of the log, a file or a frame."""
    with _as_path(policy, "policy") as path, guarding(logs, config, also=[path]) as guard:
        named = policy if isinstance(policy, str) else path and str(path)
        return Findings(
            policies.counterfactual(logs, config, named, _checked("counterfactual", clip=clip)["clip"]), guard
        )


def interleaving(logs: Any, *, control: str | None = None, config: ConfigSource = None) -> Findings:
    """Which of two interleaved rankers users prefer."""
    with guarding(logs, config) as guard:
        return Findings(policies.interleaving(logs, config, control), guard)


def plan(
    logs: Any = None,
    *,
    lift: float | None = None,
    users: int | None = None,
    days: int | None = None,
    baseline: float | None = None,
    sd: float | None = None,
    users_per_day: float | None = None,
    variance_removed: float | None = None,
    metric: str | None = None,
    alpha: float = 0.05,
    power: float = 0.8,
    looks: str | None = None,
    share: float | None = None,
    variants: int = 2,
    margin: float | None = None,
    trigger_share: float | None = None,
    cluster_size: float | None = None,
    icc: float | None = None,
    experiment: str | None = None,
    control: str | None = None,
    config: ConfigSource = None,
) -> Findings:
    """The users, days or detectable lift of an experiment, from `logs` or from a `baseline`."""
    options = {name: value for name, value in locals().items() if name not in ("logs", "config")}
    with guarding(logs, config) as guard:
        return Findings(planning.plan_test(logs, config, **_checked("plan", **options)), guard)


def calibrate(
    logs: Any,
    *,
    splits: int = 1000,
    seed: int = 1,
    experiment: str | None = None,
    control: str | None = None,
    config: ConfigSource = None,
) -> Findings:
    """Each metric's false-positive rate, from random splits of the control."""
    options = _checked("calibrate", splits=splits, seed=seed)
    with guarding(logs, config) as guard:
        return Findings(planning.calibrate(logs, config, Request(experiment, control), **options), guard)


@explaining_permissions()
def init_config(folder: Place) -> Path:
    """`abkit init`: write a commented abkit.toml beside the logs, and return its path."""
    return init(Path(folder))


@explaining_permissions()
def sql_text(
    logs: Any = None,
    *,
    metric: str | None = None,
    dialect: str = "duckdb",
    dataset: str = "abkit",
    config: ConfigSource = None,
) -> str:
    """`abkit sql`: the statements that create the views, or the query behind one metric."""
    dialect = _checked("sql", dialect=dialect)["dialect"]
    if metric:
        return queries.metric_sql(metric, logs, config, dialect, dataset)
    return queries.views_sql(logs, config, dialect, dataset)


@explaining_permissions()
def query(sql: str, logs: Any = None, *, db: Place | None = None, config: ConfigSource = None) -> "pd.DataFrame":
    """`abkit sql --query`: the rows of a query against the views."""
    return queries.run_query(sql, logs, config, Path(db) if db else None, lambda cursor: cursor.df())


def simulate_logs(
    folder: Place,
    *,
    users: int = 4000,
    days: int = 21,
    lift: float = 0.12,
    variants: int = 2,
    design: str | None = None,
    video: str | None = None,
    rankers: bool = False,
    top_only: bool = False,
    seed: int = 1,
    format: str = "csv.gz",
) -> Path:
    """`abkit simulate`: write logs with a known lift to a new folder, and return it."""
    from abkit.simulate import files
    from abkit.simulate.events import Scenario

    _checked("simulate", design=design, video=video, format=format)
    numbers = _checked("simulate", users=users, days=days, lift=lift, variants=variants, seed=seed)
    scenario = Scenario(**numbers, top_only=top_only)
    files.write_simulated(Path(folder), scenario, format, design, video, rankers)
    return Path(folder)


def simulate_history(folder: Place, experiments: int, *, correlation: float = 0.8, seed: int = 1) -> Path:
    """`abkit simulate --history`: write past experiments with a known correlation to a new folder, and return it."""
    from abkit.simulate.files import write_history

    options = _checked("simulate", history=experiments, correlation=correlation, seed=seed)
    write_history(Path(folder), options["history"], options["correlation"], options["seed"])
    return Path(folder)
