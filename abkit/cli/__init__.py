"""The command line: arguments in, one call, exit code out. Each command imports what it needs when it runs."""

import signal
from functools import reduce
from typing import Any

import click

from abkit.cli import analysis, offline, planning, tools
from abkit.cli.console import say
from abkit.cli.options import WORDS
from abkit.errors import InputError
from abkit.urls import has_secrets, scrubbed
from abkit.version import VERSION

COMMANDS = [
    analysis.analyze,
    analysis.report,
    analysis.weekly,
    offline.offline,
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


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[WORDS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        # A job that its scheduler stops unwinds as on Ctrl-C, which removes the scratch files.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except InputError as error:
            message = reduce(scrubbed, filter(has_secrets, ctx.meta[WORDS]), str(error))
            say(f"Error: {message}", to_stderr=True)
            ctx.exit(2)
        finally:
            signal.signal(signal.SIGTERM, before)


@click.group(cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="abkit")
def main() -> None:
    """From the raw event logs of a recommender experiment to a report that an analyst can defend."""
