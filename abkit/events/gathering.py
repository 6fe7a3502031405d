"""Everything that holds logs, wherever it lives, as one list of files, frames and parts yet to be fetched."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from abkit.config.settings import FILE_NAME, Config, Input, Source
from abkit.engine.scratch import scratch_folder
from abkit.errors import InputError, listing
from abkit.events.pushdown import Reach, wanted_of
from abkit.read.find import Found, Listing, find_logs
from abkit.read.frames import is_relation, save_frame, save_frames
from abkit.read.places import Place
from abkit.read.stored.base import UNKNOWN_SIZE, Copy, Part, StoredTable, Wanted
from abkit.read.stored.connections import Connection, is_connection, is_sqlite, open_sqlite
from abkit.read.stored.database import Database
from abkit.read.stored.lakes import lake_of, open_lake
from abkit.read.stored.objects import in_store
from abkit.read.stored.postgres import open_postgres
from abkit.read.stored.reshaped import reshape
from abkit.schema.resolve import is_heading
from abkit.schema.stored import roles_of
from abkit.schema.vendors.ga4 import replaced_tables
from abkit.urls import is_url, without_secrets


@dataclass
class Gathered:
    """`unknown` and `set_apart` are the files passed over, as in a `Listing`.

    `catalogue` and `offline` are copies of those in a database or a store.
    """

    scratch: Path
    connections: ExitStack
    files: list[Found] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    set_apart: list[tuple[Found, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    catalogue: Path | None = None
    offline: Path | None = None

    def stem(self) -> Path:
        return self.scratch / uuid.uuid4().hex


@contextmanager
def gathering(
    paths: Sequence[Path],
    others: Sequence[tuple[str, Any]],
    config: Config,
    outputs: Collection[Path],
    reach: Reach,
    memory_limit: str | None,
) -> Iterator[Gathered]:
    """`others` are frames, addresses, connections and open tables, by name. Each database is one snapshot."""
    with ExitStack() as stack:
        gathered = Gathered(stack.enter_context(scratch_folder()), stack.enter_context(ExitStack()))
        _Gatherer(config, reach, memory_limit, gathered).gather(paths, others, outputs)
        if not gathered.files:
            where = listing([*paths, *(without_secrets(thing) if is_url(thing) else name for name, thing in others)])
            advice = " ".join(
                [*gathered.notices, "Name the tables in input.tables, or their user column in columns.user_id."]
            )
            raise InputError(
                f"{where}: no logs found. {advice}"
                if where
                else "No logs were given. Name a folder, a file or an address."
            )
        yield gathered


@dataclass
class _Gatherer:
    config: Config
    reach: Reach
    memory_limit: str | None
    gathered: Gathered
    databases: dict[object, Database] = field(default_factory=dict)

    def gather(self, paths: Sequence[Path], others: Sequence[tuple[str, Any]], outputs: Collection[Path]) -> None:
        """What [sources] reads from is not also read as it stands, unless input.tables names it."""
        origins = [source.origin for source in self.config.sources.values()]
        addresses = [
            thing for _, thing in others if is_url(thing) and thing not in origins and not self.database(thing)
        ]
        roots: list[Path | Place] = [*paths, *map(self.place_at, addresses)]
        listed = find_logs(roots, self.config.input, outputs)
        files = listed.files
        self.gathered.unknown = listed.unknown
        self.gathered.notices += listed.notices
        self.fetch_beside(listed, roots)
        reshaped = [
            Path(source.origin).resolve()
            for source in self.config.sources.values()
            if source.origin and not is_url(source.origin)
        ]
        past = Path(self.config.statistics.history).resolve() if self.config.statistics.history else None
        reshaped += [past] if past and past not in [path.resolve() for path in paths] else []
        self.gathered.set_apart = [
            (file, folder)
            for file, folder in listed.set_apart
            if not any(map(Path(file.label).resolve().is_relative_to, reshaped))
        ]
        places = [file.path for file in files] + [thing for _, thing in others]
        given = [opened for thing in places if (opened := self.database(thing))]
        queried = [
            opened for name, source in self.config.sources.items() if (opened := self.add_source(name, source, given))
        ]
        for database in given:
            if self.config.input.tables or not any(database is other for other in queried):
                self.add_tables(database.tables(self.config.input.tables))
        for file in files:
            is_reshaped = file.path and any(map(file.path.resolve().is_relative_to, reshaped))
            if not self.database(file.path) and not is_reshaped:
                self.gathered.files += self.of_file(file)
        for name, thing in others:
            if table := lake_of(thing, name):
                self.add_tables([table])
            elif not is_url(thing) and not self.database(thing):
                self.add_frame(name, thing)
        self.leave_replaced()

    def add_frame(self, name: str, frame: Any) -> None:
        """`items` and `offline` work as the file and the folder of those names do."""
        names = getattr(frame, "column_names" if hasattr(type(frame), "column_names") else "columns", ())
        columns = dict.fromkeys(map(str, names), "text")

        def save(stem: Path) -> Copy:
            return Copy(save_frame(frame, stem.with_suffix(".parquet"), name))

        if isinstance(frame, str | os.PathLike):
            if not (Path(frame).is_dir() if name == "offline" else Path(frame).is_file()):
                raise InputError(
                    f"{frame}: no such {'folder' if name == 'offline' else 'file'}. Check the path of {name}."
                )
            setattr(self.gathered, "offline" if name == "offline" else "catalogue", Path(frame))
        elif name.lower() == "offline" and isinstance(frame, Mapping):
            self.gathered.offline = save_frames(frame, self.gathered.scratch / "offline")
        elif name.lower() == "items" and not (roles_of(columns, self.config) or {}).keys() & {"user_id", "variant"}:
            self.gathered.catalogue = save(self.gathered.scratch / "items").path
        elif is_relation(frame):
            self.gathered.files.append(Found(name, (name,), part=Part(name, UNKNOWN_SIZE, None, save)))
        else:
            self.gathered.files.append(Found(name, (name,), frame=frame))

    def database(self, thing: Any) -> Database | None:
        key: object = thing if isinstance(thing, str) else id(thing)
        if isinstance(thing, Path):
            key = thing.resolve()
        wait = self.config.input.wait_seconds
        if key in self.databases:
            pass
        elif is_url(thing) and thing.lower().startswith(("postgresql", "postgres:")):
            self.databases[key] = self.gathered.connections.enter_context(open_postgres(thing, wait))
        elif isinstance(thing, Path) and is_sqlite(thing):
            self.databases[key] = self.gathered.connections.enter_context(open_sqlite(thing, str(thing), wait))
        elif is_connection(thing):
            self.databases[key] = Connection(thing, f"connection {len(self.databases) + 1}")
        return self.databases.get(key)

    def add_tables(self, tables: Iterable[StoredTable]) -> None:
        skipped = []
        for table in tables:
            if table.optional and any(fnmatch(table.name, pattern) for pattern in self.config.input.ignore):
                continue
            roles = roles_of(table.columns(), self.config) if table.optional else None
            if roles is None or table.name.lower() == "items" or roles.keys() & {"user_id", "device_id", "variant"}:
                self.gathered.files += self.of_table(table, Found(table.label, (table.name,)))
            else:
                skipped.append(table.name)
        self.gathered.notices += [f"Tables with no user column are not read: {listing(skipped)}."] if skipped else []

    def of_table(self, table: StoredTable, file: Found) -> list[Found]:
        columns = table.columns()
        if table.name.lower() == "items" and not (roles_of(columns, self.config) or {}).get("variant"):
            [part] = table.parts(Wanted([name for name, kind in columns.items() if kind != "binary"]))
            self.gathered.catalogue = part.save(self.gathered.stem()).path
            return []
        wanted = wanted_of(table.name, columns, self.config, self.reach)
        if unused := [name for name in columns if name not in wanted.columns]:
            self.gathered.notices.append(
                f"{table.label}: no setting names these columns, so they are not read: {listing(unused)}."
            )
        template = replace(file, path=None, part=None, optional=table.optional, encoding="utf-8")
        return [replace(template, label=part.label, part=part) for part in table.parts(wanted)]

    def of_file(self, file: Found) -> list[Found]:
        assert file.place
        table = open_lake(file.place, self.config.input.wait_seconds)
        if not table:
            return [file]
        return self.of_table(
            table, replace(file, names=file.names if file.place.is_folder else (table.name,), place=None)
        )

    def place_at(self, url: str) -> Place:
        if url != without_secrets(url) or not url.lower().startswith(("s3://", "s3a://")):
            # The path of another kind of address, such as a webhook's, may be its secret.
            shown = without_secrets(url) if url.lower().startswith("s3") else url.partition("://")[0] + "://..."
            raise InputError(
                f"{shown}: abkit reads postgresql:// and s3:// addresses, and takes a store's keys from"
                " AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For others, pass a connection to abkit.analyze."
            )
        return in_store(url, self.config.input.wait_seconds)

    def fetch_beside(self, listed: Listing, roots: Sequence[Path | Place]) -> None:
        """What lies beside the logs in a store. On disk, it is read where it is."""
        for place, inside in listed.offline:
            if part := place.to_fetch:
                self.gathered.offline = self.gathered.scratch / "offline"
                if ".." not in inside.parts:
                    (self.gathered.offline / inside).parent.mkdir(parents=True, exist_ok=True)
                    part.save(self.gathered.stem()).path.rename(self.gathered.offline / inside)
        if part := next(filter(None, (place.to_fetch for place in listed.catalogues)), None):
            self.gathered.catalogue = part.save(self.gathered.stem()).path
        settings = [
            file for root in roots if isinstance(root, Place) for file in root.inside() if file.name == FILE_NAME
        ]
        self.gathered.notices += [
            f"{file.label} is not read. To use it, copy it here and name it in --config." for file in settings
        ]

    def leave_replaced(self) -> None:
        files = self.gathered.files
        is_replaced = replaced_tables([file.names for file in files])
        if replaced := [file.label for file in compress(files, is_replaced)]:
            self.gathered.files = [file for file, gone in zip(files, is_replaced, strict=True) if not gone]
            self.gathered.notices.append(
                f"Not read, since GA4's table of their day replaces them: {listing(replaced, 5)}."
            )

    def add_source(self, name: str, source: Source, given: Sequence[Database]) -> Database | None:
        """Return the database that it reads, if it reads one. With no `from`, that is the only one given."""
        origin = source.origin if is_url(source.origin) or not source.origin else Path(source.origin)
        if not origin and len(given) > 1:
            raise InputError(f"{FILE_NAME}: sources.{name} could read any of several databases. Give it `from`.")
        if database := self.database(origin) if origin else next(iter(given), None):
            tables = [database.query(name, source.query)] if source.query else database.tables([name])
            self.add_tables(tables)
            return database
        plain = replace(self, reach=Reach(every_column=True)) if source.query else self
        files = plain.of_origin(origin) if origin else []
        if not source.query:
            self.gathered.files += [replace(file, names=(name, *file.names[1:])) for file in files]
            return None
        aliases = ["source", name, *(file.names[0].partition(".")[0] for file in files[:1])]

        def save(stem: Path) -> Copy:
            copies = [file.part.save(self.gathered.stem()).path if file.part else file.path for file in files]
            options = self.config.input.encoding, self.memory_limit, partial(is_heading, config=self.config)
            return reshape([*filter(None, copies)], aliases, source.query or "", f"sources.{name}", *options, stem)

        if name.lower() == "items":
            self.gathered.catalogue = save(self.gathered.stem()).path
        else:
            self.gathered.files.append(
                Found(f"sources.{name}", (name,), part=Part(f"sources.{name}", UNKNOWN_SIZE, None, save))
            )
        return None

    def of_origin(self, origin: str | Path) -> list[Found]:
        root = self.place_at(origin) if isinstance(origin, str) else origin
        listed = find_logs([root], Input(), ())
        self.fetch_beside(listed, [root])
        return [file for found in listed.files for file in self.of_file(found)]
