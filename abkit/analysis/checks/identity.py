"""Whether outcomes were logged under other ids than the ones that were assigned."""

from collections import Counter
from collections.abc import Sequence

from abkit.model.summary import MIN_UNASSIGNED_IDS, MIN_UNASSIGNED_SHARE, Summary
from abkit.results.analysis import Check, MetricRow

# An id that is first seen at sign-in or checkout has an outcome far more often than a visitor does.
MIN_RATE = 0.3
MIN_ODDS_RATIO = 4


def unjoined_ids(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """Users who are merely outside the experiment are assumed to act roughly as those inside it do."""
    if not (unassigned := summary.diagnostics.unassigned) or not summary.design.users_keep_variant:
        return None
    users = sum(summary.users.values())
    for event, outside in reversed(unassigned.reached.items()):
        inside = summary.diagnostics.reached.get(event, Counter()).total()
        others, rest = unassigned.ids - outside, users - inside
        many = outside >= max(MIN_UNASSIGNED_IDS, MIN_UNASSIGNED_SHARE * (inside + outside), MIN_RATE * unassigned.ids)
        if many and outside * rest > MIN_ODDS_RATIO * inside * others:
            message = (
                f"{outside:,} of the {inside + outside:,} ids with a {event} were never assigned. Of unassigned ids,"
                f" {outside / unassigned.ids:.0%} have one, against {inside / users:.0%} of the experiment's users."
                " If people get a new id when they sign in, their outcomes are missing here: join the ids, or set"
                " columns.device_id. If people outside the experiment are logged only by their outcomes, ignore this."
            )
            return Check("unjoined_ids", "warn", message)
    return None
