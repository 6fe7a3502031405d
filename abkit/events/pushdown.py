"""Which rows and columns of a stored table an analysis needs."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from abkit.clock import local, parse_time
from abkit.config.settings import Config, names
from abkit.errors import NeedsSetting
from abkit.names import key, plain_name
from abkit.read.stored.base import Cut, Kind, Wanted
from abkit.read.table import Column, Table
from abkit.schema import vendors, vocabulary
from abkit.schema.matching import find, match_roles

# Enough for any time zone.
MARGIN = timedelta(days=2)
_BULKY = "(.*_)?(payload|raw|body|blob|url|referr?er|user_agent|notes?|comments?|description|debug|stack_?trace)"
# What may be the unit, a session or the place of an impression, whichever segments are named.
_ALWAYS = (
    ".*(id|key|session|store|shop|school|household|team|account|region|city|cluster|branch|surface|widget|placement"
    "|module|carousel|shelf|page|screen|list|category|price|quantity|qty|propensity|pscore|prob|properties|params).*"
)
# Late rows of these kinds never count. A late purchase may be a refund, which does.
PASSING = ("impression", "click", "watch")


@dataclass(frozen=True)
class Reach:
    """Nothing is wanted from `until` on, and rows after the settings' end only if `whole`. `in_parts` is for --db."""

    until: int | None = None
    whole: bool = True
    in_parts: bool = False
    every_column: bool = False


def roles_of(columns: Mapping[str, Kind], config: Config) -> dict[str, list[str]] | None:
    """None if the names alone do not settle them, as in a vendor's export."""
    table = Table("", {name: Column(name) for name in columns}, "")
    if (config.input.preset or vendors.detect(table) or "none") != "none":
        return None
    given = {
        role: [c for name in names(own) if name for c in find(table, name)[:1]] for role, own in config.columns.items()
    }
    with suppress(NeedsSetting):
        return match_roles(table, vocabulary.COLUMNS, {role: own for role, own in given.items() if own})
    return None


def wanted_of(name: str, columns: Mapping[str, Kind], config: Config, reach: Reach) -> Wanted:
    if reach.every_column or (roles := roles_of(columns, config)) is None or "user_id" not in roles:
        return Wanted([*columns], in_parts=reach.in_parts)
    event = vocabulary.usual_event(vocabulary.event_in_name(name) or "")
    of_events = "event" in roles or event not in (None, "assignment")
    named = {
        *(key(word) for word in re.findall(r"\w+", str(_settings(config)))),
        *(key(c) for own in roles.values() for c in own),
    }

    def is_unused(column: str) -> bool:
        if key(column) in named or vocabulary.knows_column(column):
            return False
        if columns[column] == "binary" or (of_events and re.fullmatch(_BULKY, plain_name(column))):
            return True
        return of_events and config.users.segments is not None and not re.fullmatch(_ALWAYS, plain_name(column))

    times = roles.get("timestamp", [])
    time = times[0] if len(times) == 1 and columns[times[0]] in ("date", "time", "instant") else None
    cut = _cut(time, roles, event, config, reach) if time and of_events and not reach.in_parts else None
    return Wanted([column for column in columns if not is_unused(column)], time, cut, reach.in_parts)


def _settings(config: Config) -> object:
    named = [config.users.segments, config.statistics.covariates, *(plan.breakdowns for plan in config.plans)]
    return config.sql_words, [plain_name(name) for own in named for name in own or ()]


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
    usual = [word for kind in PASSING for word in vocabulary.EVENTS[kind].split()]
    return Cut(time, day, roles["event"][0], usual) if len(roles["event"]) == 1 and "purchase" not in roles else None
