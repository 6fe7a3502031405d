"""The metrics that abkit.toml defines."""

from collections.abc import Collection

from abkit.clock import DAY
from abkit.config.settings import Aggregate, CustomMetric
from abkit.engine.base import Engine
from abkit.engine.sums import decimal
from abkit.errors import InputError
from abkit.model.directions import mentions_harm
from abkit.model.metric import Fact, Metric, Quantile, Term
from abkit.results.analysis import Unit


def row_expression(engine: Engine, sql: str, setting: str, type_name: str) -> str:
    """A user's SQL over one row of `events`, once it is known to run."""
    from abkit.engine.expressions import check_expression

    checked = check_expression(sql, setting)
    if fault := engine.fault(f"SELECT CAST({checked} AS {type_name}) FROM events LIMIT 1000"):
        raise InputError(
            f"abkit.toml: {setting} does not run ({fault}). abkit sql --query 'FROM events' shows the columns."
        )
    return f"CAST({checked} AS {type_name})"


def custom_metric(engine: Engine, name: str, fact: str, custom: CustomMetric, amounts: Collection[str]) -> Metric:
    """`amounts` are the columns of `events` that hold money."""
    from abkit.engine.expressions import columns_of, without_ids

    window = round(custom.window_days * DAY) if custom.window_days else None

    def rows(part: Aggregate | CustomMetric) -> tuple[str, str]:
        where = row_expression(engine, part.where, f"metrics.{name}.where", "BOOLEAN") if part.where else "true"
        value = row_expression(engine, part.value, f"metrics.{name}.value", "DOUBLE") if part.value else "1"
        return where + (f" AND since_entry < {window}" if window else ""), value

    def term(part: Aggregate | CustomMetric, column: str) -> Term:
        where, value = rows(part)
        label = {"sum": f"the sum of {without_ids(part.value or '1')}", "any": "users with an event"}.get(
            part.type, "events"
        )
        if part.where:
            label += f" where {without_ids(part.where)}"
        if part.cap:
            label += f", at most {part.cap:g} a user"
        amount = decimal(f"CASE WHEN abs({value}) < 1e19 THEN {value} END") if part.type == "sum" else "1"
        daily = f"sum(CASE WHEN {where} THEN {amount} END)"
        return Term(
            label,
            Fact(column, "user_events", daily, whole=part.type != "sum", shown=without_ids(daily)),
            part.type == "any",
            part.cap,
        )

    numerator = term(custom.numerator or custom, fact)
    denominator = term(custom.denominator, f"{fact}_base") if custom.denominator else None
    text = f"{numerator.label}, divided by {denominator.label if denominator else 'users'}."
    quantile = None
    if custom.quantile:
        where, value = rows(custom)
        quantile = Quantile(custom.quantile, value, where, without_ids(where))
        text = f"The {custom.quantile:g} quantile of {without_ids(custom.value or '1')} over {numerator.label}."
    if window:
        text += f" Only the first {custom.window_days:g} days after entry count, for users followed that long."
    unit: Unit = "rate" if custom.type == "any" else "number"
    text = text[0].upper() + text[1:]
    label = custom.label or name
    parts = [rows(part) for part in (custom.numerator or custom, custom.denominator) if part]
    needs = ("currency",) if any(columns_of(sql) & {*amounts} for part in parts for sql in part) else ()
    values = [f"{value} < 0" for _, value in parts if value != "1"]
    return Metric(
        name,
        label,
        text,
        numerator,
        denominator,
        unit,
        # A name that speaks of errors or churn casts doubt on the default.
        custom.good or ("neither" if mentions_harm(name) else "up"),
        needs=(*needs, *(("entry",) if window else ())),
        follow_us=window,
        quantile=quantile,
        custom=True,
        signed=bool(values) and bool(engine.rows(f"SELECT 1 FROM events WHERE {' OR '.join(values)} LIMIT 1")),
    )
