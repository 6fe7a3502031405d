"""The metrics of a table of users: one for each numeric or true-or-false column."""

from abkit.engine.base import Engine
from abkit.engine.sums import decimal
from abkit.events.prepare import Log
from abkit.model.metric import Fact, Metric, Term
from abkit.quoting import identifier
from abkit.results.analysis import Unit
from abkit.schema.directions import online_direction


def column_metrics(engine: Engine, log: Log, sum_rows: bool) -> list[Metric]:
    """With `sum_rows`, a user has several rows."""
    outcomes = log.outcomes
    if not outcomes.columns:
        return []
    value = {name: f"CAST({identifier(name)} AS DOUBLE)" for name, kind in log.extras.items() if kind != "text"}
    sums = {name: f"sum({decimal(sql)})" for name, sql in value.items()}
    repeated = outcomes.once
    sums |= {name: f"max(CASE WHEN since_entry = 0 THEN {decimal(value[name])} END)" for name in repeated}
    facts = {name: Fact(f"sum_{name}", "user_events", sql, whole=False) for name, sql in sums.items()}
    counts = ", ".join(
        f"count(CASE WHEN {value[name]} NOT IN (0, 1) THEN 1 END), min({value[name]})" for name in outcomes.columns
    )
    [row] = engine.rows(f"SELECT {counts} FROM events")
    metrics = []
    for name, other_values, least in zip(outcomes.columns, row[::2], row[1::2], strict=True):
        title = name.removesuffix("_column")
        earlier = dict(outcomes.history).get(name)
        if name in outcomes.averaged:
            metrics.append(_mean_of_rows(title, facts[name], value[name], (least or 0) < 0))
            continue
        money = name in outcomes.amounts and bool(other_values)
        text = f"The {'mean' if other_values else 'share of users with a true value'} of the column {title}."
        if sum_rows and other_values:
            text += " A user's rows repeat one value." if name in repeated else " A user's rows are added up first."
        text += " An empty cell counts as zero." if money else " Users with an empty cell are left out."
        plain_unit: Unit = "number" if other_values else "rate"
        metrics.append(
            Metric(
                title,
                title,
                text,
                Term(f"sum of {title}", facts[name], any=not other_values),
                unit="money" if money else plain_unit,
                good=online_direction(title),
                signed=(least or 0) < 0,
                needs=("currency",) if name in outcomes.amounts else (),
                role=("guardrail",),
                skips_empty=not money,
                history=Term(f"{title} before the test", facts[earlier]) if earlier else None,
            )
        )
    if outcomes.rate:
        clicks, shown = outcomes.rate
        terms = Term("clicks", facts[clicks]), Term("impressions", facts[shown])
        text = "The sum of clicks, divided by the sum of impressions."
        metrics.insert(0, Metric("ctr", "CTR", text, *terms, role=("guardrail",)))
    return metrics


def _mean_of_rows(title: str, total: Fact, value: str, signed: bool) -> Metric:
    rows = Fact(f"rows_{total.name}", "user_events", f"count({value})")
    terms = Term(f"sum of {title}", total), Term("rows", rows)
    text = f"The mean of the column {title} over the rows. A rate is not added up."
    return Metric(
        title, title, text, *terms, unit="number", good=online_direction(title), signed=signed, role=("guardrail",)
    )
