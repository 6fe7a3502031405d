"""Yes-or-no outcomes where a normal approximation fails."""

import math

from scipy.special import bdtr, ndtri

from abkit.stats.compare import Comparison, Interval, relative

RARE = 10


def is_rare(control: tuple[int, int], treatment: tuple[int, int]) -> bool:
    """Whether a variant has fewer than `RARE` successes or failures. Each pair is (successes, users)."""
    return min(min(k, n - k) for k, n in (control, treatment)) < RARE


def wilson(successes: float, trials: float, alpha: float) -> Interval:
    """Wilson's score interval (1927) for one proportion."""
    z = float(-ndtri(alpha / 2))
    centre = successes + z * z / 2
    half = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max((centre - half) / (trials + z * z), 0.0), min((centre + half) / (trials + z * z), 1.0)


def compare_rare(control: tuple[int, int], treatment: tuple[int, int], alpha: float) -> Comparison:
    """Fisher's exact test, with intervals combined from Wilson's limits: Newcombe (1998) for the difference, and
    Donner and Zou (2012) for the lift."""
    from scipy.stats import fisher_exact

    (kc, nc), (kt, nt) = control, treatment
    c, t = kc / nc, kt / nt
    if kc + kt in (0, nc + nt):
        return Comparison(0.0, relative(c, t))
    (c_low, c_high), (t_low, t_high) = wilson(kc, nc, alpha), wilson(kt, nt, alpha)
    return Comparison(
        t - c,
        relative(c, t),
        math.sqrt(c * (1 - c) / (nc - 1) + t * (1 - t) / (nt - 1)),
        (t - c - math.hypot(t - t_low, c_high - c), t - c + math.hypot(t_high - t, c - c_low)),
        rare_lift_interval(control, treatment, alpha),
        float(fisher_exact([[kc, nc - kc], [kt, nt - kt]]).pvalue),
        "Fisher's exact test with score intervals",
    )


def rare_lift_interval(control: tuple[int, int], treatment: tuple[int, int], alpha: float) -> Interval | None:
    (kc, nc), (kt, nt) = control, treatment
    if not kc or kc + kt == nc + nt:
        return None
    c, t = kc / nc, kt / nt
    c_low, c_high = wilson(kc, nc, alpha)
    t_low, t_high = wilson(kt, nt, alpha)
    return _ratio_limit(t, t_low, c, c_high) - 1, 1 / _ratio_limit(c, c_low, t, t_high) - 1


def _ratio_limit(top: float, top_low: float, bottom: float, bottom_high: float) -> float:
    """The lower limit of top / bottom, in the form that stays finite when `bottom_high` is twice `bottom`."""
    if top == 0:
        return 0.0
    spread = top_low * (2 * top - top_low)
    return spread / (top * bottom + math.sqrt((top * bottom) ** 2 - spread * bottom_high * (2 * bottom - bottom_high)))


def sign_test(wins: int, losses: int) -> float | None:
    """The exact two-sided sign test. Ties are left out (Dixon and Mood, 1946)."""
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else None
