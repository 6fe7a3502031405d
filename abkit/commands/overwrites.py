"""Keep a run's outputs off its inputs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from abkit.commands.permissions import explaining_permissions
from abkit.errors import InputError
from abkit.output import is_stream, refuse_link
from abkit.report.recognise import Kind, kind_written

# A place, or None if the option was not given, and what will be written there.
Output = tuple[str | os.PathLike[str] | None, Kind]


@dataclass(frozen=True)
class Guard:
    """The `named` files are never written. A file in one of the `folders`, whether it is read or passed over, is
    replaced only if abkit wrote it as the same kind of output."""

    named: Sequence[Path] = ()
    folders: Sequence[Path] = ()

    def check(self, outputs: Sequence[Output]) -> None:
        given = [(Path(place), kind) for place, kind in outputs if place]
        with explaining_permissions():
            _refuse_repeats([path for path, _ in given if not is_stream(path)])
            for path, kind in given:
                refuse_link(path)
                if kind == "database":
                    refuse_link(Path(f"{path}.wal"))
                if path.is_file() and self._protects(path, kind):
                    raise InputError(f"{path}: is an input, and would be overwritten. Choose another output name.")

    def _protects(self, path: Path, kind: Kind) -> bool:
        if any(_is_same(path, file) for file in self.named):
            return True
        if not path.stat().st_size or kind_written(path) == kind:
            return False
        return any(_is_same(path, file) for folder in self.folders for file in files_under(folder))


def _refuse_repeats(paths: Sequence[Path]) -> None:
    places = [os.path.realpath(path) for path in paths]
    for path, place in zip(paths, places, strict=True):
        if places.count(place) > 1:
            raise InputError(
                f"{path}: is named for two purposes, so one would overwrite the other. Choose another name."
            )


def _is_same(path: Path, other: Path) -> bool:
    return os.path.exists(other) and path.samefile(other)


def files_under(root: Path) -> Iterator[Path]:
    """Every file, also the hidden ones and those behind links. A file stands for itself."""
    if os.path.isfile(root):
        yield root
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if os.path.realpath(folder) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        yield from (Path(folder, name) for name in names)
