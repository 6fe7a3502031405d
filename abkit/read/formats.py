"""Choose the reader for a file or a frame, and turn its failures into messages."""

import codecs
import csv
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from abkit.engine.changes import watch
from abkit.errors import InputError
from abkit.quoting import identifier, literal
from abkit.read import text
from abkit.read.delimited import cut_off, open_delimited, wrong_encoding
from abkit.read.nested import open_json
from abkit.read.table import MAX_LINE_BYTES, Column, Kind, Reader, Table, describe, scan

JSON = {".json", ".jsonl", ".ndjson"}
PARQUET = {".parquet", ".pq", ".parq"}
WORKBOOK = {".xlsx", ".xlsm", ".xls", ".ods"}
DATABASE = {".duckdb", ".ddb", ".db", ".db3", ".sqlite", ".sqlite3"}
LOOSE_TEXT = {".txt", ".log"}
KNOWN = {".csv", ".tsv", ".tab", ".psv"} | LOOSE_TEXT | JSON | PARQUET | WORKBOOK | DATABASE
# First bytes in lower case, the suffixes under which they are expected, and what to say under any other.
OTHER_FORMATS: tuple[tuple[tuple[bytes, ...], set[str], str], ...] = (
    ((b"<!doctype html", b"<html", b"<head", b"<table"), set(), "a saved web page, not data. Download the raw file"),
    (
        (b"sqlite format 3",),
        set(),
        "a SQLite database. As a log, its name must end in .sqlite; for other input, export CSV",
    ),
    ((b"version https://git-lfs",), set(), "a Git LFS pointer, not data. Run git lfs pull"),
    ((b"%pdf-",), set(), "a PDF, not data. Export the rows as CSV"),
    ((b"pk\x03\x04",), WORKBOOK, "a zip archive or a workbook. Unzip it, or end its name in .xlsx"),
    ((b"\xd0\xcf\x11\xe0",), WORKBOOK, "an Excel workbook. End its name in .xls"),
    ((b"par1\x15",), PARQUET, "a Parquet file. End its name in .parquet"),
    ((b"\x1f\x8b",), {".gz", ".gzip"}, "compressed with gzip. Add .gz to its name"),
)


def extension(path: Path) -> str:
    """The suffix that tells the format, under any that tells the compression."""
    return (path.with_suffix("") if path.suffix.lower() in text.COMPRESSION else path).suffix.lower()


def is_readable(path: Path) -> bool:
    return extension(path) in KNOWN or (not extension(path) and path.suffix.lower() in text.COMPRESSION)


def expected_bytes(path: Path) -> int:
    """Roughly the memory that an analysis of a file takes, as measured on simulated logs."""
    packed = path.suffix.lower() in {*text.COMPRESSION, *PARQUET, *WORKBOOK, *DATABASE}
    with reading([str(path)]):
        return path.stat().st_size * (25 if packed else 4)


@contextmanager
def reading(labels: Sequence[str]) -> Iterator[None]:
    """Name the file and the cause when opening or scanning it fails."""
    try:
        yield
    except UnicodeError:
        raise wrong_encoding(labels[0]) from None
    except text.DAMAGE:
        raise cut_off(labels[0]) from None
    except OSError as error:
        raise InputError(f"{labels[0]}: cannot read ({error.strerror}). Check the file and its permissions.") from None
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        label = next((label for label in labels if label in str(error)), labels[0])
        if "maximum_object_size" in str(error):
            raise InputError(f"{label}: a row is over {MAX_LINE_BYTES:,} bytes. Save one event to a line.") from None
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"{label}: is cut off, damaged or mixes line ends ({cause}). Export it again.") from None


@contextmanager
def reading_in_place(paths: Sequence[str]) -> Iterator[None]:
    """Name the file when a later scan of it fails, and refuse a result from files that changed between scans."""

    def versions() -> list[object]:
        return [(stat.st_size, stat.st_mtime_ns) if os.path.exists(p) and (stat := os.stat(p)) else None for p in paths]

    def refuse_changes() -> None:
        for path, old, new in zip(paths, before, versions(), strict=True):
            if old != new:
                raise InputError(f"{path}: changed while it was read. Run abkit again once the export has finished.")

    before = versions()
    try:
        yield
    except duckdb.Error as error:
        refuse_changes()
        if not paths or type(error) not in (duckdb.Error, duckdb.InvalidInputException, duckdb.IOException):
            raise
        if type(error) is duckdb.IOException and not any(Path(path).name in str(error) for path in paths):
            raise
        with reading(paths):
            raise
    refuse_changes()


def open_file(path: Path, label: str, reader: Reader, tables: Sequence[str] = ()) -> list[Table]:
    """The tables in a file: none if it is empty, and one for each sheet or database table."""
    watch(path)
    with reading([label]):
        if not path.stat().st_size:
            return []
        _refuse_other_formats(path, label)
        if extension(path) in PARQUET:
            return [_typed(Table(label, {}, "read_parquet", path), reader)]
        if extension(path) in WORKBOOK:
            return _sheets(path, label, reader)
        if extension(path) in DATABASE:
            return _database(path, label, reader, tables)
        first = text.first_character(path, reader.encoding)
        if first == "{" or (first and extension(path) in JSON):
            return [open_json(path, label, reader)]
        table = open_delimited(path, label, reader)
        return [replace(table, optional=extension(path) in LOOSE_TEXT)] if table else []


def _refuse_other_formats(path: Path, label: str) -> None:
    """Say what a file is, where its first bytes show that its name misleads."""
    with path.open("rb") as file:
        start = file.read(400).removeprefix(codecs.BOM_UTF8).lstrip().lower()
    for marks, suffixes, finding in OTHER_FORMATS:
        if start.startswith(marks) and not {extension(path), path.suffix.lower()} & suffixes:
            raise InputError(f"{label}: is {finding}.")


def open_frame(frame: Any, label: str, reader: Reader) -> Table:
    """A pandas, Polars or Arrow frame, which the engine scans in place, or a Spark DataFrame."""
    name = f"frame_{uuid.uuid4().hex}"
    if is_spark_frame(frame):
        kinds: dict[str, Kind] = {"timestamp": "instant", "timestamp_ntz": "time", "date": "time"}
        flat = [(column, kind) for column, kind in frame.dtypes if "<" not in kind]
        columns = {column: Column(identifier(column), kinds.get(kind, "text")) for column, kind in flat}
        columns |= {column: _spark_float(identifier(column)) for column, kind in flat if kind in ("double", "float")}
        return Table(label, columns, name, frame=frame)
    frame = with_index_columns(frame)
    try:
        reader.connection.register(name, frame)
    except duckdb.Error:
        raise InputError(f"{label}: expected a path, or a pandas, Polars, Arrow or Spark frame.") from None
    return _typed(Table(label, {}, name), reader)


def _spark_float(value: str) -> Column:
    """Spark writes ten million as 1.0E7, which would match no id that is stored as a whole number."""
    is_whole = f"{value} = floor({value}) AND abs({value}) < 1e16"
    whole = f"CAST(CAST({value} AS BIGINT) AS VARCHAR) || '.0'"
    return Column(f"(CASE WHEN {is_whole} THEN {whole} ELSE CAST({value} AS VARCHAR) END)", "number")


def with_index_columns(frame: Any) -> Any:
    """A named index of pandas becomes columns."""
    return frame.reset_index() if any(getattr(getattr(frame, "index", None), "names", ())) else frame


def is_spark_frame(frame: Any) -> bool:
    return type(frame).__module__.startswith("pyspark.sql")


def _typed(table: Table, reader: Reader) -> Table:
    columns = describe(reader.connection, scan([table]).relation)
    for name, column in columns.items():
        if column.kind == "text" and name.lower().endswith(("properties", "params")):
            columns[name] = replace(column, kind="nested")
    return replace(table, columns=columns)


def _sheets(path: Path, label: str, reader: Reader) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    tables = []
    try:
        workbook = CalamineWorkbook.from_path(str(path))
        for name in workbook.sheet_names:
            copy = reader.scratch / uuid.uuid4().hex
            with copy.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(
                    [cell_text(cell) for cell in row] for row in workbook.get_sheet_by_name(name).to_python()
                )
            if table := open_delimited(copy, f"{label} [{name}]", replace(reader, encoding="utf-8")):
                tables.append(replace(table, part=name))
    except CalamineError:
        raise cut_off(label) from None
    return [replace(table, optional=len(tables) > 1) for table in tables]


def cell_text(value: object) -> object:
    """A number's text. Three decimals get a fourth, so that no later step takes the point for a thousands mark."""
    if not isinstance(value, float):
        return value
    if value.is_integer():
        return int(value)
    return f"{value!r}0" if len(repr(value).partition(".")[2]) == 3 else repr(value)


def _database(path: Path, label: str, reader: Reader, wanted: Sequence[str]) -> list[Table]:
    alias = f"input_{uuid.uuid4().hex}"
    reader.connection.execute(f"ATTACH {literal(str(path.resolve()))} AS {alias} (TYPE duckdb, READ_ONLY)")
    listed = "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_catalog = ?"
    catalogue = sorted(reader.connection.execute(listed, [alias]).fetchall())
    if any(name == "abkit_format" for _, name, _ in catalogue):
        raise InputError(f"{label}: is a database that abkit wrote. Pass it as --db, or move it away from the logs.")
    if missing := set(wanted) - {name for _, name, _ in catalogue}:
        raise InputError(f"{label}: has no table {min(missing)}. Correct input.tables in abkit.toml.")
    chosen = [(schema, name) for schema, name, kind in catalogue if (name in wanted if wanted else kind != "VIEW")]
    tables, optional = [], len(chosen) > 1 and not wanted
    for schema, name in chosen:
        source = f"{alias}.{identifier(schema)}.{identifier(name)}"
        tables.append(_typed(Table(f"{label} [{name}]", {}, source, part=name, optional=optional), reader))
    return tables
