"""Have a cluster's workers open, profile and read the files, each with a DuckDB of its own.

A worker first sketches each file. One then profiles enough files of each kind to have every column. Once the tables'
meaning is settled, each file is read with the same SQL that one machine would run over them all.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from abkit.config.settings import Config
from abkit.engine.base import Cluster
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.engine.scan import Scan
from abkit.errors import InputError
from abkit.events.survey import Group, Opened, Survey, fetch, likeness, open_groups, profiled, survey
from abkit.quoting import identifier
from abkit.read.delimited import take_rejects
from abkit.read.find import Found
from abkit.read.formats import DATABASE, extension, reading
from abkit.read.nested import flatten, stage
from abkit.read.table import Rejects, Table, scan

# A worker profiles the files of one kind up to this size, and beyond it only those with another column.
PROFILED_BYTES = 100_000_000
TASK_MEMORY = "2GB"


@dataclass(frozen=True)
class _Sketch:
    """One table of a file: what it must share to be read with others, and its flat columns with their kinds."""

    file: Found
    table: Table
    likeness: object
    columns: frozenset[tuple[str, str]]


def survey_remotely(engine: Cluster, files: Sequence[Found], config: Config) -> Survey:
    """What is no plain file, such as a frame or a database, can be read only here."""
    plain = [file for file in files if file.place and extension(Path(file.place.name)) not in DATABASE]
    labels = {file.label for file in plain}
    here = survey(engine.reader, [file for file in files if file.label not in labels], config)
    kinds: dict[object, list[_Sketch]] = defaultdict(list)
    empty = []
    for file, sketches in zip(plain, engine.each(partial(_sketch, config), plain), strict=True):
        empty += [] if sketches else [file]
        for sketch in sketches:
            kinds[sketch.likeness].append(replace(sketch, file=file))
    described = engine.each(partial(_describe, config), [_examples(alike) for alike in kinds.values()])
    groups = [
        Opened([one.table for one in alike], replace(opened.profile, files=[one.file for one in alike]), opened.types)
        for alike, opened in zip(kinds.values(), described, strict=True)
    ]
    return Survey([*groups, *here.groups], [*empty, *here.empty], here.left)


def _examples(alike: Sequence[_Sketch]) -> list[tuple[Found, str]]:
    chosen, size, columns = [], 0, set[tuple[str, str]]()
    for sketch in alike:
        if size < PROFILED_BYTES or not sketch.columns <= columns:
            chosen.append((sketch.file, sketch.table.label))
            size += sketch.file.place.size if sketch.file.place else 0
            columns |= sketch.columns
    return chosen


def load_remotely(engine: Cluster, name: str, group: Opened, select: str, config: Config) -> list[Rejects]:
    """Add the rows of `select` to a table, and return the lines that each of the group's tables lost."""
    flat, local = group.profile.table, engine.reader.connection
    listed = ", ".join(f"{identifier(column)} {kind}" for column, kind in (group.types or {}).items())
    local.execute(f"CREATE OR REPLACE TEMP TABLE {flat.staged or 'no_rows'} ({listed})")
    no_rows = scan([flat]) if flat.staged else Scan("no_rows")
    schema = engine.reader.batches(no_rows.query(select)).schema
    items = [*enumerate(zip(group.profile.files, group.tables, strict=True))]
    return engine.append_each(name, partial(_read, config, flat, select), items, schema)


@contextmanager
def _worker(config: Config) -> Iterator[DuckEngine]:
    """A task has one core, and shares its machine with others."""
    with open_duckdb(memory_limit=TASK_MEMORY) as engine:
        engine.connection.execute("SET threads = 1")
        engine.set_zone(config.stamp_zone)
        yield engine


def _open(engine: DuckEngine, file: Found, config: Config) -> Group:
    assert file.place
    if (path := file.place.on_disk) and not path.exists():
        raise InputError(
            f"{file.label}: a Spark worker has no {path}. Put the logs in a folder that all share, or in S3."
        )
    fetched, _ = fetch([replace(file, path=path)], engine.scratch)
    return [pair for group in open_groups(engine, fetched, config)[0] for pair in group]


def _sketch(config: Config, file: Found) -> list[_Sketch]:
    sketches = []
    with _worker(config) as engine, reading([file.label]):
        for table, _ in _open(engine, file, config):
            columns = flatten([table], engine.connection).columns
            kinds = frozenset((name, column.kind) for name, column in columns.items())
            sketches.append(_Sketch(file, table, likeness(table, file, config), kinds))
    return sketches


def _describe(config: Config, examples: Sequence[tuple[Found, str]]) -> Opened:
    with _worker(config) as engine:
        group = [pair for file, label in examples for pair in _open(engine, file, config) if pair[0].label == label]
        opened = profiled(engine, group, config, thorough=False)
        start = opened.profile.table.staged or scan(opened.tables[:1]).relation
        return replace(opened, types={name: kind for name, kind, *_ in engine.rows(f"DESCRIBE FROM {start}")})


def _read(config: Config, flat: Table, select: str, item: tuple[int, tuple[Found, Table]]) -> Iterator[Any]:
    """The batches of one table, and last the lines that it lost. SQL knows it by its `number` in the group."""
    number, (file, sketched) = item
    with _worker(config) as engine, reading([sketched.label]):
        tables = [table for table, _ in _open(engine, file, config) if table.label == sketched.label]
        if [likeness(table, file, config) for table in tables] != [likeness(sketched, file, config)]:
            raise InputError(f"{file.label}: changed while it was read. Run abkit again once the export has finished.")
        lost = stage(tables, flat.staged, engine.connection) if flat.staged else ()
        rows = scan([flat] if flat.staged else tables).query(f"SELECT * REPLACE ({number} AS abkit_file) FROM scanned")
        yield from engine.batches(Scan(f"({rows})", numbered=True).query(select))
        [rejects] = lost or take_rejects(engine.connection, tables)
    yield rejects
