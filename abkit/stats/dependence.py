"""Variances where units are few and unequal, come back in another variant, or follow each other in time.

A residual is what a block of units adds to the error of an estimate.
"""

import math

import numpy as np

from abkit.model.moments import Vector

# With fewer blocks than this, a long-run variance is too noisy to use.
MIN_TIMES = 20
# How far a residual is scaled up for its own pull on the estimate: halfway from CR2 to the jackknife.
LEVERAGE_POWER = 1.5


def few_clusters(residuals: Vector, sizes: Vector) -> tuple[float, float]:
    """The factor on the delta method's variance, and its degrees of freedom. Each column is a stratum.

    Large clusters pull the estimate towards themselves, so their residuals are too small. The correction and the
    degrees of freedom follow Bell and McCaffrey (2002). For equal clusters the factor is 1, and they are n - 1.
    """
    plain, corrected, spread = 0.0, 0.0, 0.0
    for errors, size in zip(residuals.T, np.abs(sizes).T, strict=True):
        if (count := int(np.count_nonzero(size))) < 2:
            continue
        share, even = size / size.sum(), 1 - 1 / count
        variance = float((errors**2 * (even / (1 - share)) ** LEVERAGE_POWER).sum()) / even
        pulls = share**2 / (1 - share)
        spread += variance**2 * float(share @ share + pulls.sum() ** 2 - pulls @ pulls)
        plain += float(errors @ errors) / even
        corrected += variance
    return (corrected / plain, corrected**2 / spread) if plain else (1.0, math.inf)


def independent_blocks(residuals: Vector) -> tuple[float, float]:
    """The variance of the residuals' sum and its degrees of freedom, whatever the dependence within a block."""
    count = len(residuals)
    return float(residuals @ residuals) * count / (count - 1), count - 1


def serial_blocks(residuals: Vector) -> tuple[float, float]:
    """The same for blocks in time order, by Newey and West (1987).

    The lag, and the degrees of freedom that stand in for fixed-b critical values, are those of Lazarus, Lewis, Stock
    and Watson (2018). Assumes that the correlation dies out within that lag.
    """
    count = len(residuals)
    width = math.ceil(1.3 * math.sqrt(count))
    # A Bartlett kernel is the mean square of sums over a sliding window.
    windows = np.convolve(residuals, np.ones(width))
    return float(windows @ windows) / width / (1 - width / count), 1.5 * count / width
