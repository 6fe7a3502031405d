"""All that inference needs to know about a slice of an experiment."""

from dataclasses import dataclass, field

from abkit.model.metric import Metric
from abkit.model.moments import Vector
from abkit.model.summary import Summary

# The part of all impressions that a level holds. No metric can have its name.
MIX = Metric("(share of impressions)", "Share of impressions", good="neither")


@dataclass(frozen=True)
class LevelSummary:
    """One level, or one pair of crossed levels, as an experiment of its own. The `conditions` select it."""

    by: dict[str, str]
    conditions: tuple[str, ...]
    summary: Summary


@dataclass(frozen=True)
class SliceSummary:
    """Where levels share units or times, `blocks` ties them together, as in `ImpressionColumn`.

    `left_out` says why each metric that the slice cannot give is missing. A slice is `in_doubt` if its users may have
    been chosen by an outcome.
    """

    levels: list[LevelSummary]
    blocks: dict[str, Vector] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    in_doubt: bool = False
