"""Load a table in which every row must be good, such as recommendation lists or a history."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing
from abkit.names import key, plain_name
from abkit.quoting import identifier
from abkit.read import numbers, values
from abkit.read.formats import open_file
from abkit.read.number_columns import NumberColumn, read_numbers
from abkit.read.rows import open_flat, refuse_unparsed
from abkit.read.table import Column, Reader, Table
from abkit.schema.matching import Vocabulary, known_keys, match_roles, missing_column


@dataclass(frozen=True)
class TableSpec:
    """Each entry of `required` is a role, or several joined by " or ". With `features`, other columns are kept.

    The roles in `one_unit` are compared within a row, so either all of them are percentages there or none is.
    A required role may be absent where its entry in `stand_ins` is there.
    """

    vocabulary: Vocabulary
    required: tuple[str, ...]
    numeric: tuple[str, ...] = ()
    features: bool = False
    one_unit: tuple[str, ...] = ()
    stand_ins: Mapping[str, str] = field(default_factory=dict)

    def roles_for(self, need: str) -> list[str]:
        return [*need.split(" or "), *filter(None, [self.stand_ins.get(need)])]

    def unmet(self, roles: Collection[str]) -> list[str]:
        """The entries of `required` that a table with these roles lacks."""
        return [need for need in self.required if not any(role in roles for role in self.roles_for(need))]


@dataclass(frozen=True)
class Options:
    """With `composed`, a letter and a separate accent become the accented letter, as ids from two systems need."""

    encoding: str = "utf-8"
    decimal: str | None = None
    composed: bool = False


def label_key(label: str) -> str:
    """What the spellings of one label share, whatever their letter case, Unicode form, spaces and last period."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def usual_spellings(rows: Mapping[str, int]) -> dict[str, str]:
    """For each label, the spelling of it that has the most rows."""
    usual: dict[str, str] = {}
    commonest_first = sorted(rows, key=lambda label: (-rows[label], label))
    return {label: usual.setdefault(label_key(label), label) for label in commonest_first}


def load_strict(
    engine: DuckEngine,
    name: str,
    paths: Sequence[Path],
    spec: TableSpec,
    options: Options,
    adapt: Callable[[Path, Reader], list[Table]] | None = None,
) -> set[str]:
    """Make the view `name` with a column for each role, and return the columns that the files have."""
    keys = known_keys(spec.vocabulary)
    reader = Reader(engine.connection, engine.scratch, options.encoding, lambda column: key(column) in keys)
    kinds: dict[str, set[str]] = {}
    where = ", ".join(map(str, paths))
    for path in paths:
        for table in adapt(path, reader) if adapt else open_file(path, str(path), reader):
            for column, kind in _append(engine, f"{name}_raw", table, spec, options).items():
                kinds.setdefault(column, set()).add(kind)
    if not kinds or not engine.rows(f"SELECT 1 FROM {name}_raw LIMIT 1"):
        raise InputError(f"{where}: has no rows. Export it again, or remove it.")

    sql = dict.fromkeys(spec.vocabulary, "CAST(NULL AS VARCHAR)") | {column: identifier(column) for column in kinds}
    sql |= {role: "CAST(NULL AS DOUBLE)" for role in spec.numeric if role not in kinds}
    sql |= _numbers(engine, f"{name}_raw", [role for role in spec.numeric if role in kinds], kinds, options, where)
    engine.view(name, f"SELECT {', '.join(f'{s} AS {identifier(c)}' for c, s in sql.items())} FROM {name}_raw")
    lacks = {need: f"coalesce({', '.join(spec.roles_for(need))}) IS NULL" for need in spec.required}
    empty = [f"count(CASE WHEN {condition} THEN 1 END)" for condition in lacks.values()]
    for need, rows in zip(spec.required, engine.rows(f"SELECT {', '.join(empty)} FROM {name}")[0], strict=True):
        if rows:
            shown = [role for role in spec.vocabulary if role in kinds]
            example = _example(engine, name, shown, lacks[need])
            raise InputError(
                f"{where}: {need} is empty in {rows:,} rows, such as that with {example}. Fill them in, or remove them."
            )
    _check_units(engine, f"{name}_raw", [role for role in spec.one_unit if role in kinds], kinds, where)
    return set(kinds)


def _example(engine: DuckEngine, relation: str, columns: Sequence[str], condition: str) -> str | None:
    """The cells of a row that meets the condition, by which to find it in its file."""
    for row in engine.rows(f"SELECT {', '.join(columns)} FROM {relation} WHERE {condition} ORDER BY ALL LIMIT 1"):
        cells = zip((column.removesuffix("_text") for column in columns), row, strict=True)
        return listing(f"{role} {cell}" for role, cell in cells if cell is not None) or "only other columns"
    return None


def _check_units(engine: DuckEngine, raw: str, roles: Sequence[str], kinds: dict[str, set[str]], where: str) -> None:
    """Beside 8%, a bare 0.1 may be a fraction or percentage points."""
    if cells := [f"{role}_text" for role in roles if "text" in kinds[role]]:
        percent = " OR ".join(f"contains({cell}, '%')" for cell in cells)
        plain = [f"NOT (contains({cell}, '%') OR {numbers.is_empty(cell)})" for cell in cells]
        plain += [f"{role} IS NOT NULL" for role in roles if "typed" in kinds[role]]
        if example := _example(engine, raw, cells, f"({percent}) AND ({' OR '.join(plain)})"):
            raise InputError(
                f"{where}: a row mixes percentages and plain numbers ({example}). Write {listing(roles)} alike."
            )


def _append(engine: DuckEngine, name: str, table: Table, spec: TableSpec, options: Options) -> dict[str, str]:
    """Add a table's rows, and return whether each of its columns is "typed" or "text"."""
    with open_flat([table], engine.connection) as flat:
        columns = _columns(flat.table, spec)
        if not columns:
            return {}
        cells = dict(_stored(role, column, spec, options) for role, column in columns.items())
        engine.append(name, flat.rows, flat.select(cells))
    refuse_unparsed(flat)
    return {role: "typed" if _is_typed(column) else "text" for role, column in columns.items()}


def _columns(table: Table, spec: TableSpec) -> dict[str, Column]:
    """By role. An optional table that lacks a required role has none."""
    roles = {role: names[0] for role, names in match_roles(table, spec.vocabulary, {}).items()}
    for need in spec.unmet(roles):
        if table.optional:
            return {}
        raise missing_column(table, need, f"Add one, or rename the column that holds it to {need.split()[0]}.")
    if spec.features:
        roles |= {f"x_{plain_name(name)}": name for name in table.columns if name not in roles.values()}
    return {role: table.columns[name] for role, name in roles.items()}


def _is_typed(column: Column) -> bool:
    return column.kind in ("integer", "number")


def _stored(role: str, column: Column, spec: TableSpec, options: Options) -> tuple[str, str]:
    """The name and SQL under which a column is kept. Numbers in text stay text until every file has been seen."""
    if column.kind == "list":
        column = replace(column, sql=f"array_to_string({column.sql}, '|')", kind="text")
    if role not in spec.numeric:
        label = values.label(column, values.MISSING)
        return role, f"nfc_normalize({label})" if options.composed else label
    if _is_typed(column):
        return role, f"nullif(CAST({column.sql} AS DOUBLE), 'nan')"
    return f"{role}_text", values.text(column)


def _numbers(
    engine: DuckEngine, raw: str, roles: Collection[str], kinds: dict[str, set[str]], options: Options, where: str
) -> dict[str, str]:
    """SQL for each role's numbers, which some files may hold typed and others as text."""
    columns = [NumberColumn(f"{role}_text", role, stand_alone=True) for role in roles if "text" in kinds[role]]
    read = read_numbers(engine.rows, raw, columns, options.decimal, where)
    forms = {role: [role] if "typed" in kinds[role] else [] for role in roles}
    for column in columns:
        forms[column.heading].append(read[column.cell].sql)
    return {role: f"coalesce({', '.join(forms[role])})" for role in roles}
