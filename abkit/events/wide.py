"""Wide rows: impressions that carry their click, watch or purchase as columns, and rows that have no user."""

from collections import Counter
from dataclasses import replace

from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.quoting import identifier


def unfold(engine: Engine, log: Log) -> tuple[Log, dict[str, str]]:
    """Make `unfolded_rows`, and return the condition for each event that other rows carry.

    Rows that stand alone or carry events are numbered, in an order that depends on their content alone.
    """
    shown = "event = 'impression'"
    carried = dict(log.carried)
    refunds = {"refund": "returned_amount > 0"} if '"returned_amount"' in log.columns else {}
    if not carried and not log.row_units:
        engine.view("unfolded_rows", "SELECT * FROM log_rows")
        return log, refunds

    ids = ("user_id", "impression_id")
    names = [column for column in row_columns(log) if column not in ids]
    number = f"'row ' || CAST(row_number() OVER (ORDER BY {', '.join([*names, *ids])}, problem, source) AS VARCHAR)"
    wide = "click" in log.stored
    link = f"coalesce(impression_id, CASE WHEN {shown} THEN {number} END)" if wide else "impression_id"
    engine.table(
        "unfolded_rows",
        f"""SELECT source, problem, example, {", ".join([*names, *log.keys])},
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
    return replace(log, filled=filled, mappings=log.mappings + stated), carried | refunds


def row_columns(log: Log) -> list[str]:
    fixed = (
        "time_us user_id event event_name experiment variant item_id impression_id order_id position unit slot slots"
    )
    optional = ("click", "purchase", "watched", "watch_time", "duration", "looped_pct", "returned_amount")
    present = [name for name in optional if identifier(name) in log.columns]
    return [*fixed.split(), "watch_pct", "revenue", "currency", *present, *map(extra_column, log.extras)]
