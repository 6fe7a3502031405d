"""A gain that turns into a loss is not launched, however good its average over the test."""

from msgspec.structs import replace

from abkit.analysis.effects.shifts import shifts
from abkit.model.summary import Summary
from abkit.results.analysis import Decision

# The early and the later lift must differ with a p-value below this.
LEVEL = 0.01


def unless_reversed(summary: Summary, decision: Decision) -> Decision:
    """A launch gets the later lift. That is only seen in a part of the test, so it holds a launch and condemns none."""
    metric, design = summary.metric(summary.roles.primary), summary.design
    if decision.verdict != "ship" or not metric or design.holdout:
        return decision
    compared = shifts(summary, metric.name, decision.variant)
    losses = [
        shift
        for shift in compared
        if shift.p_value * len(compared) <= LEVEL and shift.reverses(design.alpha) and metric.sign * shift.last < 0
    ]
    if not losses:
        return decision
    loss = losses[0]
    grounds = f"The gain in {metric.label} does not last: it turns into a clear loss ({loss.last:+.1%})."
    reason = f"{grounds} Over the whole test, {decision.reason}"
    held = replace(decision, reason=reason, caveat="", held_by=[metric.name])
    if design.running:
        step = "Do not launch it. Keep it running only if you expect the loss to pass."
        return replace(held, verdict="keep_running", label="Keep running", next_step=step)
    step = "Keep the control. If you expect the loss to pass, test again for longer."
    return replace(held, verdict="no_difference", label="Inconclusive", next_step=step)
