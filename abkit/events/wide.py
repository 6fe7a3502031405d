"""Wide rows: impressions that carry their click, watch or purchase as columns, and rows that have no user."""

from collections import Counter
from dataclasses import replace

from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.events.projection import extra_column


def unfold(engine: Engine, log: Log, name: str) -> tuple[Log, dict[str, str]]:
    """Find the events that other rows carry as columns, such as a 0/1 `click`. Return the condition for each.

    Rows that stand alone or carry events are numbered, in an order that depends on their content alone. The
    relation with all the rows gets the `name`.
    """
    shown = "event = 'impression'"
    carried = {}
    if "click" in log.stored:
        carried["click"] = f"{shown} AND click"
    if log.stored & {"watch_pct", "watch_time"} and "watch" not in log.filled:
        carried["watch"] = f"({shown} AND watch_pct > 0 OR event = 'click' AND watch_pct IS NOT NULL)"
    if "purchase" in log.stored:
        carried["purchase"] = "event IN ('impression', 'click') AND purchase"
    elif "revenue" in log.stored and "purchase" not in log.filled and _revenue_is_paid(log):
        carried["purchase"] = "event IN ('impression', 'click') AND revenue > 0"
    if not carried and not log.row_units:
        engine.view(name, "SELECT * FROM log_rows")
        return log, carried

    ids = ("user_id", "impression_id")
    names = [column for column in row_columns(log) if column not in ids]
    number = f"'row ' || CAST(row_number() OVER (ORDER BY {', '.join([*names, *ids])}, problem, source) AS VARCHAR)"
    wide = "click" in log.stored
    link = f"coalesce(impression_id, CASE WHEN {shown} THEN {number} END)" if wide else "impression_id"
    engine.table(
        name,
        f"""SELECT source, problem, example, {", ".join(names)},
            {number if log.row_units else "user_id"} AS user_id,
            {link} AS impression_id
        FROM log_rows""",
    )
    filled = {event: Counter(counts) for event, counts in log.filled.items()}
    if wide and "impression" in filled:
        filled["impression"]["impression_id"] = filled["impression"]["rows"]
    for event in carried:
        filled[event] = filled.get(event, Counter()) + filled.get("impression", Counter())
    stated = [f"{event.capitalize()} events are read from the columns of other rows." for event in carried]
    return replace(log, filled=filled, mappings=log.mappings + stated), carried


def _revenue_is_paid(log: Log) -> bool:
    """A price or a value on an impression describes the item; nobody paid it."""
    columns = {name.lower() for source in log.loaded.sources for name in source.roles.get("revenue", [])}
    return not any(name.endswith(("price", "value")) for name in columns)


def row_columns(log: Log) -> list[str]:
    fixed = (
        "time_us user_id event event_name experiment variant item_id impression_id order_id position unit slot slots"
    )
    flags = [name for name in ("click", "purchase") if name in log.stored]
    return [*fixed.split(), "watch_pct", "revenue", "currency", *flags, *map(extra_column, log.extras)]
