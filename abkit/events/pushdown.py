"""Which rows and columns of a stored table an analysis needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from abkit.clock import local, parse_time
from abkit.config.settings import Config
from abkit.names import plain_name
from abkit.read.stored.base import Cut, Kind, Wanted
from abkit.schema.quantities import device_column
from abkit.schema.stored import event_of, names_of, roles_of, unused_columns

# Enough for any time zone.
MARGIN = timedelta(days=2)
# Late rows of these kinds never count. A late purchase may be a refund, which does.
PASSING = ("impression", "click", "watch")


@dataclass(frozen=True)
class Reach:
    """Nothing is wanted from `until` on, and rows after the settings' end only if `whole`. `in_parts` is for --db."""

    until: int | None = None
    whole: bool = True
    in_parts: bool = False
    every_column: bool = False


def wanted_of(name: str, columns: Mapping[str, Kind], config: Config, reach: Reach) -> Wanted:
    if reach.every_column or (roles := roles_of(columns, config)) is None or "user_id" not in roles:
        return Wanted([*columns], in_parts=reach.in_parts)
    event = event_of(name)
    of_events = "event" in roles or event not in (None, "assignment")
    unused = unused_columns(columns, {name for name in columns if columns[name] == "binary"}, roles, of_events, config)
    times = roles.get("timestamp", [])
    time = times[0] if len(times) == 1 and columns[times[0]] in ("date", "time", "instant") else None
    cut = _cut(time, roles, event, config, reach) if time and of_events and not reach.in_parts else None
    # Late rows may tell whose a device is.
    cut = None if device_column([*map(plain_name, columns)]) else cut
    return Wanted([column for column in columns if column not in unused], time, cut, reach.in_parts)


def _cut(time: str, roles: dict[str, list[str]], event: str | None, config: Config, reach: Reach) -> Cut | None:
    """Rows before the start are kept: they are the pre-period. So are late ones that may tell whose a device is."""
    if "device_id" in roles:
        return None
    if reach.until is not None:
        return Cut(time, local(reach.until, "UTC").date() + MARGIN)
    if reach.whole or not config.experiment.end or config.events:
        return None
    ends = [
        parse_time(plan.end, config.time_zone, "abkit.toml: end", whole_day=True) for plan in config.plans if plan.end
    ]
    day = local(max(ends), "UTC").date() + MARGIN
    if "event" not in roles:
        return Cut(time, day) if event in PASSING and not roles.keys() & {"revenue", "purchase"} else None
    usual = names_of(PASSING)
    return Cut(time, day, roles["event"][0], usual) if len(roles["event"]) == 1 and "purchase" not in roles else None
