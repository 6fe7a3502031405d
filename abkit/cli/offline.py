"""Commands that judge models without a live experiment, or beside one."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from abkit.cli.console import deliver, open_in_browser, say
from abkit.cli.options import (
    PATH,
    PLACE,
    POSITIVE,
    Between,
    Lift,
    config_option,
    control_option,
    experiment_option,
    json_option,
    json_output,
    logs_argument,
    memory_option,
    open_option,
    primary_option,
)
from abkit.errors import InputError

if TYPE_CHECKING:
    from abkit.commands.inputs import ConfigFlags


@click.command()
@click.argument("folder", metavar="DIR|LOGS", type=PLACE)
@click.option(
    "--k", "ks", type=click.IntRange(1, 100_000), multiple=True, help="A list depth. Default: 10. May be repeated."
)
@click.option("--history", type=PATH, help="Past experiments, from which to predict each model's online lift.")
@click.option("--strict", is_flag=True, help="Exit with 1 if no model passes, or one is outside the history's range.")
@click.option("--out", type=PATH, help="Also write an HTML page, with the plot of calibration.")
@json_option
@config_option
@primary_option
@experiment_option
@control_option
@memory_option
def offline(
    folder: Path,
    ks: tuple[int, ...],
    out: Path | None,
    experiment: str | None,
    json_path: Path | None,
    config: "ConfigFlags",
    control: str | None,
    memory_limit: str | None,
    history: Path | None,
    strict: bool,
) -> None:
    """Compute offline metrics from the lists and truth in DIR, or from the scores in LOGS."""
    from abkit.commands.analysing import Request
    from abkit.commands.guarding import guarding
    from abkit.commands.offline import offline as evaluate
    from abkit.report.pages import offline_page
    from abkit.report.terminal import offline_text

    if strict and not history:
        raise InputError("--strict judges the models by their predicted lifts. Add --history.")
    with guarding(folder, config, [(out, "page"), json_output(json_path)], [history]):
        outputs = [*filter(None, [out, json_path])]
        result = evaluate(folder, ks, config, Request(experiment, control), memory_limit, history, outputs)
    for warning in result.warnings:
        say(f"Warning: {warning}", to_stderr=True)
    deliver(result, offline_text(result), json_path, {out: offline_page(result)} if out else {})
    any_passes = any(candidate.passes for candidate in result.gate)
    any_outside = any(candidate.outside_range for candidate in result.gate)
    if strict and (not any_passes or any_outside):
        sys.exit(1)


class Replaying(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """After the logs, --candidate takes all the files that follow it, as a shell's pattern gives them."""
        spelled: list[str] = []
        for word in args:
            follows_a_candidate = spelled[-2:-1] == ["--candidate"] and not word.startswith("-")
            spelled += ["--candidate", word] if follows_a_candidate and not args[0].startswith("-") else [word]
        return super().parse_args(ctx, spelled)


@click.command(cls=Replaying)
@logs_argument
@click.option(
    "--candidate",
    "paths",
    metavar="FILE...",
    type=PATH,
    multiple=True,
    help="A ranker's scores for the logged requests. Default: the other models' scores in the logs.",
)
@click.option("--strict", is_flag=True, help="Exit with 1 unless a candidate clearly gains, and loses nowhere.")
@json_option
@config_option
@primary_option
@experiment_option
@control_option
@memory_option
def replay(
    logs: tuple[Path, ...],
    paths: tuple[Path, ...],
    strict: bool,
    json_path: Path | None,
    config: "ConfigFlags",
    experiment: str | None,
    control: str | None,
    memory_limit: str | None,
) -> None:
    """Estimate what another order of the same items would have done, from the requests in LOGS."""
    from abkit.commands.analysing import Request
    from abkit.commands.guarding import guarding
    from abkit.commands.replay import replay as estimate
    from abkit.report.terminal import replay_text

    with guarding(logs, config, [json_output(json_path)], paths):
        outputs = [json_path] if json_path else []
        result = estimate(list(logs), config, paths, Request(experiment, control), memory_limit, outputs)
    for warning in result.warnings:
        say(f"Warning: {warning}", to_stderr=True)
    deliver(result, replay_text(result), json_path)
    if strict and not any(candidate.passes for candidate in result.candidates):
        sys.exit(1)


@click.command()
@click.argument("history", type=PATH)
@click.option("--out", type=PATH, default=Path("reports/meta.html"), show_default=True, help="The HTML report.")
@json_option
@config_option
@primary_option
@open_option
def meta(history: Path, config: "ConfigFlags", out: Path, json_path: Path | None, show: bool) -> None:
    """Learn from HISTORY how large true lifts are, and what each experiment's really was."""
    from abkit.commands.guarding import guarding
    from abkit.commands.history import meta as summarise
    from abkit.report.pages import meta_page
    from abkit.report.terminal import meta_text

    with guarding(history, config, [(out, "page"), json_output(json_path)]):
        result = summarise(history, config)
    deliver(result, meta_text(result), json_path, {out: meta_page(result)})
    open_in_browser(out, show)


@click.command()
@click.argument("history", type=PATH)
@click.option("--out", type=PATH, default=Path("reports/agreement.html"), show_default=True, help="The HTML report.")
@json_option
@click.option(
    "--proxy",
    "proxies",
    nargs=2,
    multiple=True,
    metavar="SHORT LONG",
    help="Judge one online metric as a proxy for another.",
)
@click.option(
    "--error-correlation", type=Between(-1, 1), help="Of a proxy's errors, where the history does not give it."
)
@click.option(
    "--predict", "lifts", type=Lift(-1, 100), multiple=True, help="An offline lift to predict from: 0.05 or 5%."
)
@config_option
@primary_option
@open_option
def agreement(
    history: Path,
    config: "ConfigFlags",
    out: Path,
    json_path: Path | None,
    proxies: tuple[tuple[str, str], ...],
    error_correlation: float | None,
    lifts: tuple[float, ...],
    show: bool,
) -> None:
    """Find out whether offline metrics predicted the online results in HISTORY."""
    from abkit.commands.guarding import guarding
    from abkit.commands.history import agreement as judge
    from abkit.report.pages import agreement_page
    from abkit.report.terminal import agreement_text

    with guarding(history, config, [(out, "page"), json_output(json_path)]):
        result = judge(history, config, proxies, error_correlation, lifts)
    deliver(result, agreement_text(result, bool(lifts)), json_path, {out: agreement_page(result)})
    open_in_browser(out, show)


@click.command()
@logs_argument
@click.option("--policy", help="uniform, a column of the log, or a file with item_id and probability.")
@click.option(
    "--clip", type=POSITIVE, default=10.0, show_default=True, help="The largest weight of the clipped estimate."
)
@config_option
@json_option
def counterfactual(
    logs: tuple[Path, ...], policy: str | None, clip: float, config: "ConfigFlags", json_path: Path | None
) -> None:
    """Estimate another policy's CTR from LOGS with propensities."""
    from abkit.commands import policies
    from abkit.commands.guarding import guarding
    from abkit.report.terminal import counterfactual_text

    with guarding(logs, config, [json_output(json_path)], [policy]):
        result = policies.counterfactual(list(logs), config, policy, clip)
    deliver(result, counterfactual_text(result), json_path)


@click.command()
@logs_argument
@click.option("--control", help="The team to compare with.")
@config_option
@json_option
def interleaving(logs: tuple[Path, ...], control: str | None, config: "ConfigFlags", json_path: Path | None) -> None:
    """Test which of two interleaved rankers users prefer."""
    from abkit.commands import policies
    from abkit.commands.guarding import guarding
    from abkit.report.terminal import interleaving_text

    with guarding(logs, config, [json_output(json_path)]):
        result = policies.interleaving(list(logs), config, control)
    deliver(result, interleaving_text(result), json_path)
