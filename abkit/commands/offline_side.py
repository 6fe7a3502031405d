"""The offline side of an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from abkit.analysis.explain.alignment import align
from abkit.analysis.explain.offline_checks import gain_test, leak_in
from abkit.commands.logged_side import with_logged
from abkit.commands.measuring import Measured
from abkit.commands.workspace import Workspace
from abkit.engine.duck import open_duckdb
from abkit.errors import listing
from abkit.measure.batch import Batch
from abkit.measure.gain_groups import measure_gains
from abkit.model.summary import Summary
from abkit.offline.evaluate import evaluate
from abkit.offline.gains import gain_metric
from abkit.offline.inputs import experiment_folder, find_files
from abkit.offline.logged.candidates import CandidateFile, read_candidates
from abkit.offline.logged.models import named_models
from abkit.results.analysis import REPLAY, Experiment, OfflineResult
from abkit.schema.offline_lead import usual_lead
from abkit.schema.scores import possible_scores
from abkit.schema.strict import label_key


@dataclass(frozen=True)
class _Evaluated:
    """A folder's `result`, if it has lists or metrics; the file with each user's `gains`; and its `candidates`."""

    result: OfflineResult | None
    gains: Path
    candidates: list[CandidateFile]


@dataclass
class Attached:
    experiments: list[Experiment] = field(default_factory=list)
    conventions: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class OfflineSide:
    """The offline files beside the logs, and the logs' own scores. Files are evaluated once, for all weeks."""

    def __init__(self, space: Workspace, memory_limit: str | None) -> None:
        self.space, self.memory_limit = space, memory_limit
        self.folder = space.offline
        self.evaluated: dict[tuple[str, str], _Evaluated] = {}

    def attach(self, experiments: list[Experiment], measured: Measured) -> Attached:
        """While the views that they were `measured` on are still there."""
        space, attached = self.space, Attached()
        has_scores = bool(possible_scores(space.log.extras) or space.config.columns.get("score"))
        for experiment, summary in zip(experiments, measured.summaries, strict=True):
            folder = experiment_folder(self.folder, experiment.name)
            if folder or has_scores:
                arms = {variant: arm for arm, (name, variant) in measured.arms.items() if name == experiment.name}
                models = named_models(space.engine, space.log, space.config, experiment.name, arms)
                experiment = replace(experiment, models=models)
                candidates = self._evaluate(folder, experiment).candidates if folder else []
                if folder:
                    experiment = self._with_files(folder, experiment, summary, measured, attached)
                experiment = self._aligned(with_logged(space, summary, experiment, arms, candidates))
            attached.experiments.append(experiment)
        attached.warnings = [*dict.fromkeys(attached.warnings)]
        return attached

    def _evaluate(self, folder: Path, experiment: Experiment) -> _Evaluated:
        space = self.space
        control = experiment.models.get(experiment.control, experiment.control)

        def choose(models: list[str]) -> str:
            return _spelt(experiment.control, experiment.models, models) or models[0]

        if (key := (experiment.name, control)) not in self.evaluated:
            files = find_files(folder, space.config.input.encoding)
            paths = files.tables.get("candidates", [])
            result, gains = None, space.engine.scratch / f"gains_{len(self.evaluated)}.parquet"
            if files.can_be_evaluated or not paths:
                with open_duckdb(memory_limit=self.memory_limit) as engine:
                    result = evaluate(engine, folder, space.catalogue, space.config, choose, experiment.name, gains)
            if result and result.by_request and not paths:
                paths = files.tables["recommendations"]
            candidates = read_candidates(paths, space.config, space.engine.scratch, self.memory_limit, by_file=False)
            self.evaluated[key] = _Evaluated(result, gains, candidates)
        return self.evaluated[key]

    def _with_files(
        self, folder: Path, experiment: Experiment, summary: Summary, measured: Measured, attached: Attached
    ) -> Experiment:
        evaluated = self._evaluate(folder, experiment)
        if not (result := evaluated.result):
            return experiment
        known = sorted({value.variant for value in result.metrics})
        models = {variant.name: _spelt(variant.name, experiment.models, known) for variant in experiment.variants}
        treatments = [variant for variant in models if variant != experiment.control]
        pairs = [(row, name) for row in result.comparisons for name in treatments if models[name] == row.variant]
        rows = [replace(row, variant=name) for row, name in pairs]
        if not rows or result.control != models[experiment.control]:
            if not evaluated.candidates:
                attached.warnings.append(
                    f"The offline models ({listing(known) or 'none'}) are not the variants of {experiment.name}."
                    " Name them alike, or tie them in experiment.models, to see them side by side."
                )
            return experiment
        is_by_name = label_key(rows[0].variant) == label_key(models[rows[0].variant] or "")
        is_shared = folder == self.folder and not result.experiment and is_by_name
        if is_shared and self._is_ambiguous(experiment, rows[0].variant):
            attached.warnings.append(
                "Several experiments have the variants of the offline files."
                f" Put those of {experiment.name} in offline/{experiment.name}/."
            )
            return experiment
        attached.conventions = result.conventions
        attached.warnings += result.warnings
        experiment = replace(experiment, offline=rows)
        if len(treatments) > 1 or not evaluated.gains.exists():
            return experiment
        batch = Batch(self.space.engine, self.space.log, {experiment.name: summary.design}, measured.arms)
        return self._with_gain_test(experiment, summary, batch, evaluated.gains, models[treatments[0]] or "")

    def _with_gain_test(
        self, experiment: Experiment, summary: Summary, batch: Batch, path: Path, model: str
    ) -> Experiment:
        """Groups of users are independent, and can be pooled, only in a test of single users with one split."""
        metric, design = summary.metric(experiment.primary), summary.design
        if not metric or not metric.is_ratio or experiment.invalid or design.clustered or summary.phases:
            return experiment
        gains = measure_gains(batch, metric, path, model)
        if leak := leak_in(gains):
            return replace(experiment, notices=[*experiment.notices, f"Users are not grouped by offline gain: {leak}."])
        name = gain_metric(self.space.config.offline)
        test = gain_test(experiment, design.treatments[0], name, gains, design.alpha)
        return replace(experiment, gain_tests=[test] if test else [])

    def _aligned(self, experiment: Experiment) -> Experiment:
        config = self.space.config
        if not (rows := [row for row in experiment.offline if not row.as_served]):
            return experiment
        replayed = next((row.name for row in rows if row.name == f"{REPLAY}{experiment.primary}"), None)
        lead = config.offline.primary or replayed or usual_lead(rows)
        return replace(experiment, alignment=align(experiment, rows, lead, config.statistics.alpha))

    def _is_ambiguous(self, experiment: Experiment, variant: str) -> bool:
        return sum({experiment.control, variant} <= seen for seen in self.space.log.variants.values()) > 1


def _spelt(variant: str, tied: Mapping[str, str], models: list[str]) -> str | None:
    """The variant's model, as the offline files spell it."""
    spellings = {label_key(model): model for model in models}
    return spellings.get(label_key(tied.get(variant, variant))) or spellings.get(label_key(variant))
