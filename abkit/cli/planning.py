"""Commands that prepare an experiment."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abkit.cli.console import deliver
from abkit.cli.options import (
    COUNT,
    PLACE,
    POSITIVE,
    SHARE,
    Between,
    Lift,
    config_option,
    control_option,
    experiment_option,
    json_option,
    json_output,
    logs_argument,
)

if TYPE_CHECKING:
    from abkit.commands.inputs import ConfigFlags


@click.command()
@click.argument("logs", nargs=-1, type=PLACE)
@click.option("--lift", type=Lift(1e-9, 1e15), help="The relative lift to detect: 0.05 or 5%.")
@click.option("--users", type=COUNT, help="The users available, in all variants together.")
@click.option("--days", type=COUNT, help="The days available.")
@click.option("--baseline", type=POSITIVE, help="The control's value. Without --sd, a share of users.")
@click.option("--sd", type=POSITIVE, help="The standard deviation of one user's value.")
@click.option("--users-per-day", type=POSITIVE, help="New users a day.")
@click.option("--variance-removed", type=SHARE, help="The share of variance that CUPED removes.")
@click.option("--metric", help="With LOGS: the metric. Default: the primary one.")
@click.option("--alpha", type=SHARE, default=0.05, show_default=True)
@click.option("--power", type=SHARE, default=0.8, show_default=True)
@click.option("--looks", type=click.Choice(["daily", "weekly", "once"]), help="Default: experiment.looks, or daily.")
@click.option("--share", type=SHARE, help="The treatments' share of users. Default: an even split.")
@click.option("--variants", type=click.IntRange(2, 100), default=2, show_default=True, help="With the control.")
@click.option("--margin", type=SHARE, help="Size a test that rules out a relative loss this large.")
@click.option("--trigger-share", type=Between(1e-6, 1), help="The share of users who trigger. The lift is theirs.")
@click.option("--cluster-size", type=Between(1, 1e9), help="The users in a randomised store or slot.")
@click.option("--icc", type=Between(0, 1), help="The correlation of two users in one cluster.")
@config_option
@experiment_option
@control_option
@json_option
def plan(logs: tuple[Path, ...], json_path: Path | None, config: "ConfigFlags", **options: Any) -> None:
    """Find the users, days or detectable lift of an experiment, from LOGS or from --baseline."""
    from abkit.commands.guarding import guarding
    from abkit.commands.planning import plan_test
    from abkit.report.terminal import plan_text

    with guarding(logs, config, [json_output(json_path)]):
        result = plan_test(logs, config, **options)
    deliver(result, plan_text(result), json_path)


@click.command()
@logs_argument
@click.option("--splits", type=click.IntRange(10, 100_000), default=1000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@config_option
@experiment_option
@control_option
@json_option
def calibrate(
    logs: tuple[Path, ...],
    splits: int,
    seed: int,
    config: "ConfigFlags",
    experiment: str | None,
    control: str | None,
    json_path: Path | None,
) -> None:
    """Measure each metric's false-positive rate by splitting the control's users at random."""
    from abkit.commands import planning
    from abkit.commands.analysing import Request
    from abkit.commands.guarding import guarding
    from abkit.report.terminal import calibration_text

    with guarding(logs, config, [json_output(json_path)]):
        result = planning.calibrate(list(logs), config, Request(experiment, control), splits, seed)
    deliver(result, calibration_text(result), json_path)
