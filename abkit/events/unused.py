"""Ask about the columns that may matter and are not used."""

from abkit.choices import Question
from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.schema import quantities
from abkit.schema.named import columns_in_sql


def about_unused_columns(engine: Engine, log: Log, config: Config) -> list[Question]:
    if log.per_user:
        return []
    in_sql = columns_in_sql(config)
    numbers = [name for name, kind in log.extras.items() if kind in ("integer", "number") and name not in in_sql]
    questions = []
    if not log.stored & {"watch_pct", "watch_time"} and "watch_time" not in config.columns:
        texts = [name for name, kind in log.extras.items() if kind == "text" and "watch" in log.filled]
        questions += quantities.unread_watch_time(numbers, texts)
    is_unlinked = log.filled.keys() >= {"impression", "click"} and not log.stored & {
        "item_id",
        "impression_id",
        "click",
    }
    if is_unlinked and "item_id" not in config.columns:
        questions += quantities.unread_item([*log.extras])
    bought = log.filled.get("purchase")
    if bought and bought["revenue"] and "revenue" not in config.columns:
        questions += _about_small_amounts(engine, log, numbers)
    has_amounts = bought and (bought["revenue"] or {"revenue", "purchase"} <= log.stored or "dollars" in log.stored)
    if "revenue" in config.columns or has_amounts:
        return questions
    if amounts := [name.removesuffix("_column") for name in numbers if quantities.may_be_paid(name)]:
        return [*questions, quantities.unused_money(amounts)]
    if bought and (amounts := _only_on_purchases(engine, numbers)):
        questions.append(quantities.only_purchases_have(amounts))
    return questions


def _about_small_amounts(engine: Engine, log: Log, numbers: list[str]) -> list[Question]:
    named = [name for source in log.loaded.sources if not source.preset for name in source.roles.get("revenue", ())]
    revenue = next(filter(quantities.may_count_units, named), None)
    rivals = quantities.rival_amounts(numbers)
    if not revenue or not rivals:
        return []
    means = ", ".join(f"coalesce(avg({extra_column(name)}), 0)" for name in rivals)
    [(is_whole, mean, *others)] = engine.rows(
        f"SELECT bool_and(revenue = floor(revenue)), avg(revenue), {means} FROM order_rows WHERE event = 'purchase'"
    )
    return quantities.which_is_revenue(revenue, mean, dict(zip(rivals, others, strict=True))) if is_whole else []


def _only_on_purchases(engine: Engine, numbers: list[str]) -> list[str]:
    if not numbers:
        return []
    counts = ", ".join(
        f"count({column}) > 0 AND count(CASE WHEN event <> 'purchase' THEN {column} END) = 0"
        for column in map(extra_column, numbers)
    )
    [row] = engine.rows(f"SELECT {counts} FROM log_rows WHERE problem IS NULL")
    return [name.removesuffix("_column") for name, is_only in zip(numbers, row, strict=True) if is_only]
