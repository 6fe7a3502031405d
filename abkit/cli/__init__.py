"""The command line: arguments in, one call, exit code out. Each command imports what it needs when it runs."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

import click

from abkit.cli import analysis, offline, planning, slices, tools
from abkit.cli.console import say
from abkit.cli.options import WORDS
from abkit.commands.permissions import explaining_permissions
from abkit.errors import InputError
from abkit.urls import has_secrets, scrubbed
from abkit.version import VERSION

COMMANDS = [
    analysis.analyze,
    analysis.report,
    slices.slice_logs,
    slices.explore,
    slices.users,
    analysis.weekly,
    analysis.decide,
    offline.offline,
    offline.replay,
    offline.agreement,
    offline.meta,
    offline.counterfactual,
    offline.interleaving,
    planning.plan,
    planning.calibrate,
    tools.init,
    tools.sql,
    tools.simulate,
]


@contextmanager
def _reporting_errors(ctx: click.Context) -> Iterator[None]:
    """No message repeats a password from the command line."""

    def without_passwords(message: str) -> str:
        return reduce(scrubbed, filter(has_secrets, ctx.meta[WORDS]), message)

    try:
        with explaining_permissions():
            yield
    except click.ClickException as error:
        error.message = without_passwords(error.message)  # type: ignore[misc]
        raise
    except InputError as error:
        say(f"Error: {without_passwords(str(error))}", to_stderr=True)
        ctx.exit(2)


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[WORDS] = list(args)
        with _reporting_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # A job that its scheduler stops unwinds as on Ctrl-C, which removes the scratch files.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with _reporting_errors(ctx):
                return super().invoke(ctx)
        finally:
            signal.signal(signal.SIGTERM, before)


@click.group(cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="abkit")
def main() -> None:
    """From the raw event logs of a recommender experiment to a report that an analyst can defend."""
