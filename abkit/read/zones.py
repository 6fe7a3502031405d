"""What the abbreviation of a time zone stands for, from the time zone database."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from abkit.errors import NeedsSetting, listing

# Where an abbreviation has several meanings, these are proposed first.
LIKELIEST = ("America/Chicago", "America/Los_Angeles", "Asia/Kolkata", "Asia/Shanghai", "Europe/Dublin")


def _offsets(zone: str) -> dict[str, str]:
    """The zone's abbreviations in winter and summer, each with its offset, such as +01:00."""
    moments = (datetime(2025, month, 15, tzinfo=ZoneInfo(zone)) for month in (1, 7))
    return {moment.tzname() or "": moment.isoformat()[19:] for moment in moments}


@cache
def _zones() -> dict[str, dict[str, str]]:
    return {zone: _offsets(zone) for zone in (*LIKELIEST, *sorted(available_timezones())) if "/" in zone}


def abbreviation_offsets(abbreviations: Collection[str], zone: str, where: str) -> dict[str, str]:
    """One with several meanings takes that of `zone`, or of the zones that also use another of the `abbreviations`."""
    local = _offsets(zone)
    offsets: dict[str, str] = {}
    for name in sorted(abbreviations):
        users = {zone: names for zone, names in _zones().items() if name in names}
        paired = {zone: names for zone, names in users.items() if len(names) > 1 and names.keys() <= {*abbreviations}}
        candidates = {zone: local} if name in local else paired or users
        meanings = defaultdict(list)
        for other, names in candidates.items():
            meanings[names[name]].append(other)
        if len(meanings) > 1:
            choices = [zones[0] for zones in meanings.values()]
            message = (
                f"{where}: the time zone {name} could be that of {listing(choices)}. Set input.time_zone to yours."
            )
            raise NeedsSetting(message, "input.time_zone", choices)
        if meanings:
            offsets[name] = next(iter(meanings))
    return offsets
