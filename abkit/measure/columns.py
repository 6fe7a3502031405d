"""The metrics of a table with one row per user: one for each numeric or true-or-false column."""

import re

from abkit.engine.base import Engine
from abkit.engine.sums import decimal
from abkit.events.money import amount_columns
from abkit.events.prepare import Log
from abkit.model.metric import Fact, Metric, Term
from abkit.quoting import identifier
from abkit.schema.directions import online_direction

# Columns that describe the user, or the time before the test, and so are no outcome.
_DESCRIPTIVE = r"(.*_)?(id|index|zip|postcode|year|age)|pre_.*|.*_(pre|before)"


def column_metrics(engine: Engine, log: Log) -> list[Metric]:
    numeric = [name for name, kind in log.extras.items() if kind != "text"]
    outcomes = [name for name in numeric if not re.fullmatch(_DESCRIPTIVE, name)]
    if not outcomes:
        return []
    column = {name: f"CAST({identifier(name)} AS DOUBLE)" for name in numeric}
    counts = ", ".join(
        f"count(CASE WHEN {column[name]} NOT IN (0, 1) THEN 1 END), min({column[name]})" for name in outcomes
    )
    [found] = engine.rows(f"SELECT {counts} FROM events")
    facts = {name: Fact(f"sum_{name}", "user_events", f"sum({decimal(column[name])})", whole=False) for name in numeric}
    metrics, amounts = [], amount_columns(log)
    for name, other_values, least in zip(outcomes, found[::2], found[1::2], strict=True):
        title = name.removesuffix("_column")
        money = name in amounts and bool(other_values)
        text = f"The {'mean' if other_values else 'share of users with a true value'} of the column {title}."
        text += " An empty cell counts as zero." if money else " Users with an empty cell are left out."
        past = next((facts[n] for n in (f"pre_{title}", f"{title}_pre", f"{title}_before") if n in facts), None)
        metrics.append(
            Metric(
                title,
                title,
                text,
                Term(f"sum of {title}", facts[name], any=not other_values),
                unit="money" if money else "number" if other_values else "rate",
                good=online_direction(title),
                signed=(least or 0) < 0,
                needs=("currency",) if name in amounts else (),
                role=("guardrail",),
                skips_empty=not money,
                history=Term(f"{title} before the test", past) if past else None,
            )
        )
    shown = next((facts[name] for name in ("impressions", "views") if name in facts), None)
    if shown and "clicks" in facts and "ctr" not in facts:
        terms = Term("clicks", facts["clicks"]), Term("impressions", shown)
        metrics.insert(
            0,
            Metric("ctr", "CTR", "The sum of clicks, divided by the sum of impressions.", *terms, role=("guardrail",)),
        )
    return metrics
