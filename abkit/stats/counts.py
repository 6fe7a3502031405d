"""Tests on counts of users, for sample ratios."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, bdtrc, chdtrc


def goodness_of_fit(counts: Sequence[int], shares: Sequence[float]) -> float:
    """Pearson's chi-squared test of counts against shares."""
    expected = np.asarray(shares) / sum(shares) * sum(counts)
    return float(chdtrc(len(counts) - 1, ((np.asarray(counts) - expected) ** 2 / expected).sum()))


def exact_fit(counts: Sequence[int], shares: Sequence[float]) -> float:
    """Each count's binomial tail, Bonferroni-corrected: safe far out in the tail and for a handful of users."""
    n, total = sum(counts), sum(shares)
    tails = (min(bdtr(k, n, s / total), bdtrc(k - 1, n, s / total)) for k, s in zip(counts, shares, strict=True))
    return min(1.0, 2 * float(min(tails)) * (1 if len(counts) == 2 else len(counts)))


def independence(table: Sequence[Sequence[int]]) -> float | None:
    """Pearson's test that rows share one split. Neighbouring rows are merged until each cell expects 10 users."""
    counts = np.asarray(table, dtype=float)
    shares = counts.sum(axis=0) / counts.sum()
    merged = [np.zeros(len(shares))]
    for row in counts:
        if merged[-1].sum() * shares.min() >= 10:
            merged.append(np.zeros(len(shares)))
        merged[-1] += row
    if len(merged) > 1 and merged[-1].sum() * shares.min() < 10:
        last = merged.pop()
        merged[-1] += last
    if len(merged) < 2:
        return None
    observed = np.array(merged)
    expected = np.outer(observed.sum(axis=1), shares)
    return float(chdtrc((len(merged) - 1) * (len(shares) - 1), ((observed - expected) ** 2 / expected).sum()))


def trend(places: Sequence[float], table: Sequence[Sequence[int]]) -> float | None:
    """The test that the columns have one mean place, where each row counts users at one of the `places`.

    It is Mantel's (1963) test of mean scores, and for two columns the Cochran-Armitage test.
    """
    counts = np.asarray(table, dtype=float)
    counts = counts[:, counts.sum(axis=0) > 0]
    if len(counts) < 2 or counts.shape[1] < 2:
        return None
    offsets = np.asarray(places) - np.average(places, weights=counts.sum(axis=1))
    variance = counts.sum(axis=1) @ offsets**2 / (counts.sum() - 1)
    between = ((offsets @ counts) ** 2 / counts.sum(axis=0)).sum()
    return float(chdtrc(counts.shape[1] - 1, between / variance)) if variance else None


def round_split(counts: Sequence[int]) -> list[float] | None:
    """An uneven split that someone might have planned and that fits the counts, such as 90/10 or 2:1:1."""
    observed = np.asarray(counts) / sum(counts)
    candidates = [np.round(observed * parts) / parts for parts in (3, 4, 5, 10)]
    # A small holdout, with the rest shared equally; and small test groups beside one large one.
    for odd, small in itertools.product((observed.argmin(), observed.argmax()), (0.01, 0.02, 0.05, 0.1, 0.15, 0.2)):
        share = small if odd == observed.argmin() else 1 - small * (len(counts) - 1)
        candidates.append(np.where(np.arange(len(counts)) == odd, share, (1 - share) / (len(counts) - 1)))
    valid = [list(map(float, c)) for c in candidates if c.min() > 0 and abs(c.sum() - 1) < 1e-9 and np.ptp(c) > 1e-9]
    best = max(valid, key=lambda shares: goodness_of_fit(counts, shares), default=None)
    return best if best and goodness_of_fit(counts, best) > 0.001 else None
