"""Open a log for questions about the rankers that served it, or might have."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from abkit.commands.analysing import Request
from abkit.commands.inputs import gather
from abkit.commands.policies import log_warnings, refuse_unlinked
from abkit.commands.workspace import Purpose, Runtime, Workspace, open_logs
from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing, suggestion
from abkit.events.ledger import account
from abkit.names import natural_order
from abkit.offline.logged.attention import CannotReplay
from abkit.offline.logged.impressions import Impressions, gather_impressions
from abkit.offline.logged.models import named_models, serving_model
from abkit.offline.logged.replay import Replayer
from abkit.progress import Step
from abkit.results.analysis import Ledger
from abkit.schema.controls import usual_control
from abkit.schema.scores import score_columns
from abkit.schema.strict import label_key


@dataclass(frozen=True)
class Rankers:
    """One experiment's impressions. `models` has each variant's, where that is known.

    The log `is_sound` if it has no open question, and few enough bad rows.
    """

    space: Workspace
    experiment: str
    impressions: Impressions
    models: dict[str, str]
    control: str | None
    rows: Ledger
    warnings: list[str]
    is_sound: bool

    @cached_property
    def baseline(self) -> str:
        """The variant whose requests are replayed."""
        variants = [*self.impressions.arms]
        ranked = [variant for variant in variants if not self.impressions.is_all_random(variant)] or variants
        wanted = self.control or self.space.config.plan(self.experiment).control or ""
        asked = [variant for variant in variants if self.is_called(variant, wanted)]
        if chosen := next(iter(asked), None) or (ranked[0] if len(ranked) == 1 else usual_control(ranked)):
            return chosen
        raise CannotReplay(
            f"{self.impressions.where}: no variant has a control's name. Set --control to the one whose requests to"
            f" replay: {listing(ranked)}."
        )

    def is_called(self, variant: str, name: str) -> bool:
        return label_key(name) in map(label_key, [variant, self.models.get(variant, variant)])

    @cached_property
    def own_model(self) -> str | None:
        """The one whose scores ordered the baseline's lists."""
        return serving_model(self.impressions, self.baseline, self.models)

    @cached_property
    def replayer(self) -> Replayer:
        config = self.space.config
        own_score = self.impressions.scores.get(self.own_model or "")
        return Replayer(self.impressions, self.baseline, own_score, config.replay, config.statistics.alpha)

    @property
    def shadow_models(self) -> list[str]:
        """Those that scored the baseline's impressions, and did not order them."""
        return [model for model in self.impressions.scoring(self.baseline) if model != self.own_model]


@contextmanager
def open_rankers(
    command: str,
    logs: object,
    config: Config,
    request: Request,
    memory_limit: str | None,
    step: Step,
    skip: Sequence[Path] = (),
    outputs: Collection[Path] = (),
) -> Iterator[Rankers]:
    """The log need not be that of an experiment. `skip` are files of another kind that may lie among it."""
    inputs = gather(logs)
    purpose = Purpose(outputs, skip, variants="optional")
    with open_logs(inputs, config, Runtime(memory_limit=memory_limit), step, purpose) as space:
        engine, log = space.engine, space.log
        if not isinstance(engine, DuckEngine):
            raise InputError(f"abkit {command} does not run on Spark. Give it files, or a sample as a pandas frame.")
        refuse_unlinked(log)
        name = request.experiment or (log.experiments[0] if len(log.experiments) == 1 else "")
        if name not in log.experiments:
            raise InputError(f"{log.where}: choose one with --experiment. {suggestion(name, log.experiments)}")
        step("Building the views")
        built = space.enrol().build_outcomes()
        arms = {variant: arm for arm, experiment, variant in engine.rows("FROM arms") if experiment == name}
        if not arms:
            raise InputError(f"{log.where}: {name} has no users. Check any dates or filters in the settings.")
        arms = {variant: arms[variant] for variant in sorted(arms, key=natural_order)}
        models = named_models(engine, log, config, name, arms)
        columns = score_columns(log.extras, config, [*arms, *models.values(), *config.plan(name).models.values()])
        metrics = [metric for metric in built.metrics if built.unmet[name].isdisjoint(metric.needs)]
        impressions = gather_impressions(engine, log, config, arms, metrics, columns)
        if not impressions.sizes:
            raise InputError(f"{log.where}: {name} has no impressions. Check any dates or filters in the settings.")
        books = account(engine, log, None, False, built.timeline.windows, False)
        warnings, is_sound = log_warnings(space, books)
        yield Rankers(space, name, impressions, models, request.control, books.ledger, warnings, is_sound)
