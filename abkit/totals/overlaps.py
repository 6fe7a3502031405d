"""Rows of totals that count the same people again: stacked breakdowns, and running totals."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from abkit.choices import Choice
from abkit.errors import InputError, NeedsSetting, listing, setting
from abkit.model.totals_table import TotalsRow, TotalsTable
from abkit.schema.total_names import shares_people

EARLIER, RUNNING = "an earlier running total", "input.cumulative"


def check_segments(
    rows: Sequence[TotalsRow], segments: Sequence[str], base: str, trusted: Collection[str], where: str
) -> None:
    """Refuse a column whose levels seem to hold the same people, since adding them up would count those twice."""
    for place, name in ((place, name) for place, name in enumerate(segments) if name not in trusted):
        sizes: dict[object, Counter[str]] = defaultdict(Counter)
        for row in rows:
            sizes[row.experiment, row.variant][row.segment[place]] += round(row.sums[base])
        alike = all(
            len(by_level) > 1 and max(by_level.values()) <= 1.001 * min(by_level.values())
            for by_level in sizes.values()
        )
        if alike or shares_people(name):
            levels = listing(sorted({row.segment[place] for row in rows}), 4)
            named = ",".join([*trusted, name])
            raise NeedsSetting(
                f"{where}: each {name} ({levels}) seems to count the same {base}, so they cannot be added up. Keep one,"
                f" or give each a column of its own. If they are different {base}, add"
                f" {setting('users.segments', named)}.",
                "users.segments",
                [named],
            )


def is_rising(series: Collection[Sequence[float]]) -> bool:
    """A running total may be corrected downwards a little."""
    steps = [b >= 0.99 * a for sizes in series for a, b in itertools.pairwise(sizes)]
    grown = sum(sizes[-1] for sizes in series) > 1.1 * sum(sizes[0] for sizes in series)
    return bool(steps) and sum(steps) >= 0.98 * len(steps) and grown


def undated_rows(
    rows: list[TotalsRow], base: str, of_people: bool, cumulative: bool | None, where: str, aside: Counter[str]
) -> list[TotalsRow]:
    """Several rows of one variant are either parts of it, or its totals at different times."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.experiment, row.variant, row.segment].append(row)
    several = [[row.sums[base] for row in group] for group in groups.values() if group[1:]]
    if not several or cumulative is False:
        return rows
    if cumulative:
        latest = [max(reversed(group), key=lambda row: row.sums[base]) for group in groups.values()]
        aside[EARLIER] += round(sum(row.lines for row in rows) - sum(row.lines for row in latest))
        return latest
    rising = is_rising(several) or is_rising([sizes[::-1] for sizes in several])
    if rising or (of_people and max(map(len, several)) < 5):
        raise NeedsSetting(
            f"{where}: a variant has several rows, and no date. If they are running totals or repeated exports, add"
            f" {setting('input.cumulative', 'true')} to use the largest; if they count different {base}, add"
            f" {setting('input.cumulative', 'false')}.",
            RUNNING,
            ["true", "false"] if rising else ["false", "true"],
        )
    return rows


def is_cumulative(table: TotalsTable, stated: bool | None, from_start: bool) -> bool:
    """Running totals read as days would count each user many times, so counts that only rise need the setting.

    They need none if their time is counted `from_start`.
    """
    series: dict[object, list[float]] = defaultdict(list)
    for row in (row for row in table.rows if row.day is not None):
        series[row.experiment, row.variant, row.segment].append(row.sums[table.base])
    several = [sizes for sizes in series.values() if sizes[1:]]
    steps = [after >= before for sizes in several for before, after in itertools.pairwise(sizes)]
    rising = is_rising(several)
    if stated and steps and sum(steps) < 0.9 * len(steps):
        raise NeedsSetting(
            f"{table.where}: its counts fall from day to day, so they are no running totals. Remove input.cumulative.",
            RUNNING,
            ["false"],
            sure=True,
        )
    if stated is None and rising and not from_start:
        raise NeedsSetting(
            f"{table.where}: its counts only rise, so they may be running totals. If they are, add"
            f" {setting(RUNNING, 'true')}; if each row is one day, add {setting(RUNNING, 'false')}.",
            RUNNING,
            ["true", "false"],
        )
    return bool(several) and (rising if stated is None else stated)


def running_choice(cumulative: bool, stated: bool | None) -> Choice:
    if stated is None:
        return Choice("running totals", "yes" if cumulative else "no", "certain", RUNNING)
    return Choice("running totals", "yes" if stated else "no", "set", RUNNING)


def check_blanks(rows: Sequence[TotalsRow], where: str) -> None:
    """A cell may be empty only for all variants at once, or else they would be compared over different days."""
    groups = defaultdict(list)
    for row in (row for row in rows if row.day is not None or row.segment):
        groups[row.experiment, row.day, row.segment].append(row)
    for group in groups.values():
        names = {name for row in group for name in row.sums}
        if short := next((row for row in group if names - row.sums.keys()), None):
            raise InputError(
                f"{where}: {min(names - short.sums.keys())} is empty in a row of {short.variant}, and filled for"
                " another variant on that day or in that segment. Write 0 if there were none, or empty it for every"
                " variant."
            )
