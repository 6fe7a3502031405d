"""Empirical Bayes for the lifts of many experiments.

An experiment's true log ratios are normal around a common mean, and correlated. Their spread varies between
experiments, lognormally, which gives heavy tails, and with a power of their noise, since teams and metrics with large
effects run small tests (Chen, 2022). Their errors share the control's. The five parameters get weak priors that keep
the spread off zero (Chung and others, 2013), and their own uncertainty is carried by Laplace's approximation.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, expit, logsumexp, softmax

from abkit.model.moments import Vector
from abkit.model.prior import Belief

NODES = np.linspace(-3, 3, 13)
MASS = softmax(-(NODES**2) / 2)
# With this many experiments, the parameters are as good as known.
PLENTY = 500
# Fewer experiments than this are too likely to be a few unrelated wins, so their common mean is taken to be zero.
MIN_FOR_MEAN = 20


@dataclass(frozen=True)
class Observed:
    """One entry per variant, in the order of `experiment`, which numbers them from 0.

    `shared` is the variance that the control adds to each log ratio, and `unshared` the variant's.
    """

    experiment: NDArray[np.int64]
    values: Vector
    shared: Vector
    unshared: Vector

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.flatnonzero(np.diff(self.experiment, prepend=-1))

    def sums(self, values: Vector) -> Vector:
        return np.add.reduceat(values, self.starts)

    @cached_property
    def errors(self) -> tuple[Vector, Vector]:
        """For each experiment the variance that all its variants share, and for each variant the rest."""
        shared = np.minimum.reduceat(self.shared, self.starts)
        return shared[:, None], (self.unshared + self.shared - shared[self.experiment])[:, None]

    @cached_property
    def noise(self) -> Vector:
        """The logarithm of each experiment's standard error, against the usual one."""
        logs = self.sums(np.log(self.shared + self.unshared)) / np.bincount(self.experiment) / 2
        return np.asarray(np.clip(logs - logs.mean(), -2, 2))


def evened(seen: Observed) -> Observed:
    """A count that is low by chance overstates its own noise. Variances taken a third of the way to the experiment's
    level give the Poisson deviance between the two, to third order."""
    level = (seen.sums(seen.values) / (1 + np.bincount(seen.experiment)))[seen.experiment]
    shared, unshared = seen.shared * np.exp(-level / 3), seen.unshared * np.exp((seen.values - level) / 3)
    return Observed(seen.experiment, seen.values, shared, unshared)


def no_effects(seen: Observed) -> float:
    """The p-value that every true lift is zero, by chi-squared."""
    shared, unshared = (part[:, 0] for part in seen.errors)
    pulled, total = seen.sums(seen.values / unshared), seen.sums(1 / unshared)
    distance = (seen.values**2 / unshared).sum() - (shared * pulled**2 / (1 + shared * total)).sum()
    return float(chdtrc(len(seen.values), distance))


def _given(seen: Observed, parameters: Vector) -> tuple[Vector, Vector, Vector]:
    """By node: each experiment's log likelihood, and each variant's posterior mean and variance (Sherman-Morrison)."""
    mean, log_scale, log_tail, link, power = parameters
    shared, unshared = seen.errors
    of = seen.experiment
    spread = np.exp(2 * (log_scale + np.exp(log_tail) * NODES + power * seen.noise[:, None]))
    together, apart = spread * expit(link), spread[of] * expit(-link)
    inverse = 1 / (apart + unshared)
    common = together + shared
    residual = (seen.values - mean)[:, None]
    total, pulled = seen.sums(inverse), seen.sums(inverse * residual)
    factor = 1 + common * total
    fit = seen.sums(inverse * residual**2 - np.log(inverse)) - common * pulled**2 / factor + np.log(factor)
    solved = inverse * (residual - (common * pulled / factor)[of])
    explained = apart**2 * inverse * (1 - inverse * (common / factor)[of])
    spread, together = spread[of], together[of]
    explained += (2 * apart * together * inverse + together**2 * total[of]) / factor[of]
    means = mean + apart * solved + together * (pulled / factor)[of]
    return np.log(MASS) - fit / 2, means, np.maximum(spread - explained, 1e-9 * np.minimum(spread, unshared))


def fit(seen: Observed) -> Vector:
    """Rows of equally likely parameters: the mean, the logarithms of the scale and the tail, a logit, and the power."""
    from scipy.optimize import minimize

    noise = float(np.sqrt(np.median(seen.shared + seen.unshared)))
    count = len(seen.starts)
    has_mean = count >= MIN_FOR_MEAN
    middle = float(np.median(seen.values)) if has_mean else 0.0
    size = max(1.48 * float(np.median(abs(seen.values - middle))), noise)
    units = np.array([size if has_mean else 0, 1, 1, 1, 1])

    def cost(point: Vector) -> float:
        _, log_scale, log_tail, link, power = point
        scale = np.exp(log_scale) / size
        penalty = scale / 3 - np.log(scale) + ((log_tail - np.log(0.4)) / 0.6) ** 2 / 2 + (link / 1.5) ** 2 / 2
        penalty += (power / 0.2) ** 2 / 2
        return float(penalty - logsumexp(_given(seen, point * units)[0], axis=1).sum()) / count

    bounds = [(None, None), (np.log(size) - 7, np.log(size) + 5), (-4, 0.5), (-6, 6), (-1, 1)]
    start = np.array([middle / size, np.log(size / 1.5), np.log(0.4), 0, 0])
    best = minimize(cost, start, method="L-BFGS-B", bounds=bounds).x
    if count >= PLENTY:
        return np.array([best * units])
    steps, curvature = np.eye(5) * 0.02, np.zeros((5, 5))
    for a, b in itertools.combinations_with_replacement(range(5), 2):
        bend = sum(s * t * cost(best + s * steps[a] + t * steps[b]) for s in (1, -1) for t in (1, -1))
        curvature[a, b] = curvature[b, a] = count * bend / 0.04**2
    values, axes = np.linalg.eigh(curvature)
    corners = np.array([(*signs, np.prod(signs)) for signs in itertools.product((-1, 1), repeat=4)])
    return np.asarray((best + corners / np.sqrt(np.maximum(values, 0.5)) @ axes.T) * units)


def prior_of(seen: Observed, parameters: Vector) -> Belief:
    """For a new experiment, whose noise is not known."""
    tails = np.hypot(np.exp(parameters[:, 2:3]), parameters[:, 4:5] * seen.noise.std())
    variances = np.exp(2 * (parameters[:, 1:2] + tails * NODES)).ravel()
    weights = np.tile(MASS, len(parameters)) / len(parameters)
    return Belief(weights, parameters[:, 0].repeat(len(NODES)), variances, len(seen.starts), no_effects(seen) <= 0.05)


def posteriors(seen: Observed, parameters: Vector) -> list[Belief]:
    """For each row of parameters, a belief with a row for each variant."""
    by_row = (_given(seen, row) for row in parameters)
    return [Belief(softmax(fits, axis=1)[seen.experiment], means, variances) for fits, means, variances in by_row]


def pooled(beliefs: list[Belief]) -> Belief:
    weights = np.hstack([belief.weights for belief in beliefs])
    means = np.hstack([belief.means for belief in beliefs])
    variances = np.hstack([belief.variances for belief in beliefs])
    return Belief(weights / len(beliefs), means, variances)
