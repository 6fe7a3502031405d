"""The `events` view: the canonical long log that everything in sql/ reads."""

from abkit.engine.base import Engine
from abkit.logs.money import Money, amount_columns
from abkit.logs.prepare import Log
from abkit.logs.projection import extra_column
from abkit.quoting import identifier, literal


def define_events(engine: Engine, log: Log, carried: dict[str, str], money: Money, until: int | None) -> None:
    """A slate's revenue is shared equally among its items."""
    extras = {name: extra_column(name) for name in log.extras}
    extras |= {name: money.converted(extras[name]) for name in amount_columns(log)}
    others = "".join(f", {sql} AS {identifier(name)}" for name, sql in extras.items())
    usable = "problem IS NULL" + ("" if until is None else f" AND (time_us IS NULL OR time_us < {until})")

    def part(event: str, condition: str) -> str:
        # A value that became an event of its own must not be counted on its impression too.
        watch = f"CASE WHEN {event} = 'watch' THEN watch_pct END" if "watch" in carried else "watch_pct"
        paid = f"CASE WHEN {event} IN ('purchase', 'refund') THEN revenue END" if "purchase" in carried else "revenue"
        return f"""SELECT make_timestamp(time_us) AS "timestamp", time_us, user_id, {event} AS event, event_name,
            experiment, variant, item_id, position, impression_id, {watch} AS watch_pct,
            {money.converted(f"abs({paid})")} / slots AS revenue, order_id, slot, unit AS unit_id{others}
        FROM numbered_rows WHERE {condition}"""

    parts = [part("event", usable), *(part(literal(name), f"{usable} AND {when}") for name, when in carried.items())]
    engine.view("events", " UNION ALL ".join(parts))
