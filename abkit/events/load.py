"""Read each file once, into `raw_events`."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from abkit.config.settings import Config, check_keys, names
from abkit.engine.base import Cluster, Engine
from abkit.engine.scan import Scan
from abkit.errors import NotUnderstood, listing
from abkit.events import projection
from abkit.events.remote import load_remotely
from abkit.events.sources import Source
from abkit.events.survey import Opened, Survey
from abkit.names import key
from abkit.read.find import Found, find_copies
from abkit.read.formats import reading
from abkit.read.nested import drop_staged
from abkit.read.rows import open_flat
from abkit.read.table import Rejects
from abkit.schema.mapping import Mapping
from abkit.schema.paths import meaning
from abkit.schema.resolve import Schema
from abkit.version import VERSION

# Parquet files of this size on average are read in place. Smaller ones cost more to open again than to copy.
LINKED_BYTES = 2_000_000
NONE_LOST = Rejects(0, [])


@dataclass(frozen=True)
class Loaded:
    """`linked` names the files that are read in place, and so for as long as the engine is open."""

    sources: list[Source]
    copies: dict[str, str]
    linked: list[str]
    # The rows that were too late to be fetched.
    left: int = 0


@dataclass(frozen=True)
class Pending:
    """The `files` to read, and the `kept` sources of the others. `copies` maps each byte-identical file to another."""

    files: list[Found]
    kept: list[Source]
    stamps: dict[str, str]
    copies: dict[str, str]
    first_id: int


def find_pending(engine: Engine, files: Sequence[Found], config: Config, known: Sequence[Source]) -> Pending:
    """The files that are not among the `known` sources, or have changed since."""
    copies = find_copies([(file, meaning(file, config)) for file in files], engine.each)
    stamps = {file.label: _stamp(file, config) for file in files if file.label not in copies}
    kept = [source for source in known if source.stamp and stamps.get(source.file) == source.stamp]
    labels = stamps.keys() - {source.file for source in kept}
    first_id = max((source.id for source in known), default=0) + 1
    return Pending([file for file in files if file.label in labels], kept, stamps, copies, first_id)


def load(engine: Engine, pending: Pending, opened: Survey, schema: Schema, config: Config) -> Loaded:
    ids = itertools.count(pending.first_id)

    def source_of(file: Found, label: str) -> Source:
        return Source(next(ids), file.label, label, pending.stamps[file.label], _size(file))

    sources = [*pending.kept, *(source_of(file, file.label) for file in opened.empty)]
    linked = []
    for group, mapping in zip(opened.groups, schema.mappings, strict=True):
        fresh = [source_of(file, table.label) for table, file in zip(group.tables, group.profile.files, strict=True)]
        added, in_place = _load_group(engine, group, mapping, fresh, config)
        sources += added
        linked += [source.file for source in added if in_place]
    drop_staged(engine.reader.connection)
    _check_columns(sources, config)
    return Loaded(sorted(sources, key=lambda source: source.label), pending.copies, linked, opened.left)


def _size(file: Found) -> int | None:
    return file.path.stat().st_size if file.path else None


def _stamp(file: Found, config: Config) -> str:
    identity: object = file.part and file.part.version
    if file.path:
        with reading([file.label]):
            status = file.path.stat()
        identity = (str(file.path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if not identity:
        return ""
    reading_rules = (
        VERSION,
        config.input,
        config.columns,
        config.events,
        config.stamp_zone,
        file.names,
        file.branch if config.input.variant_from else "",
    )
    return hashlib.sha256(msgspec.json.encode((reading_rules, identity))).hexdigest()


def _load_group(
    engine: Engine, group: Opened, mapping: Mapping | None, fresh: list[Source], config: Config
) -> tuple[list[Source], bool]:
    """The sources, and whether their rows were left in place."""
    flat = group.profile.table
    in_place = False
    described: dict[str, Any] = {}
    stored = projection.stored_columns(mapping, config.stamp_zone) if mapping else {}
    if group.types is not None and isinstance(engine, Cluster):
        select = mapping and projection.select(mapping, stored, fresh[0].id, False)
        unparsed = load_remotely(engine, "raw_events", group, select, config) if select else [NONE_LOST] * len(fresh)
    else:
        with open_flat(group.tables if flat.path else [flat], engine.reader.connection) as opened:
            if mapping:
                in_place = _reads_quickly(mapping, stored, fresh, config)
                filled = in_place and _is_never_empty(engine, opened.rows, mapping)
                select = projection.select(mapping, stored, fresh[0].id, filled)
                (engine.link if in_place else engine.append)("raw_events", opened.rows, select)
        unparsed = opened.unparsed
    if mapping:
        described = {"shape": mapping.shape, "roles": mapping.roles, "inferred": mapping.notes}
        described |= {"found": list(flat.columns), "stored": list(stored), "preset": mapping.table.preset}
        described |= {"choices": mapping.choices, "day_numbers": mapping.day_numbers}
    sources = []
    for source, lost in zip(fresh, unparsed, strict=True):
        if flat.columns and not mapping:
            described = {"inferred": [f"{source.label} is not read: it has no user column."]}
        sources.append(msgspec.structs.replace(source, unparsed=lost.rows, unparsed_lines=lost.lines, **described))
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
    return not engine.reader.rows(rows.query(f"FROM scanned WHERE {column.sql} IS NULL LIMIT 1"))


# These roles are looked for once the catalogue has been read.
MAY_BE_OF_ITEMS = ("duration", "creator")


def _check_columns(sources: list[Source], config: Config) -> None:
    if not any(source.stored for source in sources):
        files = listing(sorted({source.file for source in sources}), 5)
        raise NotUnderstood(f"{files}: no rows with a user column. Check the export, or set columns.user_id.")
    columns = sorted({column for source in sources for column in source.found})
    keys = {key(name) for column in columns for name in (column, column.rpartition(".")[2])}
    for role, wanted in config.columns.items():
        if role not in MAY_BE_OF_ITEMS and names(wanted) and not any(key(name) in keys for name in names(wanted)):
            used = {column for source in sources for column in source.roles.get(role, [])}
            check_keys(f"columns.{role}", [name for name in names(wanted) if name not in used], columns)
