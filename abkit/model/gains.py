"""An experiment's users, grouped by what they gain offline."""

from collections import Counter
from dataclasses import dataclass

from abkit.model.moments import Moments


@dataclass(frozen=True)
class GainBand:
    """Its mean `gain`, and by variant its users and the moments of a metric."""

    gain: float
    users: Counter[str]
    moments: dict[str, Moments]


@dataclass(frozen=True)
class Gains:
    """So many users' offline truth is `timed`, and so many have some from after their entry, which is `late`."""

    bands: list[GainBand]
    timed: int
    late: int
