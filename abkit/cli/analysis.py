"""Commands that report on experiments."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abkit.cli.console import deliver_report, say
from abkit.cli.options import (
    PATH,
    config_option,
    control_option,
    engine_options,
    experiment_option,
    json_option,
    json_output,
    logs_argument,
    open_option,
    out_option,
    primary_option,
    until_option,
)

if TYPE_CHECKING:
    from abkit.commands.inputs import ConfigFlags
    from abkit.results.decisions import Outcome

verbose_option = click.option("--verbose", is_flag=True, help="Also print the other metrics, findings and notes.")


@click.command()
@logs_argument
@out_option
@json_option
@config_option
@primary_option
@experiment_option
@control_option
@until_option
@click.option("--strict", is_flag=True, help="Exit with 1 if a result is invalid or has no verdict.")
@verbose_option
@open_option
@engine_options
def analyze(
    logs: tuple[Path, ...],
    outs: tuple[Path, ...],
    json_path: Path | None,
    config: "ConfigFlags",
    experiment: str | None,
    control: str | None,
    until: str | None,
    strict: bool,
    verbose: bool,
    show: bool,
    **runtime: Any,
) -> None:
    """Analyse the experiments in LOGS and write a report."""
    from abkit.commands.analysing import Request
    from abkit.commands.analysis import run
    from abkit.commands.guarding import guarding
    from abkit.commands.workspace import Runtime
    from abkit.report.exports import report_kind

    reports = [(path, report_kind(path)) for path in outs]
    outputs = [*outs, *filter(None, [json_path])]
    with guarding(logs, config, [*reports, json_output(json_path, "analysis"), (runtime["db"], "database")]):
        analysis = run(list(logs), config, Request(experiment, control, until), Runtime(**runtime), outputs)
    deliver_report(analysis, outs, json_path, show, verbose, config.words)
    if strict and (analysis.not_analysed or any(result.invalid for result in analysis.experiments)):
        sys.exit(1)


@click.command()
@click.argument("result", type=PATH)
@out_option
@verbose_option
@open_option
def report(result: Path, outs: tuple[Path, ...], verbose: bool, show: bool) -> None:
    """Render a saved RESULT again, without the logs."""
    from abkit.commands.overwrites import Guard
    from abkit.report.exports import report_kind
    from abkit.results.analysis import read_analysis

    Guard([result]).check([(path, report_kind(path)) for path in outs])
    deliver_report(read_analysis(result), outs, None, show, verbose)


@click.command()
@logs_argument
@click.option("--out", type=PATH, default=Path("reports"), show_default=True, help="The folder of the history.")
@config_option
@primary_option
@control_option
@click.option("--until", help="Report the weeks that had ended by this time. Default: now.")
@click.option("--strict", is_flag=True, help="Exit with 1 if a result is invalid, the logs stopped or a send failed.")
@click.option(
    "--notify", "urls", metavar="URL", multiple=True, help="Send the digest and alerts here. Default: $ABKIT_NOTIFY."
)
@engine_options
def weekly(
    logs: tuple[Path, ...],
    out: Path,
    config: "ConfigFlags",
    control: str | None,
    until: str | None,
    strict: bool,
    urls: tuple[str, ...],
    **runtime: Any,
) -> None:
    """Write a report for each finished week, with an index and a digest."""
    from abkit.commands.analysing import Request
    from abkit.commands.weekly import weekly as update
    from abkit.commands.workspace import Runtime
    from abkit.report.digest import open_lists

    run = update(list(logs), config, Request(None, control, until), Runtime(**runtime), out, urls or None)
    say("\n".join([*run.changes, *open_lists(run.groups)]))
    if run.results:
        say(f"Open {out / 'index.html'}", to_stderr=True)
    for trouble in run.troubles:
        say(f"Warning: {trouble}", to_stderr=True)
    if strict and run.troubles:
        sys.exit(1)


@click.command()
@click.argument("history", type=PATH)
@click.argument("experiment")
@click.argument("outcome", type=click.Choice(["shipped", "stopped", "rerun"], case_sensitive=False))
@click.option("--variant", help="The one that was shipped; or one that alone is stopped or rerun.")
@click.option("--reason", required=True, help="Why.")
@click.option("--by", help="Who decided. Default: your login name.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="When. Default: today.")
def decide(
    history: Path,
    experiment: str,
    outcome: "Outcome",
    variant: str | None,
    reason: str,
    by: str | None,
    date: datetime | None,
) -> None:
    """Record in HISTORY what was decided about EXPERIMENT."""
    from abkit.commands.deciding import decide as add
    from abkit.report.record import decision_text, verdicts_then

    decision, notes = add(history, experiment, outcome, variant, reason, by, date.date() if date else None)
    say("\n".join(filter(None, [f"{experiment}: {decision_text(decision)}", verdicts_then(decision)])))
    for note in notes:
        say(f"Note: {note}", to_stderr=True)
