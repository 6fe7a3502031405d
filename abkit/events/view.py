"""The `events` view: the canonical long log that everything in sql/ reads."""

from collections import Counter
from collections.abc import Collection

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.money import Money, amount_columns
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.names import plain_name
from abkit.quoting import identifier, literal
from abkit.schema.mapping import RESERVED


def define_events(
    engine: Engine, log: Log, carried: dict[str, str], money: Money, until: int | None, named: Collection[str]
) -> None:
    """A slate's revenue is shared equally among its items. A refund with no amount returns what was paid.

    An item's columns are added where they are among those `named` in users' SQL.
    """
    extras = {name: log.dates.get(name, extra_column(name)) for name in log.extras}
    extras |= {name: money.converted(extras[name]) for name in amount_columns(log)}
    lengths = _lengths(log)
    of_items = _item_columns(log, {*named} - {*lengths})
    usable = "problem IS NULL" + ("" if until is None else f" AND (time_us IS NULL OR time_us < {until})")
    refunds, join = log.filled.get("refund", Counter()), ""
    if refunds["order_id"] and refunds["revenue"] < refunds["rows"]:
        amounts = query_sql("refund_amounts", paid=f"{money.converted('revenue')} / slots", usable=usable)
        engine.table("refund_amounts", amounts)
        join = (
            " LEFT JOIN refund_amounts ON CASE WHEN event = 'refund' AND revenue IS NULL THEN order_id END"
            " = refunded_order AND user_id = buyer AND coalesce(item_id, '') = refunded_item"
        )

    items = " LEFT JOIN item_columns ON item_id = listed_item" if of_items else ""

    def part(event: str, condition: str) -> str:
        # A value that became an event of its own must not be counted on its impression too.
        watch = f"CASE WHEN {event} = 'watch' THEN watch_pct END" if "watch" in carried else "watch_pct"
        paid = f"CASE WHEN {event} IN ('purchase', 'refund') THEN revenue END" if "purchase" in carried else "revenue"
        is_return = event == "'refund'"
        amount = f"{money.converted('returned_amount' if is_return else f'abs({paid})')} / slots"
        amount = f"coalesce({amount}, refunded)" if join else amount
        columns = extras | lengths
        if "watch" in carried:
            plays = [name for name, role in lengths.items() if role == "watch_time"]
            columns |= dict.fromkeys(plays, f"CASE WHEN {event} = 'watch' THEN watch_time END")
        if is_return:
            columns = {name: f"CASE WHEN false THEN {sql} END" for name, sql in columns.items()}
        others = "".join(f", {sql} AS {identifier(name)}" for name, sql in (columns | of_items).items())
        others += ", person_id" if log.switchback else ""
        return f"""SELECT make_timestamp(time_us) AS "timestamp", time_us, user_id, {event} AS event, event_name,
            experiment, variant, item_id, position, impression_id, {watch} AS watch_pct,
            {amount} AS revenue, order_id, slot, unit AS unit_id{others}
        FROM numbered_rows{join}{items} WHERE {condition}"""

    parts = [part("event", usable), *(part(literal(name), f"{usable} AND {when}") for name, when in carried.items())]
    engine.view("events", " UNION ALL ".join(parts))


def _lengths(log: Log) -> dict[str, str]:
    """The time watched and the item's duration, by the names that the files give them."""
    roles = [(source.roles.get(role, ()), role) for source in log.loaded.sources for role in ("watch_time", "duration")]
    named = {plain_name(column.rpartition(".")[2]): role for columns, role in roles for column in columns}
    free = named.keys() - {*log.extras, *RESERVED.split()}
    return {name: named[name] for name in sorted(free) if named[name] in log.stored}


def _item_columns(log: Log, words: Collection[str]) -> dict[str, str]:
    free = sorted({*words} - {*log.extras, *RESERVED.split()})
    columns = {word: log.items.columns[name] for word in free if (name := log.items.named(word))}
    return {word: f"make_timestamp({own.sql})" if own.kind == "date" else own.sql for word, own in columns.items()}
