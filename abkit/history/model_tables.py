"""A table with a row for each model of an experiment, with absolute values, as papers and teams keep them."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.errors import InputError, setting
from abkit.history.lifts import History, Lift
from abkit.history.sheets import MAX_ROWS, tables_in
from abkit.read import values
from abkit.read.number_columns import NumberColumn, read_numbers, refuse_doubt
from abkit.read.rows import copy_cells, open_flat, refuse_unparsed
from abkit.read.table import Table
from abkit.schema import history_sheets, model_tables
from abkit.schema.controls import usual_control
from abkit.schema.matching import match_roles
from abkit.schema.model_tables import Online
from abkit.schema.percentages import says_percent
from abkit.schema.strict import Options

Row = dict[str, Any]


def add_model_table(history: History, path: Path, options: Options, control: str | None) -> None:
    with open_duckdb() as engine:
        engine.connection.execute("SET preserve_insertion_order = true")
        for table in tables_in(engine, path, options, history_sheets.knows_any):
            with open_flat([table], engine.connection) as flat:
                names = [*flat.table.columns]
                if not model_tables.lists_models(names):
                    continue
                offline, online = model_tables.offline_columns(names), model_tables.online_columns(names)
                parts = [part for one in online.values() for part in (one.column, one.base, one.error) if part]
                numeric = [*dict.fromkeys([*offline.values(), *parts])]
                copy_cells(engine, "models", flat, _cells(flat.table, numeric), MAX_ROWS, "Keep one for each model.")
            refuse_unparsed(flat)
            by_experiment = defaultdict(list)
            for row in _rows(engine, numeric, online, options, table.label):
                if row["variant"] and not history_sheets.is_summary(row["variant"]):
                    by_experiment[row["experiment"] or path.name.partition(".")[0]].append(row)
            for name, rows in by_experiment.items():
                _add_experiment(history, name, rows, offline, online, control, table.label)


def _cells(table: Table, numeric: list[str]) -> dict[str, str]:
    roles = {role: names[0] for role, names in match_roles(table, model_tables.LABELS, {}).items()}
    cells = {"experiment": "CAST(NULL AS VARCHAR)"}
    cells |= {role: values.label(table.columns[name], values.MISSING) for role, name in roles.items()}
    return cells | {f"c{n}": values.number_text(table.columns[name]) for n, name in enumerate(numeric)}


def _rows(engine: DuckEngine, numeric: list[str], online: dict[str, Online], options: Options, where: str) -> list[Row]:
    columns = [NumberColumn(f"c{n}", name, says_percent(name)) for n, name in enumerate(numeric)]
    read = read_numbers(engine.rows, "models", columns, options.decimal, where)
    for column in columns:
        refuse_doubt(column, read[column.cell], where)
    units = {column.heading: read[column.cell].unit for column in columns}
    for how in online.values():
        if how.error and units[how.error] != units[how.column]:
            raise InputError(f"{where}: only one of {how.column} and {how.error} is in percent. Write them alike.")
    listed = ", ".join(read[column.cell].sql for column in columns)
    return [
        {"experiment": name, "variant": model, "cells": dict(zip(numeric, cells, strict=True))}
        for name, model, *cells in engine.rows(f"SELECT experiment, variant, {listed} FROM models")
    ]


def _add_experiment(
    history: History,
    name: str,
    rows: list[Row],
    offline: dict[str, str],
    online: dict[str, Online],
    wanted: str | None,
    where: str,
) -> None:
    """Impressions are not what was randomised, and a model can change their number. So no split is checked."""
    cells = {row["variant"]: row["cells"] for row in rows}
    if len(cells) < len(rows):
        raise InputError(f"{where}: {name} has several rows for one model. Keep one, or add an experiment column.")
    control = wanted if wanted in cells else usual_control([*cells])
    if not control:
        control = rows[0]["variant"]
        history.no_control.add(name)
        history.notes.append(
            f"No model of '{name}' has a control's name, so lifts and their signs are against the first, {control}."
            f" For another, add {setting('experiment.control', 'NAME')}."
        )
    for metric, column in (offline | {metric: how.column for metric, how in online.items()}).items():
        if cells[control][column] is None and any(row[column] is not None for row in cells.values()):
            history.notes.append(f"'{name}' is left out of {metric}, since its control, {control}, has no value.")
    for model in (model for model in cells if model != control):
        arm = name, model
        for metric, column in offline.items():
            if None not in (pair := (cells[control][column], cells[model][column])):
                history.add("offline", metric, arm, pair, None)
        for metric, how in online.items():
            base, other = (_measured(metric, how, cells[one], f"{where}: {one}") for one in (control, model))
            if base and other and base[0] > 0:
                error = math.sqrt(base[1] + other[1]) / base[0] or None
                share = base[1] / (base[1] + other[1]) if error else None
                history.lifts["online"][metric][arm] = Lift(other[0] / base[0] - 1, error, base=base[0], shared=share)
    if any(how.base and not how.error for how in online.values()):
        note = "Errors from counts take each impression or user as independent, so they may be too small."
        history.notes += [] if note in history.notes else [note]


def _measured(metric: str, how: Online, cells: dict[str, float | None], where: str) -> tuple[float, float] | None:
    """A model's value and its variance, which is 0 if it is not known."""
    value, size = cells[how.column], cells[how.base] if how.base else None
    is_divided = not how.is_rate or bool(how.base and model_tables.is_total(metric))
    if value is None or (is_divided and not size):
        return None
    scale = size if is_divided and size else 1
    rate = value / scale
    if how.error and (error := cells[how.error]):
        return rate, (error / scale) ** 2
    if not size or (how.is_rate and not model_tables.is_share(metric)):
        return rate, 0.0
    if how.is_rate and rate > 1:
        raise InputError(f"{where} has {value:g} in {how.column}. If that is in percent, add (%) to the heading.")
    return rate, rate * (1 - rate if rate <= 1 else 1) / size
