"""Analyse with a --db file, which gives its last result again if nothing has changed."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import duckdb
import msgspec

from abkit.commands.analysing import Request, analyse_opened, purpose_of
from abkit.commands.from_totals import open_any
from abkit.commands.inputs import Inputs, config_beside
from abkit.commands.versions import file_versions, files_beside, offline_files
from abkit.commands.workspace import Runtime, Workspace
from abkit.config.settings import Config, Source
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.events.gathering import Gathered, gathering
from abkit.events.last_result import is_repeatable, keep_result, recall_result
from abkit.history.reading import history_files
from abkit.progress import Step
from abkit.read.find import Found
from abkit.results.analysis import Analysis
from abkit.results.state import fingerprint
from abkit.urls import without_secrets
from abkit.version import VERSION


def analyse_or_recall(
    inputs: Inputs, config: Config, request: Request, runtime: Runtime, step: Step, outputs: Collection[Path]
) -> Analysis:
    """The fingerprint is taken before anything is read, so a file that changes meanwhile makes the next run miss."""
    assert runtime.db
    purpose = purpose_of(request, config, outputs)
    reach = replace(purpose.reach, in_parts=True)
    written = [*outputs, runtime.db]
    with gathering(inputs.paths, inputs.others, config, written, reach, runtime.memory_limit) as gathered:
        seen = _fingerprint(inputs, gathered, config, request, runtime)
        if seen and runtime.db.is_file():
            with open_duckdb(runtime.db, runtime.memory_limit) as engine:
                if kept := recall_result(engine, runtime.db, seen):
                    return kept
        with open_any(inputs, config, runtime, step, replace(purpose, gathered=gathered)) as space:
            analysis = analyse_opened(space, config, request, runtime, purpose.reach.until, step)
            store = space.engine if isinstance(space, Workspace) else None
            expressions = (*config.expressions, *config.slice_filters)
            if seen and isinstance(store, DuckEngine) and is_repeatable(store, expressions):
                keep_result(store, seen, analysis)
    return analysis


def _fingerprint(inputs: Inputs, gathered: Gathered, config: Config, request: Request, runtime: Runtime) -> str | None:
    """Of all that a result depends on. None if a part of that cannot tell whether it has changed."""
    given_beside = [path for path in (gathered.catalogue, gathered.offline) if path]
    is_fetched = any(path.is_relative_to(gathered.scratch) for path in given_beside)
    if is_fetched or not all(file.path or (file.part and file.part.version) for file in gathered.files):
        return None
    other_files = files_beside(inputs)
    other_files += [gathered.catalogue] if gathered.catalogue else []
    other_files += offline_files(gathered.offline) if gathered.offline else []
    other_files += _history_files(Path(config.statistics.history)) if config.statistics.history else []
    return fingerprint(
        [VERSION, duckdb.__version__, runtime.engine, runtime.master],
        request,
        _without_passwords(config),
        [_version(file) for file in gathered.files],
        [(_version(file), folder) for file, folder in gathered.set_apart],
        gathered.unknown,
        gathered.notices,
        file_versions(other_files),
    )


def _version(file: Found) -> tuple[object, ...]:
    """Its names are a part of it, since they may give its rows an event or a variant."""
    content = file_versions([file.path]) if file.path else file.part and file.part.version
    return file.label, file.names, file.branch, file.optional, content


def _history_files(history: Path) -> list[Path]:
    """A history that is missing is left for the analysis to refuse."""
    return [path for path in (*history_files(history), config_beside(history)) if path.exists()]


def _without_passwords(config: Config) -> Config:
    """A weak password could be guessed from a fingerprint."""
    sources = {
        name: Source(source.origin and without_secrets(source.origin), source.query)
        for name, source in config.sources.items()
    }
    return msgspec.structs.replace(config, sources=sources)
