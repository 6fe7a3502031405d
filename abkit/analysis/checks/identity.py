"""Whether outcomes were logged under other ids than the ones that were assigned."""

from collections import Counter
from collections.abc import Sequence

from abkit.model.summary import Summary
from abkit.results.analysis import Check, MetricRow


def unjoined_ids(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if not (unassigned := summary.diagnostics.unassigned) or not summary.stray_outcomes:
        return None
    event, outside = [*summary.stray_outcomes.items()][-1]
    inside, users = summary.diagnostics.reached.get(event, Counter()).total(), sum(summary.users.values())
    message = (
        f"{outside:,} of the {inside + outside:,} ids with a {event} were never assigned. Of unassigned ids,"
        f" {outside / unassigned.ids:.0%} have one, against {inside / users:.0%} of the experiment's users."
        " If people get a new id when they sign in, their outcomes are missing here: join the ids, or set"
        " columns.device_id."
    )
    return Check("unjoined_ids", "warn", message)
