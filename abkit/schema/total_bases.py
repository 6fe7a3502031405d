"""Tell a table of totals from one of users or events."""

import math
from collections.abc import Iterable

from abkit.names import key, plain_name
from abkit.schema.profile import MOSTLY, Profile

PEOPLE = {
    "users",
    "visitors",
    "uniques",
    "participants",
    "recipients",
    "customers",
    "players",
    "reach",
    "sample",
    "n",
    "traffic",
}
EXPOSURES = {"impression", "impressions", "sessions", "visits", "pageviews", "views", "sends", "sent", "count", "total"}
SPREADS = {"sd", "std", "stddev", "stdev", "variance", "var"}
# No one user has this many impressions or sessions, on average, in a table with so few rows.
MANY, FEW_ROWS = 300, 2000
FEW_CELLS, FEW_COLUMNS = 24, 30


def _words(name: str) -> set[str]:
    return set(plain_name(name).split("_")) - {
        "of",
        "num",
        "number",
        "unique",
        "daily",
        "c",
        "t",
        "control",
        "treatment",
    }


def bases(columns: Iterable[str]) -> tuple[list[str], list[str]]:
    """The columns that are named like a count of people, and like one of impressions or sessions."""
    words = {name: _words(name) for name in columns}
    people = [name for name, own in words.items() if own - {"count", "total", "size"} <= PEOPLE and own & PEOPLE]
    return people, [name for name, own in words.items() if own and own <= EXPOSURES]


def base_of_totals(profile: Profile) -> str | None:
    """The column that counts the users or impressions behind each row, if the rows are totals."""
    table = profile.table
    people, exposures = bases(table.columns)
    words = {name: _words(name) for name in table.columns}
    has_spread = any(own & SPREADS for own in words.values())
    for name, found in profile.of([*people, *exposures]).items():
        few = found.rows <= FEW_ROWS or any(own & {"test", "experiment"} for own in words.values())
        large = found.mean >= (10 if name in people or has_spread else MANY if few else 10 * MANY)
        if found.numbers >= MOSTLY and large:
            return name
    return _count_of_cells(profile)


def _count_of_cells(profile: Profile) -> str | None:
    """Totals have a row for each combination of their labels: of days and variants, or in a contingency table."""
    found = profile.columns if 3 <= len(profile.table.columns) <= FEW_COLUMNS else {}
    counts = [
        name
        for name, own in found.items()
        if own.numbers >= MOSTLY and own.whole and own.mean >= 10 and key(name) != "id"
    ]
    labels = [own for own in found.values() if own.numbers < MOSTLY and own.distinct > 1]
    if not counts or len(labels) < 2:
        return None
    rows, cells = labels[0].rows, math.prod(own.distinct for own in labels)
    daily = any(own.dates >= MOSTLY for own in labels) and 0.9 * cells <= rows <= min(cells, FEW_ROWS)
    return max(counts, key=lambda name: found[name].mean) if daily or cells == rows <= FEW_CELLS else None
