"""Which column is a table's time, where the names alone would mislead."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from abkit.names import key, plain_name, words_of
from abkit.read import values
from abkit.read.table import Column, Table
from abkit.schema import vocabulary
from abkit.schema.phrases import mentions
from abkit.schema.profile import MOSTLY, Profile

# A time that is empty in more of the rows than this marks those who did something.
OUTCOME_EMPTY = 0.02
# Names that say little: a `day` may be a weekday, and a `time` a duration or a clock.
DOUBTFUL = {"day", "days", "time", "date", "dt", "created"}
DAY_WORDS = {"day", "days", "date", "dt"}
# Beside one of these columns, a day's number is its place in that period.
PERIODS = {"week", "month", "year"}
# A spreadsheet's number for a date is above this, and a count of days below it.
MAX_DAY_NUMBER = 20_000
# As a typed date is written.
_MIDNIGHT = "[ T]00:00:00$"


def may_be_a_date(name: str) -> bool:
    """For a column of an item."""
    endings = "date at on time timestamp released created added published launched joined since uploaded posted"
    return words_of(name)[-1] in endings.split()


def outcome_of(name: str) -> str | None:
    """For a column such as `clicked_at`, the outcome whose time it may be."""
    if not re.fullmatch(f".*{vocabulary.TIME_SUFFIX}|(date|time)_.*", plain_name(name)):
        return None
    outcomes = vocabulary.OUTCOME_TIMES.items()
    return next((outcome for outcome, words in outcomes if mentions(name, words)), None)


def with_outcomes(profile: Profile, taken: Collection[str]) -> tuple[Table, list[str]]:
    """Turn each time that only some rows have, such as `clicked_at`, into a yes-or-no column."""
    columns = dict(profile.table.columns)
    notes = []
    for name, column in profile.columns.items():
        outcome = outcome_of(name)
        if not outcome or name in taken or key(outcome) in map(key, columns):
            continue
        is_time = column.dates + column.clocks >= MOSTLY or (column.numbers >= MOSTLY and column.mean > 1e8)
        if is_time and column.filled < (1 - OUTCOME_EMPTY) * column.rows:
            filled = f"{values.text(columns.pop(name), values.NO_ID)} IS NOT NULL"
            columns[outcome] = Column(f"({filled})", "boolean", derived=True)
            notes.append(f"{name} is empty in some rows, so it is read as the outcome {outcome}.")
    return replace(profile.table, columns=columns), notes


def is_no_time(name: str, takes_numbers: bool, profile: Profile) -> bool:
    """Small numbers are a time in a log of events, and anything but one in a table of users."""
    column = profile.columns.get(name)
    if words_of(name)[0] not in DOUBTFUL or not column or not column.filled:
        return False
    if counts_days(name, profile) and PERIODS & {*map(key, profile.table.columns)}:
        return True
    numbers = column.numbers if takes_numbers or column.mean > MAX_DAY_NUMBER else 0
    return column.dates + numbers < 0.5


def counts_days(name: str, profile: Profile) -> bool:
    """Whether a column numbers the days, as 1, 2, 3."""
    column = profile.columns.get(name)
    if not column or DAY_WORDS.isdisjoint(words_of(name)):
        return False
    return column.numbers >= MOSTLY and column.dates < 0.5 and column.mean < MAX_DAY_NUMBER


def has_every_day(profile: Profile) -> bool:
    """Whether each id has exactly one row for each numbered day, as no log of events does."""
    days = [column.distinct for name, column in profile.columns.items() if counts_days(name, profile)]
    ids = [column for name, column in profile.columns.items() if vocabulary.rank_as(name, "user_id") is not None]
    return any(1 < count == column.rarest == column.commonest < column.distinct for count in days for column in ids)


def only_time(names: Iterable[str], profile: Profile) -> list[str]:
    columns = profile.of(names).items()
    times = [name for name, column in columns if column.dates >= MOSTLY and column.filled > column.rows / 2]
    return times if len(times) == 1 else []


def date_and_clock(profile: Profile) -> tuple[str, str] | None:
    """The columns of a table that gives each row's date in one, and its time of day in another."""
    named = {name: column for name, column in profile.columns.items() if _may_be_the_time(name)}
    clocks = [name for name, column in named.items() if column.clocks >= MOSTLY and column.dates < 0.5]
    dates = [name for name, column in named.items() if column.dates >= MOSTLY]
    if len(dates) != 1 or len(clocks) != 1:
        return None
    has_clock = any(":" in re.sub(_MIDNIGHT, "", label) for label in named[dates[0]].labels)
    return None if has_clock else (dates[0], clocks[0])


def _may_be_the_time(name: str) -> bool:
    return vocabulary.rank_as(name, "timestamp") is not None or key(name) in ("timeofday", "clock")


def with_joined_time(table: Table, date: str, clock: str, name: str) -> Table:
    """The column `name` takes the date's place. A row with no time of day keeps its date."""
    day = f"regexp_replace({values.text(table.columns[date], values.NO_ID)}, '{_MIDNIGHT}', '')"
    joined = f"({day} || coalesce(' ' || {values.text(table.columns[clock], values.NO_ID)}, ''))"
    others = {other: column for other, column in table.columns.items() if other != date}
    return replace(table, columns=others | {name: Column(joined)})
