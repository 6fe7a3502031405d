"""Commands for the questions that follow an analysis."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abkit.cli.console import deliver, say
from abkit.cli.options import (
    PATH,
    config_option,
    control_option,
    db_option,
    engine_options,
    experiment_option,
    json_option,
    json_output,
    logs_argument,
    memory_option,
    primary_option,
    until_option,
)

if TYPE_CHECKING:
    from abkit.commands.inputs import ConfigFlags


def _as_for_analyze(command: Callable[..., None]) -> Callable[..., None]:
    return logs_argument(config_option(primary_option(experiment_option(control_option(until_option(command))))))


@click.command("slice")
@click.option("--where", metavar="SQL", multiple=True, help="A filter, such as \"platform = 'ios'\". May be repeated.")
@click.option("--by", metavar="COLUMN", multiple=True, help="A row for each level of this column. Up to two.")
@click.option("--from", "first", metavar="DATE", help="The first day that counts.")
@click.option("--to", "last", metavar="DATE", help="The last day that counts.")
@click.option("--after-days", type=int, default=0, metavar="N", help="Leave out each user's first N days.")
@click.option("--metric", "metrics", metavar="NAME", multiple=True, help="Only this metric. May be repeated.")
@click.option("--out", "outs", type=PATH, multiple=True, help="Write the table as .csv or .html. May be repeated.")
@json_option
@_as_for_analyze
@engine_options
def slice_logs(
    logs: tuple[Path, ...],
    where: tuple[str, ...],
    by: tuple[str, ...],
    first: str | None,
    last: str | None,
    after_days: int,
    metrics: tuple[str, ...],
    outs: tuple[Path, ...],
    json_path: Path | None,
    config: "ConfigFlags",
    experiment: str | None,
    control: str | None,
    until: str | None,
    **runtime: Any,
) -> None:
    """Answer a follow-up question about some users, days or impressions of LOGS."""
    from abkit.commands.analysing import Request
    from abkit.commands.guarding import guarding
    from abkit.commands.opened import OpenLogs
    from abkit.commands.overwrites import Output
    from abkit.commands.slicer import follow_up
    from abkit.commands.workspace import Runtime
    from abkit.report.exports import render_slice, slice_kind
    from abkit.report.terminal import slice_text

    question = follow_up(experiment, where, by, first, last, after_days, metrics)
    outputs: list[Output] = [
        *((path, slice_kind(path)) for path in outs),
        json_output(json_path),
        (runtime["db"], "database"),
    ]
    request, written = Request(experiment, control, until), [*outs, *filter(None, [json_path])]
    with (
        guarding(logs, config, outputs),
        OpenLogs(list(logs), config, request, Runtime(**runtime), written, question) as opened,
    ):
        result = opened.slicer(experiment).ask(question)
    deliver(result, slice_text(result), json_path, {path: render_slice(result, path) for path in outs})


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1. Default: a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address.")
@_as_for_analyze
@db_option
@memory_option
def explore(
    logs: tuple[Path, ...],
    port: int,
    no_open: bool,
    config: "ConfigFlags",
    experiment: str | None,
    control: str | None,
    until: str | None,
    **runtime: Any,
) -> None:
    """Open a page on which to ask follow-up questions about LOGS."""
    from abkit.commands.analysing import Request
    from abkit.commands.guarding import guarding
    from abkit.commands.opened import OpenLogs
    from abkit.commands.workspace import Runtime
    from abkit.serving.server import listening, serve

    with (
        guarding(logs, config, [(runtime["db"], "database")]),
        listening(port) as listener,
        OpenLogs(list(logs), config, Request(experiment, control, until), Runtime(**runtime)) as opened,
    ):
        serve(opened, listener, announcing(not no_open))


def announcing(opens_browser: bool) -> Callable[[str, str], None]:
    def announce(address: str, for_browser: str) -> None:
        import threading
        import webbrowser

        say(address)
        say("Open this address in a browser. Ctrl-C ends it.", to_stderr=True)
        if opens_browser:
            # A browser in a terminal would keep this from returning, and so the server from answering it.
            threading.Thread(target=webbrowser.open, args=[for_browser], daemon=True).start()

    return announce


@click.command()
@click.option("--out", type=PATH, required=True, help="The file to write: .csv or .parquet. It holds user ids.")
@_as_for_analyze
@db_option
@memory_option
def users(
    logs: tuple[Path, ...],
    out: Path,
    config: "ConfigFlags",
    experiment: str | None,
    control: str | None,
    until: str | None,
    **runtime: Any,
) -> None:
    """Write a row for each participant of LOGS, with their id and their part of each metric."""
    from abkit.commands.analysing import Request
    from abkit.commands.guarding import guarding
    from abkit.commands.inputs import gather
    from abkit.commands.opened import OpenLogs
    from abkit.commands.users import HOLDS_IDS, check_place, write_users
    from abkit.commands.workspace import Runtime

    with guarding(logs, config, [(out, "users"), (runtime["db"], "database")]):
        check_place(out, gather(logs).folders)
        with OpenLogs(list(logs), config, Request(experiment, control, until), Runtime(**runtime), [out]) as opened:
            rows = write_users(opened, experiment, out)
    say(f"Wrote {rows:,} rows to {out}. {HOLDS_IDS}")
