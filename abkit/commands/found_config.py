"""Limits on an abkit.toml that abkit found. It came with the logs, so it may not be the user's own."""

import os
from pathlib import Path

from abkit.errors import InputError


def refuse_leaving(config: Path, key: str, value: str) -> None:
    """The message is the same whether or not the other place exists, and says nothing of what it holds."""
    folder = Path(os.path.realpath(config.parent))
    if "\0" in value or not _stays_in(folder, config.parent / value):
        raise InputError(
            f"{config}: {key} leads out of this file's folder. abkit allows that only in a file that you name."
            f" Read it, then add --config {config}; or remove that line."
        )


def _stays_in(folder: Path, place: Path) -> bool:
    """Whether the place does, and every link in it."""
    waiting = [place]
    seen = set()
    while waiting:
        target = Path(os.path.realpath(waiting.pop()))
        if not target.is_relative_to(folder):
            return False
        if target not in seen and target.is_dir():
            seen.add(target)
            waiting += target.iterdir()
    return True
