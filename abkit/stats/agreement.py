"""How two noisy effects move together across experiments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtrit

from abkit.model.moments import Vector

RESAMPLES = 1000


@dataclass(frozen=True)
class Effects:
    """One entry per variant. `experiment` numbers the experiments from 0; errors are variances and a covariance."""

    experiment: NDArray[np.int64]
    x: Vector
    y: Vector
    x_error: Vector
    y_error: Vector
    shared_error: Vector

    @property
    def experiments(self) -> int:
        return int(self.experiment.max()) + 1

    def only(self, kept: NDArray[np.bool_]) -> "Effects":
        numbers = np.unique(self.experiment[kept], return_inverse=True)[1]
        return Effects(
            numbers, *(part[kept] for part in (self.x, self.y, self.x_error, self.y_error, self.shared_error))
        )

    def means(self, values: Vector) -> Vector:
        return np.bincount(self.experiment, values) / np.bincount(self.experiment)


def _covariance(effects: Effects, a: Vector, b: Vector, weights: Vector) -> Vector:
    """Half the mean product of differences between variants of different experiments, for each row of weights.

    Pairs within an experiment are left out, because they share a control and so part of their error.
    """
    mean_a, mean_b = effects.means(a), effects.means(b)
    others = weights @ mean_a * (weights @ mean_b) - weights @ (mean_a * mean_b) / effects.experiments
    return np.asarray(weights @ effects.means(a * b) - others / (1 - 1 / effects.experiments))


def _corrected(effects: Effects, weights: Vector) -> tuple[Vector, Vector]:
    x, y = effects.x - effects.x.mean(), effects.y - effects.y.mean()
    seen_x, seen_y = _covariance(effects, x, x, weights), _covariance(effects, y, y, weights)
    true_x = seen_x - weights @ effects.means(effects.x_error)
    true_y = seen_y - weights @ effects.means(effects.y_error)
    together = _covariance(effects, x, y, weights) - weights @ effects.means(effects.shared_error)
    with np.errstate(all="ignore"):
        signal = np.where((true_x > 0) & (true_y > 0), true_x * true_y, np.nan)
        return np.clip(together / np.sqrt(signal), -1, 1), np.sqrt(signal / (seen_x * seen_y))


def corrected_correlation(effects: Effects, alpha: float) -> tuple[float, float, tuple[float, float]] | None:
    """The correlation of the true effects, the most that noise lets the observed one reach, and an interval.

    It is Spearman's correction for attenuation (1904), with the covariance of the errors taken out as in Bibaut,
    Chou, Ejdemyr and Kallus (2024). The interval resamples whole experiments. None if noise explains all the spread.
    """
    n = effects.experiments
    [value], [ceiling] = _corrected(effects, np.full((1, n), 1 / n))
    if np.isnan(value):
        return None
    resampled, _ = _corrected(effects, np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES) / n)
    # Percentiles are too close together in small samples, so they are widened (Hesterberg, 2015).
    tail = float(ndtr(stdtrit(n - 2, alpha / 2) * np.sqrt(n / (n - 2))))
    # A resample with no signal left could have any correlation.
    low = np.quantile(np.nan_to_num(resampled, nan=-1), tail)
    high = np.quantile(np.nan_to_num(resampled, nan=1), 1 - tail)
    # A few points can line up by chance in every resample, so the interval also spans Fisher's.
    seen = np.arctanh(np.clip(value * ceiling, -0.999999, 0.999999))
    ends = np.clip(np.tanh(seen + np.array([1, -1]) * ndtri(alpha / 2) / np.sqrt(n - 3)) / ceiling, -1, 1)
    return float(value), float(ceiling), (float(min(low, ends[0])), float(max(high, ends[1])))


def slopes_differ(effects: Effects, later: NDArray[np.bool_]) -> tuple[float, float, float] | None:
    """The slope of y on x in the earlier and the later experiments, and the p-value that they are the same."""
    slopes = [
        MetaRegression(effects.only(part)).slope()
        for part in (~later, later)
        if np.ptp(effects.x[part]) and np.ptp(effects.y[part])
    ]
    if len(slopes) < 2:
        return None
    (first, a), (second, b) = slopes
    return first, second, float(2 * ndtr(-abs(second - first) / np.sqrt(a + b)))


def experiments_needed(correlation: float, alpha: float, power: float = 0.8) -> int:
    """How many independent experiments tell this observed correlation from zero, by Fisher's z."""
    return int(np.ceil(((ndtri(power) - ndtri(alpha / 2)) / np.arctanh(correlation)) ** 2 + 3))


@dataclass(frozen=True)
class Forecast:
    """A mixture of normals for the true y at some x."""

    weights: Vector
    means: Vector
    variances: Vector

    @property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    def below(self, value: float, noise: float = 0) -> float:
        return float(self.weights @ ndtr((value - self.means) / np.sqrt(self.variances + noise)))

    def quantile(self, share: float) -> float:
        from scipy.optimize import brentq

        reach = 10 * np.sqrt(self.variances.max())
        return float(brentq(lambda y: self.below(y) - share, self.means.min() - reach, self.means.max() + reach))


class MetaRegression:
    """Random-effects regression of y on the observed x (Higgins, Thompson and Spiegelhalter, 2009).

    The line has a flat prior, and the spread around it a uniform one that is integrated on a grid. Variants that share
    a control count for less, as if their errors had a correlation of one half.
    """

    def __init__(self, effects: Effects) -> None:
        self.experiment, self.centre = effects.experiment, float(effects.x.mean())
        self.x = effects.x - self.centre
        # Shared error tilts the line; take that tilt out of y, along with the part of y's noise that it is.
        tilt = float(effects.shared_error.mean() / self.x.var())
        self.y = effects.y - tilt * self.x
        self.noise = np.maximum(effects.y_error - tilt * effects.shared_error, 0)
        self.spread = (np.linspace(0.005, 1, 120) ** 2 * 6 * self.y.std()) ** 2
        variance = self.spread[:, None] + self.noise
        worth = 2 / (1 + np.bincount(self.experiment))[self.experiment]
        x, y, w = self.x, self.y, worth / variance
        self.terms = np.array([w, w * x, w * x * x, w * y, w * x * y, w * y * y, worth * np.log(variance)])
        self.totals = self.terms.sum(axis=2)

    def forecast(self, x: float, without: int | None = None) -> Forecast | None:
        sums = (
            self.totals if without is None else self.totals - self.terms[:, :, self.experiment == without].sum(axis=2)
        )
        w, wx, wxx, wy, wxy, wyy, logs = sums
        det = w * wxx - wx**2
        if (det <= 1e-9 * w * wxx).any():
            return None
        slope, level = (w * wxy - wx * wy) / det, (wxx * wy - wx * wxy) / det
        fit = -(logs + np.log(det) + wyy - level * wy - slope * wxy) / 2
        # The grid is even in the fourth root of the variance, so its cells widen with that root.
        weights = np.exp(fit - fit.max()) * self.spread**0.25
        at = x - self.centre
        return Forecast(
            weights / weights.sum(), level + slope * at, self.spread + (wxx - 2 * at * wx + at * at * w) / det
        )

    def slope(self) -> tuple[float, float]:
        """Its mean and its variance."""
        w, wx, wxx, wy, wxy, *_ = self.totals
        det = w * wxx - wx**2
        forecast = self.forecast(self.centre)
        weights = forecast.weights if forecast else np.full(len(w), 1 / len(w))
        slopes = (w * wxy - wx * wy) / det
        mean = float(weights @ slopes)
        return mean, float(weights @ (w / det + (slopes - mean) ** 2))

    def held_out(self, alpha: float) -> tuple[float, float] | None:
        """Predict each experiment from the others: the share inside the interval, and the root mean squared error."""
        inside, errors = [], []
        for x, y, noise, experiment in zip(self.x, self.y, self.noise, self.experiment, strict=True):
            if forecast := self.forecast(x + self.centre, int(experiment)):
                inside.append(alpha / 2 <= forecast.below(y, noise) <= 1 - alpha / 2)
                errors.append((y - forecast.mean) ** 2)
        return (float(np.mean(inside)), float(np.sqrt(np.mean(errors)))) if inside else None
