"""Metrics over longer times: early days against later ones, and the days typical of a year."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from abkit.clock import DAY, day_start
from abkit.engine.files import query_sql
from abkit.engine.sums import float_sum
from abkit.measure.batch import Batch, Cells, Groups, distinct, no_cells, only
from abkit.metrics.variables import term_of
from abkit.model.metric import Fact, Metric
from abkit.model.summary import CALENDAR, SINCE_ENTRY, TYPICAL, Slice, Summary
from abkit.quoting import identifier

# A shorter experiment is not cut into halves.
MIN_DAYS = 6
PERIODS = {
    "early": "event_age < early_days",
    "second": "event_day >= middle_day",
    "typical": "event_day BETWEEN typical_from AND typical_to",
}
# These periods are what another leaves of a user's total, which spares their sums.
RESTS = {"late": "early", "first": "second"}


def with_periods(summary: Summary) -> Summary:
    """Choose the days that count as early, as the second half, and as typical."""
    design = summary.design
    if not design.timed or design.per_user or design.units_are_slots:
        return summary
    early = min(7, summary.days // 3) if design.follows_users else 0
    middle = summary.first_day + summary.days // 2 if summary.days >= MIN_DAYS else None
    diagnostics = replace(summary.diagnostics, early_days=early, middle_day=middle, typical_days=_typical(summary))
    return replace(summary, diagnostics=diagnostics)


def _typical(summary: Summary) -> tuple[int, ...]:
    """The last whole week, when most users have entered; or all the whole weeks, if that one is clearly quieter."""
    design, window = summary.design, summary.design.window
    active = {day: users.total() for (kind, day), users in summary.diagnostics.active.items() if kind == "event"}
    days = sorted(day for day in active if day >= summary.first_day and active[day])
    if days and (design.running or day_start(days[-1] + 1, design.time_zone) > window.end_us):
        days.pop()
    days = days[1:] if len(days) > 1 and len(days) % 7 else days
    week = days[-7:]
    weeks = days[-(len(days) // 7 * 7) :]
    return tuple(weeks if week and fmean(active[d] for d in week) < 0.9 * fmean(active[d] for d in weeks) else week)


def period_cells(batch: Batch, summaries: Mapping[str, Summary]) -> Cells:
    """The deciding metrics and the amounts, early and late; and the amounts in the typical days."""
    chosen_days = {
        name: summary.diagnostics
        for name, summary in summaries.items()
        if summary.diagnostics.typical_days or summary.diagnostics.early_days
    }
    amounts = {name: summaries[name].parts.amounts for name in chosen_days}
    chosen = {name: [*_followed_metrics(summaries[name]), *amounts[name]] for name in chosen_days}
    cells = no_cells()
    sums: dict[str, str] = {}

    def amount(fact: Fact, period: str) -> str:
        name = identifier(fact.name)
        if period in RESTS:
            return f"({name} - coalesce({amount(fact, RESTS[period])}, 0))"
        total = float_sum(f"CASE WHEN {PERIODS[period]} THEN {name} END", fact.whole)
        return sums.setdefault(total, f"period_sum_{len(sums)}")

    def values(metric: Metric, periods: Sequence[str], eligible: str) -> list[str]:
        listed = []
        for period in periods:
            for term in metric.terms:
                listed.append(term_of(term, amount(term.fact, period)))
            listed += [] if metric.denominator else ["1"]
        return [f"CASE WHEN {eligible} THEN {sql} END" for sql in listed]

    followed = f"early_days > 0 AND followed_us >= CAST(early_days + 1 AS BIGINT) * {DAY}"
    requests = {
        SINCE_ENTRY: {m.name: values(m, ("early", "late"), followed) for m in distinct(chosen)},
        CALENDAR: {m.name: values(m, ("first", "second"), "middle_day IS NOT NULL") for m in distinct(chosen)},
        TYPICAL: {m.name: values(m, ("typical",), "typical_from IS NOT NULL") for m in distinct(amounts)},
    }
    if not sums:
        return cells
    limits = {
        "early_days": {name: days.early_days for name, days in chosen_days.items()},
        "middle_day": {name: days.middle_day for name, days in chosen_days.items() if days.middle_day},
        "typical_from": {name: days.typical_days[0] for name, days in chosen_days.items() if days.typical_days},
        "typical_to": {name: days.typical_days[-1] for name, days in chosen_days.items() if days.typical_days},
    }
    spans = {name: f"CAST({batch.by_arm(limit)} AS INTEGER)" for name, limit in limits.items()}
    totals = dict.fromkeys(term.fact.name for metric in distinct(chosen) for term in metric.terms)
    listed = ", ".join(f"{total} AS {name}" for total, name in sums.items())
    batch.engine.scratch_table("user_periods", query_sql("metrics/user_periods", sums=listed, totals=totals, **spans))
    for part, request in requests.items():
        for name, moments in batch.cells(request, Groups(slice_of=partial(_same, part)), "user_periods").items():
            cells[name] |= moments
    batch.engine.discard("user_periods")
    return only(cells, chosen)


def _followed_metrics(summary: Summary) -> list[Metric]:
    deciding = summary.roles.deciding(summary.metrics)
    return [metric for metric in summary.metrics if metric.by_day and (metric.name == "ctr" or metric in deciding)]


def _same(part: Slice, _: object) -> Slice:
    return part
