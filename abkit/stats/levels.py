"""A ratio split over the levels of a column, where one unit can count in several levels.

`means` has a row for each of two variants, with the mean numerator of every level and then the mean denominator.
`residuals` has the same for each independent block of units: what it adds to the error of those means.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from abkit.model.moments import Vector

Array = NDArray[Any]
STEP = 1e-30


def rate_and_mix(means: Array) -> tuple[Array, Array]:
    """Each level's contribution to the difference of two ratios, and the part due to a changed mix (Kitagawa, 1955).

    A level that one variant lacks is taken to have the other's rate there, and so is all mix.
    """
    x, y = np.split(means, 2, axis=-1)
    present = y.real != 0
    rates = x / np.where(present, y, 1)
    rates = np.where(present, rates, rates[..., ::-1, :])
    total = y.sum(axis=-1, keepdims=True)
    contributions = (y / total).mean(axis=-2) * (rates[..., 1, :] - rates[..., 0, :])
    ratios = x.sum(axis=-1) / total[..., 0]
    return contributions, ratios[..., 1] - ratios[..., 0] - contributions.sum(axis=-1)


def influence(statistic: Callable[[Array], Array], means: Vector, residuals: Vector) -> Vector:
    """What each block adds to a statistic's error: the delta method, with a complex step (Squire and Trapp, 1998)."""
    return np.asarray(statistic(means + 1j * STEP * residuals).imag / STEP)


def lifts_differ(means: Vector, residuals: Vector, usable: NDArray[np.bool_]) -> float | None:
    """Hotelling's test that the `usable` levels have one lift, on log ratios. It needs more blocks than levels."""
    blocks, contrasts = len(residuals), int(usable.sum()) - 1
    if contrasts < 1 or blocks < contrasts + 6:
        return None

    def gaps(moved: Array) -> Array:
        x, y = (side[..., usable] for side in np.split(moved, 2, axis=-1))
        logs = np.log(x / y)
        return np.asarray(np.diff(logs[..., 1, :] - logs[..., 0, :], axis=-1))

    errors = influence(gaps, means, residuals)
    if np.linalg.matrix_rank(errors, tol=1e-9) < contrasts:
        return None
    square = float(gaps(means) @ np.linalg.solve(errors.T @ errors * blocks / (blocks - 1), gaps(means)))
    return float(fdtrc(contrasts, blocks - contrasts, square * (blocks - contrasts) / (contrasts * (blocks - 1))))
