"""How much attention each position of a list gets, and what a new order would earn.

All of it assumes the position-based model (Craswell and others, 2008): the chance of a click is the position's
attention times the item's appeal to that user, whatever else is in the list. Positions count from 0.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abkit.model.moments import Vector
from abkit.stats.groups import Grouped

Whole = NDArray[np.int64]

# Each of so many positions has an attention of its own. Between deeper knots, it follows a power of the position.
OWN_POSITIONS, KNOT_SPACING = 10, 1.4
# The deepest knot has at least this many clicks at or below it. Attention is level from there on.
MIN_CLICKS = 20
RIDGE = 1e-6
# An item's share of the impressions is compared if each ranker would show it about this often.
MIN_SHOWN = 10


@dataclass(frozen=True)
class Attention:
    """The logarithm of each position's, against the first. `errors` has a row for each group, as in `Grouped`."""

    logs: Vector
    errors: Vector

    @classmethod
    def given(cls, shares: Vector, groups: int) -> "Attention":
        return cls(np.log(shares / shares[0]), np.zeros((groups, len(shares))))

    def at(self, position: int) -> Grouped:
        return Grouped(float(self.logs[position]), self.errors[:, position])


@dataclass(frozen=True)
class Cells:
    """Impressions and clicks by `cell`, which numbers impressions that are alike, and by `group` of users."""

    cell: Whole
    group: Whole
    impressions: Vector
    clicks: Vector
    groups: int

    def by_cell(self, values: Vector) -> Vector:
        return np.asarray(np.bincount(self.cell, values), dtype=float)


def _basis(clicks: Vector, pieces: int | None = None) -> Vector | None:
    """A row for each position, and a column for each knot but the first. So many `pieces` have fewer knots."""
    enough = np.flatnonzero(clicks[::-1].cumsum()[::-1] >= MIN_CLICKS)
    if len(enough) < 2:
        return None
    deepest = int(enough[-1]) + 1
    knots = list(range(1, min(deepest, OWN_POSITIONS) + 1))
    while knots[-1] < deepest:
        knots.append(min(round(knots[-1] * KNOT_SPACING), deepest))
    if pieces:
        knots = sorted({round(knot) for knot in np.geomspace(1, deepest, pieces + 1)})
    places = np.log(np.arange(1, len(clicks) + 1))
    return np.column_stack([np.interp(places, np.log(knots), unit) for unit in np.eye(len(knots))[1:]])


def by_regression(cells: Cells, position: Whole, controls: Vector, positions: int) -> Attention | None:
    """Poisson regression of clicks on position. Given each cell's `controls`, position must say nothing of appeal.

    None if the controls leave a position nothing to tell it by.
    """
    shown, clicks = cells.by_cell(cells.impressions), cells.by_cell(cells.clicks)
    if (basis := _basis(np.asarray(np.bincount(position, clicks, positions), dtype=float))) is None:
        return None
    design, knots = np.column_stack([basis[position], controls]), basis.shape[1]
    offset = np.log(shown * clicks.sum() / shown.sum())
    weights = np.zeros(design.shape[1])
    for _ in range(100):
        expected = np.exp(offset + design @ weights)
        inverse = np.linalg.inv(design.T * expected @ design + RIDGE * np.eye(len(weights)))
        step = inverse @ (design.T @ (clicks - expected) - RIDGE * weights)
        weights += step / max(1.0, float(abs(design @ step).max()) / 2)
        if abs(step[:knots]).max() < 1e-9:
            break
    if inverse.diagonal()[:knots].max() > 1:
        return None
    surprises = np.zeros((cells.groups, len(shown)))
    surprises[cells.group, cells.cell] = cells.clicks - cells.impressions * (expected / shown)[cells.cell]
    return Attention(basis @ weights[:knots], surprises @ (design @ inverse[:, :knots]) @ basis.T)


def same_items_p(cells: Cells, item: Whole, ranker: Whole) -> float:
    """The p-value of a test that two rankers show each item equally often, as they do if they only order them."""
    from scipy.stats import chi2

    shown = np.zeros((2, cells.groups, item.max() + 1))
    np.add.at(shown, (ranker[cells.cell], cells.group, item[cells.cell]), cells.impressions)
    totals = shown.sum(axis=(1, 2))
    shares = shown.sum(axis=1) / totals[:, None]
    errors = (shown - shares[:, None] * shown.sum(axis=2, keepdims=True)) / totals[:, None, None]
    is_common = shown.sum(axis=(0, 1)) * totals.min() / totals.sum() >= MIN_SHOWN
    gaps, variances = (shares[0] - shares[1])[is_common], (errors**2).sum(axis=(0, 1))[is_common]
    return float(chi2.sf((gaps**2 / np.maximum(variances, 1e-20)).sum(), len(gaps))) if len(gaps) else 1.0


def by_two_rankers(
    cells: Cells, item: Whole, ranker: Whole, position: Whole, positions: int, pieces: int | None = None
) -> Attention | None:
    """An item appeals alike to the users of two rankers, once its clicks are divided by their positions' attention.

    That is the idea of Agarwal and others (2019), with the random choice of ranker as an instrument, so that it holds
    for rankers that personalise, if both order the same items. How they differ on an item is taken from one half of
    the users and its clicks from the other: chance differences in position would bring back the bias (Angrist and
    Krueger, 1995). One ranker may get more clicks on everything. With `pieces`, attention is so many powers of the
    position, joined end to end. None if the rankers agree too much to tell.
    """
    from scipy.optimize import least_squares

    half = cells.group % 2
    place = half, item[cells.cell], ranker[cells.cell], position[cells.cell]
    shown, clicks = np.zeros((2, 2, item.max() + 1, 2, positions))
    np.add.at(shown, place, cells.impressions)
    np.add.at(clicks, place, cells.clicks)
    if (basis := _basis(clicks.sum(axis=(0, 1, 2)), pieces)) is None:
        return None
    seen = np.maximum(shown.sum(axis=3, keepdims=True), 1)
    in_both = (shown.sum(axis=3) > 0).all(axis=(0, 2))
    worth = in_both / (1 / seen).sum(axis=(0, 2, 3))
    usual = shown / seen @ basis
    gaps = (usual[:, :, 0] - usual[:, :, 1])[::-1]
    instruments = np.concatenate([gaps, np.ones((*gaps.shape[:2], 1))], axis=2) * worth[:, None]
    by_position = np.einsum("hiz,hirk->rzk", instruments, clicks / seen)
    if not by_position[:, -1].sum(axis=1).all():
        return None

    def imbalance(point: Vector) -> Vector:
        weights = np.exp(-basis @ point[:-1])
        first, second = by_position @ weights
        return np.asarray((first - np.exp(point[-1]) * second) / first[-1])

    fit = least_squares(imbalance, np.zeros(basis.shape[1] + 1), bounds=(-8, 8), xtol=1e-12, ftol=1e-14, gtol=1e-14)
    if np.linalg.svd(fit.jac, compute_uv=False).min() < 1e-5 or abs(fit.fun).max() > 1e-7:
        return None
    weights = np.exp(-basis @ fit.x[:-1])
    appeal = (clicks / seen) @ weights
    surprise = cells.clicks * weights[place[3]] - cells.impressions * appeal[place[:3]]
    surprise *= np.array([1, -np.exp(fit.x[-1])])[place[2]] / seen[(*place[:3], 0)]
    by_item = np.zeros((cells.groups, len(worth)))
    np.add.at(by_item, (cells.group, place[1]), surprise)
    moved = np.einsum("gi,giz->gz", by_item, instruments[np.arange(cells.groups) % 2]) / (by_position[0, -1] @ weights)
    return Attention(basis @ fit.x[:-1], -np.linalg.solve(fit.jac, moved.T)[:-1].T @ basis.T)


def replayed_gain(attention: Attention, group: Whole, old: Whole, new: Whole, rewards: Vector) -> Grouped:
    """The change in the sum of rewards that move from an `old` position to a `new` one.

    Each is weighted by its new attention over its old: DCG as an off-policy estimator, which must not be normalised
    (Jeunen, Potapov and Ustimenko, 2024). Its error includes that of the attention.
    """
    groups, positions = attention.errors.shape
    replayed = rewards * np.exp(attention.logs[new] - attention.logs[old])
    gain = Grouped.total(np.asarray(np.bincount(group, replayed - rewards, groups), dtype=float))
    slopes = np.bincount(new, replayed, positions) - np.bincount(old, replayed, positions)
    return Grouped(gain.value, gain.errors + attention.errors @ slopes)
