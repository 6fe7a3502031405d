"""`abkit offline`, and the offline side of an analysis."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from abkit.agreement.alignment import align
from abkit.api.workspace import Inputs, Workspace, find_config
from abkit.engine.duck import open_duckdb
from abkit.engine.strict import Options, load_strict
from abkit.errors import InputError, listing
from abkit.logs.vocabulary import usual_control
from abkit.offline.evaluate import evaluate
from abkit.offline.inputs import TABLES
from abkit.progress import progress
from abkit.result import Experiment, OfflineResult


def _offline_folder(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == "offline" and path.is_dir()), None)


def offline(
    folder: Path, ks: Sequence[int], source: Path | None, control: str | None, memory_limit: str | None
) -> OfflineResult:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give the folder that holds recommendations.* and truth.*.")
    parent = [folder.resolve().parent] if folder.resolve().name.lower() == "offline" else []
    config = find_config(source, [folder, *parent])
    config = replace(config, offline=replace(config.offline, k=tuple(ks))) if ks else config

    def choose(models: list[str]) -> str:
        if control and control not in models:
            raise InputError(f"{folder}: has no model '{control}'. Set --control to one of: {listing(models)}.")
        planned = config.experiment.control
        return control or (planned if planned in models else None) or usual_control(models) or models[0]

    with progress(1) as step, open_duckdb(memory_limit=memory_limit) as engine:
        step("Computing offline metrics")
        return evaluate(
            engine, _offline_folder(folder) or folder, Inputs([folder, *parent], []).catalogue, config, choose
        )


class OfflineSide:
    """The offline files beside the logs. Each is evaluated once, however many weeks are analysed."""

    def __init__(self, space: Workspace, memory_limit: str | None) -> None:
        self.space, self.memory_limit = space, memory_limit
        self.folder = next(filter(None, map(_offline_folder, space.inputs.folders)), None)
        self.results: dict[tuple[str, str], OfflineResult] = {}
        self.listed = 0
        if path := space.inputs.catalogue:
            with open_duckdb(memory_limit=memory_limit) as engine:
                load_strict(engine, "items", [path], TABLES["items"][1], Options(space.config.input.encoding))
                [(self.listed,)] = engine.rows("SELECT count(DISTINCT item_id) FROM items")

    def catalogue_size(self) -> int:
        """The items in items.*, or those in the log if they are more."""
        seen = (
            self.space.engine.rows("SELECT count(*) FROM item_keys") if "item_id" in self.space.log.stored else [(0,)]
        )
        return int(max(self.listed, seen[0][0]))

    def _evaluate(self, folder: Path, experiment: Experiment) -> OfflineResult:
        def choose(models: list[str]) -> str:
            return next((model for model in models if model.casefold() == experiment.control.casefold()), models[0])

        key = experiment.name, experiment.control
        if key not in self.results:
            with open_duckdb(memory_limit=self.memory_limit) as engine:
                self.results[key] = evaluate(
                    engine, folder, self.space.inputs.catalogue, self.space.config, choose, experiment.name
                )
        return self.results[key]

    def attach(self, experiments: list[Experiment]) -> tuple[list[Experiment], dict[str, str], list[str]]:
        """The experiments with their offline rows, the conventions in use, and warnings."""
        if not self.folder or not any(self.folder.iterdir()):
            return experiments, {}, []
        config, conventions, warnings, attached = self.space.config, {}, [], []
        own = {path.name: path for path in self.folder.iterdir() if path.is_dir()}
        shared = any(path.is_file() for path in self.folder.iterdir())
        for experiment in experiments:
            attached.append(experiment)
            if experiment.name not in own and not shared:
                continue
            result = self._evaluate(own.get(experiment.name, self.folder), experiment)
            names = {variant.name.casefold(): variant.name for variant in experiment.variants}
            rows = [
                replace(r, variant=names[r.variant.casefold()])
                for r in result.comparisons
                if r.variant.casefold() in names
            ]
            if not rows or (result.control or "").casefold() != experiment.control.casefold():
                models = listing(sorted({value.variant for value in result.metrics})) or "none"
                warnings.append(
                    f"The offline models ({models}) are not the variants of {experiment.name}."
                    f" Name them alike to see them side by side."
                )
            elif (
                experiment.name not in own and not result.experiment and self._is_ambiguous(experiment, rows[0].variant)
            ):
                warnings.append(
                    f"Several experiments have the variants of the offline files."
                    f" Put those of {experiment.name} in offline/{experiment.name}/."
                )
            else:
                verdicts = align(experiment, rows, config.offline.primary, config.statistics.alpha)
                attached[-1] = replace(experiment, offline=rows, alignment=verdicts)
                conventions, warnings = result.conventions, warnings + result.warnings
        return attached, conventions, list(dict.fromkeys(warnings))

    def _is_ambiguous(self, experiment: Experiment, variant: str) -> bool:
        return sum({experiment.control, variant} <= seen for seen in self.space.log.variants.values()) > 1
