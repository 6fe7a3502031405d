"""Rows and users that abkit treats one way, and a careful analyst might treat the other."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from abkit.model.moments import Moments, Vector

if TYPE_CHECKING:
    from abkit.model.summary import Slice

DoubtName = Literal[
    "bad_rows", "repeats", "crossovers", "bots", "extremes", "unassigned", "missing_users", "passive", "prediction"
]
# In a doubt's counts: those whose variant is not known.
NO_VARIANT = "(unknown)"
# By metric and variant: what its numerator and its denominator are multiplied by.
Factors = dict[tuple[str, str], tuple[float, float]]


@dataclass(frozen=True)
class OtherWay:
    """The metrics that decide, worked out the other way: measured again, or else scaled by `factors`."""

    cells: dict[tuple[str, "Slice", str], Moments] = field(default_factory=dict)
    blocks: dict[str, Vector] = field(default_factory=dict)
    factors: Factors = field(default_factory=dict)


class Weight(NamedTuple):
    """The rows in doubt, as a `share` of the rows of one `event` that count for one `variant`."""

    share: float
    variant: str
    event: str


@dataclass(frozen=True)
class Doubted:
    """`counts` has the rows or users by variant. There are several `ways` if it is not known whose they are.

    A `natural` doubt arises in healthy logs too, where the two ways differ by chance. `events` are the names concerned,
    and `users` is SQL that finds the users.
    """

    name: DoubtName
    counts: dict[str, int]
    ways: tuple[OtherWay, ...]
    natural: bool = False
    weight: Weight | None = None
    events: tuple[str, ...] = ()
    users: str = "false"
    can_keep: bool = True
