"""From opened input to the analysis of its experiments."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from abkit.analysis.checks.logging import judge_file
from abkit.analysis.effects.holdout import with_launches
from abkit.analysis.experiment import analyse
from abkit.clock import day_name, local, parse_time
from abkit.commands.from_totals import analyse_totals, open_any
from abkit.commands.history import Priors
from abkit.commands.inputs import Inputs
from abkit.commands.measuring import Measured, measure_experiments
from abkit.commands.offline_side import OfflineSide
from abkit.commands.workspace import Purpose, Runtime, Workspace
from abkit.config.settings import Config
from abkit.errors import InputError, NotComparable, listing, suggestion
from abkit.events.pushdown import Reach
from abkit.model.metric import Metric
from abkit.progress import Step
from abkit.results.analysis import Analysis, Experiment, NotAnalysed
from abkit.schema.deciding import experiment_choices
from abkit.schema.directions import stated_direction
from abkit.schema.resolve import kind_choice
from abkit.totals.rows import ReadTotals
from abkit.version import VERSION


@dataclass(frozen=True)
class Request:
    """What the command line adds to the settings."""

    experiment: str | None = None
    control: str | None = None
    until: str | None = None


def analyse_input(
    inputs: Inputs, config: Config, request: Request, runtime: Runtime, step: Step, outputs: Collection[Path]
) -> Analysis:
    purpose = purpose_of(request, config, outputs)
    with open_any(inputs, config, runtime, step, purpose) as space:
        return analyse_opened(space, config, request, runtime, purpose.reach.until, step)


def purpose_of(request: Request, config: Config, outputs: Collection[Path]) -> Purpose:
    until = parse_time(request.until, config.time_zone, "--until") if request.until else None
    return Purpose(outputs, reach=Reach(until, whole=False))


def analyse_opened(
    space: Workspace | ReadTotals, config: Config, request: Request, runtime: Runtime, until: int | None, step: Step
) -> Analysis:
    if isinstance(space, Workspace):
        return analyse_logs(space, OfflineSide(space, runtime.memory_limit), Priors(config), request, until, step)
    return analyse_totals(space, config, Priors(config).given_to, request.experiment, request.control, until)


def measure_logs(
    space: Workspace, priors: Priors, request: Request, until: int | None, step: Step, as_of: bool = False
) -> Measured:
    log = space.log
    if request.experiment and request.experiment not in log.experiments:
        raise InputError(
            f"{log.where}: no experiment '{request.experiment}'. {suggestion(request.experiment, log.experiments)}"
        )
    if until is not None and not log.timed:
        raise InputError(
            f"{log.where}: has no timestamps, so it cannot be cut at a time. Use abkit analyze without --until."
        )
    step("Measuring")
    names = [request.experiment] if request.experiment else log.experiments
    measured = measure_experiments(space, names, request.control, until, as_of)
    return replace(measured, summaries=[priors.given_to(summary) for summary in measured.summaries])


def analyse_logs(
    space: Workspace,
    offline: OfflineSide,
    priors: Priors,
    request: Request,
    until: int | None,
    step: Step,
    as_of: bool = False,
) -> Analysis:
    """With `as_of`, the result is the one that a log which ended at `until` would have given."""
    log = space.log
    config = space.config
    measured = measure_logs(space, priors, request, until, step, as_of)
    step("Testing the differences")
    experiments = [analyse(summary) for summary in measured.summaries]
    if config.slices:
        from abkit.commands.slicer import with_pinned

        pairs = zip(measured.summaries, experiments, strict=True)
        experiments = [with_pinned(space, measured, summary, result) for summary, result in pairs]
    experiments = with_launches(measured.summaries, experiments)
    books = measured.account
    skipped = [str(reason) for reason in measured.not_comparable.values()]
    not_analysed = [
        NotAnalysed(name, str(reason), day_name(reason.last_day) if log.timed else None)
        for name, reason in measured.not_comparable.items()
        if reason.last_day is not None
    ]
    if not experiments and not (as_of and not_analysed):
        lost = [f"{problem.reason} ({problem.rows:,})" for problem in books.problems]
        raise NotComparable(f"{skipped[0]} Rows set aside: {listing(lost, 4)}." if lost else skipped[0])
    overall = judge_file(measured.worst_file)
    is_said = any(check.message == overall.message for experiment in experiments for check in experiment.checks)
    if overall.status == "fail" and not as_of and not is_said:
        skipped.append(f"In the log as a whole, {overall.message}")
    step("Computing offline metrics")
    attached = offline.attach(experiments, measured)
    experiments, warnings = attached.experiments, attached.warnings
    optional = [asked for asked in log.questions if not asked.holds]
    return Analysis(
        rows=books.ledger,
        experiments=experiments,
        alpha=config.statistics.alpha,
        currency=space.money.currency,
        until=None if until is None else local(until, config.time_zone).isoformat(),
        problems=books.problems,
        mappings=log.mappings,
        notices=space.notices + skipped + warnings + _unused_directions(config, measured.built.metrics, experiments),
        offline_conventions=attached.conventions,
        files=books.files,
        version=VERSION,
        not_analysed=not_analysed,
        warnings=[*_unread(space), *map(str, optional)],
        choices=[
            kind_choice("users" if log.per_user else "events", config),
            *log.choices,
            *experiment_choices(measured.summaries, config, request.control),
        ],
        questions=optional,
    )


def _unused_directions(config: Config, metrics: list[Metric], experiments: list[Experiment]) -> list[str]:
    names = [*(m.name for m in metrics), *(row.name for e in experiments for row in e.offline)]
    unused = [given for given in config.good if not any(stated_direction(name, {given: "up"}) for name in names)]
    return [f"[good] names {given}, which is no metric here. {suggestion(given, names)}" for given in unused]


def _unread(space: Workspace) -> list[str]:
    skipped = [source.label for source in space.log.loaded.sources if source.inferred and not source.stored]
    names = [PurePath(label).name for label in (*space.passed_over, *skipped)]
    return [f"Not read, for an unknown type or no user column: {listing(names, 5)}."] if names else []
