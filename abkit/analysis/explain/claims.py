"""What the sources of findings share."""

from dataclasses import dataclass

from abkit.model.metric import Metric
from abkit.model.summary import Summary
from abkit.results.analysis import FindingKind


@dataclass(frozen=True)
class Claim:
    """A test, and what to say if it is clear. With no `text`, it only counts towards the correction."""

    kind: FindingKind
    subject: str
    p_value: float | None
    text: str | None
    caution: bool = False
    metric: str | None = None


def harms(metric: Metric, change: float | None) -> bool:
    return metric.good != "neither" and (change or 0) * metric.sign < 0


def lead_metric(summary: Summary) -> Metric | None:
    """The first that is a sum over impressions."""
    return next((metric for metric in summary.ranked if metric.by_impression), None)
