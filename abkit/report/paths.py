"""Keep the folders of the machine that ran an analysis out of a report that is passed on."""

import re
import shlex
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec.structs import replace

from abkit.results.analysis import Analysis


def _folders(analysis: Analysis) -> set[str]:
    """Those above each input that was named from outside the working folder."""
    words = [file.name for file in analysis.files] + [analysis.settings.get("statistics", {}).get("history") or ""]
    words += [source.get("from", "") for source in analysis.settings.get("sources", {}).values()]
    with suppress(ValueError):
        words += [word.partition("=")[2] or word for word in shlex.split(analysis.command)]
    paths = [PurePath(word) for word in words if word.startswith("..") or PurePath(word).is_absolute()]
    given = {*map(PurePath, words[len(analysis.files) :])}
    named = {path for path in paths if given.isdisjoint(path.parents)}
    return {str(path.parent) for path in named if path.parent.name}


def without_paths(analysis: Analysis) -> Analysis:
    if not (folders := sorted(_folders(analysis), key=len, reverse=True)):
        return analysis
    pattern = re.compile(rf"(?<![\w/])(?:{'|'.join(map(re.escape, folders))})[/\\]")

    def short(value: Any) -> Any:
        if isinstance(value, msgspec.Struct):
            return replace(value, **{name: short(getattr(value, name)) for name in value.__struct_fields__})
        if isinstance(value, dict):
            return {name: short(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [*map(short, value)]
        return pattern.sub("", value) if isinstance(value, str) else value

    worded = [
        replace(
            experiment,
            checks=short(experiment.checks),
            decisions=short(experiment.decisions),
            notices=short(experiment.notices),
        )
        for experiment in analysis.experiments
    ]
    shortened: Analysis = short(replace(analysis, experiments=[]))
    return replace(shortened, experiments=worded)
