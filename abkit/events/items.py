"""The catalogue beside a log, and those of its columns that breakdowns and the settings' SQL need."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.errors import NeedsSetting
from abkit.quoting import identifier, literal
from abkit.read import numbers
from abkit.read.times import dates_in
from abkit.schema.named import named_columns
from abkit.schema.strict import Options, TableSpec, load_strict
from abkit.schema.times import may_be_a_date

Kind = Literal["text", "number", "date"]
# Of the columns that no setting names, only the first are looked at.
MAX_UNASKED = 20


@dataclass(frozen=True)
class ItemColumn:
    """`sql` is its name in the table `item_columns`, where a date is in microseconds."""

    sql: str
    kind: Kind
    values: int


@dataclass(frozen=True)
class Items:
    count: int = 0
    columns: dict[str, ItemColumn] = field(default_factory=dict)
    unread: tuple[str, ...] = ()

    def named(self, name: str) -> str | None:
        """The column that a name means. `item_category` is the item's, also where the log has a `category`."""
        return next((column for column in (name, name.removeprefix("item_")) if column in self.columns), None)


def read_items(engine: Engine, path: Path, schema: TableSpec, config: Config, memory_limit: str | None) -> Items:
    """Make the table `item_columns`, with one row per `listed_item`."""
    asked = named_columns(config)
    asked |= {name.removeprefix("item_") for name in asked}
    with open_duckdb(memory_limit=memory_limit) as reader:
        load_strict(reader, "items", [path], schema, Options(config.input.encoding))
        names = [name[2:] for name, *_ in reader.rows("DESCRIBE items") if name.startswith("x_")]
        unread = [name for name in names[MAX_UNASKED:] if name not in asked]
        names = [name for name in names if name not in unread]
        spellings = numbers.survey(reader.rows, "items", [f"x_{name}" for name in names])
        typed = [_typed(reader, name, spellings[f"x_{name}"], config, str(path), name in asked) for name in names]
        listed = "".join(f", min({sql}) AS listed_{n}" for n, (sql, _) in enumerate(typed))
        reader.table("listed", f"SELECT item_id AS listed_item{listed} FROM items GROUP BY 1")
        distinct = "".join(f", count(DISTINCT listed_{n})" for n in range(len(names)))
        [(count, *values)] = reader.rows(f"SELECT count(*){distinct} FROM listed")
        staged = engine.scratch / "item_columns.parquet"
        reader.connection.execute(f"COPY listed TO {literal(str(staged))}")
    engine.table_from_file("item_columns", staged)
    return Items(
        count, {name: ItemColumn(f"listed_{n}", typed[n][1], values[n]) for n, name in enumerate(names)}, tuple(unread)
    )


def _typed(
    reader: DuckEngine, name: str, spelling: numbers.Spelling, config: Config, where: str, asked: bool
) -> tuple[str, Kind]:
    """A column that can be read in two ways stays text, unless a setting names it."""
    value = identifier(f"x_{name}")
    with suppress(*(() if asked else (NeedsSetting,))):
        if may_be_a_date(name) and (time := dates_in(reader.rows, "items", value, config.input.date_order, where)):
            return time, "date"
        if spelling.values and not spelling.bad and not spelling.padded and not spelling.words:
            decimal = numbers.decimal_mark({name: spelling}, config.input.decimal, where)
            return numbers.number(value, decimal if spelling.unusual else None), "number"
    return value, "text"
