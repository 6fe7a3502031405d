"""Arithmetic on a belief about a lift. Each function also takes many beliefs at once, one to a row."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, softmax

from abkit.model.moments import Vector
from abkit.model.prior import Belief

# Beyond this variance of a logarithm, the mean of the lift would be that of a tail that no experiment has shown.
WIDEST = 4.0


def log_ratio(lift: Vector, error: Vector, share: Vector) -> tuple[Vector, Vector, Vector]:
    """A lift as a log ratio, and the variances that the control and the variant add to it.

    `error` is the difference's standard error over the control's value, and `share` the control's part of it if the two
    were alike. Each variance is taken to grow with its mean, as a count's does; half a count is added to each side.
    """
    spread = error**2 / (share + (1 - share) * (1 + lift))
    control, variant = 1 + spread * share / 2, 1 + lift + spread * (1 - share) / 2
    return np.log(variant / control), spread * share / control, spread * (1 - share) / variant


def updated(prior: Belief, value: float, variance: float) -> Belief:
    total = prior.variances + variance
    weights = softmax(np.log(prior.weights + 1e-300) - (np.log(total) + (value - prior.means) ** 2 / total) / 2)
    pull = prior.variances / total
    return replace(prior, weights=weights, means=prior.means + pull * (value - prior.means), variances=pull * variance)


def below(belief: Belief, value: Vector | float) -> Vector:
    """The chance that the log ratio is under a value."""
    return np.asarray(
        (belief.weights * ndtr((np.expand_dims(value, -1) - belief.means) / np.sqrt(belief.variances))).sum(-1)
    )


def quantile(belief: Belief, share: float) -> Vector:
    """Of the lift."""
    reach = 8 * np.sqrt(belief.variances)
    low, high = (belief.means - reach).min(-1), (belief.means + reach).max(-1)
    for _ in range(32):
        middle = (low + high) / 2
        under = below(belief, middle) < share
        low, high = np.where(under, middle, low), np.where(under, high, middle)
    return np.asarray(np.expm1(np.minimum(low, 50)))


def moments(belief: Belief) -> tuple[Vector, Vector]:
    """The mean and the variance of the lift."""
    variances = np.minimum(belief.variances, WIDEST)
    first, second = ((belief.weights * np.exp(n * belief.means + n * n * variances / 2)).sum(-1) for n in (1, 2))
    return first - 1, np.maximum(second - first**2, 0)


def expected_loss(belief: Belief, sign: int) -> float:
    """E[max(-sign * lift, 0)]."""
    sd = np.sqrt(np.minimum(belief.variances, WIDEST))
    ratio, z = np.exp(belief.means + sd**2 / 2), belief.means / sd
    return max(float(belief.weights @ (sign * (ndtr(-sign * z) - ratio * ndtr(-sign * (z + sd))))), 0.0)


def usual_gain(prior: Belief, sign: int) -> float:
    """The median size of the true lifts that go the good way."""
    under = float(below(prior, 0.0))
    return abs(float(quantile(prior, (1 + under) / 2 if sign > 0 else under / 2)))


def draws(belief: Belief, count: int, rng: np.random.Generator) -> Vector:
    chosen = rng.choice(len(belief.weights), count, p=belief.weights / belief.weights.sum())
    return np.asarray(np.expm1(np.minimum(rng.normal(belief.means[chosen], np.sqrt(belief.variances[chosen])), 50)))
