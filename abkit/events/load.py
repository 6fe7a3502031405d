"""Read each file once, into `raw_events`."""

import hashlib
import itertools
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from abkit.config.settings import Config, check_keys, names
from abkit.engine.base import Engine
from abkit.engine.scan import Scan
from abkit.errors import NotUnderstood, listing
from abkit.events import projection
from abkit.events.sources import Source
from abkit.names import key
from abkit.read.delimited import take_rejects
from abkit.read.find import Found, find_copies
from abkit.read.formats import open_file, open_frame, reading
from abkit.read.nested import drop_staged, flatten
from abkit.read.table import Reader, Table, scan
from abkit.schema import vocabulary
from abkit.schema.mapping import Mapping, map_table, meaning, path_says
from abkit.schema.profile import profile
from abkit.schema.times import Profiles
from abkit.version import VERSION

# Parquet files of this size on average are read in place. Smaller ones cost more to open again than to copy.
LINKED_BYTES = 2_000_000


@dataclass(frozen=True)
class Loaded:
    """`linked` names the files that are read in place, and so for as long as the engine is open."""

    sources: list[Source]
    copies: dict[str, str]
    linked: list[str]
    # The rows that were too late to be fetched.
    left: int = 0


Group = list[tuple[Table, Found]]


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
    fetched, left = fetch([found for found in files if found.label in pending], engine.scratch)
    groups, empty = open_groups(engine, fetched, config)
    sources += [Source(next(ids), found.label, found.label, stamps[found.label], _size(found)) for found in empty]
    linked = []
    for group in groups:
        fresh = [
            Source(next(ids), found.label, table.label, stamps[found.label], _size(found)) for table, found in group
        ]
        added, in_place = _load_group(engine, group, fresh, config, users_optional)
        sources += added
        linked += [source.file for source in added if in_place]
    _check_columns(sources, config)
    return Loaded(sorted(sources, key=lambda source: source.label), copies, linked, left)


def fetch(files: Sequence[Found], scratch: Path) -> tuple[list[Found], int]:
    """The files, with a copy of each stored part, and the rows that were left at their source."""
    copies = {own.label: own.part.save(scratch / uuid.uuid4().hex) for own in files if own.part}
    fetched = [replace(own, path=copies[own.label].path) if own.part else own for own in files]
    return fetched, sum(copy.left for copy in copies.values())


def open_groups(
    engine: Engine, files: Sequence[Found], config: Config, knows: Callable[[str], bool] = vocabulary.knows_column
) -> tuple[list[Group], list[Found]]:
    """The files' tables in groups that are alike, and the files that are empty."""
    configured = {key(name) for wanted in config.columns.values() for name in names(wanted)}
    reader = Reader(
        engine.connection,
        engine.scratch,
        config.input.encoding,
        lambda name: knows(name) or key(name) in configured,
    )
    groups: dict[object, Group] = defaultdict(list)
    empty = []
    for found in files:
        if found.path:
            own = replace(reader, encoding=found.encoding or reader.encoding)
            tables = open_file(found.path, found.label, own, config.input.tables)
            tables = [replace(table, optional=True) for table in tables] if found.optional else tables
        else:
            tables = [open_frame(found.frame, found.label, reader)]
        empty += [] if tables else [found]
        for table in tables:
            groups[_likeness(table, found, config)].append((table, found))
    return list(groups.values()), empty


def _size(found: Found) -> int | None:
    return found.path.stat().st_size if found.path else None


def profiles_of(engine: Engine, table: Table) -> Profiles:
    return lambda names: profile(engine.connection, table, [name for name in names if name in table.columns])


def _likeness(table: Table, found: Found, config: Config) -> object:
    """Tables with the same likeness are mapped once, and read in one scan."""
    if not table.path:
        return table.label, table.source
    columns = tuple(table.columns.items())
    return table.source, table.options, table.optional, columns, table.first_keys, path_says(found, table.part, config)


def _stamp(found: Found, config: Config) -> str:
    identity: object = found.part and found.part.version
    if found.path:
        with reading([found.label]):
            file = found.path.stat()
        identity = (str(found.path.resolve()), file.st_size, file.st_mtime_ns, file.st_ctime_ns)
    if not identity:
        return ""
    reading_rules = (
        VERSION,
        config.input,
        config.columns,
        config.events,
        config.stamp_zone,
        found.names,
        found.branch if config.input.variant_from else "",
    )
    return hashlib.sha256(msgspec.json.encode((reading_rules, identity))).hexdigest()


def _load_group(
    engine: Engine, group: Group, fresh: list[Source], config: Config, users_optional: bool
) -> tuple[list[Source], bool]:
    """The sources, and whether their rows were left in place."""
    tables, in_place = [table for table, _ in group], False
    with reading([table.label for table in tables]):
        flat, broken = flatten(tables, engine.connection)
        # Staging has counted the lines that do not parse, and a look at the values would count them again.
        staged = None if flat.path else take_rejects(engine.connection, tables)
        files, profiles = [found for _, found in group], profiles_of(engine, flat)
        mapping = map_table(flat, files, config, users_optional, profiles) if flat.columns else None
        if mapping:
            stored, rows = projection.stored_columns(mapping, config.stamp_zone), scan(tables if flat.path else [flat])
            in_place = _reads_quickly(mapping, stored, fresh, config)
            filled = in_place and _is_never_empty(engine, rows, mapping)
            select = projection.select(mapping, stored, fresh[0].id, filled)
            (engine.link if in_place else engine.append)("raw_events", rows, select)
        rejects = staged or take_rejects(engine.connection, tables)
    drop_staged(engine.connection)
    sources = []
    for source, unparsed, lost in zip(fresh, broken, rejects, strict=True):
        described: dict[str, Any] = {"unparsed": unparsed + lost.rows, "unparsed_lines": lost.lines}
        if mapping:
            described |= {"shape": mapping.shape, "roles": mapping.roles, "inferred": mapping.inferred}
            described |= {"found": list(flat.columns), "stored": list(stored), "preset": mapping.table.preset}
        elif flat.columns:
            described["inferred"] = [f"{source.label} is not read: it has no user column."]
        sources.append(msgspec.structs.replace(source, **described))
    return sources, in_place


def _reads_quickly(mapping: Mapping, stored: dict[str, str], sources: list[Source], config: Config) -> bool:
    """Whether these are large Parquet files whose rows need no parsing, and no time zone."""
    large = sum(source.bytes or 0 for source in sources) >= LINKED_BYTES * len(sources)
    typed = ("instant", "time") if config.stamp_zone == "UTC" else ("instant",)
    times = all(mapping.table.columns[name].kind in typed for name in mapping.roles.get("timestamp", ()))
    return mapping.table.source == "read_parquet" and large and times and "slot" not in stored


def _is_never_empty(engine: Engine, rows: Scan, mapping: Mapping) -> bool:
    """If one column is always filled, no query needs to read the others to skip empty rows."""
    column = mapping.table.columns[mapping.roles.get("timestamp", [next(iter(mapping.table.columns))])[0]]
    return not engine.connection.execute(rows.query(f"FROM scanned WHERE {column.sql} IS NULL LIMIT 1")).fetchall()


def _check_columns(sources: list[Source], config: Config) -> None:
    if not any(source.stored for source in sources):
        files = listing(sorted({source.file for source in sources}), 5)
        raise NotUnderstood(f"{files}: no rows with a user column. Check the export, or set columns.user_id.")
    found = sorted({column for source in sources for column in source.found})
    keys = {key(name) for column in found for name in (column, column.rpartition(".")[2])}
    for role, wanted in config.columns.items():
        if wanted and not any(key(name) in keys for name in names(wanted)):
            used = {column for source in sources for column in source.roles.get(role, [])}
            check_keys(f"columns.{role}", [name for name in names(wanted) if name not in used], found)
