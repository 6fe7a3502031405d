"""Delta and Iceberg tables. Their folders also hold files that were removed, so only their logs tell the rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from abkit.read.layouts import is_delta, is_iceberg_metadata
from abkit.read.places import Place
from abkit.read.stored.access import Store, delta_options, refuse_other_hosts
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


def open_lake(place: Place, wait: float) -> StoredTable | None:
    """The table in a folder, or the one that an Iceberg metadata file describes. None for any other file."""
    if not place.is_folder and not is_iceberg_metadata(place.name):
        return None
    label, name = place.label, place.steps[-1 if place.is_folder else -3]
    location = str(place.on_disk.resolve()) if place.on_disk else label
    with talking_to(label, FIX):
        if place.is_folder and is_delta(place):
            arrow = needed("pyarrow", "delta", f"{label} is a Delta table")
            deltalake = needed("deltalake", "delta", f"{label} is a Delta table")
            table = deltalake.DeltaTable(location, storage_options=None if place.on_disk else delta_options())
            refuse_other_hosts(location, arrow.table(table.get_add_actions())["path"].to_pylist(), label)
            return Delta(name, label, False, table)
        needed("pyiceberg.io.pyarrow", "iceberg", f"{label} is an Iceberg table")
        from abkit.read.stored.iceberg import current_metadata, open_iceberg

        location += f"/metadata/{current_metadata(place)}" if place.is_folder else ""
        store = None if place.on_disk else Store.at(location, wait).files
        return Iceberg(name, label, False, open_iceberg(location, label, store))
