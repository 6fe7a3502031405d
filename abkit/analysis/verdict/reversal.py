"""A gain that turns into a loss is not launched, however good its average over the test."""

from abkit.analysis.effects.shifts import last_week_shift, shifts
from abkit.model.summary import Summary
from abkit.results.analysis import Decision

# The early and the later lift must differ with a p-value below this.
LEVEL = 0.01


def unless_reversed(summary: Summary, decision: Decision) -> Decision:
    """A launch gets the later lift, not the average."""
    metric, design = summary.metric(summary.roles.primary), summary.design
    if decision.verdict != "ship" or not metric or design.holdout:
        return decision
    compared = shifts(summary, metric.name, decision.variant)
    compared += filter(None, [last_week_shift(summary, metric, decision.variant)])
    losses = [
        shift
        for shift in compared
        if shift.p_value * len(compared) <= LEVEL and shift.reverses(design.alpha) and metric.sign * shift.last < 0
    ]
    if not losses:
        return decision
    loss = losses[0]
    lifts = f"{loss.first:+.1%} {loss.periods[0]}, and {loss.last:+.1%} {loss.periods[1]}"
    grounds = f"The gain in {metric.label} turns into a clear loss: it is {lifts}."
    # The risks are averages over the whole test, which say nothing of the later time.
    reason = f"{grounds} Over the whole test, {decision.grounds}"
    step = "Keep the control. If you expect the loss to pass, test for longer."
    return Decision(
        decision.variant, "do_not_ship", reason, next_step=step, risks=decision.risks, held_by=[metric.name]
    )
