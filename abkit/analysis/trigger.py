"""What a triggered effect comes to for everyone who was assigned."""

from functools import reduce
from operator import add

from msgspec.structs import replace

from abkit.analysis.checks.status import status
from abkit.analysis.checks.trigger import OTHERS, others_differ
from abkit.analysis.effects import metric_rows, reading_fields
from abkit.analysis.estimates import Arm
from abkit.analysis.stopping import stopping_of
from abkit.model.summary import Slice, Summary
from abkit.results.analysis import MetricRow, Reading, Trigger, Variant
from abkit.stats.strata import diluted

WITH_TRIGGER = Slice("triggered", level=1)
DILUTED = "{}, with the users who never triggered pooled"


def trigger_of(summary: Summary) -> Trigger | None:
    if not (everyone := summary.everyone) or not summary.design.window.triggered:
        return None
    overall = [_diluted(summary, everyone, row) for row in metric_rows(everyone)]
    assigned = [Variant(name, users) for name, users in everyone.users.items()]
    return Trigger(sum(summary.users.values()) / sum(everyone.users.values()), overall, assigned)


def _diluted(summary: Summary, everyone: Summary, row: MetricRow) -> MetricRow:
    """Those who never triggered add only noise to the plain comparison. It stands where they cannot be pooled."""
    design, metric, pair = everyone.design, everyone.metric(row.name), (everyone.design.control, row.variant)
    assert metric
    inside, outside = (
        {v: cell for v in design.variants if (cell := everyone.cells.get((row.name, part, v)))}
        for part in (WITH_TRIGGER, OTHERS)
    )
    plain = design.clustered or everyone.phases or status(others_differ(everyone, metric)) != "pass"
    if plain or not outside or not inside.keys() >= {*pair} or not {*pair} <= {*summary.design.variants}:
        return row
    others, triggered = reduce(add, outside.values()), sum(cell.n for cell in inside.values())
    users = triggered + others.n
    estimates = diluted((inside[pair[0]], inside[pair[1]]), triggered / users, others, users)
    if not estimates or not all(own.variance for own in estimates):
        return row
    control, arm = (Arm(own.value, row.totals, own, signed=metric.signed) for own in estimates)
    # The triggered users carry all the information, so their numbers set the level.
    stopping = stopping_of(summary)
    fields = reading_fields(control, arm, pair, design.alpha, len(design.treatments), stopping)
    fields["method"] = DILUTED.format(stopping.method)
    return replace(row, reading=Reading(control_value=control.value, value=arm.value, **fields))
