"""`abkit plan` and `abkit calibrate`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from abkit.analysis.calibration import false_positive_rates
from abkit.analysis.estimates import arms_of
from abkit.api.analysis import Question
from abkit.api.inputs import ConfigSource, find_config, gather
from abkit.api.workspace import Runtime, open_logs
from abkit.errors import InputError, listing, suggestion
from abkit.measure.batch import Batch
from abkit.measure.buckets import bucket_moments
from abkit.measure.designs import read_designs
from abkit.measure.summaries import measure_totals
from abkit.model.summary import Summary
from abkit.progress import progress
from abkit.results.findings import Calibration, Plan
from abkit.stats.power import detectable_difference, users_needed

CALIBRATION_USERS = 20


@dataclass(frozen=True)
class Goal:
    """Exactly one of `lift`, `users` and `days` is known."""

    lift: float | None
    users: int | None
    days: int | None
    alpha: float
    power: float
    share: float

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.lift, self.users, self.days)) != 1:
            raise InputError("Give one of --lift, --users and --days, and abkit plan finds the others.")
        if self.power <= self.alpha:
            raise InputError("--power must be above --alpha.")


@dataclass(frozen=True)
class Baseline:
    value: float
    variance: float
    users_per_day: float | None
    variance_removed: float | None
    metric: str | None = None


@contextmanager
def _control_group(logs: list[Path], source: ConfigSource, question: Question) -> Iterator[tuple[Batch, Summary]]:
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    with progress(4) as step, open_logs(inputs, config, Runtime(), step, variants="optional") as space:
        names = space.log.experiments
        name = question.experiment or (names[0] if len(names) == 1 else "")
        if name not in names:
            raise InputError(f"{space.log.where}: choose an experiment with --experiment. {suggestion(name, names)}")
        step("Building the views")
        built = space.build(control=question.control)
        enrolment = read_designs(space.engine, space.log, config, built.timeline, [name], question.control, fewest=1)
        if enrolment.not_comparable:
            raise enrolment.not_comparable[name]
        step("Measuring the control")
        batch = Batch(space.engine, space.log, enrolment.designs, enrolment.arms)
        summary = measure_totals(batch, config, built, enrolment.entered)[name]
        if not summary.metrics:
            raise InputError(f"{space.log.where}: gives no metric. Set columns.event or [events] in abkit.toml.")
        yield batch, summary


def baseline_from_logs(
    logs: list[Path], source: ConfigSource, question: Question, metric: str | None, users_per_day: float | None
) -> Baseline:
    with _control_group(logs, source, question) as (batch, summary):
        by_name, design = {entry.name: entry for entry in summary.metrics if not entry.spread}, summary.design
        if not (name := metric or summary.roles.primary):
            raise InputError(
                f"{batch.log.where}: has no usual primary metric. Set --metric to one of: {listing(by_name)}."
            )
        if name not in by_name:
            raise InputError(f"--metric: these logs give no {name}. {suggestion(name, by_name)}")
        arm = arms_of(summary, by_name[name])[design.control]
        if not arm.estimate or not arm.estimate.variance or arm.estimate.value <= 0:
            raise InputError(
                f"{batch.log.where}: {name} is zero or does not vary in the control. Choose another --metric."
            )
        days = summary.days
        return Baseline(
            arm.estimate.value,
            arm.estimate.variance * summary.users[design.control],
            users_per_day or (sum(summary.users.values()) / days if batch.log.timed else None),
            max(1 - arm.adjusted.variance / arm.estimate.variance, 0) if arm.adjusted else None,
            name,
        )


def baseline_from_numbers(
    value: float | None, sd: float | None, users_per_day: float | None, variance_removed: float | None
) -> Baseline:
    if not value or (not sd and value >= 1):
        raise InputError("Give LOGS, or --baseline: a share of users below 1, or any mean together with --sd.")
    return Baseline(value, sd**2 if sd else value * (1 - value), users_per_day, variance_removed)


def plan(baseline: Baseline, goal: Goal) -> Plan:
    if goal.days and not baseline.users_per_day:
        raise InputError("--days needs --users-per-day, or logs with timestamps.")

    def solve(variance: float) -> tuple[float, int, int | None]:
        test = variance, goal.share, goal.alpha, goal.power
        users = goal.users or math.ceil((goal.days or 0) * (baseline.users_per_day or 0))
        users = users or users_needed((goal.lift or 0) * baseline.value, *test)
        days = goal.days or (math.ceil(users / baseline.users_per_day) if baseline.users_per_day else None)
        return goal.lift or detectable_difference(users, *test) / baseline.value, users, days

    lift, users, days = solve(baseline.variance)
    removed = baseline.variance_removed
    adjusted = solve(baseline.variance * (1 - removed)) if removed else (None, None, None)
    return Plan(
        metric=baseline.metric,
        baseline=baseline.value,
        standard_deviation=math.sqrt(baseline.variance),
        alpha=goal.alpha,
        power=goal.power,
        lift=lift,
        users=users,
        days=days,
        variance_removed=removed,
        cuped_lift=adjusted[0],
        cuped_users=adjusted[1],
        cuped_days=adjusted[2],
    )


def calibrate(logs: list[Path], source: ConfigSource, question: Question, splits: int, seed: int) -> Calibration:
    with _control_group(logs, source, question) as (batch, summary):
        if (users := summary.users[summary.design.control]) < CALIBRATION_USERS:
            raise InputError(
                f"{batch.log.where}: the control has {users} users. Calibration needs {CALIBRATION_USERS} or more."
            )
        return false_positive_rates(summary, bucket_moments(batch, summary), splits, seed)
