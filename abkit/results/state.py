"""What the last weekly run saw and wrote. It only spares work: without the file, everything is computed again."""

import hashlib
from pathlib import Path

import msgspec

FORMAT = 1
NAME = ".state.json"


class State(msgspec.Struct, frozen=True):
    """Fingerprints of: the input files and settings; each week's rows and settings; and each file that was written."""

    format: int = FORMAT
    inputs: str = ""
    weeks: dict[str, str] = {}
    files: dict[str, str] = {}
    version: str = ""


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=str)).hexdigest()


def read_state(folder: Path) -> State:
    """That of another release needs no migration: its fingerprints include its version, so every week is due."""
    try:
        state = msgspec.json.decode((folder / NAME).read_bytes(), type=State)
    except (OSError, msgspec.DecodeError):
        return State()
    return state if state.format == FORMAT else State()


def intact_files(folder: Path, state: State) -> set[str]:
    """The written files that are as they were."""
    return {
        name
        for name, written in state.files.items()
        if (folder / name).is_file() and fingerprint((folder / name).read_bytes()) == written
    }
