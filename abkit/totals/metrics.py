"""The metrics that a table of totals gives, and the moments of each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Literal

import numpy as np

from abkit.model.metric import Fact, Metric, Term
from abkit.model.moments import Moments
from abkit.model.totals import Stated, TotalsRow, TotalsTable
from abkit.schema.directions import online_direction

# With fewer days or rows than this, their spread says too little.
MIN_UNITS = 5
_MONEY = "revenue|gmv|spend|spent|sales|amount|earning|profit|cost|value"
# What one user can do many times.
_REPEATED = "(.*_)?(order|purchase|transaction|click|impression|view|pageview|session|visit|item|play|event)s?"
NO_SPREAD = "The table gives no spread. Add its sd, or give the totals by day."
# Where a metric's variance comes from: the table, a count of users with a yes, the days, the rows, or nowhere.
Spread = Literal["stated", "binomial", "days", "rows", "none"]


@dataclass(frozen=True)
class TotalMetric:
    """`column` over `base`. With no base, it is a mean over the rows."""

    metric: Metric
    column: str
    base: str | None
    spread: Spread


def total_metrics(table: TotalsTable, rows: Sequence[TotalsRow]) -> list[TotalMetric]:
    variants = {row.variant for row in rows}
    days = min(len({row.day for row in rows if row.variant == variant}) for variant in variants)
    lines = min(sum(row.variant == variant for row in rows) for variant in variants)
    units: Spread = "days" if days >= MIN_UNITS else "none"
    if rows[0].day is None and not table.segments and lines >= MIN_UNITS:
        units = "rows"
    found = [_stated(name, rows) for name in dict.fromkeys(name for row in rows for name in row.stated)]
    sums = [name for name in dict.fromkeys(name for row in rows for name in row.sums) if name != table.people]
    clicks = next((name for name in sums if table.shown and re.fullmatch("(.*_)?clicks?", name)), None)
    if clicks:
        found.insert(0, _summed("ctr", clicks, table.shown, False, rows, units))
    for name in sums:
        # Rows with no users and no dates are themselves what is compared.
        base = table.people or (None if units == "rows" else table.shown)
        if name != base and not (name == clicks and base == table.shown):
            title = "conversion" if base and re.fullmatch("conversions?|converted|converters", name) else name
            found.append(_summed(title, name, base, base == table.people, rows, units))
    return found


def _term(label: str, is_binary: bool = False) -> Term:
    return Term(label, Fact(label, "user_totals"), is_binary)


def _stated(name: str, rows: Sequence[TotalsRow]) -> TotalMetric:
    """A mean whose variance is that of a yes or no is a share."""
    given = [own for row in rows if (own := row.stated.get(name))]
    spreads = [(own.variance, own.mean * (1 - own.mean)) for own in given if own.variance is not None]
    is_share = bool(spreads) and all(abs(given - binomial) <= 0.02 * binomial for given, binomial in spreads)
    metric = Metric(
        name,
        name,
        f"The mean of {name} over users, as the table gives it.",
        _term(f"sum of {name}"),
        unit="rate" if is_share else "money" if re.search(_MONEY, name) and name != "value" else "number",
        good=online_direction(name),
        role=("guardrail",),
        signed=any(own.mean < 0 for own in given),
        untested=NO_SPREAD,
    )
    return TotalMetric(metric, name, None, "stated")


def _summed(
    name: str, column: str, base: str | None, of_people: bool, rows: Sequence[TotalsRow], units: Spread
) -> TotalMetric:
    is_money, given = bool(re.search(_MONEY, column)), [row.sums for row in rows if column in row.sums]
    totals: dict[str, float] = defaultdict(float)
    for row in rows:
        totals[row.variant] += row.sums.get(base or "", 0) - row.sums.get(column, 0)
    is_share = (
        bool(base)
        and not is_money
        and min(totals.values()) >= 0
        and all(own[column] == round(own[column]) for own in given)
    )
    once_each = of_people and not re.fullmatch(_REPEATED, column)
    spread: Spread = "binomial" if is_share and (once_each or units == "none") else units
    label = (
        "CTR"
        if name == "ctr"
        else "Conversion"
        if name == "conversion"
        else f"{column} per {(base or 'row').removesuffix('s')}"
    )
    metric = Metric(
        name,
        label,
        f"The sum of {column}, divided by {f'that of {base}' if base else 'the rows'}.",
        _term(column, spread == "binomial"),
        _term(base or "rows", spread == "binomial"),
        "money" if is_money else "rate" if is_share or name == "ctr" else "number",
        online_direction(name),
        ("guardrail",),
        signed=any(own[column] < 0 for own in given),
        untested=NO_SPREAD if spread == "none" else "",
    )
    return TotalMetric(metric, column, base, spread)


def _of_users(users: float, mean: float, variance: float | None) -> Moments:
    """With no variance, it has one contributor, and so no estimate."""
    n = round(users)
    return Moments(n, 1 if variance is None else n, np.array([n * mean, n]), np.diag([variance or 0.0, 0]))


def unit_sums(own: TotalMetric, rows: Sequence[TotalsRow]) -> dict[int, tuple[float, float]]:
    """The numerator and denominator of each day or, with no days, of each row."""
    sums: dict[int, tuple[float, float]] = {}
    for place, row in enumerate(rows):
        if own.column in row.sums and (not own.base or own.base in row.sums):
            x, y = sums.get(unit := place if row.day is None else row.day, (0, 0))
            sums[unit] = x + row.sums[own.column], y + (row.sums[own.base] if own.base else 1)
    return sums


def moments_of(own: TotalMetric, rows: Sequence[TotalsRow]) -> Moments | None:
    """Of one variant's rows, which count different users."""
    if own.spread == "stated":
        given: list[Stated] = [found for row in rows if (found := row.stated.get(own.column)) and found.users >= 1]
        if not given or all(found.variance is not None or found.users < 2 for found in given):
            return reduce(add, (_of_users(n, mean, variance or 0) for n, mean, variance in given)) if given else None
        users = sum(found.users for found in given)
        return _of_users(users, sum(found.users * found.mean for found in given) / users, None)
    if not (sums := unit_sums(own, rows)):
        return None
    if own.spread in ("days", "rows"):
        return Moments.of(np.array([*sums.values()], dtype=float))
    x, y = map(sum, zip(*sums.values(), strict=True))
    if y < 1:
        return None
    is_tested = own.spread == "binomial" and 0 <= x <= y and y > 1
    return _of_users(y, x / y, x * (y - x) / (y * (y - 1)) if is_tested else None)
