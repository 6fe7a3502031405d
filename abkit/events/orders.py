"""Signs that the purchases of a log are not what was paid."""

import re

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import listing, setting
from abkit.events.prepare import Log
from abkit.events.projection import extra_column

_PURCHASES = "FROM log_rows WHERE event = 'purchase' AND problem IS NULL"
_UNPAID = "cancel|refund|return|fail|declin|void|reject|unpaid|expired|chargeback|abandon"


def order_warnings(engine: Engine, log: Log, has_duplicates: bool, seek_amounts: bool) -> list[str]:
    if "purchase" not in log.filled:
        return []
    lines = _lines(engine, log) if has_duplicates and "order_id" in log.stored else []
    amounts = _amounts(engine, log) if seek_amounts and not log.filled["purchase"]["revenue"] else []
    return [*_unpaid(engine, log), *lines, *amounts]


def _unpaid(engine: Engine, log: Log) -> list[str]:
    found = []
    for name, kind in log.extras.items():
        column = extra_column(name)
        if kind == "text" and re.search("(^|_)(status|state)$", name):
            unpaid = f"{_PURCHASES} AND regexp_matches(lower({column}), '{_UNPAID}')"
            rows = engine.rows(f"SELECT {column}, count(*) {unpaid} GROUP BY 1 ORDER BY 1 LIMIT 20")
            marks = [f"{value} ({count:,})" for value, count in rows]
        elif kind != "text" and re.search(f"(^|_)({_UNPAID})", name):
            [(count,)] = engine.rows(f"SELECT count(*) {_PURCHASES} AND CAST({column} AS DOUBLE) <> 0")
            marks = [f"set ({count:,})"] if count else []
        else:
            continue
        if marks:
            found.append(
                f"Purchases count in full, also those whose {name} is {listing(marks, 5)}. Export unpaid or returned"
                " amounts as refund events, or leave those rows out."
            )
    return found


def _lines(engine: Engine, log: Log) -> list[str]:
    product = next((name for name in log.extras if re.search("product|item|sku|article|line", name)), None)
    [(orders,)] = engine.rows(query_sql("orders_with_lines", product=extra_column(product) if product else "item_id"))
    advice = setting("columns.item_id", product) if product else setting("columns.order_id", "")
    message = f"Rows with one order_id count once, but they differ in {orders:,} orders."
    return [f"{message} If they are lines of the order, add {advice}."] if orders else []


def _amounts(engine: Engine, log: Log) -> list[str]:
    """Numbers that only purchases have, where no purchase has a revenue."""
    numbers = [name for name, kind in log.extras.items() if kind in ("integer", "number")]
    if not numbers:
        return []
    counts = ", ".join(f"count({extra_column(name)})" for name in numbers)
    rows = {
        bool(row[0]): row[1:]
        for row in engine.rows(f"SELECT event = 'purchase', {counts} FROM log_rows WHERE problem IS NULL GROUP BY 1")
    }
    own = [name for n, name in enumerate(numbers) if [key for key in rows if rows[key][n]] == [True]]
    if not own:
        return []
    advice = setting("columns.revenue", own[0].removesuffix("_column"))
    return [f"Purchases have no revenue, and only they have {listing(own, 5)}. If that is what was paid, add {advice}."]
