"""The control's users dealt into random buckets, for calibration."""

from abkit.engine.files import query_sql
from abkit.measure.batch import Batch, Groups
from abkit.model.moments import Moments
from abkit.model.summary import Slice, Summary

BUCKETS = 4000


def bucket_moments(batch: Batch, summary: Summary) -> dict[str, list[Moments | None]]:
    """For each ratio metric, each bucket's moments, or None where no user of it counts."""
    design = summary.design
    arm = next(arm for arm, key in batch.arms.items() if key == (design.name, design.control))
    batch.engine.scratch_table(
        "dealt_users", query_sql("metrics/dealt_users", users=batch.users, buckets=BUCKETS, arm=arm)
    )
    ratios = [metric for metric in summary.metrics if metric.is_ratio]
    requests = batch.variables({design.name: ratios}, adjusted=True)
    cells = batch.cells(requests, Groups("bucket", lambda bucket: Slice(level=bucket)), "dealt_users")[design.name]
    buckets = sorted({draw % BUCKETS for draw in range(1, min(summary.units[design.control], BUCKETS) + 1)})
    return {
        metric.name: [cells.get((metric.name, Slice(level=n), design.control)) for n in buckets] for metric in ratios
    }
