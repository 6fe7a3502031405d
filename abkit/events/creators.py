"""Settle which column says who made or sells each item, and what tells their size and age."""

from collections.abc import Mapping
from dataclasses import replace

from abkit.choices import Choice
from abkit.config.settings import Config, check_keys, names
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.added import Creators
from abkit.events.items import ItemColumn
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.names import plain_name
from abkit.quoting import literals
from abkit.read.lengths import abbreviated_count
from abkit.schema import traits
from abkit.schema.profile import MOSTLY

SETTING = "columns.creator"


def settle_creators(engine: Engine, log: Log, config: Config) -> Log:
    if log.per_user or "impression" not in log.filled:
        return log
    listed = log.items.columns if log.filled["impression"]["item_id"] else {}
    if "creator" in config.columns:
        name = next(map(plain_name, names(config.columns["creator"])), None)
        check_keys(SETTING, filter(None, [name]), [*log.extras, *listed])
    else:
        many = [name for name in traits.creator_columns(listed) if listed[name].values > 1]
        shown = (name for name in traits.creator_columns(log.extras) if _describes_items(engine, log, name))
        name = next(iter(many), None) or next(shown, None)
    if not name:
        return log
    text = f"CAST({listed[name].sql if name in listed else extra_column(name)} AS VARCHAR)"
    creator = f"CASE WHEN lower({text}) NOT IN ({literals(traits.NOBODY)}) THEN {text} END"
    followers, size = _followers(log, listed)
    since = traits.debut_column([name for name, column in listed.items() if column.kind == "date"])
    creators = Creators(
        creator=creator,
        followers=size,
        since=listed[since].sql if since else None,
        listed=engine.rows(f"SELECT count(DISTINCT {creator}) FROM item_columns")[0][0] if name in listed else 0,
        reads_items=name in listed or followers in listed or bool(since),
    )
    choice = Choice("creator column", name, "set" if "creator" in config.columns else "certain", SETTING)
    note = f"A creator's size is {followers or 'their impressions'}, and {since or 'no date'} says when they began."
    return replace(log, creators=creators, choices=[*log.choices, choice], mappings=[*log.mappings, note])


def _followers(log: Log, listed: Mapping[str, ItemColumn]) -> tuple[str | None, str | None]:
    """The column with a creator's own size, and SQL for that."""
    counts = [name for name, column in listed.items() if column.kind != "date" and column.values > 2]
    if name := traits.followers_column(counts, of_items=True):
        value, is_text = listed[name].sql, listed[name].kind == "text"
    elif name := traits.followers_column([n for n, kind in log.extras.items() if kind != "boolean"], of_items=False):
        value, is_text = extra_column(name), log.extras[name] == "text"
    else:
        return None, None
    return name, abbreviated_count(value) if is_text else f"CAST({value} AS DOUBLE)"


def _describes_items(engine: Engine, log: Log, name: str) -> bool:
    """A `channel` may be how the user came, and a `shop` where they are. Those change from one showing to the next."""
    column = extra_column(name)
    if engine.rows(f"SELECT min({column}) < max({column}) FROM numbered_rows WHERE event = 'impression'") != [(True,)]:
        return False
    if traits.is_surely_creator(name):
        return True
    agree = f"min({column}) = max({column})"
    query = query_sql("reading/steady_items", value=column, agree=agree, condition="event = 'impression'")
    return bool(log.filled["impression"]["item_id"] and engine.rows(query)[0][0] >= MOSTLY)
