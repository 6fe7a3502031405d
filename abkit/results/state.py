"""What the last weekly run saw and wrote. It only spares work: without the file, everything is computed again."""

import hashlib
from pathlib import Path

import msgspec

from abkit.results.unfinished import Unfinished

FORMAT = 1
NAME = ".state.json"


class Alert(msgspec.Struct, frozen=True):
    """Something that someone must act on. It is the same one as long as its `key` is. An `early` one may yet pass."""

    key: str
    text: str
    early: bool = False


class Agenda(msgspec.Struct, frozen=True):
    """What a run has to say as of its latest `week`. `groups` has the names in each list of the index."""

    week: str = ""
    groups: dict[str, list[str]] = {}
    troubles: list[str] = []
    alerts: list[Alert] = []
    notes: list[str] = []


class State(msgspec.Struct, frozen=True):
    """Fingerprints of: the input files and settings; each week's rows and settings; each file that was written; what
    each page was made from; and the files that people keep `beside` the results."""

    format: int = FORMAT
    inputs: str = ""
    weeks: dict[str, str] = {}
    files: dict[str, str] = {}
    pages: dict[str, str] = {}
    beside: str = ""
    unfinished: Unfinished = Unfinished()
    agenda: Agenda = Agenda()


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
