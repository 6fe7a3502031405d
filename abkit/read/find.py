"""Find the event logs among the paths that a user gave."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any

from abkit.config.settings import Input
from abkit.errors import InputError, listing
from abkit.output import JSON_START, is_of_record
from abkit.read.formats import PARQUET, extension, is_readable, reading
from abkit.read.stored.base import Part
from abkit.read.stored.lakes import lake_files

# Folders that are not read unless input.include says so, as are those whose names begin with _.
SET_APART = {"offline", "reports"}
LITTER = {"__pycache__", "__macosx"}
UNREMARKABLE = {".toml", ".md", ".html", ".crc", ".wal", ".lock", ".py", ".ipynb", ".sql", ".png", ".pdf"}


@dataclass(frozen=True)
class Found:
    """A file, a frame, or a `part` of a stored table, which is yet to be fetched. `names`
    are its own name, then those of the folders above it, which may carry meaning.

    `branch` is its folder at the first level where the files' paths part. An `optional` one may hold no log.
    """

    label: str
    names: tuple[str, ...]
    path: Path | None = None
    frame: Any = None
    branch: str = ""
    part: Part | None = None
    optional: bool = False
    encoding: str | None = None


def is_catalogue(path: Path) -> bool:
    return path.name.lower().partition(".")[0] == "items" and is_readable(path)


@dataclass
class Listing:
    """The logs; the files of an `unknown` type; the tables in folders that are `set_apart`, each with its folder's
    path from the one given; and the `hidden` folders that hold tables.
    """

    files: list[Found] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    set_apart: list[tuple[Found, str]] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)


def folder_set_apart(inside: PurePath, include: Sequence[str]) -> str | None:
    """The folder that keeps a file from being read as a log, if one does."""
    if any(fnmatch(inside.as_posix(), pattern) for pattern in include):
        return None
    folders = reversed(inside.parents[:-1])
    return next((f.as_posix() for f in folders if f.name.startswith("_") or f.name.lower() in SET_APART), None)


def find_logs(paths: Sequence[Path], settings: Input, outputs: Collection[Path]) -> Listing:
    listed, logs = Listing(), dict[Path, Found]()
    written = {path.resolve() for path in outputs}
    for root in paths:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder. Check the path, or try abkit simulate for sample logs.")
        _refuse_part_of_lake(root)
        is_folder = root.is_dir() and not lake_files(root)
        for path in _walk(root, listed.hidden) if is_folder else [root]:
            inside = path.relative_to(root) if is_folder else Path(path.name)
            apart = folder_set_apart(inside, settings.include)
            if is_folder:
                if is_catalogue(path) or not written.isdisjoint(path.resolve().parents[: len(inside.parts) - 1]):
                    continue
                if any(fnmatch(inside.as_posix(), pattern) for pattern in settings.ignore):
                    continue
                if not is_readable(path) and not path.is_dir():
                    is_remarkable = path.suffix.lower() not in UNREMARKABLE and not path.name.endswith(("-wal", "-shm"))
                    listed.unknown += [str(path)] if is_remarkable and not apart else []
                    continue
                if _is_own_output(path, path.resolve() in written):
                    continue
            partitions = [part for part in reversed(root.resolve().parts[:-1]) if "=" in part]
            folders = [*reversed(inside.parts[:-1]), *([root.resolve().name] if is_folder else []), *partitions]
            file = Found(str(path), (path.resolve().name if path.is_dir() else path.name, *folders), path)
            if apart:
                # The offline folder is read, as offline input.
                listed.set_apart += [] if apart.lower() == "offline" else [(file, apart)]
                continue
            if path.resolve() in written:
                raise InputError(f"{path}: is an input, and would be overwritten. Choose another output name.")
            logs.setdefault(path.resolve(), file)
    if paths and not logs:
        passed = [*listed.unknown, *dict.fromkeys(f"{folder}/" for _, folder in listed.set_apart)]
        note = f" (passed over: {listing(passed, 5)})" if passed else ""
        raise InputError(f"{listing(paths)}: no logs found{note}. Add CSV, TSV, Parquet, JSON Lines or xlsx files.")
    shared = len(Path(os.path.commonpath([path.parent for path in logs])).parts) if logs else 0
    files = [replace(file, branch="".join(path.parent.parts[shared : shared + 1])) for path, file in logs.items()]
    listed.files = sorted(files, key=lambda file: file.label)
    listed.set_apart = [(file, folder) for file, folder in listed.set_apart if Path(file.label).resolve() not in logs]
    return listed


def _refuse_part_of_lake(path: Path) -> None:
    for folder in path.resolve().parents if not path.name.endswith(".metadata.json") else ():
        if lake_files(folder) and (path.is_dir() or extension(path) in PARQUET):
            raise InputError(
                f"{path}: is part of a Delta or Iceberg table, and may hold rows that were removed. Give the whole"
                f" table, {folder}."
            )


def _walk(root: Path, hidden: list[str]) -> list[Path]:
    """A lake table counts as one file. Hidden folders are not entered; those with tables are added to `hidden`."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot read ({error.strerror}). Check the folder's permissions.")

    files: list[Path] = []
    seen: set[str] = set()
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        if os.path.realpath(folder) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        if lake_files(Path(folder)):
            files.append(Path(folder))
            folders.clear()
            continue
        if ".hoodie" in folders:
            raise InputError(f"{folder}: is a Hudi table, which abkit cannot read. Export its rows as Parquet.")
        unseen = [Path(folder, name) for name in sorted(folders) if name.startswith(".")]
        hidden += [str(path) for path in unseen if any(map(is_readable, path.glob("*")))]
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name.lower() not in LITTER)
        files += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$", "_SUCCESS"))]
    return files


def _is_own_output(path: Path, is_output: bool) -> bool:
    """Whether abkit wrote this file into the folder of logs on an earlier run."""
    if is_of_record(path):
        return True
    if path.is_dir() or (path.suffix.lower() != ".json" and not is_output):
        return False
    with reading([str(path)]), path.open("rb") as file:
        start = file.read(32)
    return start.startswith(JSON_START) or (is_output and start[8:12] == b"DUCK")


def find_copies(files: Sequence[tuple[Found, object]]) -> dict[str, str]:
    """Map each byte-identical copy to its original. Files whose names give them different meanings are no copies."""
    alike: dict[object, list[tuple[str, Path]]] = defaultdict(list)
    for entry, meaning in files:
        with reading([entry.label]):
            if entry.path and (size := entry.path.stat().st_size):
                alike[size, meaning].append((entry.label, entry.path))
    copies = {}
    for group in (group for group in alike.values() if len(group) > 1):
        originals: dict[bytes, str] = {}
        for label, path in group:
            with reading([label]), path.open("rb") as file:
                original = originals.setdefault(hashlib.file_digest(file, "sha256").digest(), label)
            if original != label:
                copies[label] = original
    return copies
