"""The offline side of an analysis."""

from pathlib import Path

from msgspec.structs import replace

from abkit.analysis.explain.alignment import align
from abkit.commands.workspace import Workspace
from abkit.engine.duck import open_duckdb
from abkit.errors import listing
from abkit.offline.evaluate import evaluate
from abkit.results.analysis import Experiment, OfflineResult
from abkit.schema.offline_lead import usual_lead
from abkit.schema.strict import label_key


class OfflineSide:
    """The offline files beside the logs. Each is evaluated once, however many weeks are analysed."""

    def __init__(self, space: Workspace, memory_limit: str | None) -> None:
        self.space, self.memory_limit = space, memory_limit
        self.folder = space.offline
        self.results: dict[tuple[str, str], OfflineResult] = {}

    def _evaluate(self, folder: Path, experiment: Experiment) -> OfflineResult:
        def choose(models: list[str]) -> str:
            return next((model for model in models if label_key(model) == label_key(experiment.control)), models[0])

        key = experiment.name, experiment.control
        if key not in self.results:
            with open_duckdb(memory_limit=self.memory_limit) as engine:
                self.results[key] = evaluate(
                    engine, folder, self.space.catalogue, self.space.config, choose, experiment.name
                )
        return self.results[key]

    def attach(self, experiments: list[Experiment]) -> tuple[list[Experiment], dict[str, str], list[str]]:
        """The experiments with their offline rows, the conventions in use, and warnings."""
        if not self.folder or not any(self.folder.iterdir()):
            return experiments, {}, []
        config = self.space.config
        conventions = {}
        warnings = []
        attached = []
        subfolders = {path.name: path for path in self.folder.iterdir() if path.is_dir()}
        shared = any(path.is_file() for path in self.folder.iterdir())
        for experiment in experiments:
            attached.append(experiment)
            if experiment.name not in subfolders and not shared:
                continue
            result = self._evaluate(subfolders.get(experiment.name, self.folder), experiment)
            names = {label_key(variant.name): variant.name for variant in experiment.variants}
            rows = [
                replace(r, variant=names[label_key(r.variant)])
                for r in result.comparisons
                if label_key(r.variant) in names
            ]
            if not rows or label_key(result.control or "") != label_key(experiment.control):
                models = listing(sorted({value.variant for value in result.metrics})) or "none"
                warnings.append(
                    f"The offline models ({models}) are not the variants of {experiment.name}."
                    " Name them alike to see them side by side."
                )
            elif (
                experiment.name not in subfolders
                and not result.experiment
                and self._is_ambiguous(experiment, rows[0].variant)
            ):
                warnings.append(
                    "Several experiments have the variants of the offline files."
                    f" Put those of {experiment.name} in offline/{experiment.name}/."
                )
            else:
                verdicts = align(experiment, rows, config.offline.primary or usual_lead(rows), config.statistics.alpha)
                attached[-1] = replace(experiment, offline=rows, alignment=verdicts)
                conventions = result.conventions
                warnings = warnings + result.warnings
        return attached, conventions, list(dict.fromkeys(warnings))

    def _is_ambiguous(self, experiment: Experiment, variant: str) -> bool:
        return sum({experiment.control, variant} <= seen for seen in self.space.log.variants.values()) > 1
