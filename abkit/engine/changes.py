"""Refuse rows from a file that changed while it was read, since they may be half old and half new.

Opening a file only describes it, and the engine scans it later. So a reader calls `watch`, and the nearest
`refusing_changes` around it looks again at its end. Every engine has one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from abkit.errors import InputError

Version = tuple[int, int, int, int] | None
_watched: ContextVar[dict[Path, Version]] = ContextVar("watched")


def _version(path: Path) -> Version:
    """A program can put the time of modification back, but not that of the last change."""
    try:
        details = path.stat()
    except OSError:
        return None
    return details.st_ino, details.st_size, details.st_mtime_ns, details.st_ctime_ns


def watch(path: Path) -> None:
    _watched.get({}).setdefault(path, _version(path))


@contextmanager
def refusing_changes() -> Iterator[None]:
    """A change also explains any other error, such as a last line that is cut off."""
    versions: dict[Path, Version] = {}
    token = _watched.set(versions)
    try:
        yield
    except Exception:
        _refuse_changed(versions)
        raise
    finally:
        _watched.reset(token)
    _refuse_changed(versions)


def _refuse_changed(versions: dict[Path, Version]) -> None:
    for path, version in versions.items():
        if _version(path) != version:
            raise InputError(
                f"{path}: changed while it was read. Run abkit again once the export has finished."
            ) from None
