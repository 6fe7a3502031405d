"""Load a table in which every row must be good, such as recommendation lists or a history."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing
from abkit.names import key, plain_name
from abkit.quoting import identifier, literal
from abkit.read import numbers, values
from abkit.read.delimited import take_rejects
from abkit.read.formats import open_file, reading
from abkit.read.nested import drop_staged, flatten
from abkit.read.table import Reader, Table, scan
from abkit.schema.matching import Vocabulary, known_keys, match_roles, missing_column


@dataclass(frozen=True)
class Schema:
    """Each entry of `required` is a role, or several joined by " or ". With `features`, other columns are kept.

    The roles in `one_unit` are compared within a row, so either all of them are percentages there or none is.
    """

    vocabulary: Vocabulary
    required: tuple[str, ...]
    numeric: tuple[str, ...] = ()
    features: bool = False
    one_unit: tuple[str, ...] = ()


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
    schema: Schema,
    options: Options,
    adapt: Callable[[Path, Reader], list[Table]] | None = None,
) -> set[str]:
    """Make the view `name` with a column for each role, and return the columns that the files have."""
    keys = known_keys(schema.vocabulary)
    reader = Reader(engine.connection, engine.scratch, options.encoding, lambda column: key(column) in keys)
    kinds: dict[str, set[str]] = {}
    where = ", ".join(map(str, paths))
    for path in paths:
        for table in adapt(path, reader) if adapt else open_file(path, str(path), reader):
            for column, kind in _append(engine, f"{name}_raw", table, schema, options).items():
                kinds.setdefault(column, set()).add(kind)
    if not kinds or not engine.rows(f"SELECT 1 FROM {name}_raw LIMIT 1"):
        raise InputError(f"{where}: has no rows. Export it again, or remove it.")

    sql = dict.fromkeys(schema.vocabulary, "CAST(NULL AS VARCHAR)") | {column: identifier(column) for column in kinds}
    sql |= {role: "CAST(NULL AS DOUBLE)" for role in schema.numeric if role not in kinds}
    sql |= _numbers(engine, f"{name}_raw", [role for role in schema.numeric if role in kinds], kinds, options, where)
    engine.view(name, f"SELECT {', '.join(f'{s} AS {identifier(c)}' for c, s in sql.items())} FROM {name}_raw")
    empty = [f"count(CASE WHEN coalesce({need.replace(' or ', ', ')}) IS NULL THEN 1 END)" for need in schema.required]
    for need, rows in zip(schema.required, engine.rows(f"SELECT {', '.join(empty)} FROM {name}")[0], strict=True):
        if rows:
            shown = [role for role in schema.vocabulary if role in kinds]
            example = _example(engine, name, shown, f"coalesce({need.replace(' or ', ', ')}) IS NULL")
            raise InputError(
                f"{where}: {need} is empty in {rows:,} rows, such as that with {example}. Fill them in, or remove them."
            )
    _check_units(engine, f"{name}_raw", [role for role in schema.one_unit if role in kinds], kinds, where)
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


def _append(engine: DuckEngine, name: str, table: Table, schema: Schema, options: Options) -> dict[str, str]:
    with reading([table.label]):
        flat, [broken] = flatten([table], engine.connection)
        roles = {role: found[0] for role, found in match_roles(flat, schema.vocabulary, {}).items()}
        for need in schema.required:
            if roles.keys().isdisjoint(need.split(" or ")):
                if table.optional:
                    return {}
                raise missing_column(flat, need, f"Add one, or rename the column that holds it to {need.split()[0]}.")
        if schema.features:
            roles |= {f"x_{plain_name(column)}": column for column in flat.columns if column not in roles.values()}
        cells = {role: flat.columns[column] for role, column in roles.items()}
        stored, kinds = [], {}
        for role, cell in cells.items():
            if cell.kind == "list":
                cell = replace(cell, sql=f"array_to_string({cell.sql}, '|')", kind="text")
            kinds[role] = "typed" if cell.kind in ("integer", "number") else "text"
            if role in schema.numeric:
                typed = kinds[role] == "typed"
                stored.append(
                    f"nullif(CAST({cell.sql} AS DOUBLE), 'nan') AS {role}"
                    if typed
                    else f"{values.text(cell)} AS {role}_text"
                )
            else:
                label = values.label(cell, values.MISSING)
                stored.append(f"{f'nfc_normalize({label})' if options.composed else label} AS {identifier(role)}")
        engine.append(name, scan([flat]), f"SELECT {', '.join(stored)} FROM scanned WHERE {values.has_content(flat)}")
        [rejects] = take_rejects(engine.connection, [table])
    drop_staged(engine.connection)
    if broken or rejects.rows:
        line = f", such as line {rejects.lines[0]}" if rejects.lines else ""
        raise InputError(f"{table.label}: {broken + rejects.rows:,} rows do not parse{line}. Correct or remove them.")
    return kinds


def _numbers(
    engine: DuckEngine, raw: str, roles: Collection[str], kinds: dict[str, set[str]], options: Options, where: str
) -> dict[str, str]:
    surveyed = numbers.survey(engine.rows, raw, [f"{role}_text" for role in roles if "text" in kinds[role]])
    spellings = {name.removesuffix("_text"): spelling for name, spelling in surveyed.items()}
    decimal = numbers.decimal_mark(spellings, options.decimal, where)
    sql = {}
    for role in roles:
        forms = [role] if "typed" in kinds[role] else []
        if spelling := spellings.get(role):
            number = numbers.number(f"{role}_text", decimal if spelling.unusual else None)
            scale = f" / CASE WHEN contains({role}_text, '%') THEN 100 ELSE 1 END" if spelling.unusual else ""
            forms.append(number + scale)
            if spelling.bad:
                bad = f"{forms[-1]} IS NULL AND NOT {numbers.is_empty(f'{role}_text')}"
                [(example,)] = engine.rows(f"SELECT min({role}_text) FROM {raw} WHERE {bad}")
                raise InputError(f"{where}: {role} holds {literal(example[:60])}, which is not a number. Correct it.")
        sql[role] = f"coalesce({', '.join(forms)})"
    return sql
