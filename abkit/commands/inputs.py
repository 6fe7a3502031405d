"""What the user passed: paths, frames and a config."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from abkit.commands.found_config import refuse_leaving
from abkit.config.file import apply_overrides, parse_config, read_toml
from abkit.config.settings import FILE_NAME, Config
from abkit.errors import InputError, listing
from abkit.offline.inputs import offline_folder
from abkit.read.find import is_catalogue
from abkit.urls import has_secrets, is_url, without_secrets


@dataclass(frozen=True)
class ConfigFlags:
    """--config, --set and --primary, and all the `words` of the command that they came in."""

    path: Path | None = None
    overrides: tuple[str, ...] = ()
    primary: str | None = None
    words: tuple[str, ...] = ()


# The keys of a dictionary of logs that name what lies beside them.
BESIDE = ("items", "offline")
ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | ConfigFlags | None


@dataclass(frozen=True)
class Inputs:
    """`others` are the frames, addresses, connections and open tables, each with a name."""

    paths: list[Path]
    others: list[tuple[str, Any]]

    @property
    def words(self) -> list[str] | None:
        """As a command would name them, if it can."""
        named = [*map(str, self.paths), *(without_secrets(address) for _, address in self.others if is_url(address))]
        return named if len(named) == len(self.paths) + len(self.others) else None

    @property
    def folders(self) -> list[Path]:
        return [path for path in self.paths if path.is_dir()]

    @property
    def catalogue(self) -> Path | None:
        folders = [place for folder in self.folders for place in (folder, offline_folder(folder)) if place]
        return next((path for folder in folders for path in sorted(folder.iterdir()) if is_catalogue(path)), None)


def gather(logs: Any) -> Inputs:
    """Sort what the user passed into paths and the rest. A dictionary names each frame, as a file's name would."""
    if logs is None:
        return Inputs([], [])
    if isinstance(logs, Mapping):
        named = [(str(name), item) for name, item in logs.items()]
    else:
        items: Sequence[Any] = logs if isinstance(logs, list | tuple) else [logs]
        named = [(f"frame {number}", item) for number, item in enumerate(items, 1)]
    if odd := next(
        (
            str(item)
            for _, item in named
            if has_secrets(str(item) if isinstance(item, Path) else item) and not is_url(item)
        ),
        None,
    ):
        raise InputError(f"{without_secrets(odd)}: is no address that abkit reads. Write postgresql://user@host/db.")
    on_disk = [isinstance(item, str | os.PathLike) and not is_url(item) and name not in BESIDE for name, item in named]
    paths = [Path(item) for (_, item), is_path in zip(named, on_disk, strict=True) if is_path]
    return Inputs(paths, [pair for pair, is_path in zip(named, on_disk, strict=True) if not is_path])


def find_config(source: ConfigSource, paths: Sequence[Path | str], more: Sequence[str] = ()) -> Config:
    """The given config, or else the abkit.toml in a folder of logs or beside a log file, with `more` overrides."""
    if isinstance(source, Mapping):
        given = {key: dict(value) if isinstance(value, Mapping) else value for key, value in source.items()}
        apply_overrides(given, more)
        return parse_config(given)
    flags = as_flags(source)
    places = [config_beside(path) for path in paths if isinstance(path, Path)]
    files = [flags.path] if flags.path else list({p.resolve(): p for p in places if p.is_file()}.values())
    if len(files) > 1:
        raise InputError(f"{listing(files)}: more than one config applies. Choose one with --config.")
    data = read_toml(files[0]) if files else {}
    if data.get("sources") and not flags.path:
        raise InputError(
            f"{files[0]}: has [sources], which can reach any file or server, so it counts only if you name it."
            f" Read it, then add --config {files[0]}."
        )
    for table in map(_tables, _tables(data.get("sources")).values()):
        if isinstance(table.get("from"), str) and not is_url(table["from"]):
            table["from"] = str(files[0].parent / table["from"])
    past = _tables(data.get("statistics")).get("history")
    apply_overrides(data, [*flags.overrides, *more])
    # A path from --set is the user's own, and starts from the current folder.
    is_from_file = _tables(data.get("statistics")).get("history") is past
    if is_from_file and past and isinstance(past, str):
        if not flags.path:
            refuse_leaving(files[0], "statistics.history", past)
        if not flags.path or (files[0].parent / past).exists():
            data["statistics"]["history"] = str(files[0].parent / past)
    if flags.primary:
        _set_primary(data, flags.primary)
    return parse_config(data, " or ".join([*map(str, files), *(["--set"] if flags.overrides else [])]))


def config_beside(path: Path) -> Path:
    return (path if path.is_dir() else path.parent) / FILE_NAME


def _set_primary(data: dict[str, Any], primary: str) -> None:
    for section in (data.setdefault("experiment", {}), *_tables(data.get("experiments")).values()):
        _tables(section)["primary"] = primary


def with_primary(source: ConfigSource, primary: str | None) -> ConfigSource:
    """As --primary, for every experiment."""
    if not primary:
        return source
    if not isinstance(source, Mapping):
        return replace(as_flags(source), primary=primary)
    data = deepcopy({key: dict(value) if isinstance(value, Mapping) else value for key, value in source.items()})
    _set_primary(data, primary)
    return data


def _tables(value: object) -> dict[str, Any]:
    """A value of the wrong type is left for the parser to refuse."""
    return value if isinstance(value, dict) else {}


def as_flags(source: ConfigSource) -> ConfigFlags:
    if isinstance(source, ConfigFlags):
        return source
    return ConfigFlags(Path(source) if isinstance(source, str | os.PathLike) else None)
