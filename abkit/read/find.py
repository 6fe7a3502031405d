"""Find the event logs among the paths and addresses that a user gave, by the same rules on disk and in a store."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

from abkit.config.settings import Input
from abkit.errors import InputError, listing
from abkit.output import JSON_START, RECORD, RECORD_FILES
from abkit.read.formats import PARQUET, extension, is_readable
from abkit.read.layouts import Stream, is_lake, refuse_hudi, stream_in
from abkit.read.places import OnDisk, Place
from abkit.read.stored.base import Part

# Folders that are not read unless input.include says so, as are those whose names begin with _.
SET_APART = {"offline", "reports"}
LITTER = {"__pycache__", "__macosx"}
UNREMARKABLE = {".toml", ".md", ".html", ".crc", ".wal", ".lock", ".py", ".ipynb", ".sql", ".png", ".pdf"}


@dataclass(frozen=True)
class Found:
    """A file, a frame, or a `part` of a stored table, which is yet to be fetched. `names`
    are its own name, then those of the folders above it, which may carry meaning.

    `branch` is its folder at the first level where the files' paths part. An `optional` one may hold no log.
    `place` is where a file, or a lake table's folder, was found.
    """

    label: str
    names: tuple[str, ...]
    path: Path | None = None
    frame: Any = None
    branch: str = ""
    part: Part | None = None
    optional: bool = False
    encoding: str | None = None
    place: Place | None = None


def is_catalogue(path: Path) -> bool:
    return path.name.lower().partition(".")[0] == "items" and is_readable(path)


@dataclass
class Listing:
    """The logs; the files of an `unknown` type; the tables in folders that are `set_apart`, each with its folder's
    path from the one given; and `notices` on what else is not read.

    `catalogues` are the files of items, and `offline` those in that folder, each with its path from there.
    """

    files: list[Found] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    set_apart: list[tuple[Found, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    catalogues: list[Place] = field(default_factory=list)
    offline: list[tuple[Place, PurePath]] = field(default_factory=list)


def folder_set_apart(inside: PurePath, include: Sequence[str]) -> str | None:
    """The folder that keeps a file from being read as a log, if one does."""
    if any(fnmatch(inside.as_posix(), pattern) for pattern in include):
        return None
    folders = reversed(inside.parents[:-1])
    return next((f.as_posix() for f in folders if f.name.startswith("_") or f.name.lower() in SET_APART), None)


def find_logs(roots: Sequence[Path | Place], settings: Input, outputs: Collection[Path]) -> Listing:
    finder = _Finder(settings, {path.resolve().parts for path in outputs})
    places = [OnDisk(root) if isinstance(root, Path) else root for root in roots]
    for root in places:
        finder.search(root)
    listed, logs = finder.listed, finder.logs
    if places and not logs:
        passed = [*listed.unknown, *dict.fromkeys(f"{folder}/" for _, folder in listed.set_apart)]
        note = f" (passed over: {listing(passed, 5)})" if passed else ""
        where = listing(place.label for place in places)
        raise InputError(f"{where}: no logs found{note}. Add CSV, TSV, Parquet, JSON Lines or xlsx files.")
    levels = zip(*(steps[:-1] for steps in logs), strict=False)
    shared = len([*takewhile(lambda names: len({*names}) == 1, levels)])
    files = [replace(file, branch="".join(steps[:-1][shared : shared + 1])) for steps, file in logs.items()]
    listed.files = sorted(files, key=lambda file: file.label)
    listed.set_apart = [(file, name) for file, name in listed.set_apart if file.place and file.place.steps not in logs]
    if finder.hidden:
        listed.notices.append(f"Hidden folders are not read: {listing(finder.hidden, 5)}.")
    if finder.abandoned:
        listed.notices.append(f"Files that a Spark stream did not commit are not read: {listing(finder.abandoned, 3)}.")
    return listed


@dataclass
class _Finder:
    """`written` has the steps of each file or folder that this run is about to write."""

    settings: Input
    written: set[tuple[str, ...]]
    listed: Listing = field(default_factory=Listing)
    logs: dict[tuple[str, ...], Found] = field(default_factory=dict)
    hidden: list[str] = field(default_factory=list)
    abandoned: list[str] = field(default_factory=list)

    def search(self, root: Place) -> None:
        if root.on_disk and not root.on_disk.exists():
            raise InputError(
                f"{root.label}: no such file or folder. Check the path, or try abkit simulate for sample logs."
            )
        above = root.above()
        _refuse_part_of_table(root, above)
        stream = next(filter(None, map(stream_in, above)), None)
        partitions = [step for step in reversed(root.steps[:-1]) if "=" in step]
        if root.is_folder and not is_lake(root):
            for place, inside in self._walk(root, PurePath(), stream, set()):
                self._consider(place, inside, (*reversed(inside.parts[:-1]), root.steps[-1], *partitions))
        elif stream and stream.abandoned(root):
            self.abandoned.append(root.label)
        else:
            self._add(_found(root, partitions), root)

    def _walk(
        self, folder: Place, inside: PurePath, stream: Stream | None, seen: set[tuple[str, ...]]
    ) -> Iterator[tuple[Place, PurePath]]:
        """Each file with its path from the folder given. A lake table counts as one file."""
        if folder.steps in seen:
            return
        seen.add(folder.steps)
        refuse_hudi(folder)
        stream = stream_in(folder) or stream
        places = folder.inside()
        record = RECORD_FILES if any(place.name == RECORD for place in places) else ()
        for file in (place for place in places if not place.is_folder and place.name not in record):
            if stream and stream.abandoned(file):
                self.abandoned.append(file.label)
            elif not file.name.startswith((".", "~$", "_SUCCESS")):
                yield file, inside / file.name
        for inner in (place for place in places if place.is_folder and place.name.lower() not in LITTER):
            if inner.name.startswith("."):
                self.hidden += [inner.label] if _holds_tables(inner) else []
            elif is_lake(inner):
                yield inner, inside / inner.name
            else:
                yield from self._walk(inner, inside / inner.name, stream, seen)

    def _consider(self, place: Place, inside: PurePath, folders: Sequence[str]) -> None:
        """One file that a folder holds."""
        name, listed = Path(place.name), self.listed
        apart = folder_set_apart(inside, self.settings.include)
        if (apart or "").lower() == "offline":
            listed.offline += [] if place.is_folder else [(place, PurePath(*inside.parts[1:]))]
        if any(place.steps[:-depth] in self.written for depth in range(1, len(inside.parts))):
            return
        if any(fnmatch(inside.as_posix(), pattern) for pattern in self.settings.ignore):
            return
        if is_catalogue(name):
            listed.catalogues += [] if apart else [place]
        elif not is_readable(name) and not place.is_folder:
            is_remarkable = name.suffix.lower() not in UNREMARKABLE and not place.name.endswith(("-wal", "-shm"))
            listed.unknown += [place.label] if is_remarkable and not apart else []
        elif (apart or "").lower() == "offline" or _is_own_output(place, place.steps in self.written):
            pass
        elif apart:
            listed.set_apart.append((_found(place, folders), apart))
        else:
            self._add(_found(place, folders), place)

    def _add(self, file: Found, place: Place) -> None:
        if place.steps in self.written:
            raise InputError(f"{place.label}: is an input, and would be overwritten. Choose another output name.")
        self.logs.setdefault(place.steps, file)


def _found(place: Place, folders: Sequence[str]) -> Found:
    name, part = (place.steps[-1], None) if place.is_folder else (place.name, place.to_fetch)
    return Found(place.label, (name, *folders), place.on_disk, part=part, place=place)


def _holds_tables(folder: Place) -> bool:
    try:
        return any(is_readable(Path(place.name)) for place in folder.inside())
    except InputError:
        return False


def _refuse_part_of_table(root: Place, above: Sequence[Place]) -> None:
    for folder in above if root.is_folder or extension(Path(root.name)) in PARQUET else ():
        refuse_hudi(folder)
        if is_lake(folder):
            raise InputError(
                f"{root.label}: is part of a Delta or Iceberg table, and may hold rows that were removed. Give the"
                f" whole table, {folder.label}."
            )


def _is_own_output(place: Place, is_output: bool) -> bool:
    """Whether abkit wrote this file into the folder of logs on an earlier run."""
    if place.is_folder or (not place.name.lower().endswith(".json") and not is_output):
        return False
    start = place.read(32)
    return start.startswith(JSON_START) or (is_output and start[8:12] == b"DUCK")


def checksum(place: Place) -> bytes:
    digest = hashlib.sha256()
    with place.reading(), place.open() as file:
        while block := file.read(2**23):
            digest.update(block)
    return digest.digest()


def find_copies(files: Sequence[tuple[Found, object]], each: Callable[..., list[bytes]]) -> dict[str, str]:
    """Map each byte-identical copy to its original. Files whose names give them different meanings are no copies.

    `each` calls a function on each of some places, wherever the engine reads files.
    """
    alike: dict[object, list[Place]] = defaultdict(list)
    for file, meaning in files:
        if file.place and (size := file.place.size):
            alike[size, meaning].append(file.place)
    rivals = [(likeness, place) for likeness, places in alike.items() if len(places) > 1 for place in places]
    originals: dict[object, str] = {}
    for_each = zip(rivals, each(checksum, [place for _, place in rivals]), strict=True)
    firsts = {
        place.label: originals.setdefault((likeness, digest), place.label) for (likeness, place), digest in for_each
    }
    return {label: first for label, first in firsts.items() if label != first}
