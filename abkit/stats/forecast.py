"""How an experiment will go on: its users, its variance, and the estimates that it may give."""

import numpy as np

from abkit.model.moments import Vector

PATHS = 1000


def future_arrivals(arrivals: Vector, days: int) -> Vector:
    """New users on each coming day, from those of each whole day so far.

    They fall off as a power of time (Heaps, 1978), fitted to the last two weeks, or the two halves of a shorter time.
    Growth is not carried forward.
    """
    count = len(arrivals)
    width = 7 if count >= 14 else max(count // 2, 1)
    age = np.arange(count + days) + 0.5
    last, before = slice(count - width, count), slice(max(count - 2 * width, 0), count - width)
    power = 0.0
    if count >= 4 and arrivals[before].sum() > arrivals[last].sum():
        powers = np.linspace(0, 4, 201)[:, None]
        ratios = (age[last] ** -powers).sum(axis=1) / (age[before] ** -powers).sum(axis=1)
        power = float(powers[np.argmin(abs(ratios - arrivals[last].sum() / arrivals[before].sum())), 0])
    return np.asarray(arrivals[last].sum() * age[count:] ** -power / (age[last] ** -power).sum())


def future_variances(follow_up: Vector, activity: Vector, variances: Vector, later: Vector) -> Vector:
    """One user's variance at each `later` mean follow-up, as a share of that at the first, from the days so far.

    A user's `activity` grows in a line with their follow-up, and their variance is a + b / activity. That holds where
    each user has a steady rate of their own. Later days weigh more.
    """
    if len(variances) < 3 or np.ptp(follow_up) < 0.2 * follow_up[-1] or activity.min() <= 0:
        return np.ones(len(later))
    weights = np.sqrt(follow_up)
    growth = max(np.polyfit(follow_up, activity, 1, w=weights)[0], 0)
    terms = np.c_[np.ones(len(variances)), activity[-1] / activity]
    steady, fading = np.linalg.lstsq(terms * (weights / variances)[:, None], weights, rcond=None)[0]
    share = np.clip(fading / (steady + fading), 0, 1) if steady + fading > 0 else 0.0
    return np.asarray(1 - share + share * activity[-1] / (activity[-1] + growth * (later - later[0])))


def future_estimates(estimate: float, variances: Vector, truths: Vector, rng: np.random.Generator) -> Vector:
    """A path for each true value, with a column for each of the falling `variances` after the first, which is today's.

    Assumes independent increments in information (Jennison and Turnbull, 2000).
    """
    information = 1 / variances
    steps = np.maximum(np.diff(information), 0)
    scores = truths[:, None] * steps + rng.standard_normal((len(truths), len(steps))) * np.sqrt(steps)
    return np.asarray((estimate * information[0] + scores.cumsum(axis=1)) / information[1:])
