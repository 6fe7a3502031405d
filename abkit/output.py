"""Write files whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path

from abkit.errors import InputError

# How every JSON file that abkit writes begins.
JSON_START = b'{\n "format": '


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write each file whose content differs. None is replaced until all are safely on disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            if path.is_dir():
                raise InputError(f"{path}: is a folder. Give the name of a file to write.")
            if path.exists() and not path.is_file():
                path.write_bytes(data)  # A pipe or a device cannot be replaced.
            elif not path.exists() or path.read_bytes() != data:
                path.parent.mkdir(parents=True, exist_ok=True)
                _remove_abandoned(path.resolve().parent)
                drafts[path] = path.resolve().with_name(f".abkit-{os.getpid()}-{len(drafts)}.tmp")
                with drafts[path].open("wb") as draft:
                    draft.write(data)
                    os.fsync(draft.fileno())
        for path, finished in drafts.items():
            finished.replace(path.resolve())
    except OSError as error:
        raise InputError(f"{path}: cannot write ({error.strerror}). Choose a place where you may write.") from None
    finally:
        for leftover in drafts.values():
            if leftover.exists():
                leftover.unlink()


def _remove_abandoned(folder: Path) -> None:
    """Remove the drafts of runs that were killed."""
    for draft in folder.glob(".abkit-*-*.tmp"):
        import psutil

        owner = draft.name.split("-")[1]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            draft.unlink(missing_ok=True)


def refuse_overwriting(source: Path, *outputs: Path | None) -> None:
    """Refuse to write over an input, or over a table in a folder of inputs."""
    for path in (path.resolve() for path in outputs if path and path.is_file()):
        with path.open("rb") as file:
            ours = file.read(16).startswith((JSON_START, b"<!doctype html>"))
        if path == source.resolve() or (source.resolve() in path.parents and not ours):
            raise InputError(f"{path}: is an input, and would be overwritten. Choose another output name.")
