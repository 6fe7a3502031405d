"""`abkit plan` and `abkit calibrate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import msgspec

from abkit.analysis.effects.estimates import arms_of
from abkit.commands.analysing import Request
from abkit.commands.from_totals import open_any
from abkit.commands.history import Priors
from abkit.commands.inputs import ConfigSource, as_flags, find_config, gather
from abkit.commands.workspace import Purpose, Runtime, Workspace
from abkit.config.settings import Config
from abkit.design.designs import read_designs
from abkit.errors import InputError, listing, suggestion
from abkit.history.meta import MIN_FOR_PRIOR
from abkit.measure.batch import Batch
from abkit.measure.buckets import bucket_moments
from abkit.measure.summaries import measure_scorecard, with_covariates
from abkit.model.summary import Summary
from abkit.planning.calibration import false_positive_rates
from abkit.planning.sizing import Baseline, Goal, plan, with_prior
from abkit.progress import progress
from abkit.quoting import literal
from abkit.results.findings import Calibration, Plan
from abkit.stats import beliefs
from abkit.totals.summaries import measure_table

CALIBRATION_USERS = 20


def _chosen(where: str, names: list[str], request: Request) -> str:
    name = request.experiment or (names[0] if len(names) == 1 else "")
    if name not in names:
        raise InputError(f"{where}: choose an experiment with --experiment. {suggestion(name, names)}")
    return name


@contextmanager
def _control_group(logs: object, source: ConfigSource, request: Request) -> Iterator[tuple[Batch | None, Summary]]:
    """Totals have no batch."""
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    with progress(4) as step, open_any(inputs, config, Runtime(), step, Purpose(variants="optional")) as space:
        if not isinstance(space, Workspace):
            name = _chosen(space.table.where, sorted({row.experiment for row in space.table.rows}), request)
            measured = measure_table(space.table, config, name, request.control, None)
            if measured.not_comparable:
                raise measured.not_comparable[name]
            yield None, measured.summaries[0]
            return
        name = _chosen(space.log.where, space.log.experiments, request)
        step("Building the views")
        built = space.build(control=request.control)
        enrolment = read_designs(space.engine, space.log, config, built.timeline, [name], request.control, fewest=1)
        if enrolment.not_comparable:
            raise enrolment.not_comparable[name]
        step("Measuring the control")
        batch = Batch(space.engine, space.log, enrolment.designs, enrolment.arms)
        batch, known = with_covariates(batch, config, enrolment.entered)
        batch, summaries = measure_scorecard(batch, config, built, known)
        summary = summaries[name]
        if not summary.metrics:
            raise InputError(f"{space.log.where}: gives no metric. Set columns.event or [events] in abkit.toml.")
        yield batch, summary


def baseline_from_logs(
    logs: object, source: ConfigSource, request: Request, metric: str | None, users_per_day: float | None
) -> Baseline:
    with _control_group(logs, source, request) as (batch, summary):
        by_name = {entry.name: entry for entry in summary.metrics if not entry.spread}
        design = summary.design
        if not (name := metric or summary.roles.primary):
            raise InputError(f"{design.name}: has no usual primary metric. Set --metric to one of: {listing(by_name)}.")
        if name not in by_name:
            raise InputError(f"--metric: these logs give no {name}. {suggestion(name, by_name)}")
        arm = arms_of(summary, by_name[name])[design.control]
        if not arm.estimate or not arm.estimate.variance or arm.estimate.value <= 0:
            raise InputError(f"{design.name}: {name} is zero or does not vary in the control. Choose another --metric.")
        reach = summary.diagnostics.reach_by_phase.values()
        users = sum(summary.users.values())
        assigned = sum(phase.users.total() for phase in reach) if design.window.triggered else users
        arrivals = assigned
        if batch and design.window.reentry:
            condition = f"experiment = {literal(design.name)}"
            [(arrivals,)] = batch.engine.rows(f"SELECT count(DISTINCT user_id) FROM entries WHERE {condition}")
        return Baseline(
            arm.estimate.value,
            arm.estimate.variance * summary.users[design.control],
            users_per_day or (arrivals / summary.days if design.timed else None),
            max(1 - arm.adjusted.variance / arm.estimate.variance, 0) if arm.adjusted else None,
            name,
            users / assigned if design.window.triggered else None,
            assigned / sum(summary.units.values()) if design.clustered else None,
            by_name[name].binary,
            design.name,
        )


def with_design(
    known: Baseline, trigger_share: float | None, cluster_size: float | None, icc: float | None
) -> Baseline:
    """Clusters of m users who count multiply the variance by 1 + (m - 1) icc."""
    if (cluster_size is None) != (icc is None):
        raise InputError("Give --cluster-size and --icc together.")
    if (trigger_share and known.trigger_share) or (cluster_size and known.cluster_size):
        raise InputError("The logs' settings already give the trigger or the unit. Leave that option out.")
    share = trigger_share or known.trigger_share
    variance = known.variance * (1 + max((cluster_size or 1) * (share or 1) - 1, 0) * (icc or 0))
    return replace(known, variance=variance, trigger_share=share, cluster_size=cluster_size or known.cluster_size)


def baseline_from_numbers(
    value: float | None, sd: float | None, users_per_day: float | None, variance_removed: float | None
) -> Baseline:
    if not value or (not sd and value >= 1):
        raise InputError("Give LOGS, or --baseline: a share of users below 1, or any mean together with --sd.")
    return Baseline(value, sd**2 if sd else value * (1 - value), users_per_day, variance_removed, is_share=not sd)


def calibrate(logs: object, source: ConfigSource, request: Request, splits: int, seed: int) -> Calibration:
    with _control_group(logs, source, request) as (batch, summary):
        if not batch:
            raise InputError("Calibration splits the control's users at random, and totals have none. Give it a log.")
        if (users := summary.users[summary.design.control]) < CALIBRATION_USERS:
            raise InputError(
                f"{batch.log.where}: the control has {users} users. Calibration needs {CALIBRATION_USERS} or more."
            )
        return false_positive_rates(summary, bucket_moments(batch, summary), splits, seed)


def plan_test(
    logs: object,
    source: ConfigSource,
    *,
    experiment: str | None,
    control: str | None,
    metric: str | None,
    baseline: float | None,
    sd: float | None,
    users_per_day: float | None,
    variance_removed: float | None,
    trigger_share: float | None,
    cluster_size: float | None,
    icc: float | None,
    **goal: Any,
) -> Plan:
    inputs = gather(logs)
    given = bool(inputs.paths or inputs.others) or (not baseline and bool(as_flags(source).path))
    if given and (baseline or sd or variance_removed):
        raise InputError("Give LOGS, or --baseline with --sd and --variance-removed, but not both.")
    if given:
        known = baseline_from_logs(logs, source, Request(experiment, control), metric, users_per_day)
    else:
        known = baseline_from_numbers(baseline, sd, users_per_day, variance_removed)
    return _size_test(
        with_design(known, trigger_share, cluster_size, icc), goal, find_config(source, inputs.paths), metric
    )


def _size_test(known: Baseline, goal: dict[str, Any], config: Config, metric: str | None) -> Plan:
    """With a history and no other aim, the test is sized for the usual gain."""
    goal = goal | {"looks": goal["looks"] or config.plan(known.experiment or "").looks or "daily"}
    if not config.statistics.history:
        return plan(known, Goal(**goal))
    priors = Priors(config)
    has_aim = any(goal[key] for key in ("lift", "users", "days", "margin"))
    name = known.metric or priors.history.primary(metric or config.experiment.primary)
    if not (prior := priors.of(name, [known.experiment] if known.experiment else [])) or not prior.shows_effects:
        note = f"The history has too few experiments with {name}: it takes {MIN_FOR_PRIOR}."
        note = f"The history shows no effect on {name} beyond chance, so it has no usual gain." if prior else note
        if not has_aim:
            raise InputError(f"{note} Give one of --lift, --users and --days.")
        return msgspec.structs.replace(plan(known, Goal(**goal)), notes=[note])
    sign = priors.history.sign("online", priors.history.primary(name)) or 1
    gain = beliefs.usual_gain(prior, sign)
    aims: dict[str, Any] = {} if has_aim else {"lift": gain}
    return with_prior(plan(known, Goal(**goal | aims)), prior, sign, name)
