"""Add a question to abkit.toml, so that reports answer it from then on."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from abkit.commands.inputs import ConfigSource, Inputs, as_flags, config_beside
from abkit.config.file import parse_config, read_toml
from abkit.config.settings import FORMAT, FollowUp
from abkit.errors import InputError
from abkit.output import write_files
from abkit.report.starter import pinned_text


def config_place(inputs: Inputs, source: ConfigSource) -> Path | None:
    """The abkit.toml that a run on these logs reads, or would read if it were there."""
    if isinstance(source, Mapping):
        return None
    places = [config_beside(path) for path in inputs.paths]
    return as_flags(source).path or next((place for place in places if place.is_file()), next(iter(places), None))


def pin(question: FollowUp, path: Path) -> bool:
    """Whether it was new. The lines go at the end, and the rest of the file stays as it is."""
    if path.exists() and question in parse_config(read_toml(path), str(path)).slices:
        return False
    before = path.read_bytes().decode() if path.exists() else f"format = {FORMAT}\n"
    added = ("\n" if before.endswith("\n") else "\n\n") + pinned_text(question)
    text = before + (added.replace("\n", "\r\n") if "\r\n" in before else added)
    try:
        parse_config(tomllib.loads(text.removeprefix("\ufeff")), str(path))
    except tomllib.TOMLDecodeError:
        raise InputError(f"{path}: lists its slices in a way that cannot be added to. Add this one by hand.") from None
    write_files({path: text})
    return True
