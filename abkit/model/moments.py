"""The border between data and statistics: what a group of units comes to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

# A variance this small beside the terms that it was computed from is rounding error.
CANCELLATION = 1e-13


@dataclass(frozen=True)
class Moments:
    """Sums and sample covariances over units of a numerator, a denominator, and any covariates, in that order.

    `contributors` counts the units whose denominator is not zero. The moments of separate units add up.
    """

    n: int
    contributors: int
    sums: Vector
    covariance: Vector

    @classmethod
    def of(cls, units: Vector) -> "Moments":
        """From a row for each unit."""
        centred = units - units.mean(axis=0)
        covariance = centred.T @ centred / max(len(units) - 1, 1)
        return cls(len(units), int(np.count_nonzero(units[:, 1])), units.sum(axis=0), covariance)

    @classmethod
    def from_products(cls, n: int, contributors: int, sums: Vector, products: Vector) -> "Moments":
        return cls(n, contributors, sums, (products - np.outer(sums, sums) / max(n, 1)) / max(n - 1, 1))

    @property
    def products(self) -> Vector:
        """The sums of squares and cross-products."""
        return self.covariance * (self.n - 1) + np.outer(self.sums, self.sums) / self.n

    def __add__(self, other: "Moments") -> "Moments":
        """The update of Chan, Golub and LeVeque (1983), which loses no digits to large means."""
        n, gap = self.n + other.n, self.means - other.means
        within = self.covariance * (self.n - 1) + other.covariance * (other.n - 1)
        covariance = (within + np.outer(gap, gap) * self.n * other.n / n) / (n - 1)
        return Moments(n, self.contributors + other.contributors, self.sums + other.sums, covariance)

    @cached_property
    def means(self) -> Vector:
        return self.sums / self.n

    @cached_property
    def ratio(self) -> float | None:
        return float(self.sums[0] / self.sums[1]) if self.n and self.sums[1] else None

    @property
    def plain(self) -> "Moments":
        """Without the covariates."""
        return Moments(self.n, self.contributors, self.sums[:2], self.covariance[:2, :2])

    def scaled(self, numerator: float, denominator: float) -> "Moments":
        """As if every unit's two sides were multiplied by these."""
        factors = np.r_[numerator, denominator, np.ones(len(self.sums) - 2)]
        return Moments(self.n, self.contributors, self.sums * factors, self.covariance * np.outer(factors, factors))

    def gradient(self, numerator: int = 0) -> Vector:
        """How the ratio of variable `numerator` to the next one moves with each mean."""
        x, y = self.means[numerator : numerator + 2]
        weights = np.zeros(len(self.sums))
        weights[numerator : numerator + 2] = 1 / y, -x / y**2
        return weights

    def variance_of(self, weights: Vector) -> float:
        """The variance of a weighted sum of the means."""
        variance = float(weights @ self.covariance @ weights)
        terms = float(abs(weights) @ abs(self.covariance) @ abs(weights))
        floor = CANCELLATION * terms + (CANCELLATION * float(abs(weights) @ abs(self.means))) ** 2
        return variance / self.n if variance > floor else 0.0


@dataclass(frozen=True)
class Estimate:
    """One variant's value. `shared` is the variance of an error that all variants have in common."""

    value: float
    variance: float
    df: float
    shared: float = 0.0
