"""The estimate of a ratio of two sums."""

from abkit.model.moments import Estimate, Moments


def ratio_estimate(moments: Moments) -> Estimate | None:
    """The delta method (Deng, Knoblich and Lu, 2018). Assumes independent units, and needs two that contribute."""
    if moments.ratio is None or moments.contributors < 2:
        return None
    return Estimate(moments.ratio, moments.variance_of(moments.gradient()), moments.contributors - 1)
