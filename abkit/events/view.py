"""The views `facts` and `events`: the usable rows as one long log, with and without their keys."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.money import Money, amount_columns
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.names import plain_name
from abkit.quoting import identifier, literal, literals
from abkit.schema.mapping import RESERVED


@dataclass(frozen=True)
class Part:
    """The rows that meet `condition`, as events. The other fields are SQL for the columns of sql/staging/events.sql."""

    condition: str
    event: str
    watch_pct: str
    amount: str
    others: dict[str, str]


COLUMNS = [
    "timestamp",
    "time_us",
    "user_id",
    "event",
    "event_name",
    "experiment",
    "variant",
    "item_id",
    "position",
    "impression_id",
    "watch_pct",
    "revenue",
    "order_id",
    "slot",
    "unit_id",
]


def define_events(
    engine: Engine, log: Log, carried: dict[str, str], money: Money, until: int | None, named: Collection[str]
) -> None:
    """An item's columns are added where they are among those `named` in users' SQL."""
    usable = "problem IS NULL" if until is None else f"problem IS NULL AND (time_us IS NULL OR time_us < {until})"
    refunds = log.filled.get("refund", Counter())
    lack_amounts = bool(refunds["order_id"]) and refunds["revenue"] < refunds["rows"]
    if lack_amounts:
        paid = f"{money.converted('revenue')} / slots"
        engine.table("refund_amounts", query_sql("reading/refund_amounts", paid=paid, usable=usable))

    of_items = _item_columns(log, {*named} - {*_lengths(log)})
    added = of_items | log.playback.columns | log.creators.columns
    added |= {} if log.follows_people else {log.person: log.person}
    parts = [_part(log, carried, money, kind, added) for kind in (None, *carried)]
    reads_items = bool(of_items) or log.playback.reads_items or log.creators.reads_items
    query = query_sql(
        "staging/events", parts=parts, usable=usable, refunds_lack_amounts=lack_amounts, reads_items=reads_items
    )
    engine.view("facts", query)
    engine.view("events", f"SELECT {', '.join(map(identifier, [*COLUMNS, *parts[0].others]))} FROM facts")


def _part(log: Log, carried: dict[str, str], money: Money, kind: str | None, added: dict[str, str]) -> Part:
    """The events of a `kind` that other rows carry, or with no kind the rows themselves."""
    event = literal(kind) if kind else "event"
    lengths = _lengths(log)
    others = {name: log.dates.get(name, extra_column(name)) for name in log.extras}
    others |= {name: money.converted(others[name]) for name in amount_columns(log)}
    others |= {name: _own_length(log, name, role) for name, role in lengths.items()}
    # A value that became an event of its own must not be counted on its impression too.
    watch_pct = "watch_pct"
    paid = "revenue"
    if "watch" in carried:
        watch_pct = f"CASE WHEN {event} = 'watch' THEN watch_pct END"
        plays = [name for name, role in lengths.items() if role == "watch_time"]
        others |= {name: f"CASE WHEN {event} = 'watch' THEN {others[name]} END" for name in plays}
    if "purchase" in carried:
        paid = f"CASE WHEN {event} IN ('purchase', 'refund') THEN revenue END"
    if kind == "refund":
        others = {name: f"CASE WHEN false THEN {sql} END" for name, sql in others.items()}
    amount = money.converted("returned_amount" if kind == "refund" else f"abs({paid})")
    return Part(carried[kind] if kind else "true", event, watch_pct, amount, others | added)


def _lengths(log: Log) -> dict[str, str]:
    """The time watched and the item's duration, by the names that the files give them."""
    roles = [(source.roles.get(role, ()), role) for source in log.loaded.sources for role in ("watch_time", "duration")]
    named = {plain_name(column.rpartition(".")[2]): role for columns, role in roles for column in columns}
    free = named.keys() - {*log.extras, *RESERVED.split()}
    return {name: named[name] for name in sorted(free) if named[name] in log.stored}


def _own_length(log: Log, name: str, role: str) -> str:
    """Files that name a length differently may have different units, so each name holds only its own files' values."""
    having = [source for source in log.loaded.sources if role in source.roles]
    own = [source.id for source in having if name in (plain_name(c.rpartition(".")[2]) for c in source.roles[role])]
    return role if len(own) == len(having) else f"CASE WHEN source IN ({literals(own)}) THEN {role} END"


def _item_columns(log: Log, words: Collection[str]) -> dict[str, str]:
    free = sorted({*words} - {*log.extras, *RESERVED.split()})
    columns = {word: log.items.columns[name] for word in free if (name := log.items.named(word))}
    return {
        word: f"make_timestamp({column.sql})" if column.kind == "date" else column.sql
        for word, column in columns.items()
    }
