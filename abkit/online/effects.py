"""From measurements to tested effects: plain, CUPED, sequential and Bayesian, corrected for many comparisons."""

import itertools
from dataclasses import asdict, dataclass
from typing import Any

from msgspec.structs import replace

from abkit.online.measure import Arm, Measured
from abkit.result import ROLES, Bayes, Cuped, MetricRow, Reading, Role, Sequential
from abkit.stats import bayes, binary, sequential
from abkit.stats.compare import Comparison, compare, lift_variance
from abkit.stats.multiple import benjamini_hochberg, holm

ALWAYS_VALID = "always-valid sequential test"
GROUP_SEQUENTIAL = "group-sequential test"
FIXED = "fixed-horizon test"


@dataclass(frozen=True)
class Looks:
    """How an experiment has been watched. `enrolled` gives, for each day, the units of each variant so far."""

    alpha: float
    enrolled: list[dict[str, int]]
    running: bool
    planned: int | None
    tuned_for: int
    prior_sd: float

    @property
    def method(self) -> str:
        return GROUP_SEQUENTIAL if self.planned else ALWAYS_VALID if self.running else FIXED


def is_rare(control: Arm, arm: Arm) -> bool:
    return bool(control.successes and arm.successes and binary.is_rare(control.successes, arm.successes))


def plain_comparison(control: Arm, arm: Arm, alpha: float) -> Comparison | None:
    if not control.estimate or not arm.estimate:
        return None
    if control.successes and arm.successes and is_rare(control, arm):
        return binary.compare_rare(control.successes, arm.successes, alpha)
    return compare(control.estimate, arm.estimate, alpha)


def plain_fields(control: Arm, arm: Arm, alpha: float) -> dict[str, Any]:
    """The fields of an `Effect`, with the two values."""
    found = plain_comparison(control, arm, alpha)
    if not found and control.value is not None and arm.value is not None:
        found = Comparison(arm.value - control.value, arm.value / control.value - 1 if control.value > 0 else None)
    fields = asdict(found) if found else {}
    return (
        fields
        | {"control_value": control.value, "value": arm.value}
        | ({} if fields.get("p_value") is not None else {"method": None})
    )


def why_undefined(control: Arm, arm: Arm, fields: dict[str, Any]) -> str | None:
    if control.value is None or arm.value is None:
        return "A variant has nothing to divide by."
    if not control.estimate or not arm.estimate:
        return "A variant has too few users with a value to estimate its variance."
    if fields["p_value"] is None:
        return "The value does not vary between users, so there is nothing to test."
    if fields["lift"] is None:
        return "The control's value is not above zero, so a lift has no meaning."
    if fields["lift_interval"] is None:
        return "The control's value is too uncertain for the lift to have bounds."
    return None


def metric_rows(measured: list[Measured], roles: dict[str, Role], looks: Looks) -> list[MetricRow]:
    rows = [
        _row(metric, variant, roles[metric.name], looks) for metric in measured for variant in list(metric.arms)[1:]
    ]
    for role in ROLES:
        family = [place for place, row in enumerate(rows) if roles[row.name] == role]
        for place, row in zip(family, _corrected([rows[place] for place in family], role, looks.alpha), strict=True):
            rows[place] = row
    return rows


def _row(metric: Measured, variant: str, role: Role, looks: Looks) -> MetricRow:
    control_name = next(iter(metric.arms))
    control, arm = metric.arms[control_name], metric.arms[variant]
    fields = plain_fields(control, arm, looks.alpha)
    if fields["method"] and metric.method:
        fields["method"] = metric.method
    reason = why_undefined(control, arm, fields)
    row = MetricRow(
        name=metric.name, variant=variant, control_totals=control.totals, totals=arm.totals, reason=reason, **fields
    )
    if row.p_value is None or not control.estimate or not arm.estimate:
        return replace(row, reading=Reading(difference=row.difference, lift=row.lift))

    best = control, arm
    if (
        control.adjusted
        and arm.adjusted
        and not is_rare(control, arm)
        and control.adjusted.variance + arm.adjusted.variance
    ):
        best = Arm(None, control.totals, control.adjusted), Arm(None, arm.totals, arm.adjusted)
        left = (control.adjusted.variance + arm.adjusted.variance) / (control.estimate.variance + arm.estimate.variance)
        adjusted = asdict(compare(control.adjusted, arm.adjusted, looks.alpha))
        values: dict[str, Any] = {"control_value": control.adjusted.value, "value": arm.adjusted.value}
        row = replace(row, cuped=Cuped(variance_removed=1 - left, **values, **adjusted))

    pair, planned = (control_name, variant), role != "secondary" and bool(looks.planned)
    if looks.running or looks.planned:
        nominal, found = _sequential(control, arm, pair, looks.alpha, planned, looks)
        row = replace(row, sequential=Sequential(nominal_alpha=nominal, **found))

    # A deciding metric gets its share of alpha for each variant, so that its interval and its verdict agree.
    shares = len(metric.arms) - 1 if role != "secondary" else 1
    nominal, found = looks.alpha / shares, asdict(_tested(*best, looks.alpha / shares)) | {"method": FIXED}
    significant = _tested(*best, looks.alpha).p_value or 0
    if looks.running or planned:
        nominal, found = _sequential(*best, pair, looks.alpha / shares, planned, looks)
    if row.cuped:
        found["method"] += " with CUPED"
    found["adjusted_p_value"] = None if found["p_value"] is None else min(1.0, found["p_value"] * shares)
    reading = Reading(significant=significant <= nominal, **found)
    return replace(row, reading=reading, bayes=None if is_rare(control, arm) else _bayes(*best, metric, looks.prior_sd))


def _tested(control: Arm, arm: Arm, alpha: float) -> Comparison:
    found = plain_comparison(control, arm, alpha)
    assert found
    return found


def _sequential(
    control: Arm, arm: Arm, pair: tuple[str, str], alpha: float, planned: bool, looks: Looks
) -> tuple[float, dict[str, Any]]:
    if planned and looks.planned:
        totals = list(dict.fromkeys(sum(day.values()) for day in looks.enrolled))
        before_plan = list(itertools.takewhile(lambda units: units < (looks.planned or 0), totals[:-1]))
        last = totals[-1] if looks.running else looks.planned
        nominal = sequential.group_sequential_alpha([*before_plan, last], looks.planned, alpha)
        return nominal, asdict(_tested(control, arm, nominal)) | {"p_value": None, "method": GROUP_SEQUENTIAL}
    units, tuned_for = sum(looks.enrolled[-1][variant] for variant in pair), looks.planned or looks.tuned_for
    nominal = sequential.always_valid_alpha(units, tuned_for, alpha)
    found = _tested(control, arm, nominal)
    p_value = sequential.always_valid_p(found.p_value or 0, units, tuned_for, alpha)
    return nominal, asdict(found) | {"p_value": p_value, "method": ALWAYS_VALID}


def _bayes(control: Arm, arm: Arm, metric: Measured, prior_sd: float) -> Bayes | None:
    if not control.estimate or not arm.estimate or control.estimate.value <= 0:
        return None
    variance = lift_variance(control.estimate, arm.estimate)
    if not variance:
        return None
    mean, sd = bayes.posterior(arm.estimate.value / control.estimate.value - 1, variance, prior_sd)
    return Bayes(*bayes.chance_and_loss(-mean if metric.good == "down" else mean, sd), prior_sd)


def _corrected(rows: list[MetricRow], role: str, alpha: float) -> list[MetricRow]:
    correct = benjamini_hochberg if role == "secondary" else holm
    rows = [replace(row, adjusted_p_value=p) for row, p in zip(rows, correct([r.p_value for r in rows]), strict=True)]
    # The reading of a deciding metric already has its share of alpha.
    for name in ("cuped", "sequential", "reading") if role == "secondary" else ("cuped", "sequential"):
        parts = [getattr(row, name) for row in rows]
        adjusted = correct([(part or row).p_value for row, part in zip(rows, parts, strict=True)])
        for place, (part, p) in enumerate(zip(parts, adjusted, strict=True)):
            if part:
                verdict = {"significant": p is not None and p <= alpha} if name == "reading" else {}
                rows[place] = replace(rows[place], **{name: replace(part, adjusted_p_value=p, **verdict)})
    return rows
