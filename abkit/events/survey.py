"""Open the files, and profile each group of tables that are alike."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.read.find import Found
from abkit.read.formats import open_file, open_frame, reading
from abkit.read.lists import exploded
from abkit.read.nested import flatten
from abkit.read.table import Reader, Table, scan
from abkit.schema.lists import list_of_events, pairs_to_compare
from abkit.schema.paths import path_says
from abkit.schema.profile import Profile, profile
from abkit.schema.resolve import is_heading, is_told_by_names

Group = list[tuple[Table, Found]]


@dataclass(frozen=True)
class Opened:
    """Tables that are alike, and the profile of their rows.

    If a cluster's workers opened them, `types` has those of the columns that the flat table's SQL starts from.
    """

    tables: list[Table]
    profile: Profile
    types: dict[str, str] | None = None


@dataclass(frozen=True)
class Survey:
    """`left` counts the rows that were too late to be fetched."""

    groups: list[Opened]
    empty: list[Found]
    left: int

    @property
    def profiles(self) -> list[Profile]:
        return [group.profile for group in self.groups]


def survey(engine: DuckEngine, files: Sequence[Found], config: Config, thorough: bool = False) -> Survey:
    """Unless it is `thorough`, a table whose names tell what it is gets only a glance."""
    fetched, left = fetch(files, engine.scratch)
    groups, empty = open_groups(engine, fetched, config)
    return Survey([profiled(engine, group, config, thorough) for group in groups], empty, left)


def profiled(engine: DuckEngine, group: Group, config: Config, thorough: bool) -> Opened:
    tables = [table for table, _ in group]
    files = [file for _, file in group]
    with reading([table.label for table in tables]):
        flat = flatten(tables, engine.connection)
        if path := list_of_events(flat):
            flat = exploded(flat, path)
        glance = not thorough and is_told_by_names(flat, files[0], config)
        rows = tables if flat.path else [flat]
        described = profile(engine.connection, flat, scan(rows), files, pairs_to_compare(flat), glance)
    return Opened(tables, described)


def fetch(files: Sequence[Found], scratch: Path) -> tuple[list[Found], int]:
    """The files, with a copy of each stored part, and the rows that were left at their source."""
    copies = {file.label: file.part.save(scratch / uuid.uuid4().hex) for file in files if file.part}
    fetched = [replace(file, path=copies[file.label].path) if file.part else file for file in files]
    return fetched, sum(copy.left for copy in copies.values())


def open_groups(engine: DuckEngine, files: Sequence[Found], config: Config) -> tuple[list[Group], list[Found]]:
    """The files' tables in groups that are alike, and the files that are empty."""
    reader = Reader(engine.connection, engine.scratch, config.input.encoding, partial(is_heading, config=config))
    groups: dict[object, Group] = defaultdict(list)
    empty = []
    for file in files:
        if file.path:
            decoding = replace(reader, encoding=file.encoding or reader.encoding)
            tables = open_file(file.path, file.label, decoding, config.input.tables)
            tables = [replace(table, optional=True) for table in tables] if file.optional else tables
        else:
            tables = [open_frame(file.frame, file.label, reader)]
        empty += [] if tables else [file]
        for table in tables:
            groups[likeness(table, file, config)].append((table, file))
    return list(groups.values()), empty


def likeness(table: Table, file: Found, config: Config) -> object:
    """Tables with the same likeness are mapped once, and read in one scan."""
    if not table.path:
        return table.label, table.source
    columns = tuple(table.columns.items())
    return table.source, table.options, table.optional, columns, table.first_keys, path_says(file, table.part, config)
