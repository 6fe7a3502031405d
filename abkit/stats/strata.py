"""Variants compared within strata, such as the phases of a ramp."""

from collections.abc import Sequence

import numpy as np

from abkit.model.moments import Estimate, Moments, Vector


def strata_weights(strata: Sequence[Sequence[Moments | None]]) -> Vector:
    """The weights that a regression with a term for each stratum gives (Angrist, 1998). They add up to 1, or are all 0.

    A stratum has a cell for each variant, and counts only with two units in each.
    """
    sizes = np.array([[cell.n if cell else 0 for cell in cells] for cells in strata], dtype=float)
    weights = np.where(sizes.min(axis=1) >= 2, 1 / (1 / np.maximum(sizes, 1)).sum(axis=1), 0)
    return np.asarray(weights / (weights.sum() or 1))


def weighted(cells: Sequence[Moments | None], weights: Vector) -> Moments | None:
    """Moments whose means are the weighted means of independent strata, and have those means' covariance."""
    used = [(cell, weight) for cell, weight in zip(cells, weights, strict=True) if cell and weight]
    if not used:
        return None
    n = sum(cell.n for cell, _ in used)
    means = np.sum([weight * cell.means for cell, weight in used], axis=0)
    covariance = np.sum([weight**2 * cell.covariance / cell.n for cell, weight in used], axis=0)
    effective = 1 / sum(weight**2 / cell.n for cell, weight in used)
    contributors = round(sum(cell.contributors for cell, _ in used) * effective / n)
    return Moments(n, contributors, means * n, covariance * n)


def diluted(triggered: tuple[Moments, Moments], share: float, others: Moments, users: int) -> list[Estimate] | None:
    """The control's and the treatment's ratio over all `users`, of whom `share` triggered (Deng and Hu, 2015).

    Assumes that the variant moves neither who triggers nor the `others`, who can then be pooled.
    """
    means = [share * arm.means + (1 - share) * others.means for arm in triggered]
    if not all(y > 0 for _, y in means) or means[0][0] <= 0 or min(arm.contributors for arm in triggered) < 2:
        return None
    values = [float(x / y) for x, y in means]
    gradients = [np.array([1 / y, -x / y**2]) for x, y in means]
    slopes = [float(gradient @ (arm.means - others.means)) for gradient, arm in zip(gradients, triggered, strict=True)]
    variances = [share**2 * arm.variance_of(gradient) for gradient, arm in zip(gradients, triggered, strict=True)]
    variances[1] += (slopes[1] - values[1] / values[0] * slopes[0]) ** 2 * share * (1 - share) / users
    shared = (1 - share) ** 2 * others.variance_of(gradients[0])
    return [Estimate(values[n], variances[n], triggered[n].contributors - 1, shared) for n in (0, 1)]
