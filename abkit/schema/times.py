"""Which column is a table's time, where the names alone would mislead."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from abkit.names import key, plain_name
from abkit.read import values
from abkit.read.table import Column, Table
from abkit.schema import vocabulary
from abkit.schema.profile import Profile

Profiles = Callable[[Sequence[str]], dict[str, Profile]]

# A column holds times if this share of its values look like them.
MOSTLY = 0.9
# A time that is empty in more of the rows than this marks those who did something.
OUTCOME_EMPTY = 0.02
# Names that say little: a `day` may be a weekday, and a `time` a duration or a clock.
DOUBTFUL = ("day", "time", "date", "dt", "created")


def with_outcomes(table: Table, taken: Collection[str], profiles: Profiles) -> tuple[Table, list[str]]:
    """Turn each time that only some rows have, such as `clicked_at`, into a yes-or-no column."""
    outcomes: dict[str, str] = {}
    for name in (name for name in table.columns if name not in taken):
        if re.fullmatch(f".*{vocabulary.TIME_SUFFIX}|(date|time)_.*", plain_name(name)):
            words = plain_name(name).split("_")
            stems = [
                outcome for stem, outcome in vocabulary.OUTCOME_TIMES.items() if any(w.startswith(stem) for w in words)
            ]
            outcomes |= (
                {name: stems[0]} if stems and all(key(stems[0]) != key(other) for other in table.columns) else {}
            )
    columns, inferred = dict(table.columns), []
    for name, found in profiles(list(outcomes)).items():
        is_time = found.dates + found.clocks >= MOSTLY or (found.numbers >= MOSTLY and found.mean > 1e8)
        if is_time and found.filled < (1 - OUTCOME_EMPTY) * found.rows and outcomes[name] not in columns:
            filled = f"{values.text(columns.pop(name), values.NO_ID)} IS NOT NULL"
            columns[outcomes[name]] = Column(f"({filled})", "boolean", derived=True)
            inferred.append(f"{name} is empty in some rows, so it is read as the outcome {outcomes[name]}.")
    return replace(table, columns=columns), inferred


def is_no_time(name: str, has_events: bool, profiles: Profiles) -> bool:
    """Small numbers are seconds in a log of events, and anything but a time in a table of users."""
    if key(name) not in DOUBTFUL or not (found := profiles([name]).get(name)) or not found.filled:
        return False
    numbers = found.numbers if has_events or found.mean > 20_000 else 0
    return found.dates + numbers < 0.5


def only_time(table: Table, taken: Collection[str], profiles: Profiles) -> list[str]:
    found = profiles([name for name in table.columns if name not in taken])
    times = [name for name, own in found.items() if own.dates >= MOSTLY and own.filled > own.rows / 2]
    return times if len(times) == 1 else []
