"""Predict each unit's outcome from what was known at entry, without looking at that unit's own outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abkit.model.moments import Moments, Vector

# The ridge penalties to choose from, for each unit and for predictors of variance 1.
PENALTIES = np.logspace(-4, 1.5, 12)
# A predictor whose spread is this small beside its mean is a constant with rounding errors.
CONSTANT = 1e-9


@dataclass(frozen=True)
class Fold:
    """Centred sums over one fold's units: of the predictors' products, and for each metric of the products of its
    residual with the predictors (a column of `links`) and with itself."""

    units: int
    products: Vector
    links: Vector
    squares: Vector


def fold_of(variants: Sequence[Sequence[Moments]], ratios: Sequence[Sequence[float]]) -> Fold:
    """For each variant, every metric's moments in the fold and its value. The predictors follow the two sides.

    Sums are centred within each variant, so that an effect of the variant is not put down to a predictor.
    """
    size, metrics = len(variants[0][0].sums) - 2, len(variants[0])
    products, links, squares = np.zeros((size, size)), np.zeros((size, metrics)), np.zeros(metrics)
    for cells, values in zip(variants, ratios, strict=True):
        products += cells[0].covariance[2:, 2:] * (cells[0].n - 1)
        for place, (cell, value) in enumerate(zip(cells, values, strict=True)):
            residual = np.array([1, -value])
            links[:, place] += cell.covariance[2:, :2] @ residual * (cell.n - 1)
            squares[place] += residual @ cell.covariance[:2, :2] @ residual * (cell.n - 1)
    return Fold(sum(cells[0].n for cells in variants), products, links, squares)


def cross_fitted(folds: Sequence[Fold], means: Vector) -> Vector:
    """The predictors' weights, by fold, predictor and metric. Each fold's are fitted to the other folds.

    This is the cross-fitting of Guo and others (2021), on the linearised ratio as in Jin and Ba (2021). Each metric's
    predictions have variance 1: their scale is left to the regression that uses them.
    """
    weights = np.array([_ridge(_sum([*folds[:place], *folds[place + 1 :]]), means) for place in range(len(folds))])
    squares = sum(np.einsum("km,kl,lm->m", w, fold.products, w) for w, fold in zip(weights, folds, strict=True))
    spread = np.sqrt(np.maximum(squares, 0) / sum(fold.units for fold in folds))
    return np.asarray(np.divide(weights, spread, out=np.zeros_like(weights), where=spread > 0))


def _sum(folds: Sequence[Fold]) -> Fold:
    return Fold(
        sum(fold.units for fold in folds),
        np.sum([fold.products for fold in folds], axis=0),
        np.sum([fold.links for fold in folds], axis=0),
        np.sum([fold.squares for fold in folds], axis=0),
    )


def _ridge(sums: Fold, means: Vector) -> Vector:
    """Ridge regression, with each metric's penalty by generalised cross-validation (Golub, Heath and Wahba, 1979)."""
    scale = np.sqrt(np.diag(sums.products) / sums.units)
    scale[scale <= CONSTANT * abs(means)] = np.inf
    sizes, axes = np.linalg.eigh(sums.products / np.outer(scale, scale))
    links = axes.T @ (sums.links / scale[:, None])
    # From here on, arrays go by penalty, axis and metric.
    shrunk = sizes[None, :, None] + sums.units * PENALTIES[:, None, None]
    slopes = links / shrunk
    left = sums.squares - (2 * slopes * links - slopes**2 * sizes[:, None]).sum(axis=1)
    freedom = (sizes[:, None] / shrunk).sum(axis=1)
    best = np.argmin(left / (1 - freedom / sums.units) ** 2, axis=0)
    chosen = slopes[best, :, np.arange(len(best))].T
    return np.asarray(axes @ chosen / scale[:, None])
