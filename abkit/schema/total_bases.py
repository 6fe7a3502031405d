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
FEW_CELLS = 24
FEW_COLUMNS = 30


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
    people = [name for name, terms in words.items() if terms - {"count", "total", "size"} <= PEOPLE and terms & PEOPLE]
    return people, [name for name, terms in words.items() if terms and terms <= EXPOSURES]


def base_of_totals(profile: Profile) -> str | None:
    """The column that counts the users or impressions behind each row, if the rows are totals."""
    table = profile.table
    people, exposures = bases(table.columns)
    words = {name: _words(name) for name in table.columns}
    has_spread = any(terms & SPREADS for terms in words.values())
    for name, column in profile.of([*people, *exposures]).items():
        few = column.rows <= FEW_ROWS or any(terms & {"test", "experiment"} for terms in words.values())
        least = MANY if few else 10 * MANY
        if name in people or has_spread:
            least = 10
        large = column.mean >= least
        if column.numbers >= MOSTLY and large:
            return name
    return _count_of_cells(profile)


def _count_of_cells(profile: Profile) -> str | None:
    """Totals have a row for each combination of their labels: of days and variants, or in a contingency table."""
    columns = profile.columns if 3 <= len(profile.table.columns) <= FEW_COLUMNS else {}
    counts = [
        name
        for name, column in columns.items()
        if column.numbers >= MOSTLY and column.whole and column.mean >= 10 and key(name) != "id"
    ]
    labels = [column for column in columns.values() if column.numbers < MOSTLY and column.distinct > 1]
    if not counts or len(labels) < 2:
        return None
    rows = labels[0].rows
    cells = math.prod(column.distinct for column in labels)
    daily = any(column.dates >= MOSTLY for column in labels) and 0.9 * cells <= rows <= min(cells, FEW_ROWS)
    return max(counts, key=lambda name: columns[name].mean) if daily or cells == rows <= FEW_CELLS else None
