"""`abkit plan` and `abkit calibrate`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from abkit.api.analysis import Question
from abkit.api.inputs import ConfigSource, find_config, gather
from abkit.api.workspace import Runtime, open_logs
from abkit.errors import InputError, listing, suggestion
from abkit.online.calibration import false_positive_rates
from abkit.online.experiment import measure_metrics, roles_of
from abkit.online.measure import Measured, count_events
from abkit.online.trial import Trial, open_trial
from abkit.progress import progress
from abkit.results.findings import Calibration, Plan
from abkit.stats.power import detectable_difference, users_needed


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
def _control_group(
    logs: list[Path], source: ConfigSource, question: Question
) -> Iterator[tuple[Trial, list[Measured], str | None]]:
    inputs = gather(logs)
    config = find_config(source, inputs.paths)
    with progress(4) as step, open_logs(inputs, config, Runtime(), step, variants="optional") as space:
        names = space.log.experiments
        name = question.experiment or (names[0] if len(names) == 1 else "")
        if name not in names:
            raise InputError(f"{space.log.where}: choose an experiment with --experiment. {suggestion(name, names)}")
        step("Building the views")
        built = space.build(control=question.control)
        trial = open_trial(space.engine, space.log, config, built.timeline, name, question.control, alone=True)
        measured, _ = measure_metrics(trial, built.metrics, count_events(trial), space.money)
        if not measured:
            raise InputError(f"{space.log.where}: gives no metric. Set columns.event or [events] in abkit.toml.")
        step("Measuring the control")
        yield trial, measured, roles_of(trial, built.metrics, measured).primary


def baseline_from_logs(
    logs: list[Path], source: ConfigSource, question: Question, metric: str | None, users_per_day: float | None
) -> Baseline:
    with _control_group(logs, source, question) as (trial, measured, primary):
        by_name = {entry.name: entry for entry in measured}
        if not (name := metric or primary):
            raise InputError(
                f"{trial.log.where}: has no usual primary metric. Set --metric to one of: {listing(by_name)}."
            )
        if name not in by_name:
            raise InputError(f"--metric: these logs give no {name}. {suggestion(name, by_name)}")
        arm = by_name[name].arms[trial.control]
        if not arm.estimate or not arm.estimate.variance or arm.estimate.value <= 0:
            raise InputError(
                f"{trial.log.where}: {name} is zero or does not vary in the control. Choose another --metric."
            )
        days = max(trial.entered) - min(trial.entered) + 1
        return Baseline(
            arm.estimate.value,
            arm.estimate.variance * trial.users[trial.control],
            users_per_day or (sum(trial.users.values()) / days if trial.log.timed else None),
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
    with _control_group(logs, source, question) as (trial, measured, _):
        return false_positive_rates(trial, measured, splits, seed)
