"""The metrics that a table of totals gives, and the moments of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Literal

import numpy as np

from abkit.model.metric import Fact, Metric, Term
from abkit.model.moments import Moments
from abkit.model.totals_table import Excess, Stated, TotalsRow, TotalsTable
from abkit.schema import total_names
from abkit.schema.directions import online_direction

# With fewer days or rows than this, their spread says too little.
MIN_UNITS = 5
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
    if rows[0].day is None and not table.broken_down and lines >= MIN_UNITS:
        units = "rows"
    metrics = [_stated(name, rows) for name in dict.fromkeys(name for row in rows for name in row.stated)]
    columns = [*dict.fromkeys(name for row in rows for name in row.sums)]
    sums = [name for name in columns if name != table.people]
    clicks = next(filter(total_names.counts_clicks, sums), None) if table.shown else None
    if clicks:
        metrics.insert(0, _summed(table, "ctr", clicks, table.shown, rows, units))
    # Rows with no users and no dates are themselves what is compared.
    base = None if table.daily or (units == "rows" and not table.people) else table.base
    for name in sums:
        if name != base and not (name == clicks and base == table.shown):
            title = "conversion" if base and total_names.counts_conversions(name) else name
            is_taken = any(total.metric.name == title for total in metrics)
            metrics.append(_summed(table, name if is_taken else title, name, base, rows, units))
    for name, (top, bottom) in table.ratios.items():
        if {top, bottom} <= {*columns} and all((total.column, total.base) != (top, bottom) for total in metrics):
            is_taken = any(total.metric.name == name for total in metrics)
            ratio = _summed(table, f"{top}_per_{bottom}" if is_taken else name, top, bottom, rows, units)
            # The variant may change its denominator, so it decides only where the settings say so.
            metrics.append(replace(ratio, metric=replace(ratio.metric, role=(), custom=True)))
    return metrics


def excesses(metrics: Sequence[TotalMetric], rows: Sequence[TotalsRow]) -> list[Excess]:
    """The rows with more of a count than there can be. Running totals must come as they were written."""
    return [
        Excess(total.column, total.base, row)
        for total in metrics
        if total.base and not total.metric.custom and total_names.cannot_exceed(total.column, total.base)
        for row in rows
        if row.sums.get(total.column, 0) > row.sums.get(total.base, np.inf)
    ]


def _term(label: str, is_binary: bool = False) -> Term:
    return Term(label, Fact(label, "user_totals"), is_binary)


def _stated(name: str, rows: Sequence[TotalsRow]) -> TotalMetric:
    """A mean whose variance is that of a yes or no is a share."""
    given = [stated for row in rows if (stated := row.stated.get(name))]
    spreads = [(stated.variance, stated.mean * (1 - stated.mean)) for stated in given if stated.variance is not None]
    is_share = bool(spreads) and all(abs(given - binomial) <= 0.02 * binomial for given, binomial in spreads)
    metric = Metric(
        name,
        name,
        f"The mean of {name} over users, as the table gives it.",
        _term(f"sum of {name}"),
        unit="rate" if is_share else "money" if total_names.holds_money(name) else "number",
        good=online_direction(name),
        role=("guardrail",),
        signed=any(stated.mean < 0 for stated in given),
        untested=NO_SPREAD,
    )
    return TotalMetric(metric, name, None, "stated")


def _is_part_of(column: str, base: str, rows: Sequence[TotalsRow], cumulative: bool) -> bool:
    """Whether it is a count that stays within the base. What one day adds to a running total need not."""
    room: dict[object, float] = defaultdict(float)
    for place, row in enumerate(rows):
        room[row.variant if cumulative else place] += row.sums[base] - row.sums[column]
    return min(room.values(), default=0) >= 0 and all(row.sums[column] % 1 == 0 for row in rows)


def _summed(
    table: TotalsTable, name: str, column: str, base: str | None, rows: Sequence[TotalsRow], units: Spread
) -> TotalMetric:
    given = [row for row in rows if column in row.sums and (not base or base in row.sums)]
    is_money = total_names.holds_money(column)
    is_share = base is not None and not is_money and _is_part_of(column, base, given, table.cumulative)
    once_each = base == table.people and not total_names.repeats_for_a_user(column)
    spread: Spread = "binomial" if is_share and (once_each or units == "none") else units
    unit = total_names.label_of(base or ("day" if table.daily else "row")).removesuffix("s")
    label = {"ctr": "CTR", "conversion": "Conversion"}.get(name, f"{total_names.label_of(column)} per {unit}")
    metric = Metric(
        name,
        label,
        f"The sum of {column}, divided by {f'that of {base}' if base else f'the {unit}s'}.",
        _term(column, spread == "binomial"),
        _term(base or f"{unit}s", spread == "binomial"),
        "money" if is_money else "rate" if is_share or name == "ctr" else "number",
        online_direction(name),
        ("guardrail",),
        signed=any(row.sums[column] < 0 for row in given),
        untested=NO_SPREAD if spread == "none" else "",
    )
    return TotalMetric(metric, column, base, spread)


def _of_users(users: float, mean: float, variance: float | None) -> Moments:
    """With no variance, it has one contributor, and so no estimate."""
    n = round(users)
    return Moments(n, 1 if variance is None else n, np.array([n * mean, n]), np.diag([variance or 0.0, 0]))


def unit_sums(total: TotalMetric, rows: Sequence[TotalsRow]) -> dict[int, tuple[float, float]]:
    """The numerator and denominator of each day or, with no days, of each row."""
    sums: dict[int, tuple[float, float]] = {}
    for place, row in enumerate(rows):
        if total.column in row.sums and (not total.base or total.base in row.sums):
            unit = place if row.day is None else row.day
            numerator, denominator = sums.get(unit, (0, 0))
            denominator = denominator + row.sums[total.base] if total.base else 1
            sums[unit] = numerator + row.sums[total.column], denominator
    return sums


def moments_of(total: TotalMetric, rows: Sequence[TotalsRow]) -> Moments | None:
    """Of one variant's rows, which count different users."""
    if total.spread == "stated":
        return _stated_moments([row.stated[total.column] for row in rows if total.column in row.stated])
    if not (sums := unit_sums(total, rows)):
        return None
    if total.spread in ("days", "rows"):
        return Moments.of(np.array([*sums.values()], dtype=float))
    x, y = map(sum, zip(*sums.values(), strict=True))
    if y < 1:
        return None
    is_tested = total.spread == "binomial" and 0 <= x <= y and y > 1
    return _of_users(y, x / y, x * (y - x) / (y * (y - 1)) if is_tested else None)


def _stated_moments(groups: Sequence[Stated]) -> Moments | None:
    """They have a variance only if every group of several users states its own."""
    groups = [group for group in groups if group.users >= 1]
    if not groups:
        return None
    if all(group.variance is not None or group.users < 2 for group in groups):
        return reduce(add, (_of_users(group.users, group.mean, group.variance or 0) for group in groups))
    users = sum(group.users for group in groups)
    return _of_users(users, sum(group.users * group.mean for group in groups) / users, None)
