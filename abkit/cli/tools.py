"""Commands that make and inspect input."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abkit.cli.console import say
from abkit.cli.options import PATH, Between, config_option, db_option
from abkit.urls import is_url

if TYPE_CHECKING:
    from abkit.commands.inputs import ConfigFlags

# Listed here so that --help need not import the simulator.
DESIGNS = (
    *("ramp", "bucket-ramp", "outage", "restart", "rollout", "trigger"),
    *("many-arms", "factorial", "holdout", "clusters", "switchback"),
)


@click.command()
@click.argument("logs", type=PATH)
def init(logs: Path) -> None:
    """Write a commented abkit.toml from what LOGS hold. In a terminal, it asks what is unclear."""
    from abkit.cli.asking import Asker
    from abkit.commands.init import init as write_config

    say(f"Wrote {write_config(logs, Asker() if sys.stdin.isatty() else None)}")


@click.command()
@click.argument("words", metavar="[METRIC] [LOGS]...", nargs=-1)
@click.option("--query", help="Run this SQL against the views, and print CSV.")
@click.option(
    "--dialect",
    type=click.Choice(["duckdb", "spark", "bigquery", "snowflake", "postgres"]),
    default="duckdb",
    show_default=True,
)
@click.option("--dataset", default="abkit", show_default=True, help="For BigQuery: where events and the views are.")
@config_option
@db_option
def sql(
    words: tuple[str, ...], query: str | None, dialect: str, dataset: str, config: "ConfigFlags", db: Path | None
) -> None:
    """Print the views or the query behind METRIC, or run your own query."""
    from abkit.commands import queries

    metric = next((word for word in words if not query and not is_url(word) and not Path(word).exists()), None)
    logs = [word if is_url(word) else Path(word) for word in words if word != metric]
    if query:
        queries.run_query(query, logs, config, db, partial(queries.write_rows, sys.stdout))
    else:
        target = dialect, dataset
        say(queries.metric_sql(metric, logs, config, *target) if metric else queries.views_sql(logs, config, *target))


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--users", type=click.IntRange(2, 10**8), default=4000, show_default=True)
@click.option("--days", type=click.IntRange(1, 365), default=21, show_default=True)
@click.option(
    "--lift",
    type=Between(-1, 1),
    default=0.12,
    show_default=True,
    help="The true lift of CTR.",
)
@click.option("--variants", type=click.IntRange(2, 100), default=2, show_default=True)
@click.option("--top-only", is_flag=True, help="The whole lift comes from the first position of each list.")
@click.option("--design", type=click.Choice(DESIGNS), help="An experiment that is not one fixed split.")
@click.option(
    "--video",
    type=click.Choice(["better", "shorter"]),
    is_flag=False,
    flag_value="better",
    help="A video feed, whose treatment is watched more, or only serves shorter videos.",
)
@click.option("--rankers", is_flag=True, help="Two rankers, with requests, scores and a candidate to replay.")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option(
    "--format", "extension", type=click.Choice(["csv.gz", "csv", "parquet"]), default="csv.gz", show_default=True
)
@click.option(
    "--history", type=click.IntRange(1, 10_000), help="Write a history of this many experiments instead of logs."
)
@click.option(
    "--correlation", type=Between(-1, 1), default=0.8, show_default=True, help="The history's true correlation."
)
def simulate(
    folder: Path,
    extension: str,
    history: int | None,
    correlation: float,
    design: str | None,
    video: str | None,
    rankers: bool,
    **scenario: Any,
) -> None:
    """Write simulated logs, or a simulated history, with a known truth."""
    from abkit.simulate import files
    from abkit.simulate.events import Scenario

    if history:
        files.write_history(folder, history, correlation, scenario["seed"])
    else:
        files.write_simulated(folder, Scenario(**scenario), extension, design, video, rankers)
    say(f"Wrote simulated data to {folder}")
