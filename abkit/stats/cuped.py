"""CUPED: take out the variance that the time before the experiment explains."""

from collections.abc import Sequence

import numpy as np

from abkit.model.moments import Estimate, Moments, Vector

# With fewer units than this, fitting the slopes costs more than they gain.
MIN_CONTRIBUTORS = 30
# Covariates that were asked for are used with this many units in a variant, and in all for each slope.
MIN_IF_NAMED = 10


def cuped(arms: Sequence[Moments], named: bool = False) -> tuple[list[Estimate], Vector] | None:
    """Regression adjustment (Deng, Xu, Kohavi and Walker, 2013) of the linearised ratio on the covariates.

    One set of slopes serves all arms, and is returned too. Assumes that the variant cannot affect the covariates.
    """
    fewest = min(arm.contributors if arm.ratio is not None else 0 for arm in arms)
    if len(arms[0].sums) < 3 or fewest < (MIN_IF_NAMED if named else MIN_CONTRIBUTORS):
        return None
    n = sum(arm.n for arm in arms)
    spread = sum(arm.covariance[2:, 2:] * (arm.n - 1) for arm in arms) / np.float64(n - len(arms))
    link = sum(arm.covariance[2:] @ arm.gradient() * (arm.n - 1) for arm in arms) / np.float64(n - len(arms))
    scale = np.sqrt(np.diag(spread))
    if not scale.any():
        return None
    scale[scale == 0] = 1
    slopes, _, rank, _ = np.linalg.lstsq(spread / np.outer(scale, scale), link / scale, rcond=1e-10)
    slopes = slopes / scale
    centre = sum(arm.sums[2:] for arm in arms) / np.float64(n)
    shared = float(slopes @ spread @ slopes) / n
    if rank * (MIN_IF_NAMED if fewest < MIN_CONTRIBUTORS else 2) > n:
        return None
    fitted = (n - len(arms)) / (n - len(arms) - int(rank))
    # With few units, the slopes' own errors count as much as the degrees of freedom that they take.
    fitted *= fitted if fewest < MIN_CONTRIBUTORS or rank * MIN_CONTRIBUTORS > 2 * n else 1
    estimates = [
        Estimate(
            float(arm.sums[0] / arm.sums[1] - slopes @ (arm.means[2:] - centre)),
            arm.variance_of(arm.gradient() - np.r_[0, 0, slopes]) * fitted,
            arm.contributors - 1,
            shared,
        )
        for arm in arms
    ]
    return estimates, slopes
