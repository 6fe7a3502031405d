"""What a log has, of the things that only some built-in metrics need."""

from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.quoting import identifier
from abkit.schema import traits

FEATURES = ("seconds", "shares", "duration", "creator", "price", "for_sale")


def features_of(engine: Engine, log: Log) -> set[str]:
    """Items that are played, and have no price, are not for sale: what is bought beside them is a plan or an advert."""
    playback, has_prices = log.playback, bool(item_prices(engine, log))
    present = {
        "seconds": playback.gives_seconds,
        "shares": playback.gives_shares,
        "duration": playback.duration,
        "creator": log.creators.creator,
        "price": has_prices,
        "for_sale": has_prices or not playback.gives_seconds,
    }
    return {feature for feature in FEATURES if present[feature]}


def item_prices(engine: Engine, log: Log) -> str | None:
    """A query for each `item_key` with its `item_price`, if that is known whether or not anybody bought the item."""
    shown = log.filled.get("impression")
    if not shown or not shown["item_id"] or "purchase" not in log.filled:
        return None
    for name, column in log.items.columns.items():
        if column.kind == "number" and traits.is_price(name):
            return (
                f"SELECT item_key, {column.sql} AS item_price FROM item_keys JOIN item_columns ON item_id = listed_item"
            )
    numbers = [name for name, kind in log.extras.items() if kind in ("integer", "number") and traits.is_price(name)]
    amounts = [name for source in log.loaded.sources for name in source.roles.get("revenue", ())]
    if shown["revenue"] and any(map(traits.is_price, amounts)) and "purchase" not in log.carried:
        numbers.append("revenue")
    for price in map(identifier, numbers):
        rows = f"FROM facts WHERE event = 'impression' AND {price} IS NOT NULL"
        if engine.rows(f"SELECT 1 {rows} LIMIT 1"):
            return f"SELECT item_key, CAST(max({price}) AS DOUBLE) AS item_price {rows} GROUP BY item_key"
    return None
