"""Refuse to sum a watch time that each heartbeat gives as the total so far."""

from typing import NamedTuple

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.quoting import identifier, literal

# Rises must outnumber falls by this many standard deviations of a fair coin's count.
CLEAR = 3
# Heartbeats come at a fixed step if this share of the rises do. The others are replays.
ON_BEAT = 0.99


class Steps(NamedTuple):
    """A row of diagnostics/watch_steps.sql."""

    rises: int
    ties: int
    falls: int
    usual_rise: float | None = None
    on_beat: int = 0

    @property
    def keeps_rising(self) -> bool:
        """Increments and whole plays fall as often as they rise, or stay. A running total falls only at a replay."""
        is_clear = self.rises - self.falls > CLEAR * (self.rises + self.falls) ** 0.5
        return bool(is_clear and self.rises >= 2 * self.falls and self.rises > self.ties)


def refuse_running_totals(engine: Engine, log: Log, metric: str, column: str, value: str, where: str) -> None:
    """`value` reads the `column`. Each variant is judged by itself, since only one may have a new player."""
    by_variant = _steps(engine, value=value, where=where)
    if not any(steps.keeps_rising for steps in by_variant):
        return
    message = (
        f"{log.where}: {column} keeps rising within a user's rows on one item, so it is a running total, and"
        f" metrics.{metric} would count the same time again with each row. Keep only the last row of each play with"
        " `where`, or export the time since the row before."
    )
    if beat := _fixed_beat(engine, column, where):
        increment = f"{column} - {beat:g} * (ceil({column} / {beat:g}) - 1)"
        message += f' These rows come at each multiple of {beat:g}, so that time is: value = "{increment}"'
    raise InputError(message)


def _steps(engine: Engine, value: str, where: str, beat: float = 1) -> list[Steps]:
    return [
        Steps(*row)
        for row in engine.rows(query_sql("diagnostics/watch_steps", value=value, where=where, beat=literal(beat)))
    ]


def _fixed_beat(engine: Engine, column: str, where: str) -> float | None:
    """The step at whose multiples every variant reports, if there is one."""
    value = f"TRY_CAST({identifier(column)} AS DOUBLE)"
    beat = max((steps.usual_rise or 0 for steps in _steps(engine, value, where)), default=0)
    if not beat:
        return None
    by_variant = _steps(engine, value, where, beat)
    is_fixed = all(steps.keeps_rising and steps.on_beat >= ON_BEAT * steps.rises for steps in by_variant)
    return beat if is_fixed else None
