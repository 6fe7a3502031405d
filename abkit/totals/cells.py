"""The cells of a table of totals. It is small, so they come into Python."""

from collections.abc import Collection, Mapping
from typing import Any

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.names import plain_name
from abkit.quoting import identifier
from abkit.read import numbers, values
from abkit.read.number_columns import NumberColumn, read_numbers, refuse_doubt
from abkit.read.rows import copy_cells, open_flat, refuse_unparsed
from abkit.read.table import Column, Table
from abkit.schema import total_columns
from abkit.schema.matching import match_roles
from abkit.schema.percentages import says_percent
from abkit.schema.total_bases import bases
from abkit.schema.total_columns import LABELS
from abkit.totals.dates import day_columns
from abkit.totals.sheets import Sheet, given_roles

MAX_ROWS = 1_000_000
Cells = dict[str, Any]


def read_cells(engine: DuckEngine, sheet: Sheet, config: Config) -> tuple[list[Cells], list[str], list[str]]:
    """The rows, with labels by role and other cells by plain name; and the names of the numbers and of the words."""
    with open_flat([sheet.table], engine.connection) as flat:
        labels, others = _columns(flat.table, config)
        places = {name: f"x{place}" for place, name in enumerate(others)}
        cells = {role: values.label(column, values.MISSING) for role, column in labels.items()}
        cells |= {places[name]: values.number_text(column) for name, column in others.items()}
        copy_cells(engine, "totals", flat, cells, MAX_ROWS, "Split it by experiment.")
    refuse_unparsed(flat)
    amounts = _amounts(engine, places, "metric" in labels, config, sheet.table.label)
    chosen = {role: role for role in labels} | day_columns(engine, labels, config, sheet.table.label)
    chosen |= {f"x_{name}": amounts.get(name, cell) for name, cell in places.items()}
    listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in chosen.items())
    rows = [dict(zip(chosen, row, strict=True)) for row in engine.rows(f"SELECT {listed} FROM totals")]
    return rows, [*amounts], [name for name in others if name not in amounts]


def _columns(table: Table, config: Config) -> tuple[dict[str, Column], dict[str, Column]]:
    """The labels by role, and the other columns by plain name."""
    roles = match_roles(table, LABELS, given_roles(table, config, [*LABELS]), "Set columns.{role} in abkit.toml.")
    roles.setdefault("experiment", total_columns.experiment_column(table.columns))
    labels = {role: table.columns[names[0]] for role, names in roles.items() if names}
    others = {
        plain_name(name): column
        for name, column in table.columns.items()
        if column not in labels.values() and column.kind not in ("list", "boolean")
    }
    return labels, others


def _amounts(
    engine: DuckEngine, places: Mapping[str, str], is_long: bool, config: Config, label: str
) -> dict[str, str]:
    """SQL for each column that holds numbers. One whose unit is in doubt is refused, or NaN if it may go unused."""
    spellings = numbers.survey(engine.rows, "totals", [*places.values()])
    numeric = {name: spellings[cell] for name, cell in places.items() if _is_numeric(spellings[cell])}
    columns = [
        NumberColumn(places[name], name, says_percent(name), may_be_fractions=True, stand_alone=is_long)
        for name in numeric
    ]
    decimal = config.input.decimal or _implied_mark(numeric)
    read = read_numbers(engine.rows, "totals", columns, decimal, label, spellings)
    needed = _always_used(numeric)
    amounts = {}
    for column in columns:
        amount = read[column.cell]
        if column.heading in needed:
            refuse_doubt(column, amount, label)
        unknown = f"CASE WHEN {amount.sql} IS NOT NULL THEN 'nan'::DOUBLE END"
        amounts[column.heading] = unknown if amount.in_doubt else amount.sql
    return amounts


def _is_numeric(spelling: numbers.Spelling) -> bool:
    return spelling.values > 0 and spelling.bad <= spelling.values / 2 and not spelling.words


def _implied_mark(spellings: Mapping[str, numbers.Spelling]) -> str | None:
    """A count of people or impressions is whole, so a mark in one is for thousands."""
    for name, spelling in spellings.items():
        if spelling.either and any(bases([name])):
            return "," if "." in spelling.either else "."
    return None


def _always_used(names: Collection[str]) -> set[str | None]:
    """A rate is used only where its count is missing, and a lift or a p-value never."""
    layout = total_columns.layout_of(names, *(next(iter(columns), None) for columns in bases(names)))
    statistics = [name for columns in layout.statistics.values() for name in columns.values()]
    return {layout.people, layout.shown, *layout.sums, *statistics}
