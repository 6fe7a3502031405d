"""Say which folder or file keeps the user out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abkit.errors import InputError


@contextmanager
def explaining_permissions() -> Iterator[None]:
    """Even asking whether a file exists fails below a closed folder, so this goes around a whole command."""
    try:
        yield
    except PermissionError as error:
        if not isinstance(error.filename, str | os.PathLike):
            raise
        path = Path(error.filename)
        folders = reversed(Path(os.path.realpath(path)).parents)
        closed = next((folder for folder in folders if not os.access(folder, os.X_OK)), None)
        if closed:
            raise InputError(
                f"{closed}: you may not open this folder, so {path} cannot be reached. Check the folder's permissions."
            ) from None
        raise InputError(f"{path}: cannot read ({error.strerror}). Check its permissions.") from None
