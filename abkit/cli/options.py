"""The options that several commands share."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from abkit.urls import is_url

if TYPE_CHECKING:
    from abkit.commands.overwrites import Output
    from abkit.report.recognise import Kind

WORDS = "abkit.words"
PATH = click.Path(path_type=Path, readable=False)


class Place(click.Path):
    """A path, or an address, which stays text."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if is_url(value) else super().convert(value, param, ctx)


PLACE = Place(path_type=Path, readable=False)


class Between(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a finite number.", param, ctx)


class Lift(Between):
    """0.05 or 5%."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and value.strip().endswith("%"):
            percent: Any = value.strip()[:-1]
            value = click.FLOAT.convert(percent, param, ctx) / 100
        return super().convert(value, param, ctx)


SHARE = Between(0, 1, min_open=True, max_open=True)
POSITIVE = Between(1e-9, 1e15)
COUNT = click.IntRange(1, 10**12)

logs_argument = click.argument("logs", nargs=-1, type=PLACE)
json_option = click.option("--json", "json_path", type=PATH, help="Write the result as JSON; - for standard output.")
experiment_option = click.option("--experiment", help="Only this experiment.")
control_option = click.option("--control", help="The control variant.")
until_option = click.option("--until", help="Use only rows before this time, such as 2026-01-31 (its midnight).")
primary_option = click.option("--primary", metavar="METRIC", help="The metric that decides.")
memory_option = click.option("--memory-limit", help="Spill to disk beyond this, such as 2GB.")
db_option = click.option("--db", type=PATH, help="Keep the rows and views in this DuckDB file, and reuse it.")
open_option = click.option("--open", "show", is_flag=True, help="Open the report in a browser.")
out_option = click.option(
    "--out",
    "outs",
    type=PATH,
    multiple=True,
    default=[Path("reports/report.html")],
    show_default=True,
    help="The report: .html, .md, .csv or .xlsx. May be repeated.",
)


def json_output(path: Path | None, kind: "Kind" = "findings") -> "Output":
    """The file that --json names. Standard output is none."""
    return None if str(path) == "-" else path, kind


def config_option(command: Callable[..., None]) -> Callable[..., None]:
    """--config and --set, which the command gets as one `config`, together with any --primary."""

    @click.option("--config", type=PATH, help="An abkit.toml. Default: the one in the folder of the input.")
    @click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Any setting. May be repeated.")
    @functools.wraps(command)
    def merged(config: Path | None, overrides: tuple[str, ...], primary: str | None = None, **others: Any) -> None:
        from abkit.commands.inputs import ConfigFlags

        words = ("abkit", *click.get_current_context().meta[WORDS])
        command(config=ConfigFlags(config, overrides, primary, words), **others)

    return merged


def engine_options(command: Callable[..., None]) -> Callable[..., None]:
    engine = click.option("--engine", type=click.Choice(["duckdb", "spark"]), default="duckdb", show_default=True)
    master = click.option("--master", help="A Spark master or sc:// URL. Default: local mode.")
    return engine(db_option(memory_option(master(command))))
