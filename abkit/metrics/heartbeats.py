"""Refuse to sum a watch time that each heartbeat gives as the total so far."""

from typing import NamedTuple

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.expressions import columns_of
from abkit.engine.files import query_sql
from abkit.errors import InputError, setting
from abkit.events.prepare import Log
from abkit.metrics.viewings import logged_lengths
from abkit.schema.traits import is_watch_time

# Rises must outnumber falls by this many standard deviations of a fair coin's count.
CLEAR = 3


class Turns(NamedTuple):
    """A row of diagnostics/watch_steps.sql. `soon` counts the rises within a minute of the row before."""

    rises: int
    ties: int
    falls: int
    soon: int = 0

    @property
    def mostly_rise(self) -> bool:
        return self.rises >= 2 * self.falls and self.rises > self.ties

    @property
    def keeps_rising(self) -> bool:
        """Increments and whole plays fall as often as they rise, or stay. A running total falls only at a replay."""
        return bool(self.mostly_rise and self.rises - self.falls > CLEAR * (self.rises + self.falls) ** 0.5)


def refuse_running_totals(engine: Engine, log: Log, config: Config, metric: str, value: str, where: str) -> None:
    """A sum may keep one row of each play, or work out the increments, so its own values are what is judged.

    Each variant is judged by itself, since only one may have a new player.
    """
    sums_marks = "watch_pct" in columns_of(value) and log.playback.reporting.form == "cumulative"
    if sums_marks and any(turns.keeps_rising for turns in _turns(engine, value, where)):
        raise InputError(
            f"{log.where}: watch_pct is the share watched so far, so metrics.{metric} would count the same part again"
            ' with each row. Add per = "viewing", which takes the furthest point of each play.'
        )
    units = logged_lengths(log, config, "watch_time")
    column = min((name for name in columns_of(value) if name in units or is_watch_time(name)), default=None)
    if not column or (column in units and config.input.watch_time in ("increment", "play")):
        return
    by_variant = _turns(engine, value, where)
    is_known = column in units and log.playback.reporting.form == "cumulative"
    if not any(turns.keeps_rising or (is_known and turns.soon and turns.mostly_rise) for turns in by_variant):
        return
    seconds = f"seconds * {1 / units[column]:.12g}" if units.get(column, 1) != 1 else "seconds"
    first = "" if column in units else f"Add {setting('columns.watch_time', column)}. "
    raise InputError(
        f"{log.where}: {column} keeps rising within a user's rows on one item, so it is a running total, and"
        f" metrics.{metric} would count the same time again with each row. {first}Use the built-in"
        f' watch_time_per_user, or put the time of a whole play in the place of {column}: value = "{seconds}"'
    )


def _turns(engine: Engine, value: str, where: str) -> list[Turns]:
    return [Turns(*row) for row in engine.rows(query_sql("diagnostics/watch_steps", value=value, where=where))]
