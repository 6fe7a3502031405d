"""Whether an effect differs between groups of users, or between two stretches of time."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from abkit.model.moments import Estimate, Moments
from abkit.stats.compare import lift_variance, two_sided_p

# A smaller group's variance is too noisy to weigh it by.
MIN_DF = 29


def heterogeneity(groups: Sequence[tuple[Estimate, Estimate]]) -> float | None:
    """Cochran's Q (1954) over (control, treatment) pairs of independent groups.

    It compares log ratios, so that one lift on different baselines is no finding; differences where a value is not
    positive.
    """
    usable = [(c, t) for c, t in groups if min(c.df, t.df) >= MIN_DF and c.variance > 0 and t.variance > 0]
    if len(usable) < 2:
        return None
    if all(c.value > 0 and t.value > 0 for c, t in usable):
        effects = [(math.log(t.value / c.value), lift_variance(c, t) * (c.value / t.value) ** 2) for c, t in usable]
    else:
        effects = [(t.value - c.value, c.variance + t.variance) for c, t in usable]
    values, variances = np.array(effects).T
    mean = np.average(values, weights=1 / variances)
    return float(chdtrc(len(usable) - 1, ((values - mean) ** 2 / variances).sum()))


def lift_change(control: Moments, treatment: Moments) -> tuple[float, float, float] | None:
    """The early lift, the late lift, and the p-value of their ratio, measured on the same users.

    The moments hold the early numerator and denominator, then the late ones.
    """
    if any(arm.contributors <= MIN_DF or arm.sums.min() <= 0 for arm in (control, treatment)):
        return None
    signs = np.array([1, -1, -1, 1])
    variance = sum(arm.variance_of(signs / arm.means) for arm in (control, treatment))
    if variance == 0:
        return None
    ratios = treatment.sums / control.sums
    early, late = float(ratios[0] / ratios[1]), float(ratios[2] / ratios[3])
    return early - 1, late - 1, two_sided_p(math.log(early / late) / math.sqrt(variance), control.n + treatment.n - 2)


def trend(places: Sequence[float], groups: Sequence[tuple[Estimate, Estimate]]) -> tuple[float, float] | None:
    """The slope of the groups' log ratios on their `places`, by weighted least squares, and its p-value.

    These are sorted group effects (Chernozhukov, Demirer, Duflo and Fernandez-Val, 2018). The groups must have been
    made without the outcome.
    """
    usable = [
        (place, c, t)
        for place, (c, t) in zip(places, groups, strict=True)
        if min(c.df, t.df) >= MIN_DF and min(c.value, t.value, c.variance, t.variance) > 0
    ]
    if len(usable) < 2:
        return None
    rows = [(x, math.log(t.value / c.value), c.variance / c.value**2 + t.variance / t.value**2) for x, c, t in usable]
    x, y, variances = np.array(rows).T
    centred = x - np.average(x, weights=1 / variances)
    information = float((centred**2 / variances).sum())
    slope = float((centred * y / variances).sum() / information)
    return slope, two_sided_p(slope * math.sqrt(information), min(min(c.df, t.df) for _, c, t in usable))
