"""Rows of totals that count the same people again: subtotals, stacked breakdowns, and running totals."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from abkit.errors import InputError, listing, setting
from abkit.model.totals import TotalsRow
from abkit.schema.total_columns import SUMMING

SUMMARY_ROW, EARLIER, NO_LEVEL = "a total of other rows", "an earlier running total", "(none)"
# Columns whose levels are things that one user can do, or ways to cut the same users.
_SAME_PEOPLE = "(.*_)?(goal|event|action|outcome|step|dimension|breakdown)(_name|_type)?"
PERIOD = "(.*_)?(week|wk|month|period|snapshot|quarter)(_number|_no|_name)?"


def _arm(row: TotalsRow) -> tuple[str, str, int | None]:
    return row.experiment, row.variant, row.day


def without_subtotals(rows: list[TotalsRow], base: str, where: str, aside: Counter[str]) -> list[TotalsRow]:
    """A level named Total is one. A level that is blank or begins with All is one if it is the sum of the rest."""

    def stands_for_all(level: str) -> bool:
        return level == NO_LEVEL or bool(SUMMING.fullmatch(level) or re.match(r"(all|total|overall)\b", level, re.I))

    parts = defaultdict(list)
    for row in (row for row in rows if not any(map(stands_for_all, row.segment))):
        parts[_arm(row)].append(row)
    kinds: dict[tuple[str | None, ...], list[tuple[TotalsRow, float]]] = defaultdict(list)
    for row in (row for row in rows if any(map(stands_for_all, row.segment))):
        kind = tuple(level if stands_for_all(level) else None for level in row.segment)
        under = [
            own
            for own in parts[_arm(row)]
            if all(k or a == b for k, a, b in zip(kind, own.segment, row.segment, strict=True))
        ]
        kinds[kind].append((row, sum(own.sums[base] for own in under)))
    wholes = set()
    for kind, found in kinds.items():
        odd = [(row, total) for row, total in found if not math.isclose(total, row.sums[base], rel_tol=0.005)]
        if odd and all(SUMMING.fullmatch(level or "") for level in kind):
            row, total = odd[0]
            rest = sum(own.sums[base] for own in rows if _arm(own) == _arm(row) and own is not row)
            if not math.isclose(rest, row.sums[base], rel_tol=0.005):
                raise InputError(
                    f"{where}: the segments of {row.variant} have {total:,.0f} {base}, and its total has"
                    f" {row.sums[base]:,.0f}. Keep the totals, or segments that count everyone once."
                )
        if not odd or any(level and level != NO_LEVEL for level in kind):
            wholes |= {id(row) for row, _ in found}
    aside[SUMMARY_ROW] += round(sum(row.lines for row in rows if id(row) in wholes))
    return [row for row in rows if id(row) not in wholes]


def check_segments(
    rows: Sequence[TotalsRow], segments: Sequence[str], base: str, trusted: Collection[str], where: str
) -> None:
    """Refuse a column whose levels seem to hold the same people, since adding them up would count those twice."""
    for place, name in ((place, name) for place, name in enumerate(segments) if name not in trusted):
        sizes: dict[object, Counter[str]] = defaultdict(Counter)
        for row in rows:
            sizes[row.experiment, row.variant][row.segment[place]] += round(row.sums[base])
        alike = all(len(own) > 1 and max(own.values()) <= 1.001 * min(own.values()) for own in sizes.values())
        if alike or re.fullmatch(_SAME_PEOPLE, name):
            levels = listing(sorted({row.segment[place] for row in rows}), 4)
            raise InputError(
                f"{where}: each {name} ({levels}) seems to count the same {base}, so they cannot be added up. Keep one,"
                f" or give each a column of its own. If they are different {base}, add"
                f" {setting('users.segments', name)}."
            )


def is_rising(series: Collection[Sequence[float]]) -> bool:
    """A running total may be corrected downwards a little."""
    steps = [b >= 0.99 * a for own in series for a, b in itertools.pairwise(own)]
    grown = sum(own[-1] for own in series) > 1.1 * sum(own[0] for own in series)
    return bool(steps) and sum(steps) >= 0.98 * len(steps) and grown


def undated_rows(
    rows: list[TotalsRow], base: str, of_people: bool, cumulative: bool | None, where: str, aside: Counter[str]
) -> list[TotalsRow]:
    """Several rows of one variant are either parts of it, or its totals at different times."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.experiment, row.variant, row.segment].append(row)
    several = [[row.sums[base] for row in own] for own in groups.values() if own[1:]]
    if not several or cumulative is False:
        return rows
    if cumulative:
        latest = [max(reversed(own), key=lambda row: row.sums[base]) for own in groups.values()]
        aside[EARLIER] += round(sum(row.lines for row in rows) - sum(row.lines for row in latest))
        return latest
    if is_rising(several) or is_rising([own[::-1] for own in several]) or (of_people and max(map(len, several)) < 5):
        raise InputError(
            f"{where}: a variant has several rows, and no date. If they are running totals or repeated exports, add"
            f" {setting('input.cumulative', 'true')} to use the largest; if they count different {base}, add"
            f" {setting('input.cumulative', 'false')}."
        )
    return rows


def check_blanks(rows: Sequence[TotalsRow], where: str) -> None:
    """A cell may be empty only for all variants at once, or else they would be compared over different days."""
    groups = defaultdict(list)
    for row in (row for row in rows if row.day is not None or row.segment):
        groups[row.experiment, row.day, row.segment].append(row)
    for own in groups.values():
        names = {name for row in own for name in row.sums}
        if short := next((row for row in own if names - row.sums.keys()), None):
            raise InputError(
                f"{where}: {min(names - short.sums.keys())} is empty in a row of {short.variant}, and filled for"
                " another variant on that day or in that segment. Write 0 if there were none, or empty it for every"
                " variant."
            )
