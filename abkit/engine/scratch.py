"""Temporary folders, which hold copies of the rows, and so must not outlast a run that was killed."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from abkit.errors import InputError
from abkit.output import CannotWrite

PREFIX = "abkit-"
# The system releases the lock when its run ends, however that happens. The mark is made once the lock is held.
LOCK, MARK = ".lock", ".locked"
NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder. A reader that fails for want of room in it would otherwise blame the file that it reads."""
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.mkdtemp(prefix=PREFIX))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            _remove_abandoned(folder)
            stack.enter_context(FileLock(folder / LOCK))
            (folder / MARK).touch()
        except OSError as error:
            raise _unusable(error.strerror or str(error)) from None
        try:
            yield folder
        except Exception as error:
            if cause := lack_of_room(error):
                raise _unusable(cause) from None
            raise


def _unusable(cause: str) -> CannotWrite:
    place = tempfile.tempdir or "TMPDIR"
    return CannotWrite(
        f"{place}: cannot write to the temporary folder ({cause}). Free space there, or set TMPDIR to a larger disk."
    )


def lack_of_room(error: BaseException | None) -> str | None:
    """The system's words for a full disk, if they are behind this error, and no message has named the disk yet."""
    while error and not isinstance(error, CannotWrite):
        causes = [cause for cause in NO_ROOM if cause in str(error)]
        if causes and not isinstance(error, InputError):
            return causes[0]
        error = error.__context__
    return None


def _remove_abandoned(fresh: Path) -> None:
    """Remove the folders beside a fresh one that have its owner, and whose lock nobody holds."""
    owner = fresh.stat().st_uid
    for folder in fresh.parent.glob(f"{PREFIX}*"):
        # A lock that is held raises a kind of OSError.
        with suppress(OSError):
            details = folder.lstat()
            if stat.S_ISDIR(details.st_mode) and details.st_uid == owner and (folder / MARK).exists():
                FileLock(folder / LOCK).acquire(blocking=False).lock.release()
                shutil.rmtree(folder, ignore_errors=True)
