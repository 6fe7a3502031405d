"""The primary metric over longer times: users' early days against their later ones, and a holdout's weeks."""

import math
from collections.abc import Mapping

from abkit.engine.files import query_sql
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells
from abkit.measure.variables import term_of
from abkit.model.summary import Slice, Summary
from abkit.quoting import identifier, literal

# A holdout is shown by week, or by four weeks or a multiple once it would have more stretches than this.
MAX_STRETCHES = 14


def period_cells(batch: Batch, primaries: Metrics, early_days: Mapping[str, int]) -> Cells:
    cells, chosen = no_cells(), {e: [m for m in own if m.by_day] for e, own in primaries.items() if early_days.get(e)}
    for metric in distinct(chosen):
        days = {name: early_days[name] for name, own in chosen.items() if own and own[0].name == metric.name}
        sums, values = [], []
        for period, when in (("early", "event_age < early_days"), ("late", "event_age >= early_days")):
            for side, term in enumerate(metric.terms):
                sums.append(f"sum(CASE WHEN {when} THEN {identifier(term.fact.name)} END) AS {period}_{side}")
                values.append(term_of(term, f"{period}_{side}"))
            values += [] if metric.denominator else ["1"]
        query = query_sql("user_periods", early_days=batch.by_arm(days), sums=", ".join(sums))
        batch.engine.scratch_table("user_periods", query)
        for name, own in batch.cells({metric.name: values}, "''", lambda _: Slice("periods"), "user_periods").items():
            cells[name] |= own
    return cells


def stretch_cells(batch: Batch, summary: Summary) -> Cells:
    metric, design = summary.metric(summary.roles.primary), summary.design
    if not design.holdout or not design.follows_users or design.window.reentry or not metric or not metric.by_day:
        return no_cells()
    days = 7 if summary.days <= 7 * MAX_STRETCHES else 28 * math.ceil(summary.days / (28 * MAX_STRETCHES))
    firsts = range(summary.first_day, summary.last_day + 1, days)
    query = query_sql(
        "user_stretches",
        users=f"experiment = {literal(design.name)}",
        stretches=" UNION ALL ".join(f"SELECT {day} AS first_day" for day in firsts),
        origin=summary.first_day,
        days=days,
        sums=", ".join(f"sum({identifier(term.fact.name)}) AS sum_{n}" for n, term in enumerate(metric.terms)),
    )
    batch.engine.scratch_table("user_stretches", query)
    values = [*(term_of(term, f"sum_{n}") for n, term in enumerate(metric.terms)), "1"][:2]
    return batch.cells({metric.name: values}, "first_day", lambda day: Slice("stretch", level=day), "user_stretches")
