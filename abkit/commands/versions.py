"""Tell from outside whether the files that a run reads have changed."""

from collections.abc import Iterable
from pathlib import Path

from abkit.commands.inputs import Inputs
from abkit.offline.inputs import offline_folder
from abkit.read.formats import reading


def file_versions(paths: Iterable[Path]) -> list[tuple[str, str, int, int, int]]:
    """A program can put the time of modification back, but not that of the last change."""
    versions = []
    for path in paths:
        with reading([str(path)]):
            details = path.stat()
        versions.append((str(path), str(path.resolve()), details.st_size, details.st_mtime_ns, details.st_ctime_ns))
    return versions


def offline_files(folder: Path) -> list[Path]:
    """With the folders of single experiments, since even an empty one has a meaning."""
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    return sorted(path for path in paths if path.exists())


def files_beside(inputs: Inputs) -> list[Path]:
    """The items and the offline files in the folders of logs."""
    paths = [inputs.catalogue] if inputs.catalogue else []
    for folder in filter(None, map(offline_folder, inputs.folders)):
        paths += offline_files(folder)
    return paths
