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
        cells = f"(SELECT DISTINCT {column} FROM log_rows WHERE {column} IS NOT NULL) AS cells"
        # Digits alone may be an id, and a name such as May 5 Sale is no date either.
        looks_dated = f"regexp_matches({column}, '[0-9]+[-/., ]+[0-9A-Za-z]+[-/., ]+[0-9]|[A-Za-z]+ [0-9]+, [0-9]')"
        if not engine.rows(f"SELECT 1 FROM (SELECT {column} FROM log_rows WHERE {looks_dated} LIMIT 1) AS dated"):
            continue
        if time := dates_in(engine.rows, cells, column, config.input.date_order, f"{log.where}: {name}"):
            typed[name] = f"make_timestamp({time})"
    return typed
