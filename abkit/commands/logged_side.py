"""An experiment's offline side that comes from its own log: the accuracy of its scores, and its replay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from abkit.analysis.explain.offline_checks import replay_checks
from abkit.commands.workspace import Workspace
from abkit.engine.duck import DuckEngine
from abkit.errors import listing
from abkit.metrics.builtin import linked_events
from abkit.model.summary import Summary
from abkit.offline.logged.accuracy import Scorer
from abkit.offline.logged.attention import CannotReplay
from abkit.offline.logged.candidates import CandidateFile
from abkit.offline.logged.comparing import Comparer, replay_rows
from abkit.offline.logged.impressions import Impressions, gather_impressions
from abkit.offline.logged.models import model_of, ordering_model, serving_model
from abkit.offline.logged.ranked import Ranked, from_column, from_file
from abkit.offline.logged.replay import Replayer
from abkit.offline.scores import Scoreboard
from abkit.results.analysis import Experiment, ReplayCheck
from abkit.schema.offline_tables import NAMELESS
from abkit.schema.scores import SERVING, score_columns


def with_logged(
    space: Workspace, summary: Summary, experiment: Experiment, arms: Mapping[str, int], files: Sequence[CandidateFile]
) -> Experiment:
    """Rows from offline files, which the experiment may have already, outrank those of the same name."""
    engine, log, config = space.engine, space.log, space.config
    columns = score_columns(log.extras, config, [*arms, *experiment.models.values()])
    if not (columns or files) or "click" not in linked_events(log.filled) or log.per_user:
        return experiment
    if not isinstance(engine, DuckEngine):
        notice = "On Spark, there is no replay, and the impressions' scores are not judged."
        return replace(experiment, notices=[*experiment.notices, notice])
    impressions = gather_impressions(engine, log, config, arms, summary.metrics, columns)
    if arms[experiment.control] not in impressions.sizes or all(metric.name != "ctr" for metric in impressions.metrics):
        return experiment
    side = _Side(space, experiment, impressions, files)
    side.compare()
    known = {(row.name, row.variant) for row in experiment.offline}
    rows = [row for row in side.comparer.board.comparisons if (row.name, row.variant) not in known]
    left_out = [f"Left out: {name}. {why}" for name, why in side.comparer.board.left_out.items()]
    return replace(
        experiment,
        offline=[*experiment.offline, *rows],
        calibration=side.comparer.calibration,
        replays=side.checks,
        notices=[*dict.fromkeys([*experiment.notices, *side.comparer.board.warnings, *left_out])],
    )


@dataclass
class _Side:
    space: Workspace
    experiment: Experiment
    impressions: Impressions
    files: Sequence[CandidateFile]
    checks: list[ReplayCheck] = field(default_factory=list)

    def __post_init__(self) -> None:
        config, control = self.space.config, self.experiment.control
        alpha = config.statistics.alpha
        self.serving = {
            variant: serving_model(self.impressions, variant, self.experiment.models)
            for variant in self.impressions.arms
        }
        self.own_score = self.impressions.scores.get(self.serving[control] or "")
        self.replayer = Replayer(self.impressions, control, self.own_score, config.replay, alpha, as_tested=True)
        board = Scoreboard(self.impressions.engine, control, alpha, config.good)
        self.comparer = Comparer(Scorer(self.impressions, config.offline, alpha), board)

    def compare(self) -> None:
        """On the control's requests where a variant's model scored those, and else as each was served."""
        experiment, impressions, board = self.experiment, self.impressions, self.comparer.board
        as_served = [experiment.control]
        untied = {*(file.model for file in self.files), *self._shadows()}
        for variant in (decision.variant for decision in experiment.decisions):
            try:
                if not (ranked := self._ranked(variant)):
                    as_served.append(variant)
                    continue
                untied.discard(ranked.model)
                self.replayer.refuse_poor_overlap(ranked)
                self.comparer.against_the_log(variant, ranked, self.own_score)
                self._replay(variant, ranked)
            except CannotReplay as refusal:
                board.left_out[f"the replay of {variant}"] = str(refusal)
        served = {
            variant: (f"(SELECT * FROM ranker_impressions WHERE arm = {impressions.arms[variant]})", column)
            for variant in as_served
            if (column := impressions.scores.get(self.serving[variant] or ""))
        }
        if len(served) > 1:
            self.comparer.as_served(served)
        untied -= {model_of(experiment.control, experiment.models, untied)}
        if untied and as_served[1:]:
            board.warnings.append(
                f"It is not known which variant uses the model {listing(sorted(untied))}, so it is not replayed."
                " Say so in experiment.models."
            )

    def _shadows(self) -> list[str]:
        """The models that scored the control's impressions, and did not order them."""
        control = self.experiment.control
        return [model for model in self.impressions.scoring(control) if model not in (self.serving[control], SERVING)]

    def _ranked(self, variant: str) -> Ranked | None:
        """How the variant's model orders the control's requests, if that is known."""
        experiment, files = self.experiment, {file.model: file for file in self.files}
        model = model_of(variant, experiment.models, files)
        if not model and NAMELESS in files and len(experiment.decisions) == 1:
            model = NAMELESS
        if model:
            return from_file(self.impressions, experiment.control, files[model])
        shadows = self._shadows()
        model = model_of(variant, experiment.models, shadows) or ordering_model(self.impressions, variant, shadows)
        return from_column(self.impressions, experiment.control, model) if model else None

    def _replay(self, variant: str, ranked: Ranked) -> None:
        self.replayer.refuse_unlisted()
        replayed = self.replayer.replay(ranked)
        self.comparer.board.comparisons += replay_rows(replayed, variant)
        self.comparer.board.warnings += ranked.warnings
        self.checks += replay_checks(self.experiment, variant, replayed, self.space.config.statistics.alpha)
