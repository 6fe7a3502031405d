"""Make the purchases what was paid: without unpaid orders, with their refunds, and with each line of an order once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from abkit.choices import Choice, Question
from abkit.config.settings import Orders
from abkit.engine.base import Engine
from abkit.engine.files import query_sql, unpivoted
from abkit.events.duplicates import Repeat, same_order
from abkit.events.projection import extra_column
from abkit.events.quantities import ExtraKind
from abkit.quoting import identifier, literal
from abkit.schema import orders
from abkit.schema.fates import (
    EMPTY,
    FALSE,
    Fate,
    Fates,
    Mark,
    OrderProfile,
    marks_choice,
    names_a_status,
    refund_rows,
    resolve_fates,
)
from abkit.schema.orders import RepeatProfile
from abkit.schema.quantities import QUANTITIES, parts_of_a_unit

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
    """Read `valid_rows` once, into the far smaller `logged_orders`, and decide from those."""
    logged = ", ".join(map(identifier, log.columns))
    engine.scratch_table(
        "logged_orders",
        f"SELECT {logged} FROM valid_rows WHERE problem IS NULL AND ({log.is_order} OR event = 'refund')",
    )
    products = [] if log.specified else [extra_column(name) for name in log.extras if orders.is_product(name)]
    product = ["item_id", *products]
    event = _define_order_rows(engine, log, [])
    profile = _profile(engine, log.extras, product)
    if reversing := refund_rows(profile, settings):
        event = _define_order_rows(engine, log, reversing)
        profile = _profile(engine, log.extras, product)
    fates = resolve_fates(profile, settings)
    if elsewhere := _on_other_events(engine, log, fates):
        fates = resolve_fates(replace(profile, elsewhere=elsewhere), settings)

    unpaid = _marked(log, fates, "cancelled", "failed")
    describing = [extra_column(name) for name in log.extras if orders.may_describe_a_line(name)]
    spans = {"product": _joined(product), "others": _joined(describing), "unpaid": unpaid}
    [(repeated, *counts)] = engine.rows(query_sql("reading/order_repeats", **spans))
    repeats = orders.resolve_repeats(RepeatProfile(*(() if log.specified else counts)), log.amount, settings)
    lines = {"repeats": ["item_id"], "lines": [*product, "revenue", *(describing if settings.rows else ())]}

    changed, joins = {"event": event} if profile.reversals else {}, ""
    if any(fates.marks.values()) or fates.void or fates.refunded:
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
        profile.reversals,
        _reversal_notes(profile.reversals, reversing) + _notes(engine, log, fates, repeats.rows),
        marks_choice("rows of refunds", reversing, "orders.refund_rows", settings.refund_rows is not None)
        + fates.choices
        + repeats.choices,
        fates.questions + repeats.questions,
    )


def _define_order_rows(engine: Engine, log: OrderLog, reversing: Sequence[Mark]) -> str:
    """Return SQL for a row's event. A purchase is a refund if it has one of the marks, or is negative."""
    quantities = [extra_column(name) for name in QUANTITIES if log.extras.get(name) in ("integer", "number")]
    signs = [f"{column} < 0" for column in ("revenue", *quantities)]
    is_reversal = f"event = 'purchase' AND ({' OR '.join(signs)} OR {_any_mark(log, reversing)})"
    event = f"CASE WHEN {is_reversal} THEN 'refund' ELSE event END"
    others = ", ".join(identifier(name) for name in log.columns if name != "event")
    rows = f"SELECT {event} AS event, {is_reversal} AS is_reversal, {others} FROM logged_orders"
    engine.scratch_view("order_rows", rows)
    return event


def _profile(engine: Engine, extras: Mapping[str, ExtraKind], product: Sequence[str]) -> OrderProfile:
    numbers = [name for name, kind in extras.items() if kind != "text"]
    doubles = [f"CAST({extra_column(name)} AS DOUBLE)" for name in numbers]
    counts = [f"count(CASE WHEN event <> 'refund' THEN {extra_column(name)} END)" for name in extras]
    counts += [
        f"count(CASE WHEN event <> 'refund' AND {value} <> 0 THEN 1 END), max(abs({value}))" for value in doubles
    ]
    [(reversals, refunds, rows, unkeyed, *row)] = engine.rows(f"""
        SELECT count(CASE WHEN is_reversal THEN 1 END), count(CASE WHEN event = 'refund' THEN 1 END), count(*),
            {", ".join(["count(*) - count(order_id)", *counts])}
        FROM order_rows
    """)
    filled, nonzero, largest = row[: len(extras)], row[len(extras) :: 2], row[len(extras) + 1 :: 2]
    flags = {name for name, most in zip(numbers, largest, strict=True) if most == 1 and extras[name] != "number"}

    codes = [name for name in numbers if names_a_status(name) and name not in flags]
    labels = [name for name in extras if name not in numbers or name in codes]
    spans = {"product": _joined(product), **unpivoted(map(extra_column, labels))}
    cells = engine.rows(query_sql("reading/order_values", **spans)) if labels else []
    values: dict[Mark, int] = {}
    refund_values: dict[Mark, int] = {}
    overtaken = set()
    for place, value, is_refund, count, is_overtaken in cells:
        mark = Mark(labels[int(place[1:])], value)
        (refund_values if is_refund else values)[mark] = count
        if is_overtaken and not is_refund:
            overtaken.add(mark)
    return OrderProfile(
        values,
        refund_values,
        frozenset(overtaken),
        filled=dict(zip(extras, filled, strict=True)),
        nonzero=dict(zip(numbers, nonzero, strict=True)),
        flags=frozenset(flags),
        orders=rows - refunds,
        refunds=refunds,
        unkeyed=unkeyed,
        reversals=reversals,
    )


def _has_mark(log: OrderLog, mark: Mark) -> str:
    column, is_text = extra_column(mark.column), log.extras[mark.column] == "text"
    if mark.value == EMPTY:
        return f"{column} IS NULL"
    if mark.value is None:
        return f"{column} IS NOT NULL" if is_text else f"CAST({column} AS DOUBLE) <> 0"
    if mark.value == FALSE and not is_text:
        return f"CAST({column} AS DOUBLE) = 0"
    return f"CAST({column} AS VARCHAR) = {literal(mark.value)}"


def _any_mark(log: OrderLog, marks: Iterable[Mark]) -> str:
    tests = [_has_mark(log, mark) for mark in marks]
    return f"coalesce({' OR '.join(tests)}, false)" if tests else "false"


def _marked(log: OrderLog, fates: Fates, *wanted: Fate) -> str:
    return _any_mark(log, (mark for fate in wanted for mark in fates.marks[fate]))


def _on_other_events(engine: Engine, log: OrderLog, fates: Fates) -> frozenset[Mark]:
    """A mark that rows with no order have too may describe the user, as a cancelled subscription does."""
    marks = [mark for marks in fates.marks.values() for mark in marks]
    if not marks:
        return frozenset()
    counts = ", ".join(f"count(CASE WHEN {_has_mark(log, mark)} THEN 1 END)" for mark in marks)
    no_order = f"NOT coalesce({log.is_order} OR event = 'refund' OR revenue <> 0, false) AND order_id IS NULL"
    [row] = engine.rows(f"SELECT {counts} FROM valid_rows WHERE problem IS NULL AND {no_order}")
    return frozenset(mark for mark, rows in zip(marks, row, strict=True) if rows)


def _joined(columns: Sequence[str]) -> str:
    cells = ", ".join(f"coalesce(CAST({column} AS VARCHAR), '')" for column in columns)
    return f"concat_ws('|', {cells})" if columns else "''"


def _refunded_amount(column: str, log: OrderLog) -> str:
    """A column whose name gives no unit has the revenue's."""
    return (
        f"abs(CAST({extra_column(column)} AS DOUBLE)) / {parts_of_a_unit(column) or parts_of_a_unit(log.amount) or 1}"
    )


def _with_fates(
    engine: Engine, log: OrderLog, fates: Fates, product: Sequence[str], event: str
) -> tuple[dict[str, str], str]:
    """SQL for the columns that change, and the join that they need. A row with no order id has only its own fate."""
    line, in_full = _joined([*product, "abs(revenue)"]), f"CASE WHEN {_marked(log, fates, 'refunded')} THEN revenue END"
    returned = _refunded_amount(fates.refunded, log) if fates.refunded else in_full
    spans = {"line": line, "has_product": f"({' OR '.join(f'{column} IS NOT NULL' for column in product)})"}
    spans |= {
        "cancelled": _marked(log, fates, "cancelled"),
        "failed": _marked(log, fates, "failed"),
        "returned": returned,
    }
    void = _any_mark(log, fates.void)
    engine.table("order_fates", query_sql("reading/order_fates", product=_joined(product), void=void, **spans))
    is_order = f"coalesce(({log.is_order}) AND {event} <> 'refund', false)"
    unpaid = (
        f"({is_order} AND {_marked(log, fates, 'cancelled', 'failed')}"
        f" OR {event} = 'refund' AND {void}"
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


def _reversal_notes(negative: int, reversing: Sequence[Mark]) -> list[str]:
    marked = f", or whose {' or '.join(map(str, reversing))}," if reversing else ""
    return (
        [f"{negative:,} purchases with a negative amount or quantity{marked} are read as refunds."] if negative else []
    )


def _notes(engine: Engine, log: OrderLog, fates: Fates, rows: str | None) -> list[str]:
    notes = []
    said = {choice.subject: choice.value for choice in fates.choices}
    if "unpaid orders" in said:
        unpaid, void = _marked(log, fates, "cancelled", "failed"), _any_mark(log, fates.void)
        is_unpaid = f"event = 'refund' AND {void} OR (event <> 'refund' OR is_reversal) AND {unpaid}"
        [(count,)] = engine.rows(f"SELECT count(*) FROM order_rows WHERE {is_unpaid}")
        what = "purchases or refunds" if fates.void else "purchases"
        notes.append(
            f"{count:,} rows do not count as {what}, since their {said['unpaid orders']}. orders.unpaid changes that."
        )
    if fates.refunded:
        notes.append(f"{fates.refunded} is taken off its purchase's revenue. orders.refunded changes that.")
    elif "refunded orders" in said:
        notes.append(f"Purchases whose {said['refunded orders']} were refunded in full. orders.refunded changes that.")
    if rows == "total":
        notes.append("The lines of an order repeat its total, which counts once. orders.rows changes that.")
    return notes
