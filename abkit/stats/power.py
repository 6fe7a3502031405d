"""Sample size and detectable effect of a two-sided z-test with equal variances."""

import math

from scipy.special import ndtri, stdtrit


def _users_times_square(variance: float, share: float, alpha: float, power: float) -> float:
    return float(ndtri(power) - ndtri(alpha / 2)) ** 2 * variance / (share * (1 - share))


def users_needed(difference: float, variance: float, share: float, alpha: float, power: float) -> int:
    """Users in the two variants together. `variance` is one user's, and `share` of them get the treatment."""
    return math.ceil(_users_times_square(variance, share, alpha, power) / difference**2)


def detectable_difference(users: float, variance: float, share: float, alpha: float, power: float) -> float:
    return math.sqrt(_users_times_square(variance, share, alpha, power) / users)


def few_units_factor(units: float, alpha: float, power: float) -> float:
    """How many times more a t-test over so many units needs than a z-test (Donner and Klar, 2000)."""
    df = max(units - 2, 1)
    return float((stdtrit(df, power) - stdtrit(df, alpha / 2)) / (ndtri(power) - ndtri(alpha / 2))) ** 2
