"""The cells of a table of totals. It is small, so they come into Python."""

import re
from typing import Any

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError
from abkit.names import plain_name
from abkit.quoting import identifier
from abkit.read import numbers, values
from abkit.read.delimited import take_rejects
from abkit.read.formats import reading
from abkit.read.table import scan
from abkit.schema import total_columns
from abkit.schema.matching import match_roles
from abkit.schema.total_columns import LABELS
from abkit.schema.totals import bases
from abkit.totals.dates import day_columns
from abkit.totals.sheets import Sheet, given_roles

MAX_ROWS = 1_000_000
Cells = dict[str, Any]


def read_cells(engine: DuckEngine, sheet: Sheet, config: Config) -> tuple[list[Cells], list[str], list[str]]:
    """The rows, with labels by role and other cells by plain name; and the names of the numbers and of the words."""
    table, label = sheet.table, sheet.table.label
    roles = match_roles(table, LABELS, given_roles(table, config, [*LABELS]), "Set columns.{role} in abkit.toml.")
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
    chosen = {role: role for role in of_role} | day_columns(engine, of_role, config, label)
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
