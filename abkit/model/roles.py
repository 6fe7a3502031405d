"""Which metrics decide: the primary one, and the guardrails."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from abkit.model.metric import Metric
from abkit.results.analysis import ROLES, Role


@dataclass(frozen=True)
class Roles:
    """`margins` has each guardrail. They are `named` if the settings list them, and else abkit's defaults.

    The `undirected` columns would be guardrails if their good direction were known. The `quality` metrics tell
    whether more clicks were worth having.
    """

    primary: str | None
    margins: dict[str, float] = field(default_factory=dict)
    named: bool = False
    undirected: tuple[str, ...] = ()
    quality: tuple[str, ...] = ()

    def of(self, metric: str) -> Role:
        if metric == self.primary:
            return "primary"
        return "guardrail" if metric in self.margins else "secondary"

    def ranked(self, metrics: Sequence[Metric]) -> list[Metric]:
        return sorted(metrics, key=lambda metric: ROLES.index(self.of(metric.name)))

    def deciding(self, metrics: Sequence[Metric]) -> list[Metric]:
        """The primary or else the first, and every guardrail."""
        ranked = self.ranked(metrics)
        chosen = [m for m in ranked if m.name == self.primary or m.name in self.margins]
        return chosen or [metric for metric in ranked if metric.is_ratio][:1]
