"""Delta and Iceberg tables. Their folders also hold files that were removed, so only their logs tell the rows."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from abkit.errors import InputError
from abkit.read.stored.access import delta_options, file_system, refuse_other_hosts
from abkit.read.stored.base import (
    Copy,
    Kind,
    Part,
    StoredTable,
    Wanted,
    arrow_kinds,
    needed,
    save_batches,
    talking_to,
)
from abkit.urls import is_url

FIX = "Check that the table is whole, and in the place where it was written."
# How much larger a CSV is than the same rows in Parquet.
PACKING = 6


def _save(label: str, batches: Callable[[], Iterable[Any]], total: Callable[[], int] | None, stem: Path) -> Copy:
    with talking_to(label, FIX):
        path, rows = save_batches(batches(), stem)
        return Copy(path, max(total() - rows, 0) if total else 0)


@dataclass(frozen=True)
class Delta(StoredTable):
    table: Any

    def columns(self) -> dict[str, Kind]:
        return arrow_kinds(needed("pyarrow", "delta", self.label).schema(self.table.schema().to_arrow()))

    def parts(self, wanted: Wanted) -> list[Part]:
        """A rerun goes by data file, unless rows can be deleted from within one, or columns renamed."""
        import pyarrow as pa

        with talking_to(self.label, FIX):
            files = pa.table(self.table.get_add_actions()).select(["size_bytes"]).column(0).to_pylist()
            size, columns = PACKING * sum(files), [*wanted.columns]
            same = f"{self.table.metadata().id} {self.table.schema().to_json()} {columns}"
            if wanted.in_parts and not self._rewrites_files():
                data = self.table.to_pyarrow_dataset()
                return [
                    Part(
                        f"{self.label}/{fragment.path}",
                        size // len(files),
                        same,
                        partial(_save, self.label, partial(fragment.to_batches, data.schema, columns), None),
                    )
                    for fragment in data.get_fragments()
                ]
        kept = wanted.cut and wanted.cut.kept(self.columns()[wanted.cut.time])

        def batches() -> Iterable[Any]:
            return map(pa.record_batch, self.table.scan(columns, kept))

        total = self.table.count if kept else None
        return [Part(self.label, size, f"{same} {self.table.version()}", partial(_save, self.label, batches, total))]

    def _rewrites_files(self) -> bool:
        protocol = self.table.protocol()
        return bool(protocol.min_reader_version == 2 or {*(protocol.reader_features or ())} - {"timestampNtz"})


@dataclass(frozen=True)
class Iceberg(StoredTable):
    table: Any

    def columns(self) -> dict[str, Kind]:
        return arrow_kinds(self.table.schema().as_arrow())

    def parts(self, wanted: Wanted) -> list[Part]:
        from pyiceberg.io.pyarrow import ArrowScan

        with talking_to(self.label, FIX):
            kept = wanted.cut.kept(self.columns()[wanted.cut.time]) if wanted.cut else "true"
            scan = self.table.scan(kept, tuple(wanted.columns))
            tasks = sorted(scan.plan_files(), key=lambda task: task.file.file_path)
            reader = ArrowScan(self.table.metadata, self.table.io, scan.projection(), scan.row_filter)

        def part(label: str, chosen: list[Any]) -> Part:
            files = [(task.file.file_path, sorted(gone.file_path for gone in task.delete_files)) for task in chosen]

            def batches() -> Iterable[Any]:
                # Given several files, the library reads them all at once.
                return (batch for task in chosen for batch in reader.to_record_batches([task]))

            size = PACKING * sum(task.file.file_size_in_bytes for task in chosen)
            save = partial(_save, self.label, batches, self.table.scan().count if wanted.cut else None)
            return Part(label, size, f"{files} {scan.projection()}", save)

        if wanted.in_parts:
            return [part(f"{self.label}/{task.file.file_path.rpartition('/')[2]}", [task]) for task in tasks]
        return [part(self.label, tasks)]


def lake_of(thing: Any, name: str) -> StoredTable | None:
    """For a table that the caller has opened, as from a catalogue."""
    kinds: dict[str, Callable[..., StoredTable]] = {"deltalake": Delta, "pyiceberg": Iceberg}
    kind = kinds.get(type(thing).__module__.partition(".")[0])
    return kind(name, name, False, thing) if kind else None


def open_lake(location: str, label: str, name: str, names: Iterable[str], wait: float) -> StoredTable:
    """`names` are the paths of the files in the table's `_delta_log` and `metadata` folders."""
    names, in_store = [*names], is_url(location)
    with talking_to(label, FIX):
        if any(file.startswith("_delta_log") for file in names):
            arrow = needed("pyarrow", "delta", f"{label} is a Delta table")
            deltalake = needed("deltalake", "delta", f"{label} is a Delta table")
            table = deltalake.DeltaTable(location, storage_options=delta_options() if in_store else None)
            refuse_other_hosts(location, arrow.table(table.get_add_actions())["path"].to_pylist(), label)
            return Delta(name, label, False, table)
        needed("pyiceberg.io.pyarrow", "iceberg", f"{label} is an Iceberg table")
        from abkit.read.stored.iceberg import open_iceberg

        if not location.endswith(".metadata.json") and "metadata/version-hint.text" not in names:
            location = f"{location}/{_latest(names, label)}"
        store = file_system(location, wait) if in_store else None
        return Iceberg(name, label, False, open_iceberg(location, label, store))


def _latest(names: Iterable[str], label: str) -> str:
    numbered = sorted(
        (int(version[1]), name) for name in names if (version := re.match(r"metadata/v?(\d+)\b.*metadata.json$", name))
    )
    if not numbered or [number for number, _ in numbered].count(numbered[-1][0]) > 1:
        raise InputError(f"{label}: only its catalogue knows which metadata is current. Name that .metadata.json file.")
    return numbered[-1][1]


def is_lake_file(inside: str) -> bool:
    """Whether a path, seen from a folder, shows that folder to be a lake table."""
    return inside.startswith("_delta_log/") or bool(re.fullmatch(r"metadata/[^/]*\.metadata\.json", inside))


def lake_files(folder: Path) -> list[str]:
    """Empty unless the folder is a lake table. `metadata` is a common name, so a closed one shows nothing."""
    logs = [log for log in (folder / "_delta_log", folder / "metadata") if os.path.isdir(log)]
    logs = [log for log in logs if log.name == "_delta_log" or os.access(log, os.R_OK)]
    names = [f"{log.name}/{name}" for log in logs for name in os.listdir(log)]
    return names if any(map(is_lake_file, names)) else []
