"""How evenly sales or recommendations spread over a catalogue.

Each measure reads a histogram: how many items were counted once, twice, and so on. Other items count zero.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from abkit.model.moments import Estimate, Vector

Histogram = Mapping[int, int]
HEAD = 0.2


def _lorenz_corners(histogram: Histogram, catalogue: int) -> tuple[Vector, Vector]:
    counts = sorted(count for count, items in histogram.items() if count and items)
    items = np.array([histogram[count] for count in counts], dtype=float)
    volume = np.cumsum(items * counts)
    return np.r_[0, catalogue - items.sum() + np.r_[0, items.cumsum()]] / catalogue, np.r_[0, 0, volume / volume[-1]]


def lorenz(histogram: Histogram, catalogue: int, shares: Sequence[float]) -> list[float]:
    """The share of the volume that the least popular `shares` of the catalogue hold."""
    return [float(value) for value in np.interp(shares, *_lorenz_corners(histogram, catalogue))]


def gini(histogram: Histogram, catalogue: int) -> float:
    """Twice the area between the Lorenz curve and the diagonal: 0 when all items are equal."""
    x, y = _lorenz_corners(histogram, catalogue)
    return float(1 - (np.diff(x) * (y[1:] + y[:-1])).sum())


def coverage(histogram: Histogram, catalogue: int) -> float:
    return sum(items for count, items in histogram.items() if count) / catalogue


def long_tail_share(histogram: Histogram, catalogue: int) -> float:
    return lorenz(histogram, catalogue, [1 - HEAD])[0]


def volume(histogram: Histogram) -> int:
    return sum(count * items for count, items in histogram.items())


def entropy(histogram: Histogram, catalogue: int) -> float:
    """Shannon entropy in bits."""
    total = volume(histogram)
    return math.fsum(items * count / total * math.log2(total / count) for count, items in histogram.items() if count)


MEASURES = {measure.__name__: measure for measure in (gini, coverage, long_tail_share, entropy)}


def inter_list_diversity(histogram: Histogram, lists: int, length: int) -> float:
    """The mean of 1 - shared / length over all pairs of lists. An item in c lists is shared by c(c - 1)/2 pairs."""
    shared = sum(items * count * (count - 1) for count, items in histogram.items())
    return 1 - shared / (length * lists * (lists - 1))


def jackknife(value: float, left_out: Sequence[float]) -> Estimate:
    """The delete-a-group jackknife (Kott, 2001), from the statistic without each random group of users.

    For counts of distinct items it errs on the wide side (Efron and Stein, 1981).
    """
    groups = len(left_out)
    return Estimate(value, float(np.var(left_out)) * (groups - 1) if np.ptp(left_out) > 1e-14 else 0.0, groups - 1)
