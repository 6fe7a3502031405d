"""Find the tables of totals among the input, and read their cells. They are small, so they come into Python."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from abkit.clock import DAY
from abkit.config.settings import Config, names
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError
from abkit.logs import total_columns, vocabulary
from abkit.logs.find import Found
from abkit.logs.load import open_groups, profiles_of
from abkit.logs.mapping import may_be_totals, named_event, read_roles
from abkit.logs.total_columns import LABELS
from abkit.logs.totals import base_of_totals, bases
from abkit.names import plain_name
from abkit.quoting import identifier
from abkit.sources import numbers, values
from abkit.sources.delimited import take_rejects
from abkit.sources.formats import reading
from abkit.sources.nested import flatten
from abkit.sources.roles import find, match_roles
from abkit.sources.table import Table, scan
from abkit.sources.times import dates_in

MAX_ROWS = 1_000_000
SUMMING = re.compile(r"(grand |sub-?)?totals?:?|all|overall|sum", re.I)
Cells = dict[str, Any]


@dataclass(frozen=True)
class Sheet:
    table: Table
    found: Found


def find_totals(engine: DuckEngine, files: Sequence[Found], config: Config) -> tuple[list[Sheet], bool]:
    """The tables of totals, and whether there are orders beside them. There are none if any other log is there."""
    sheets, orders, others = [], False, False
    for table, found in (
        pair for group in open_groups(engine, files, config, total_columns.knows)[0] for pair in group
    ):
        with reading([table.label]):
            flat, _ = flatten([table], engine.connection)
            profiles = profiles_of(engine, flat)
            ids = match_roles(
                flat, {"user_id": vocabulary.COLUMNS["user_id"]}, _given(flat, config, ("user_id", "unit"))
            )
            if may_be_totals(ids, config) and (config.input.totals or base_of_totals(flat, profiles)):
                sheets.append(Sheet(flat, found))
            elif ids:
                roles = read_roles(flat, [found], config, profiles)[1]
                event = vocabulary.usual_event(named_event(found, config, flat.part) or "")
                buys = event in ("purchase", "refund") or ("order_id" in roles and "event" not in roles)
                orders, others = orders or buys, others or not buys
            else:
                others = others or not table.optional
    return ([] if others else sheets), orders


def _given(table: Table, config: Config, roles: Sequence[str]) -> dict[str, list[str]]:
    named = {
        role: [c for name in names(config.columns.get(role, ())) if name for c in find(table, name)[:1]]
        for role in roles
    }
    return {role: columns[:1] for role, columns in named.items() if columns}


def read_cells(engine: DuckEngine, sheet: Sheet, config: Config) -> tuple[list[Cells], list[str], list[str]]:
    """The rows, with labels by role and other cells by plain name; and the names of the numbers and of the words."""
    table, label = sheet.table, sheet.table.label
    roles = match_roles(table, LABELS, _given(table, config, [*LABELS]), "Set columns.{role} in abkit.toml.")
    roles.setdefault("experiment", total_columns.experiment_column(table.columns))
    of_role = {role: table.columns[own[0]] for role, own in roles.items() if own}
    others = {
        plain_name(n): c
        for n, c in table.columns.items()
        if c not in of_role.values() and c.kind not in ("list", "boolean")
    }
    listed = [f"{values.label(column, values.MISSING)} AS {role}" for role, column in of_role.items()]
    listed += [f"{values.number_text(column)} AS x{n}" for n, column in enumerate(others.values())]
    with reading([label]):
        query = f"SELECT {', '.join(listed)} FROM scanned WHERE {values.has_content(table)} LIMIT {MAX_ROWS + 1}"
        engine.table("totals", scan([table]).query(query))
        [rejects] = take_rejects(engine.connection, [table])
    if rejects.rows:
        raise InputError(f"{label}: line {rejects.lines[0]} does not parse. Correct it, or remove it.")
    if engine.rows("SELECT count(*) FROM totals")[0][0] > MAX_ROWS:
        raise InputError(f"{label}: has over {MAX_ROWS:,} rows of totals. Split it by experiment.")
    spelt = dict(
        zip(others, numbers.survey(engine.rows, "totals", [f"x{n}" for n in range(len(others))]).values(), strict=True)
    )
    numeric = {name: own for name, own in spelt.items() if own.bad <= own.values / 2 and own.values and not own.words}
    # A count of people or impressions is whole, so a mark in one is for thousands.
    counts = [own.either for name, own in numeric.items() if own.either and any(bases([name])) and "pct" not in name]
    implied = ("," if "." in counts[0] else ".") if counts else None
    decimal = numbers.decimal_mark(numeric, config.input.decimal or implied, label)
    chosen = {role: role for role in of_role} | _time(engine, of_role, config, label)
    for n, name in enumerate(others):
        amount = f"{numbers.number(f'x{n}', decimal)} / CASE WHEN contains(x{n}, '%') THEN 100 ELSE 1 END"
        if name in numeric and re.search("(^|_)(pct|percent)(_|$)", name):
            amount = _percentage(engine, f"x{n}", decimal)
        chosen[f"x_{name}"] = amount if name in numeric else f"x{n}"
        if name in numeric and spelt[name].bad:
            [(odd,)] = engine.rows(
                f"SELECT min(x{n}) FROM totals WHERE {amount} IS NULL AND NOT {numbers.is_empty(f'x{n}')}"
            )
            raise InputError(f"{label}: {name} holds '{odd[:60]}', which is not a number. Correct it.")
    found = engine.rows(
        f"SELECT {', '.join(f'{sql} AS {identifier(name)}' for name, sql in chosen.items())} FROM totals"
    )
    return (
        [dict(zip(chosen, row, strict=True)) for row in found],
        [*numeric],
        [name for name in others if name not in numeric],
    )


def _percentage(engine: DuckEngine, cell: str, decimal: str) -> str:
    """Under a heading with %, 3 is 3%. But 0.52 may be 0.52% or 52%, so with no value above 1 it is NaN."""
    amount = numbers.number(cell, decimal)
    [(largest,)] = engine.rows(f"SELECT max(abs({amount})) FROM totals WHERE NOT contains({cell}, '%')")
    return f"{amount} / 100" if not largest or largest > 1 else f"CASE WHEN {amount} IS NOT NULL THEN 'nan'::DOUBLE END"


def _time(engine: DuckEngine, roles: dict[str, Any], config: Config, label: str) -> dict[str, str]:
    """`day` counts from 1970 or from the start. `time` is the cell itself, which may be a word such as Total."""
    if not (role := next((name for name in ("timestamp", "elapsed") if name in roles), None)):
        return {}
    number = f"TRY_CAST(regexp_replace({role}, '(?i)^day ', '') AS DOUBLE)"
    rows = f"(SELECT {role} FROM totals WHERE NOT regexp_full_match({role}, '(?i){SUMMING.pattern}'))"
    if engine.rows(f"SELECT max(coalesce({number}, 1e9)) < 5000 FROM {rows}")[0][0]:
        return {"time": role, "elapsed": number, "day": f"CAST(ceil({number}) AS INTEGER)"}
    serial = f"TRY_CAST({role} AS INTEGER)"
    as_date = f"CAST(DATE '1899-12-30' + {serial} AS VARCHAR)"
    stamp = f"CASE WHEN {serial} BETWEEN 20000 AND 80000 THEN {as_date} ELSE {role} END"
    if not (time := dates_in(engine.rows, rows, f"({stamp})", config.input.date_order, label)):
        raise InputError(f"{label}: its date column holds no dates. Write them like 2026-01-31.")
    return {"time": role, "day": f"CAST({time} // {DAY} AS INTEGER)"}
