"""Save a frame as a file, for the readers that take files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb

from abkit.engine.duck import quiet
from abkit.errors import InputError
from abkit.quoting import identifier
from abkit.read.formats import is_spark_frame, with_index_columns


def is_relation(thing: Any) -> bool:
    return isinstance(thing, duckdb.DuckDBPyRelation)


def save_frame(frame: Any, path: Path, label: str) -> Path:
    """As Parquet. A DuckDB relation runs on its own connection."""
    frame = with_index_columns(frame.toPandas() if is_spark_frame(frame) else frame)
    with quiet(duckdb.connect()) as connection:
        try:
            relation = frame if is_relation(frame) else connection.register("given", frame).view("given")
        except duckdb.Error:
            raise InputError(f"{label}: expected a path, or a pandas, Polars, Arrow or DuckDB frame.") from None
        try:
            # Parquet would round an id of 128 bits.
            kept = [
                f"CAST({identifier(name)} AS VARCHAR) AS {identifier(name)}"
                if "HUGEINT" in str(kind)
                else identifier(name)
                for name, kind in zip(relation.columns, relation.types, strict=True)
            ]
            relation.project(", ".join(kept)).write_parquet(str(path))
        except duckdb.Error as error:
            raise InputError(f"{label}: cannot be read ({str(error).splitlines()[0]}). Check that it runs.") from None
    return path


def save_frames(frames: Mapping[str, Any], folder: Path) -> Path:
    """Each key names a file, or a folder if its value is another dictionary."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        if not str(name).strip(".") or {*str(name)} & {*"/\\\0"}:
            raise InputError(f"'{name}' cannot name a table. Use a plain name, such as truth.")
        if isinstance(frame, Mapping):
            save_frames(frame, folder / str(name))
        else:
            save_frame(frame, folder / f"{name}.parquet", str(name))
    return folder
