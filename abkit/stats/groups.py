"""Errors from random groups of users, for estimates whose rows are not independent (Wolter, 2007, chapter 2).

An estimate carries the share of its error that comes from each group, to first order. Those shares add up as the
estimates do, so a sum, a ratio or a difference has the right variance however its parts are correlated.
"""

from dataclasses import dataclass

import numpy as np

from abkit.model.moments import Estimate, Vector

GROUPS = 200


@dataclass(frozen=True)
class Grouped:
    value: float
    errors: Vector

    @classmethod
    def total(cls, sums: Vector) -> "Grouped":
        return cls(float(sums.sum()), sums - sums.mean())

    def __add__(self, other: "Grouped") -> "Grouped":
        return Grouped(self.value + other.value, self.errors + other.errors)

    def __sub__(self, other: "Grouped") -> "Grouped":
        return Grouped(self.value - other.value, self.errors - other.errors)

    def __mul__(self, other: "Grouped") -> "Grouped":
        return Grouped(self.value * other.value, self.errors * other.value + other.errors * self.value)

    def __truediv__(self, other: "Grouped") -> "Grouped":
        ratio = self.value / other.value
        return Grouped(ratio, (self.errors - ratio * other.errors) / other.value)

    @property
    def estimate(self) -> Estimate:
        groups = len(self.errors)
        variance = float(self.errors @ self.errors) * groups / (groups - 1) if groups > 1 else 0.0
        return Estimate(self.value, variance if variance > (1e-12 * self.value) ** 2 else 0.0, groups - 1)


def ratio(numerators: Vector, denominators: Vector) -> Grouped | None:
    """Of two sums, from each group's part of them."""
    return Grouped.total(numerators) / Grouped.total(denominators) if denominators.sum() else None


def area_under_curve(positives: Vector, negatives: Vector, wins: Vector, losses: Vector) -> Grouped | None:
    """AUC with the clustered error of Obuchowski (1997).

    By group: its positives and negatives, the pairs that its positives win, and the pairs that its negatives lose.
    """
    if not (pairs := positives.sum() * negatives.sum()):
        return None
    area = float(wins.sum() / pairs)
    errors = (wins + losses) / pairs - area * (positives / positives.sum() + negatives / negatives.sum())
    return Grouped(area, np.asarray(errors))
