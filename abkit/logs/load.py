"""Read each file once, into `raw_events`."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from abkit.config.settings import Config, check_keys, names
from abkit.engine.base import Engine
from abkit.errors import InputError, listing
from abkit.logs import projection, vocabulary
from abkit.logs.find import Found, find_copies
from abkit.logs.mapping import Mapping, map_table, meaning
from abkit.logs.sources import Source
from abkit.names import key
from abkit.sources.delimited import take_rejects
from abkit.sources.formats import open_file, open_frame, reading
from abkit.sources.nested import drop_staged, flatten
from abkit.sources.table import Reader, Table
from abkit.version import VERSION


@dataclass(frozen=True)
class Loaded:
    sources: list[Source]
    copies: dict[str, str]


@dataclass(frozen=True)
class _Opened:
    source: Source
    mapping: Mapping | None = None
    stored: dict[str, str] | None = None

    def batch(self) -> object:
        """Files with equal keys are read in one scan."""
        if not self.mapping or not self.mapping.table.path:
            return self.source.id
        table = self.mapping.table
        return table.source, table.options, table.columns, self.stored


def load(
    engine: Engine, files: Sequence[Found], config: Config, known: Sequence[Source], users_optional: bool
) -> Loaded:
    """Load the files that are not among the `known` sources, or have changed since."""
    check_keys("[columns]", config.columns, vocabulary.COLUMNS)
    check_keys("[events]", config.events, [*vocabulary.EVENTS, "activity"])
    copies = find_copies([(found, meaning(found, config)) for found in files])
    stamps = {found.label: _stamp(found, config) for found in files if found.label not in copies}
    sources = [source for source in known if source.stamp and stamps.get(source.file) == source.stamp]
    pending = stamps.keys() - {source.file for source in sources}
    ids = itertools.count(max((source.id for source in known), default=0) + 1)
    configured = {key(name) for wanted in config.columns.values() for name in names(wanted)}
    reader = Reader(
        engine.connection,
        engine.scratch,
        config.input.encoding,
        lambda name: vocabulary.knows_column(name) or key(name) in configured,
    )

    def opened() -> Iterator[_Opened]:
        for found in (found for found in files if found.label in pending):
            size = found.path.stat().st_size if found.path else None
            if found.path:
                tables = open_file(found.path, found.label, reader, config.input.tables)
            else:
                tables = [open_frame(found.frame, found.label, reader)]
            if not tables:
                yield _Opened(Source(next(ids), found.label, found.label, stamps[found.label], size))
            for table in tables:
                source = Source(next(ids), found.label, table.label, stamps[found.label], size)
                yield _open(source, table, found, reader, config, users_optional)

    batch: list[_Opened] = []
    for entry in opened():
        if batch and entry.batch() != batch[0].batch():
            sources += _append(engine, batch)
            batch = []
        batch.append(entry)
        if entry.mapping and not entry.mapping.table.path:
            sources += _append(engine, batch)
            drop_staged(engine.connection)
            batch = []
    if batch:
        sources += _append(engine, batch)
    _check_columns(sources, config)
    return Loaded(sorted(sources, key=lambda source: source.label), copies)


def _stamp(found: Found, config: Config) -> str:
    if not found.path:
        return ""
    with reading([found.label]):
        file = found.path.stat()
    reading_rules = (VERSION, config.input, config.columns, config.events, config.stamp_zone, found.names)
    identity = (str(found.path.resolve()), file.st_size, file.st_mtime_ns, file.st_ctime_ns)
    return hashlib.sha256(msgspec.json.encode((reading_rules, identity))).hexdigest()


def _open(source: Source, table: Table, found: Found, reader: Reader, config: Config, users_optional: bool) -> _Opened:
    with reading([table.label]):
        flat, broken = flatten(table, reader.connection)
        [rejects] = take_rejects(reader.connection, [table])
    source = msgspec.structs.replace(source, unparsed=broken + rejects.rows, unparsed_lines=rejects.lines)
    mapping = map_table(flat, found, config, users_optional) if flat.columns else None
    if not mapping:
        skipped = [f"{table.label} is not read: it has no user column."] if flat.columns else []
        return _Opened(msgspec.structs.replace(source, inferred=skipped))
    stored = projection.stored_columns(mapping, config.stamp_zone)
    described = {"shape": mapping.shape, "roles": mapping.roles, "inferred": mapping.inferred}
    source = msgspec.structs.replace(source, found=list(flat.columns), stored=list(stored), **described)
    return _Opened(source, mapping, stored)


def _append(engine: Engine, batch: list[_Opened]) -> list[Source]:
    first = batch[0]
    if not first.mapping or not first.stored:
        return [first.source]
    tables = [entry.mapping.table for entry in batch if entry.mapping]
    with reading([table.label for table in tables]):
        engine.append("raw_events", tables, projection.select(first.mapping, first.stored, first.source.id))
        rejects = take_rejects(engine.connection, tables)
    return [
        msgspec.structs.replace(entry.source, unparsed=lost.rows, unparsed_lines=lost.lines)
        if lost.rows
        else entry.source
        for entry, lost in zip(batch, rejects, strict=True)
    ]


def _check_columns(sources: list[Source], config: Config) -> None:
    if not any(source.stored for source in sources):
        files = listing(sorted({source.file for source in sources}), 5)
        raise InputError(f"{files}: no rows with a user column. Check the export, or set columns.user_id.")
    found = sorted({column for source in sources for column in source.found})
    keys = {key(name) for column in found for name in (column, column.rpartition(".")[2])}
    for role, wanted in config.columns.items():
        if wanted and not any(key(name) in keys for name in names(wanted)):
            used = {column for source in sources for column in source.roles.get(role, [])}
            check_keys(f"columns.{role}", [name for name in names(wanted) if name not in used], found)
