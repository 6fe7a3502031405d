"""A weighted sum of several metrics' lifts that predicts another's.

The weights are those of a regression whose covariances have the shared sampling error taken out (Bibaut, Chou, Ejdemyr
and Kallus, 2024), and allow for the predictors' own noise (Tripuraneni and others, 2024). A ridge, and a limit on the
number of metrics, are chosen by cross-validation inside each fold.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from abkit.model.moments import Vector

Mask = NDArray[np.bool_]
SIZES, RIDGES = (2, 3, 5, 100), (0.03, 0.3, 1.5)
FOLDS, INNER_FOLDS = 20, 5


@dataclass(frozen=True)
class Table:
    """A row per variant. `shared` has the covariance of each predictor's error with that of `y`."""

    experiment: NDArray[np.int64]
    x: Vector
    y: Vector
    shared: Vector
    weights: Vector

    def only(self, kept: Mask) -> "Table":
        return Table(self.experiment[kept], self.x[kept], self.y[kept], self.shared[kept], self.weights[kept])


@dataclass(frozen=True)
class Combined:
    """`line` is the intercept and then the weights. The errors are root mean squares on experiments left out, of the
    combination, of the best single metric, and of the mean. `p_value` is for beating the better of those two."""

    line: Vector
    held_out: Vector
    error: float
    single: int
    single_error: float
    mean_error: float
    p_value: float


def _lines(table: Table, choices: Callable[[Vector], list[tuple[NDArray[np.intp], float]]]) -> Vector:
    """A row for each choice of predictors and ridge, which `choices` makes from their strengths."""
    weights = table.weights / table.weights.sum()
    centre, level = weights @ table.x, weights @ table.y
    x = table.x - centre
    scale = np.sqrt(weights @ x**2) + 1e-12
    spread = (x.T * weights) @ x / np.outer(scale, scale)
    link = (weights * (table.y - level) @ x - weights @ table.shared) / scale
    lines = []
    for kept, ridge in choices(abs(link)):
        slopes = np.zeros(len(scale))
        slopes[kept] = np.linalg.solve(spread[np.ix_(kept, kept)] + ridge * np.eye(len(kept)), link[kept]) / scale[kept]
        lines.append(np.r_[level - centre @ slopes, slopes])
    return np.array(lines)


def _several(strengths: Vector) -> list[tuple[NDArray[np.intp], float]]:
    return [(np.argsort(-strengths, kind="stable")[:size], ridge) for size, ridge in itertools.product(SIZES, RIDGES)]


def _single(strengths: Vector) -> list[tuple[NDArray[np.intp], float]]:
    """Each alone, and last none at all."""
    alone = [[predictor] for predictor in range(len(strengths))]
    return [(np.array(kept, dtype=int), 1e-6) for kept in (*alone, [])]


def _held_out(table: Table, fit: Callable[[Table], Vector], folds: int) -> tuple[Vector, Vector]:
    """Predictions and losses, by variant and line. Shared error would flatter a prediction, so it is charged for."""
    fold = np.unique(table.experiment, return_inverse=True)[1] % folds
    lines = np.array([fit(table.only(fold != n)) for n in range(fold.max() + 1)])[fold]
    predicted = lines[..., 0] + np.einsum("nlp,np->nl", lines[..., 1:], table.x)
    return predicted, (table.y[:, None] - predicted) ** 2 + 2 * np.einsum("nlp,np->nl", lines[..., 1:], table.shared)


def _tuned(table: Table) -> Vector:
    fit = partial(_lines, choices=_several)
    return fit(table)[[np.argmin(table.weights @ _held_out(table, fit, INNER_FOLDS)[1])]]


def combine(table: Table) -> Combined:
    """The best single metric is picked with hindsight, which makes it harder to beat."""
    predicted, losses = (by_line[:, 0] for by_line in _held_out(table, _tuned, FOLDS))
    others = _held_out(table, partial(_lines, choices=_single), FOLDS)[1]
    weights = table.weights / table.weights.sum()
    means = weights @ others
    gains = np.bincount(
        np.unique(table.experiment, return_inverse=True)[1], weights * (others[:, np.argmin(means)] - losses)
    )
    statistic = gains.mean() / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-300)
    single = int(np.argmin(means[:-1]))
    error, single_error, mean_error = np.sqrt(np.maximum([weights @ losses, means[single], means[-1]], 0)).tolist()
    return Combined(
        _tuned(table)[0], predicted, error, single, single_error, mean_error, float(stdtr(len(gains) - 1, -statistic))
    )
