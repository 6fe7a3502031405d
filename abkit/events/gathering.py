"""Everything that holds logs, wherever it lives, as one list of files, frames and parts yet to be fetched."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

from abkit.config.settings import FILE_NAME, Config, Input, Source
from abkit.engine.scratch import scratch_folder
from abkit.errors import InputError, listing
from abkit.events.pushdown import Reach, wanted_of
from abkit.read.find import LITTER, UNREMARKABLE, Found, find_logs, folder_set_apart, is_catalogue
from abkit.read.formats import is_readable
from abkit.read.frames import is_relation, save_frame, save_frames
from abkit.read.stored.base import UNKNOWN_SIZE, Copy, Part, StoredTable, Wanted
from abkit.read.stored.connections import Connection, is_connection, is_sqlite, open_sqlite
from abkit.read.stored.database import Database
from abkit.read.stored.lakes import is_lake_file, lake_files, lake_of, open_lake
from abkit.read.stored.objects import StoredObject, list_objects
from abkit.read.stored.postgres import open_postgres
from abkit.read.stored.reshaped import reshape
from abkit.schema.resolve import is_heading
from abkit.schema.stored import roles_of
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
        listed = find_logs(paths, self.config.input, outputs)
        files = listed.files
        self.gathered.unknown = listed.unknown
        if listed.hidden:
            self.gathered.notices.append(f"Hidden folders are not read: {listing(listed.hidden, 5)}.")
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
            assert file.path
            if not self.database(file.path) and not any(map(file.path.resolve().is_relative_to, reshaped)):
                self.gathered.files += self.of_file(file)
        origins = [source.origin for source in self.config.sources.values()]
        for name, thing in others:
            if table := lake_of(thing, name):
                self.add_tables([table])
            elif is_url(thing) and not self.database(thing):
                self.gathered.files += [] if thing in origins else self.of_store(thing)
            elif not self.database(thing):
                self.add_frame(name, thing)

    def add_frame(self, name: str, frame: Any) -> None:
        """`items` and `offline` work as the file and the folder of those names do."""
        columns = dict.fromkeys(map(str, getattr(frame, "column_names", getattr(frame, "columns", ()))), "text")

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
        template = replace(file, path=None, optional=table.optional, encoding="utf-8")
        return [replace(template, label=part.label, part=part) for part in table.parts(wanted)]

    def lake(self, path: Path, label: str, name: str) -> StoredTable | None:
        names = lake_files(path)
        return (
            open_lake(str(path.resolve()), label, name, names, self.config.input.wait_seconds)
            if names or path.name.endswith(".metadata.json")
            else None
        )

    def of_file(self, file: Found) -> list[Found]:
        assert file.path
        if file.path.name.endswith(".metadata.json"):
            file = replace(file, names=(file.path.resolve().parent.parent.name,))
        table = self.lake(file.path or Path(), file.label, file.names[0])
        return self.of_table(table, file) if table else [file]

    def of_store(self, url: str) -> list[Found]:
        if url != without_secrets(url) or not url.lower().startswith(("s3://", "s3a://")):
            # The path of another kind of address, such as a webhook's, may be its secret.
            shown = without_secrets(url) if url.lower().startswith("s3") else url.partition("://")[0] + "://..."
            raise InputError(
                f"{shown}: abkit reads postgresql:// and s3:// addresses, and takes a store's keys from"
                " AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For others, pass a connection to abkit.analyze."
            )
        objects = list_objects(url, self.config.input.wait_seconds)
        url = url.rstrip("/")
        if url.endswith(".metadata.json"):
            name = url.split("/")[-3]
            return self.of_table(open_lake(url, url, name, (), self.config.input.wait_seconds), Found(url, (name,)))
        lakes: dict[str, list[str]] = {}
        for stored in objects:
            steps = stored.inside.split("/")
            lakes.setdefault("/".join(steps[:-2]), []).append("/".join(steps[-2:]))
        lakes = {folder: names for folder, names in lakes.items() if any(map(is_lake_file, names))}
        files = []
        for folder, names in lakes.items():
            place = f"{url}/{folder}".rstrip("/")
            name = place.rpartition("/")[2]
            files += self.of_table(
                open_lake(place, place, name, names, self.config.input.wait_seconds), Found(place, (name,))
            )
        loose = [
            stored
            for stored in objects
            if not any(PurePosixPath(stored.inside).is_relative_to(folder) for folder in lakes)
        ]
        files += [file for stored in loose if (file := self.of_object(stored, url))]
        steps_of = zip(*(file.label.split("/")[:-1] for file in files), strict=False)
        shared = len([*takewhile(lambda alike: len({*alike}) == 1, steps_of)])
        return [replace(file, branch="".join(file.label.split("/")[:-1][shared : shared + 1])) for file in files]

    def of_object(self, stored: StoredObject, root: str) -> Found | None:
        """By the rules for a folder's files."""
        *folders, name = stored.inside.split("/")
        if any(part.startswith(".") or part.lower() in LITTER for part in folders) or name.startswith(
            (".", "~$", "_SUCCESS")
        ):
            return None
        if folders and folders[0].lower() == "offline":
            self.gathered.offline = self.gathered.scratch / "offline"
            self.gathered.offline.joinpath(*folders[1:]).mkdir(parents=True, exist_ok=True)
            stored.save(self.gathered.stem()).path.rename(self.gathered.offline.joinpath(*folders[1:], name))
        elif any(fnmatch(stored.inside, text) for text in self.config.input.ignore):
            pass
        elif apart := folder_set_apart(PurePosixPath(stored.inside), self.config.input.include):
            self.gathered.set_apart += [(Found(stored.url, (name,)), apart)] if is_readable(Path(name)) else []
        elif is_catalogue(Path(name)):
            self.gathered.catalogue = self.gathered.catalogue or stored.save(self.gathered.stem()).path
        elif stored.inside == FILE_NAME:
            self.gathered.notices.append(f"{stored.url} is not read. To use it, copy it here and name it in --config.")
        elif is_readable(Path(name)):
            *higher, top = root.split("/")[2:]
            above = [
                *reversed(folders),
                *[top] * (stored.url != root),
                *(step for step in reversed(higher) if "=" in step),
            ]
            size = stored.size * (1 if name.lower().endswith((".csv", ".tsv", ".jsonl", ".json")) else 6)
            return Found(stored.url, (name, *above), part=Part(stored.url, size, stored.version, stored.save))
        elif Path(name).suffix.lower() not in UNREMARKABLE:
            self.gathered.unknown.append(stored.url)
        return None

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
        if isinstance(origin, str):
            return self.of_store(origin)
        return [file for listed in find_logs([origin], Input(), ()).files for file in self.of_file(listed)]
