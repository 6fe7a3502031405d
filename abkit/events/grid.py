"""The regular times at which a switchback's slots begin. Times here are minutes on the local clock."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LENGTHS = (*range(5, 240, 5), *range(240, 1441, 30), 2 * 1440, 3 * 1440, 7 * 1440)
# A slot's rows share its variant and its time, apart from a few at its edges.
AGREEMENT = 0.98
# A length, and the remainder that the start of each slot leaves when divided by it.
Grid = tuple[int, int]


def _roundest(fits: NDArray[np.float64]) -> int:
    best = np.flatnonzero(fits >= fits.max() - 1e-12)
    return int(min(best, key=lambda offset: (offset > 0, offset % 60 > 0, offset % 15 > 0, offset % 5 > 0, -offset)))


def grid_of_switches(counts: NDArray[np.float64], first: int) -> Grid | None:
    """The longest slots within which a region keeps one variant. `counts` has rows by region, variant and minute."""
    for length in reversed(LENGTHS):
        sums = np.pad(counts, ((0, 0), (0, 0), (length, length - 1))).cumsum(axis=2)
        agreeing = (sums[..., length:] - sums[..., :-length]).max(axis=1).sum(axis=0)
        fits = np.bincount((first + 1 + np.arange(len(agreeing))) % length, agreeing) / counts.sum()
        if fits.max() >= AGREEMENT:
            return length, _roundest(fits)
    return None


def grid_of_slots(spans: Sequence[tuple[int, int]]) -> Grid | None:
    """The shortest slots that hold these first and last minutes, unless those would fill little of them."""
    first, last = np.array(spans).T
    for length in (length for length in LENGTHS if length <= 4 * np.quantile(last - first, 0.95) + 5):
        fits = np.array([np.mean((first - start) // length == (last - start) // length) for start in range(length)])
        if fits.max() >= AGREEMENT:
            return length, _roundest(fits)
    return None
