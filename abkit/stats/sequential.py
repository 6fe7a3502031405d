"""Tests that stay valid when the results are looked at again and again.

Each method gives a nominal alpha: the stricter level at which today's ordinary test or interval is safe.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

# The least nominal alpha, at which a critical value is still a finite number.
SMALLEST = 1e-200


def _information(users: int, tuned_for: int, alpha: float) -> float:
    return users * (-2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))) / tuned_for


def always_valid_alpha(users: int, tuned_for: int, alpha: float) -> float:
    """The asymptotic confidence sequence of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2024), which is
    narrowest near `tuned_for` users. That number must be fixed before the first look."""
    v = _information(users, tuned_for, alpha)
    z = math.sqrt(2 * (v + 1) / v * math.log(math.sqrt(v + 1) / alpha))
    return max(float(2 * ndtr(-z)), SMALLEST)


def always_valid_p(p_value: float, users: int, tuned_for: int, alpha: float) -> float:
    """The always-valid p-value that goes with a fixed-horizon one."""
    v = _information(users, tuned_for, alpha)
    return min(1.0, math.sqrt(v + 1) * math.exp(-(float(ndtri(p_value / 2)) ** 2) * v / (2 * (v + 1))))


def spent(fraction: float, alpha: float) -> float:
    """The two-sided alpha that the O'Brien-Fleming-like function of Lan and DeMets (1983) has spent."""
    return float(4 * ndtr(ndtri(alpha / 4) / math.sqrt(fraction)))


@dataclass(frozen=True)
class Look:
    """A look has a nominal `alpha` of its own, or else may bring the alpha spent so far up to `spend`."""

    information: float
    spend: float = 0.0
    alpha: float | None = None


@lru_cache(maxsize=256)
def nominal_alphas(looks: tuple[Look, ...]) -> tuple[float, ...]:
    """The two-sided nominal alpha of each look, by the recursive integration of Armitage, McPherson and Rowe (1969).

    Assumes that the statistic has independent increments in `information`, which must rise.
    """
    alphas: list[float] = []
    grid, mass, before, used = np.zeros(1), np.ones(1), 0.0, 0.0
    for number, look in enumerate(looks):
        step, scale = math.sqrt(look.information - before), math.sqrt(look.information)
        budget = max(look.spend - used, SMALLEST)
        z = float(-ndtri((look.alpha or budget) / 2))
        # So early that the grid cannot resolve the tail, a look is tested on its own budget, which is safe.
        if not look.alpha and number and budget > 1e-12:
            low = 0.0
            for _ in range(40):
                middle = (low + z) / 2
                low, z = (middle, z) if 2 * mass @ ndtr((grid - middle * scale) / step) > budget else (low, middle)
        alphas.append(look.alpha or max(float(2 * ndtr(-z)), SMALLEST))
        used += float(2 * mass @ ndtr((grid - z * scale) / step))
        if number + 1 < len(looks):
            edge = min(z, 9) * scale
            finest = min(step, math.sqrt(looks[number + 1].information - look.information))
            points = np.linspace(-edge, edge, 2 * min(max(int(6 * edge / finest), 100), 600) + 1)
            simpson = np.r_[1, np.tile([4, 2], len(points) // 2)[:-1], 1] * (points[1] - points[0]) / 3
            density = np.exp(-(((points[:, None] - grid) / step) ** 2) / 2) @ mass / (step * math.sqrt(2 * math.pi))
            grid, mass = points, density * simpson
        before = look.information
    return tuple(alphas)
