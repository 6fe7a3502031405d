"""Folders in which a log says which files count: Delta, Iceberg and Hudi tables, and the output of a Spark stream."""

import json
import re
from dataclasses import dataclass
from urllib.parse import unquote

from abkit.errors import InputError
from abkit.read.places import Place

ICEBERG_METADATA = ".metadata.json"


def is_delta(folder: Place) -> bool:
    return bool(folder.files_in("_delta_log"))


def iceberg_files(folder: Place) -> list[Place]:
    """The files in its `metadata`, if the folder is an Iceberg table."""
    files = folder.files_in("metadata")
    return files if any(is_iceberg_metadata(file.name) for file in files) else []


def is_iceberg_metadata(name: str) -> bool:
    return name.removesuffix(".gz").endswith(ICEBERG_METADATA)


def is_lake(folder: Place) -> bool:
    return is_delta(folder) or bool(iceberg_files(folder))


def refuse_hudi(folder: Place) -> None:
    if folder.files_in(".hoodie"):
        raise InputError(f"{folder.label}: is a Hudi table, which abkit cannot read. Export its rows as Parquet.")


@dataclass(frozen=True)
class Stream:
    """The names of the files that a Spark stream has `committed` to its `folder`. Each name is unique to its task."""

    folder: Place
    committed: frozenset[str]

    def abandoned(self, file: Place) -> bool:
        return file.name.startswith("part-") and file.name not in self.committed


def stream_in(folder: Place) -> Stream | None:
    """Each batch has a file of its number. Now and then, one named N.compact stands for all up to N."""
    files = folder.files_in("_spark_metadata")
    batches = {int(match[1]): file for file in files if (match := re.fullmatch(r"(\d+)(\.compact)?", file.name))}
    if not batches:
        return None
    first = max((number for number, file in batches.items() if file.name.endswith(".compact")), default=0)
    names: set[str] = set()
    for number in range(first, max(batches) + 1):
        if number not in batches:
            raise InputError(f"{folder.label}: _spark_metadata lacks batch {number}. Copy the folder again.")
        for entry in _entries(batches[number]):
            name = unquote(entry["path"]).rpartition("/")[2]
            (names.add if entry.get("action", "add") == "add" else names.discard)(name)
    return Stream(folder, frozenset(names))


def _entries(batch: Place) -> list[dict[str, str]]:
    version, *lines = batch.read().splitlines() or [b""]
    try:
        entries = [json.loads(line) for line in lines if line.strip()]
    except ValueError:
        entries = [{}]
    if version.strip() != b"v1" or not all(isinstance(entry, dict) and "path" in entry for entry in entries):
        raise InputError(f"{batch.label}: is no list of a Spark stream's files. Copy the folder again.")
    return entries
