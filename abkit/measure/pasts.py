"""Who is new, and who was seen before their assignment."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from abkit.clock import MINUTE
from abkit.engine.files import query_sql
from abkit.measure.batch import Batch, Cells, Groups, Metrics, no_cells
from abkit.measure.build import Built
from abkit.measure.moments import moments
from abkit.model.summary import Diagnostics, Slice
from abkit.results.analysis import IS_NEW

# The page that sets off an assignment is often logged just before it. That is no earlier visit.
SAME_VISIT = 30 * MINUTE
# A log shows the time before an experiment if it has this share of the users then. Fewer may be stray rows.
MIN_SEEN_BEFORE = 0.01
JOIN_PASTS = "LEFT JOIN user_pasts USING (participant)"
HAS_NO_PAST = "first_seen_us IS NULL"


def pasts_query(batch: Batch, built: Built, with_days: bool = False) -> str:
    values = {"several_experiments": len(batch.log.experiments) > 1, "day": built.filling.day, "with_days": with_days}
    return query_sql("slices/user_pasts", same_visit=SAME_VISIT, **values)


def with_known_pasts(batch: Batch, built: Built, known: Mapping[str, Diagnostics]) -> set[str]:
    """The experiments in which the log can tell new users from returning ones. This leaves the table `user_pasts`.

    It cannot where it begins with the experiment, or has a past only for the users with some outcome.
    """
    names = [name for name, design in batch.designs.items() if design.follows_users and not known[name].leaks]
    if not names or not (batch.has_history or batch.log.experiments[1:]):
        return set()
    batch.engine.scratch_table("user_pasts", pasts_query(batch, built))
    start = batch.by_arm({name: batch.designs[name].window.first_us for name in names})
    counts = f"count(*), count(CASE WHEN first_seen_us < {start} THEN 1 END)"
    users, seen = Counter[str](), Counter[str]()
    for name, _, (everyone, early) in batch.rows(f"SELECT arm, {counts} FROM participants {JOIN_PASTS} GROUP BY arm"):
        users[name] += everyone
        seen[name] += early
    return {name for name in names if seen[name] >= MIN_SEEN_BEFORE * users[name]}


def newness_cells(batch: Batch, metrics: Metrics) -> Cells:
    """New and returning users as a segment, unless the log has a column of that name."""
    if not metrics or IS_NEW in batch.log.extras:
        return no_cells()
    level = f"CASE WHEN {HAS_NO_PAST} THEN 'true' ELSE 'false' END"
    return moments(batch, metrics, by=Groups(level, partial(Slice, "segment", IS_NEW), JOIN_PASTS))
