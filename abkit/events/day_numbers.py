"""Date the rows of a log that numbers its days: 1, 2, 3."""

from collections.abc import Sequence

from abkit.choices import Choice
from abkit.clock import DAY, HOUR, day_name, day_of, day_start, parse_time
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.errors import NeedsSetting
from abkit.events.sources import Source
from abkit.quoting import literals

# A Monday, and plainly no date of a real test.
STAND_IN = "2001-01-01"


def date_day_numbers(engine: Engine, sources: Sequence[Source], config: Config) -> tuple[str, str, Choice]:
    """SQL for the time of a row in a source that numbers its days, a note, and the choice of the first day.

    That is day 0 if there is one, and else day 1. Rows get their day's noon, which is safe from a change of clocks.
    """
    numbered = [source for source in sources if source.day_numbers]
    column = numbered[0].roles["timestamp"][0]
    start = config.experiment.start
    zone = config.time_zone
    if not start and any("timestamp" in source.roles and not source.day_numbers for source in sources):
        message = f"{numbered[0].label}: {column} numbers the days, and other files have dates."
        raise NeedsSetting(f"{message} Give the first day's date in experiment.start.", "experiment.start", ())
    number = f"CASE WHEN source IN ({literals(s.id for s in numbered)}) THEN TRY_CAST(time_text AS DOUBLE) END"
    has_zero = engine.rows(f"SELECT 1 FROM tidy_events WHERE floor({number}) = 0 LIMIT 1")
    first = 0 if has_zero else 1
    day = day_of(parse_time(start or STAND_IN, zone, "abkit.toml: start"), zone)
    noon = day_start(day, zone) + 12 * HOUR
    time = f"CASE WHEN abs({number}) < 1e5 THEN {noon} + CAST(floor({number}) - {first} AS BIGINT) * {DAY} END"
    note = f"{column} numbers the days, and day {first} is shown as {day_name(day)}."
    note += "" if start else " Give its real date in experiment.start."
    return time, note, Choice(f"date of day {first}", day_name(day), "set" if start else "guessed", "experiment.start")
