"""Columns of text that hold dates become timestamps where users' SQL names them."""

from collections.abc import Collection

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.events.prepare import Log
from abkit.events.projection import extra_column
from abkit.names import key
from abkit.read.times import dates_in


def date_columns(engine: Engine, log: Log, config: Config, named: Collection[str]) -> dict[str, str]:
    """SQL for each as a timestamp."""
    wanted = {*map(key, named)}
    typed = {}
    for name in (name for name, kind in log.extras.items() if kind == "text" and key(name) in wanted):
        column = extra_column(name)
        if timestamp := as_timestamp(engine, "log_rows", column, config, f"{log.where}: {name}"):
            typed[name] = timestamp
    return typed


def as_timestamp(engine: Engine, relation: str, column: str, config: Config, where: str) -> str | None:
    """None unless the column's text is dates."""
    # Digits alone may be an id, and a name such as May 5 Sale is no date either.
    looks_dated = f"regexp_matches({column}, '[0-9]+[-/., ]+[0-9A-Za-z]+[-/., ]+[0-9]|[A-Za-z]+ [0-9]+, [0-9]')"
    if not engine.rows(f"SELECT 1 FROM (SELECT {column} FROM {relation} WHERE {looks_dated} LIMIT 1) AS dated"):
        return None
    cells = f"(SELECT DISTINCT {column} FROM {relation} WHERE {column} IS NOT NULL) AS cells"
    time = dates_in(engine.rows, cells, column, config.input.date_order, where)
    return time and f"make_timestamp({time})"
