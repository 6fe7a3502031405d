"""Dates with no year, such as `Sat, Oct 11`. Only `experiment.start` can give them one."""

import itertools
import re
from collections.abc import Collection
from datetime import date, timedelta
from typing import NamedTuple

from abkit.errors import InputError, NeedsSetting

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# Any two years that are followed by one with no 29 February.
LEAP_YEAR, COMMON_YEAR = 2000, 2001


class Yearless(NamedTuple):
    month: int
    day: int
    weekday: int | None = None

    def in_year(self, year: int) -> date | None:
        try:
            return date(year, self.month, self.day)
        except ValueError:
            return None


def _place(word: str, names: str) -> int | None:
    return next((place for place, name in enumerate(names.split()) if len(word) >= 3 and name.startswith(word)), None)


def parse(text: str) -> Yearless | None:
    """A month's name and a day, in either order, and perhaps a weekday."""
    pieces = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    days = [int(piece) for piece in pieces if piece.isdecimal() and len(piece) <= 2]
    months = [place + 1 for piece in pieces if (place := _place(piece, _MONTHS)) is not None]
    weekdays = [place for piece in pieces if (place := _place(piece, _WEEKDAYS)) is not None]
    if len(days) != 1 or len(months) != 1 or len(pieces) != 2 + len(weekdays[:1]):
        return None
    written = Yearless(months[0], days[0], next(iter(weekdays), None))
    return written if written.in_year(LEAP_YEAR) else None


def _in_order(written: Collection[Yearless]) -> list[Yearless]:
    """The first is the one after the longest gap, so that December comes before January."""
    calendar = sorted(written, key=lambda day: (day.month, day.day))
    dates = [date(LEAP_YEAR, day.month, day.day) for day in calendar]
    around = [dates[-1] - timedelta(days=366), *dates]
    gaps = [after - before for before, after in itertools.pairwise(around)]
    first = gaps.index(max(gaps))
    return calendar[first:] + calendar[:first]


def _from_year(ordered: list[Yearless], year: int) -> dict[Yearless, date] | None:
    """None if that year lacks one of the days."""
    first = ordered[0]
    dates = {day: day.in_year(year + ((day.month, day.day) < (first.month, first.day))) for day in ordered}
    return {day: when for day, when in dates.items() if when} if all(dates.values()) else None


def numbered(written: Collection[Yearless], where: str) -> dict[Yearless, int]:
    """Days since the first, which is day 0. Weekdays tell whether a 29 February lies between two dates."""
    ordered = _in_order(written)
    for year in (COMMON_YEAR, LEAP_YEAR, LEAP_YEAR - 1):
        dates = _from_year(ordered, year) or {}
        shifts = {(when.weekday() - day.weekday) % 7 for day, when in dates.items() if day.weekday is not None}
        if dates and len(shifts) <= 1:
            return {day: (when - dates[ordered[0]]).days for day, when in dates.items()}
    raise InputError(
        f"{where}: its dates have no year, and their weekdays fit no one year. Write them like 2026-01-31."
    )


def dated(written: Collection[Yearless], start: date, key: str, where: str) -> dict[Yearless, date]:
    """In the year that puts the first date nearest to the `start`, which the setting `key` gives."""
    ordered = _in_order(written)
    first = timedelta(days=date(LEAP_YEAR, ordered[0].month, ordered[0].day).timetuple().tm_yday)
    years = [year for year in (start.year - 1, start.year, start.year + 1) if date.min.year <= year < date.max.year]
    year = min(years, key=lambda year: abs(date(year, 1, 1) + first - start))
    dates = _from_year(ordered, year)
    if not dates or any(day.weekday not in (None, when.weekday()) for day, when in dates.items()):
        raise NeedsSetting(f"{where}: its dates or weekdays are not those of {year}. Correct {key}.", key, [])
    return dates
