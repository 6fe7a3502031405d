"""Make the purchases what was paid: without unpaid orders, with their refunds, and with each line of an order once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from abkit.choices import Choice, Question
from abkit.config.settings import Orders, check_keys
from abkit.engine.base import Engine
from abkit.engine.files import query_sql, unpivoted
from abkit.events.duplicates import Repeat, same_order
from abkit.events.projection import extra_column
from abkit.events.quantities import ExtraKind
from abkit.names import plain_name
from abkit.quoting import identifier, literal
from abkit.schema import orders
from abkit.schema.orders import Fate, Fates, OrderProfile, RepeatProfile

UNPAID = "unpaid_order"


@dataclass(frozen=True)
class OrderLog:
    """What is known of the rows. `is_order` is SQL for those that hold a purchase, and `amount` names their revenue.

    A vendor's specification says what the rows of one order are, so its log is `specified`.
    """

    columns: Sequence[str]
    extras: Mapping[str, ExtraKind]
    is_order: str
    amount: str
    specified: bool


@dataclass(frozen=True)
class Settled:
    """`relation` has the rows, and with `returns` also `returned_amount`. `negative` counts refunding purchases."""

    relation: str = "valid_rows"
    repeat: Repeat | None = None
    returns: bool = False
    negative: int = 0
    notes: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def settle_orders(engine: Engine, log: OrderLog, settings: Orders) -> Settled:
    """Read `valid_rows` once, into the far smaller `order_rows`, and decide from those."""
    event = "CASE WHEN event = 'purchase' AND revenue < 0 THEN 'refund' ELSE event END"
    others = ", ".join(identifier(name) for name in log.columns if name != "event")
    engine.scratch_table(
        "order_rows",
        f"""SELECT {event} AS event, event = 'purchase' AND revenue < 0 AS is_negative, {others}
        FROM valid_rows WHERE problem IS NULL AND ({log.is_order} OR event = 'refund')""",
    )
    numbers = [name for name, kind in log.extras.items() if kind != "text"]
    check_keys("orders.refunded", filter(None, [plain_name(settings.refunded or "")]), numbers)
    profile, negative = _profile(engine, log.extras, numbers)
    fates = orders.resolve_fates(profile, settings)
    if elsewhere := _on_other_events(engine, log, fates):
        fates = orders.resolve_fates(replace(profile, elsewhere=elsewhere), settings)

    unpaid = _marked(fates, "cancelled", "failed")
    products = [] if log.specified else [extra_column(name) for name in log.extras if orders.is_product(name)]
    describing = [extra_column(name) for name in log.extras if orders.may_describe_a_line(name)]
    product = ["item_id", *products]
    spans = {"product": _joined(product), "others": _joined(describing), "unpaid": unpaid}
    [(repeated, *counts)] = engine.rows(query_sql("reading/order_repeats", **spans))
    repeats = orders.resolve_repeats(RepeatProfile(*(() if log.specified else counts)), log.amount, settings)
    lines = {"repeats": ["item_id"], "lines": [*product, "revenue", *(describing if settings.rows else ())]}

    changed, joins = {"event": event} if negative else {}, ""
    if any(fates.marks.values()) or fates.refunded:
        changed, joins = _with_fates(engine, log, fates, product, changed.get("event", "event"))
    if repeats.rows == "total":
        joins += _join_line_counts(engine, product, unpaid)
        changed["slots"] = "slots * coalesce(line_count, 1)"
    if changed:
        columns = {name: identifier(name) for name in log.columns} | changed
        listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
        engine.view("settled_rows", f"SELECT source, {listed}, problem, example FROM valid_rows{joins}")
    return Settled(
        "settled_rows" if changed else "valid_rows",
        same_order([*dict.fromkeys(lines.get(repeats.rows or "", product))]) if repeated else None,
        "returned_amount" in changed,
        negative,
        _notes(engine, fates, negative, repeats.rows),
        fates.choices + repeats.choices,
        fates.questions + repeats.questions,
    )


def _profile(engine: Engine, extras: Mapping[str, ExtraKind], numbers: Sequence[str]) -> tuple[OrderProfile, int]:
    """With the count of negative purchases."""
    texts = [name for name, kind in extras.items() if kind == "text"]
    cells = engine.rows(query_sql("reading/order_values", **unpivoted(map(extra_column, texts)))) if texts else []
    counts = "".join(
        f", count(CASE WHEN event <> 'refund' AND {value} <> 0 THEN 1 END), max(abs({value}))"
        for value in (f"CAST({extra_column(name)} AS DOUBLE)" for name in numbers)
    )
    [(negative, refunds, unkeyed, *row)] = engine.rows(f"""
        SELECT count(CASE WHEN is_negative THEN 1 END), count(CASE WHEN event = 'refund' THEN 1 END),
            count(*) - count(order_id){counts}
        FROM order_rows
    """)
    profile = OrderProfile(
        {(texts[int(place[1:])], value): rows for place, value, rows in cells},
        nonzero=dict(zip(numbers, row[::2], strict=True)),
        flags=frozenset(
            name for name, most in zip(numbers, row[1::2], strict=True) if most == 1 and extras[name] != "number"
        ),
        refunds=refunds,
        unkeyed=unkeyed,
    )
    return profile, negative


def _has_mark(column: str, value: str | None) -> str:
    return f"{extra_column(column)} = {literal(value)}" if value else f"CAST({extra_column(column)} AS DOUBLE) = 1"


def _marked(fates: Fates, *wanted: Fate) -> str:
    tests = [_has_mark(*mark) for fate in wanted for mark in fates.marks[fate]]
    return f"coalesce({' OR '.join(tests)}, false)" if tests else "false"


def _on_other_events(engine: Engine, log: OrderLog, fates: Fates) -> frozenset[tuple[str, str | None]]:
    """A mark that rows with no order have too may describe the user, as a cancelled subscription does."""
    marks = [mark for marks in fates.marks.values() for mark in marks]
    if not marks:
        return frozenset()
    counts = ", ".join(f"count(CASE WHEN {_has_mark(*mark)} THEN 1 END)" for mark in marks)
    no_order = f"NOT coalesce({log.is_order} OR event = 'refund' OR revenue <> 0, false) AND order_id IS NULL"
    [row] = engine.rows(f"SELECT {counts} FROM valid_rows WHERE problem IS NULL AND {no_order}")
    return frozenset(mark for mark, rows in zip(marks, row, strict=True) if rows)


def _joined(columns: Sequence[str]) -> str:
    return " || '|' || ".join(f"coalesce(CAST({column} AS VARCHAR), '')" for column in columns) or "''"


def _with_fates(
    engine: Engine, log: OrderLog, fates: Fates, product: Sequence[str], event: str
) -> tuple[dict[str, str], str]:
    """SQL for the columns that change, and the join that they need. A row with no order id has only its own fate."""
    line, in_full = _joined([*product, "abs(revenue)"]), f"CASE WHEN {_marked(fates, 'refunded')} THEN revenue END"
    returned = f"abs(CAST({extra_column(fates.refunded)} AS DOUBLE))" if fates.refunded else in_full
    spans = {"line": line, "has_product": f"({' OR '.join(f'{column} IS NOT NULL' for column in product)})"}
    spans |= {"cancelled": _marked(fates, "cancelled"), "failed": _marked(fates, "failed"), "returned": returned}
    engine.table("order_fates", query_sql("reading/order_fates", **spans))
    is_order = f"coalesce(({log.is_order}) AND {event} <> 'refund', false)"
    unpaid = (
        f"({is_order} AND {_marked(fates, 'cancelled', 'failed')}"
        f" OR ({is_order} OR {event} = 'refund') AND coalesce(line_is_unpaid, false))"
    )
    changed = {
        "event": f"CASE WHEN event IN ('purchase', 'refund') AND {unpaid} THEN '{UNPAID}' ELSE {event} END",
        "revenue": f"CASE WHEN NOT {unpaid} THEN revenue END",
    }
    if "purchase" in log.columns:
        changed["purchase"] = f"purchase AND NOT {unpaid}"
    if fates.refunded or fates.marks["refunded"]:
        amount = f"CASE WHEN fated_order IS NULL THEN {returned} ELSE line_returned END"
        changed["returned_amount"] = f"CASE WHEN {is_order} AND NOT {unpaid} THEN nullif({amount}, 0) END"
    return changed, f" LEFT JOIN order_fates ON order_id = fated_order AND user_id = fated_user AND {line} = fated_line"


def _join_line_counts(engine: Engine, product: Sequence[str], unpaid: str) -> str:
    """Lines that each repeat their order's total share it equally."""
    engine.table(
        "order_lines",
        f"""SELECT user_id AS lined_user, order_id AS lined_order, count(DISTINCT {_joined(product)}) AS line_count
        FROM order_rows WHERE event = 'purchase' AND slots = 1 AND NOT {unpaid} GROUP BY 1, 2""",
    )
    purchased = "CASE WHEN event = 'purchase' THEN order_id END"
    return f" LEFT JOIN order_lines ON {purchased} = lined_order AND user_id = lined_user"


def _notes(engine: Engine, fates: Fates, negative: int, rows: str | None) -> list[str]:
    notes = [f"{negative:,} purchases with a negative amount are read as refunds."] if negative else []
    said = {choice.subject: choice.value for choice in fates.choices}
    if "unpaid orders" in said:
        unpaid = _marked(fates, "cancelled", "failed")
        [(count,)] = engine.rows(f"SELECT count(*) FROM order_rows WHERE event <> 'refund' AND {unpaid}")
        notes.append(f"{count:,} rows whose {said['unpaid orders']} are no purchases. orders.unpaid changes that.")
    if fates.refunded:
        notes.append(f"{fates.refunded} is taken off its purchase's revenue. orders.refunded changes that.")
    elif "refunded orders" in said:
        notes.append(f"Purchases whose {said['refunded orders']} were refunded in full. orders.refunded changes that.")
    if rows == "total":
        notes.append("The lines of an order repeat its total, which counts once. orders.rows changes that.")
    return notes
