"""What a triggered effect comes to for everyone who was assigned."""

from functools import reduce
from operator import add

from msgspec.structs import replace

from abkit.analysis.checks.status import status
from abkit.analysis.checks.trigger import OTHERS, others_differ
from abkit.analysis.effects.estimates import Arm, guarded_arms
from abkit.analysis.effects.readings import direction, metric_rows, reading_fields
from abkit.analysis.effects.stopping import stopping_of
from abkit.analysis.verdict.guardrails import judge_guardrails
from abkit.analysis.verdict.rules import Evidence, change_of
from abkit.model.moments import Moments
from abkit.model.summary import Slice, Summary
from abkit.results.analysis import Decision, MetricRow, Reading, Trigger, Variant
from abkit.stats.strata import diluted

WITH_TRIGGER = Slice("triggered", level=1)
DILUTED = "{}, with the users who never triggered pooled"


def trigger_of(summary: Summary) -> Trigger | None:
    if not (everyone := summary.everyone) or not summary.design.window.triggered:
        return None
    overall = [_diluted(summary, everyone, row) for row in metric_rows(everyone)]
    assigned = [Variant(name, users) for name, users in everyone.users.items()]
    return Trigger(sum(summary.users.values()) / sum(everyone.users.values()), overall, assigned)


def _cells(everyone: Summary, metric: str, part: Slice) -> dict[str, Moments]:
    cells = {variant: everyone.cells.get((metric, part, variant)) for variant in everyone.design.variants}
    return {variant: cell for variant, cell in cells.items() if cell}


def _diluted(summary: Summary, everyone: Summary, row: MetricRow) -> MetricRow:
    """Those who never triggered add only noise to the plain comparison. It stands where they cannot be pooled."""
    design = everyone.design
    pair = (design.control, row.variant)
    metric = everyone.metric(row.name)
    assert metric
    if design.clustered or everyone.phases or status(others_differ(everyone, metric)) != "pass":
        return row
    inside = _cells(everyone, row.name, WITH_TRIGGER)
    outside = _cells(everyone, row.name, OTHERS)
    both_triggered = all(variant in inside and variant in summary.design.variants for variant in pair)
    if not outside or not both_triggered:
        return row
    others = reduce(add, outside.values())
    triggered = sum(cell.n for cell in inside.values())
    users = triggered + others.n
    estimates = diluted((inside[pair[0]], inside[pair[1]]), triggered / users, others, users)
    if not estimates or not all(estimate.variance for estimate in estimates):
        return row
    arms = [
        Arm(estimate.value, row.totals, estimate, signed=metric.signed, contributors=inside[variant].contributors)
        for variant, estimate in zip(pair, estimates, strict=True)
    ]
    control, arm = guarded_arms(*arms)
    # The triggered users carry all the information, so their numbers set the level.
    stopping = stopping_of(summary).of(metric)
    fields = reading_fields(control, arm, pair, design.alpha, len(design.treatments), stopping)
    fields["method"] = DILUTED.format(stopping.method)
    return replace(row, reading=Reading(control_value=control.value, value=arm.value, **fields))


def with_everyone(decision: Decision, trigger: Trigger | None, evidence: Evidence) -> Decision:
    """Says whom the verdict is about. A launch reaches all assigned users, so clear harm to them all stops it."""
    if not trigger or decision.verdict == "invalid":
        return decision
    rows = {
        row.name: row for row in trigger.overall if row.variant == decision.variant and row.name in evidence.metrics
    }
    guardrails = judge_guardrails(evidence.roles, rows, evidence.metrics, evidence.left_out)
    harmed = [guardrail.row for guardrail in guardrails if guardrail.row and guardrail.state == "clear harm"]
    primary = rows.get(evidence.roles.primary or "")
    if primary and direction(primary, evidence.metrics[primary.name].good) < 0:
        harmed.insert(0, primary)
    among = f"Among the {100 * trigger.share:.3g}% of users who triggered: {decision.reason}"
    if not harmed or decision.verdict == "do_not_ship":
        return replace(decision, reason=among).adding(*_overall(primary, evidence))
    return replace(
        decision,
        verdict="do_not_ship",
        label="Do not ship",
        reason=f"Over all assigned users, {evidence.metrics[harmed[0].name].label} {change_of(harmed[0])}. {among}",
        next_step="Keep the control, and find out how the variant affects users whom the trigger misses.",
    )


def _overall(primary: MetricRow | None, evidence: Evidence) -> list[str]:
    if not primary or primary.reading.lift is None:
        return []
    bounds = primary.reading.lift_interval
    interval = f" (interval {bounds[0]:+.1%} to {bounds[1]:+.1%})" if bounds else ""
    label = evidence.metrics[primary.name].label
    return [f"Over all assigned users, the lift in {label} is {primary.reading.lift:+.1%}{interval}."]
