"""The metrics that abkit.toml defines."""

from abkit.clock import DAY
from abkit.config.settings import Aggregate, CustomMetric
from abkit.engine.base import Engine
from abkit.engine.sums import decimal
from abkit.errors import InputError
from abkit.logs.money import amount_columns
from abkit.logs.prepare import Log
from abkit.model.directions import mentions_harm
from abkit.model.metric import Fact, Metric, Quantile, Term
from abkit.names import key
from abkit.results.analysis import Unit

# The roles whose column has another name in `events`, and the columns that it always has.
RENAMED = {"event": "event_name", "unit": "unit_id"}
COLUMNS = (
    "timestamp time_us user_id event event_name experiment variant item_id position"
    " impression_id watch_pct revenue order_id slot unit_id"
)


def _column_for(log: Log, name: str) -> str:
    """The column of `events` that a name means, also as the file spells it."""
    if log.switchback and name.lower() == "user_id":
        return "person_id"
    if name.lower() in (*COLUMNS.split(), *log.extras):
        return name
    roles = {
        key(c): RENAMED.get(role, role)
        for s in log.loaded.sources
        for role, columns in s.roles.items()
        for c in columns
    }
    extras = {key(extra): extra for extra in log.extras}
    role = roles.get(key(name))
    return extras.get(key(name)) or (role if role in COLUMNS.split() else None) or name


def row_expression(engine: Engine, log: Log, sql: str, setting: str, type_name: str) -> str:
    """A user's SQL over one row of `events`, once it is known to run."""
    from abkit.engine.expressions import check_expression

    checked = check_expression(sql, setting, lambda name: _column_for(log, name))
    if fault := engine.fault(f"SELECT CAST({checked} AS {type_name}) FROM events LIMIT 1000"):
        raise InputError(
            f"abkit.toml: {setting} does not run ({fault}). abkit sql --query 'FROM events' shows the columns."
        )
    return f"CAST({checked} AS {type_name})"


def custom_metric(engine: Engine, log: Log, name: str, fact: str, custom: CustomMetric) -> Metric:
    from abkit.engine.expressions import columns_of, without_ids

    window = round(custom.window_days * DAY) if custom.window_days else None

    def rows(part: Aggregate | CustomMetric) -> tuple[str, str]:
        where = row_expression(engine, log, part.where, f"metrics.{name}.where", "BOOLEAN") if part.where else "true"
        value = row_expression(engine, log, part.value, f"metrics.{name}.value", "DOUBLE") if part.value else "1"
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
    needs = (
        ("currency",)
        if any(columns_of(sql) & {"revenue", *amount_columns(log)} for part in parts for sql in part)
        else ()
    )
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
