"""Commands that report on experiments."""

import sys
from pathlib import Path
from typing import Any

import click

from abkit.cli.console import deliver_report, say
from abkit.cli.options import (
    PATH,
    config_option,
    control_option,
    engine_options,
    experiment_option,
    json_option,
    logs_argument,
    open_option,
    out_option,
)


@click.command()
@logs_argument
@out_option
@json_option
@config_option
@experiment_option
@control_option
@click.option("--until", help="Use only rows before this time, such as 2026-01-31 (its midnight).")
@click.option("--strict", is_flag=True, help="Exit with 1 if a health check fails.")
@open_option
@engine_options
def analyze(
    logs: tuple[Path, ...],
    outs: tuple[Path, ...],
    json_path: Path | None,
    config: Path | None,
    experiment: str | None,
    control: str | None,
    until: str | None,
    strict: bool,
    show: bool,
    **runtime: Any,
) -> None:
    """Analyse the experiments in LOGS and write a report."""
    from abkit.api.analysis import Question, run
    from abkit.api.workspace import Runtime
    from abkit.report.exports import check_outputs

    check_outputs(outs, json_path, runtime["db"], config)
    outputs = [*outs, *filter(None, [json_path])]
    analysis = run(list(logs), config, Question(experiment, control, until), Runtime(**runtime), outputs)
    deliver_report(analysis, outs, json_path, show)
    if strict and any(check.status == "fail" for found in analysis.experiments for check in found.checks):
        sys.exit(1)


@click.command()
@click.argument("result", type=PATH)
@out_option
@open_option
def report(result: Path, outs: tuple[Path, ...], show: bool) -> None:
    """Render a saved RESULT again, without the logs."""
    from abkit.report.exports import check_outputs
    from abkit.result import read_analysis

    check_outputs(outs, result)
    deliver_report(read_analysis(result), outs, None, show)


@click.command()
@logs_argument
@click.option("--out", type=PATH, default=Path("reports"), show_default=True, help="The folder of the history.")
@config_option
@control_option
@click.option("--until", help="Report the weeks that had ended by this time. Default: now.")
@engine_options
def weekly(
    logs: tuple[Path, ...], out: Path, config: Path | None, control: str | None, until: str | None, **runtime: Any
) -> None:
    """Write a report for each finished week, with an index and a digest."""
    from abkit.api.analysis import Question
    from abkit.api.weekly import weekly as update
    from abkit.api.workspace import Runtime

    say("\n".join(update(list(logs), config, Question(None, control, until), Runtime(**runtime), out)))
