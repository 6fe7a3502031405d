"""From measurements to tested effects: plain, CUPED, sequential and Bayesian, corrected for many comparisons."""

from typing import Any

from msgspec.structs import replace

from abkit.analysis.effects.estimates import (
    Arm,
    adjusted_arms,
    guarded_arms,
    is_rare,
    plain_comparison,
    plain_fields,
    why_undefined,
)
from abkit.analysis.effects.posteriors import bayes_of
from abkit.analysis.effects.stopping import ALWAYS_VALID, FIXED, GROUP_SEQUENTIAL, LAST_LOOK, Stopping, stopping_of
from abkit.analysis.effects.variant_pairs import Names, Pair, pairs_of
from abkit.config.settings import Statistics
from abkit.model.metric import Metric
from abkit.model.prior import Belief
from abkit.model.summary import Summary
from abkit.results.analysis import ROLES, Cuped, MetricRow, Reading, Role, Sequential
from abkit.stats import sequential
from abkit.stats.compare import Comparison
from abkit.stats.multiple import benjamini_hochberg, holm


def metric_rows(summary: Summary, stopping: Stopping | None = None) -> list[MetricRow]:
    design = summary.design
    stopping = stopping or stopping_of(summary)
    rows = [
        metric_row(
            metric,
            arms,
            (design.control, variant),
            summary.roles.of(metric.name),
            stopping.of(metric),
            design.statistics,
            design.priors.get(metric.name),
        )
        for metric in summary.metrics
        for variant, arms in pairs_of(summary, metric).items()
    ]
    for role in ROLES:
        family = [place for place, row in enumerate(rows) if summary.roles.of(row.name) == role]
        corrected = _corrected([rows[place] for place in family], role, design.alpha)
        for place, row in zip(family, corrected, strict=True):
            rows[place] = row
    return rows


def metric_row(
    metric: Metric,
    arms: Pair,
    pair: Names,
    role: Role,
    stopping: Stopping,
    statistics: Statistics,
    prior: Belief | None = None,
) -> MetricRow:
    control, arm = arms
    alpha = statistics.alpha
    row = _plain_row(metric, arms, pair[1], alpha)
    if row.p_value is None or not control.estimate or not arm.estimate:
        plain = Reading(difference=row.difference, lift=row.lift, control_value=control.value, value=arm.value)
        return replace(row, reading=plain)

    adjusted = adjusted_arms(control, arm)
    best = guarded_arms(*adjusted)
    values: dict[str, Any] = {"control_value": best[0].value, "value": best[1].value}
    if adjusted[0] is not control and control.adjusted and arm.adjusted:
        left = (control.adjusted.variance + arm.adjusted.variance) / (control.estimate.variance + arm.estimate.variance)
        row = replace(row, cuped=Cuped(variance_removed=1 - left, **values, **vars(_tested(*adjusted, alpha))))

    decides = role != "secondary"
    if stopping.running or stopping.planned_users:
        method = stopping.method if decides else ALWAYS_VALID
        nominal, fields = _at_todays_level(control, arm, pair, alpha, method, stopping)
        row = replace(row, sequential=Sequential(nominal_alpha=nominal, **fields))

    # A deciding metric gets its share of alpha for each variant, so that its interval and its verdict agree.
    if decides:
        treatments = len(stopping.enrolled[0]) - 1
        fields = reading_fields(*best, pair, alpha, treatments, stopping)
    else:
        fields = reading_fields(*best, pair, alpha, 1, stopping.today_alone())
    if row.cuped:
        fields["method"] += " with CUPED"
    if [side.estimate for side in best] != [side.estimate for side in adjusted]:
        fields["method"] += ", with variance borrowed from the larger variant"
    posterior = None if is_rare(control, arm) else bayes_of(*best, metric, statistics, prior)
    return replace(row, reading=Reading(**values, **fields), bayes=posterior)


def _plain_row(metric: Metric, arms: Pair, variant: str, alpha: float) -> MetricRow:
    control, arm = arms
    fields = plain_fields(control, arm, alpha)
    if fields["method"] and arm.method:
        fields["method"] = arm.method
    reason = why_undefined(control, arm, fields)
    if metric.untested and not (control.estimate and arm.estimate):
        reason = metric.untested
    return MetricRow(
        name=metric.name, variant=variant, control_totals=control.totals, totals=arm.totals, reason=reason, **fields
    )


def reading_fields(control: Arm, arm: Arm, pair: Names, alpha: float, tests: int, stopping: Stopping) -> dict[str, Any]:
    """The fields of an `Effect`, `significant` and `confidence`, for one of so many `tests` that share alpha."""
    share = alpha / tests
    nominal, fields = _at_todays_level(control, arm, pair, share, stopping.method, stopping)
    factor = alpha / (nominal if stopping.method in (FIXED, LAST_LOOK) else share)
    adjusted = None if fields["p_value"] is None else min(1.0, fields["p_value"] * factor)
    significant = (_tested(control, arm, alpha).p_value or 0) <= nominal
    return fields | {"adjusted_p_value": adjusted, "significant": significant, "confidence": 1 - nominal}


def direction(row: MetricRow, good: str) -> int:
    """1 for a significant change for the better, -1 for the worse, and else 0."""
    if not row.reading.significant or not row.reading.difference or good == "neither":
        return 0
    return 1 if (row.reading.difference > 0) == (good == "up") else -1


def _tested(control: Arm, arm: Arm, alpha: float) -> Comparison:
    comparison = plain_comparison(control, arm, alpha)
    assert comparison
    return comparison


def _at_todays_level(
    control: Arm, arm: Arm, pair: Names, alpha: float, method: str, stopping: Stopping
) -> tuple[float, dict[str, Any]]:
    """The nominal alpha, and the fields of an `Effect`. A sequential p-value is below alpha just where it rejects."""
    nominal = stopping.always_valid(pair, alpha) if method == ALWAYS_VALID else stopping.alphas(pair, alpha)[-1]
    comparison = _tested(control, arm, nominal)
    p_value = comparison.p_value
    if method == GROUP_SEQUENTIAL and p_value is not None:
        p_value = min(1.0, p_value * alpha / nominal)
    if method == ALWAYS_VALID:
        p_value = sequential.always_valid_p(comparison.p_value or 0, stopping.users(pair), stopping.tuned_for, alpha)
    return nominal, vars(comparison) | {"p_value": p_value, "method": method}


def _corrected(rows: list[MetricRow], role: str, alpha: float) -> list[MetricRow]:
    correct = benjamini_hochberg if role == "secondary" else holm
    adjusted = correct([row.p_value for row in rows])
    rows = [replace(row, adjusted_p_value=p_value) for row, p_value in zip(rows, adjusted, strict=True)]
    # The reading of a deciding metric already has its share of alpha.
    names = ("cuped", "sequential", "reading") if role == "secondary" else ("cuped", "sequential")
    for name in names:
        parts = [getattr(row, name) for row in rows]
        adjusted = correct([(part or row).p_value for row, part in zip(rows, parts, strict=True)])
        for place, (part, p_value) in enumerate(zip(parts, adjusted, strict=True)):
            if not part:
                continue
            part = replace(part, adjusted_p_value=p_value)
            if name == "reading":
                part = replace(part, significant=p_value is not None and p_value <= alpha)
            rows[place] = replace(rows[place], **{name: part})
    return rows
