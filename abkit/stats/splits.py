"""When the split of new users changed, and to what."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, xlogy

from abkit.model.moments import Vector
from abkit.stats.counts import goodness_of_fit

# Twice the log likelihood ratio that a change must reach, for each variant beyond the first. With one split
# throughout, chance reaches it less than once in 10,000 logs.
CLEAR_CHANGE = 28
# Times whose log likelihood is this close to the best one's fit as well.
AS_LIKELY = 4
# The percentages of users that teams give to the treatments, the commonest first.
USUAL_SHARES = ((0, 1, 5, 10, 20, 25, 50, 100), (0.1, 0.5, 2, 3, 15, 30, 40, 60, 70, 75, 80, 90, 95, 99))


def _log_likelihood(counts: Vector) -> Vector:
    totals = counts.sum(axis=-1)
    return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(totals, totals))


def change_points(counts: Vector, most: int) -> list[tuple[int, int]]:
    """For each change, the first and last row that may be its first. `counts` has a row per moment, in time order.

    Binary segmentation by the multinomial likelihood (Scott and Knott, 1974). Each change is then placed again
    between its neighbours.
    """
    sums = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)])

    def gains(first: int, end: int) -> Vector:
        inner = sums[first + 1 : end]
        parts = _log_likelihood(inner - sums[first]) + _log_likelihood(sums[end] - inner)
        return np.asarray(parts - _log_likelihood(sums[end] - sums[first]))

    threshold = (CLEAR_CHANGE + 4 * (counts.shape[1] - 2)) / 2
    edges = [0, len(counts)]
    while len(edges) - 2 <= most:
        stretches = {first: gains(first, end) for first, end in itertools.pairwise(edges) if end - first > 1}
        peaks = [(gain.max(), first + 1 + int(gain.argmax())) for first, gain in stretches.items()]
        if not peaks or max(peaks)[0] < threshold:
            break
        edges = sorted([*edges, max(peaks)[1]])
    changes, place = [], 1
    while place < len(edges) - 1:
        gain = gains(edges[place - 1], edges[place + 1])
        first = edges[place - 1] + 1
        if gain.max() < threshold:
            del edges[place]
            continue
        likely = first + np.flatnonzero(gain >= gain.max() - AS_LIKELY)
        edges[place] = first + int(gain.argmax())
        changes.append((int(likely[0]), int(likely[-1])))
        place += 1
    return changes


def trend(counts: Vector) -> float:
    """The p-value of the Cochran-Armitage test (Armitage, 1955) that the first column's share moves with the row."""
    totals = counts.sum(axis=1)
    share, scores = counts[:, 0].sum() / totals.sum(), totals.cumsum() - totals / 2
    scores = scores - np.average(scores, weights=totals)
    variance = share * (1 - share) * (totals @ scores**2)
    return float(2 * ndtr(-abs(counts[:, 0] @ scores) / np.sqrt(variance))) if variance > 0 else 1.0


def usual_split(counts: Sequence[int]) -> list[float] | None:
    """Percentages that fit the counts, and that a team would plan. The control is first, and treatments are alike."""
    live = [count > 0 for count in counts[1:]]
    if sum(map(bool, counts)) == 1:
        return [100.0 * bool(count) for count in counts]
    for usual in USUAL_SHARES:
        totals = [100 * sum(live) / (sum(live) + 1), *usual, *(share * sum(live) for share in usual)]
        splits = [
            [100 - total, *(total / sum(live) * is_live for is_live in live)] for total in totals if 0 < total < 100
        ]
        fits = [
            (goodness_of_fit([n for n, s in zip(counts, split, strict=True) if s], [s for s in split if s]), split)
            for split in splits
        ]
        if max(fits)[0] > 0.001:
            return [float(share) for share in max(fits)[1]]
    return None
