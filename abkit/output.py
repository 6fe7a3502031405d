"""Write files whole or not at all, and only where they were asked for."""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from abkit.errors import InputError

# How every JSON file that abkit writes begins.
JSON_START = b'{\n "format": '
# What a history holds beside its results: the record, the same as a table, and the team's decisions.
RECORD, RECORD_TABLE, DECISIONS = "record.json", "record.csv", "decisions.jsonl"
RECORD_FILES = RECORD, RECORD_TABLE, DECISIONS
_OPEN_FILE = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/(self|\d+)/fd/\d+")


class CannotWrite(InputError):
    """The message names the place that could not be written."""


def is_of_record(path: Path) -> bool:
    """Whether the file is a part of a history's record, and so no log and no table of past results."""
    return path.name in RECORD_FILES and path.with_name(RECORD).is_file()


def write_files(contents: Mapping[Path, str | bytes | Path]) -> None:
    """Write each file whose content differs, or copy it from a path. None is replaced until all are safely on disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            refuse_link(path)
            if path.is_dir():
                raise InputError(f"{path}: is a folder. Give the name of a file to write.")
            if is_stream(path):
                with path.open("ab") as stream:
                    _pour(data, stream)
            elif isinstance(data, Path) or not path.exists() or path.read_bytes() != data:
                path.parent.mkdir(parents=True, exist_ok=True)
                _remove_abandoned(path.parent)
                drafts[path] = path.with_name(f".abkit-{os.getpid()}-{os.urandom(6).hex()}.tmp")
                _write_draft(drafts[path], data, path)
        for path, finished in drafts.items():
            finished.replace(path)
    except OSError as error:
        raise CannotWrite(f"{path}: cannot write ({error.strerror}). Choose a place where you may write.") from None
    finally:
        for leftover in drafts.values():
            with suppress(OSError):
                leftover.unlink()


def is_stream(path: Path) -> bool:
    """A pipe, a terminal or standard output, which is written to and cannot be replaced."""
    return bool(_OPEN_FILE.fullmatch(str(path))) or path.is_fifo() or path.is_char_device()


def refuse_link(path: Path) -> None:
    if path.is_symlink() and not is_stream(path):
        raise InputError(
            f"{path}: is a symbolic link, and abkit does not write through one."
            " Remove the link, or name the place that it points to."
        )


def _pour(data: bytes | Path, file: BinaryIO) -> None:
    if isinstance(data, bytes):
        file.write(data)
        return
    with data.open("rb") as source:
        shutil.copyfileobj(source, file)


def _write_draft(draft: Path, data: bytes | Path, replaced: Path) -> None:
    """The draft is never open to more people than the file that it replaces."""
    before = replaced.stat() if replaced.exists() else None
    mode = 0o600 if before else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if before:
            _copy_access(before, draft)
        _pour(data, file)
        file.flush()
        os.fsync(file.fileno())


def _copy_access(before: os.stat_result, draft: Path) -> None:
    """Only root may give a file away, and only a member may give it to a group. Some disks keep no modes."""
    now = draft.stat()
    if now.st_gid != before.st_gid:
        with suppress(OSError):
            os.chown(draft, -1, before.st_gid)
    if now.st_uid != before.st_uid:
        with suppress(OSError):
            os.chown(draft, before.st_uid, -1)
    with suppress(PermissionError):
        draft.chmod(stat.S_IMODE(before.st_mode))


def _remove_abandoned(folder: Path) -> None:
    """Remove the drafts of runs that were killed."""
    for draft in folder.glob(".abkit-*-*.tmp"):
        import psutil

        owner = draft.name.split("-")[1]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            draft.unlink(missing_ok=True)
