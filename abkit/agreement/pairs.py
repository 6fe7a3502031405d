"""Judge each offline metric, and each short-term online one, as a predictor of an online metric."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from abkit.agreement.history import History
from abkit.errors import InputError, suggestion
from abkit.findings import Agreement, Pair, Point, Prediction
from abkit.stats.agreement import Effects, MetaRegression, corrected_correlation, experiments_needed
from abkit.stats.binary import wilson
from abkit.stats.compare import critical_value

ALPHA = 0.05
MIN_EXPERIMENTS = 5
USEFUL_CORRELATION = 0.5
SHORT_TERM = "ctr|long_ctr|take_rate"
LONG_TERM = r"retention(?!_d?1$).*|revenue_per_user"


def judge_history(
    history: History, proxies: Sequence[tuple[str, str]], error_correlation: float | None, lifts: Sequence[float]
) -> Agreement:
    offline, online = history.lifts["offline"], history.lifts["online"]
    if unknown := [name for pair in proxies for name in pair if name not in online]:
        raise InputError(f"--proxy: the history has no online metric {unknown[0]}. {suggestion(unknown[0], online)}")
    usual = [
        (a, b)
        for a in sorted(online)
        for b in sorted(online)
        if re.fullmatch(SHORT_TERM, a) and re.fullmatch(LONG_TERM, b)
    ]
    pairs = [_pair(history, "offline", a, b, 0.0, lifts) for b in sorted(online) for a in sorted(offline)]
    stand_ins = [_pair(history, "online", a, b, error_correlation, lifts) for a, b in proxies or usual]
    found = _ranked(history, pairs), _ranked(history, stand_ins)
    notes = [] if found[0] else ["No experiment has both an offline and an online result. Add offline/ to the logs."]
    return Agreement(pairs=found[0], proxies=found[1], notes=history.notes + notes)


def _sign(history: History, *metrics: str) -> int:
    return -1 if sum(metric in history.lower_is_better for metric in metrics) % 2 else 1


def _ranked(history: History, pairs: list[Pair | None]) -> list[Pair]:
    """Within each online metric, best first. The interval's weak end ranks, so that a lucky few do not come top."""

    def merit(pair: Pair) -> tuple[str, float, float]:
        sign = _sign(history, pair.offline, pair.online)
        weak_end = min(sign * end for end in pair.corrected_interval) if pair.corrected_interval else -2
        return pair.online, -weak_end, -sign * pair.pearson if pair.pearson is not None else 2

    ordered = sorted(filter(None, pairs), key=merit)
    return [
        replace(pair, rank=1 + sum(other.online == pair.online for other in ordered[:place]))
        if pair.experiments >= MIN_EXPERIMENTS
        else pair
        for place, pair in enumerate(ordered)
    ]


def _pair(
    history: History, kind: str, first: str, second: str, assumed: float | None, lifts: Sequence[float]
) -> Pair | None:
    xs, ys = history.lifts[kind][first], history.lifts["online"][second]
    arms = sorted(xs.keys() & ys.keys())
    if not arms:
        return None
    points = [Point(*arm, xs[arm].value, xs[arm].error, ys[arm].value, ys[arm].error) for arm in arms]
    stored = history.error_correlations if kind == "online" else {}
    links = [stored.get((arm, frozenset((first, second))), assumed) for arm in arms]
    x, y = np.array([[p.offline_lift, p.online_lift] for p in points]).T
    x_error, y_error = np.array([[p.offline_error or 0, p.online_error or 0] for p in points], dtype=float).T
    numbers = np.unique([experiment for experiment, _ in arms], return_inverse=True)[1]
    effects = Effects(
        numbers, x, y, x_error**2, y_error**2, np.array([link or 0 for link in links]) * x_error * y_error
    )

    notes = []
    if not x_error.all():
        notes.append(f"{first} lacks a standard error in some experiments, where it is taken as exact.")
    if not y_error.all():
        notes.append(
            f"{second} lacks a standard error in some experiments: those count as conclusive,"
            " and nothing is corrected for noise."
        )
    if None in links:
        notes.append(
            "Both metrics come from the same users, and the history does not say how their errors"
            " correlate, so nothing is corrected. Give --error-correlation."
        )
    found = _correlations(effects, bool(y_error.all()) and None not in links, lifts, notes)
    needed = experiments_needed(USEFUL_CORRELATION * (found.get("ceiling") or 1), ALPHA)
    if effects.experiments < needed:
        verdict = "too few to judge" if effects.experiments < MIN_EXPERIMENTS else "too few to be sure"
        notes.append(
            f"{effects.experiments} experiments are {verdict}: about {needed} are needed to tell a true"
            f" correlation of {USEFUL_CORRELATION} from none."
        )
    signs = _signs(points, effects, _sign(history, first), _sign(history, second))
    counts: dict[str, Any] = {"experiments": effects.experiments, "variants": len(points), "experiments_needed": needed}
    return Pair(offline=first, online=second, notes=notes, points=points, **counts, **signs, **found)


def _signs(points: list[Point], effects: Effects, x_sign: int, y_sign: int) -> dict[str, Any]:
    better, gain = x_sign * effects.x > 0, y_sign * effects.y
    conclusive = abs(gain) > critical_value(ALPHA, np.inf) * np.sqrt(effects.y_error)
    agree = conclusive & (x_sign * effects.x * gain > 0)
    share = float(agree.sum() / conclusive.sum()) if conclusive.any() else None
    # Variants of one experiment are not independent, so the interval counts experiments.
    independent = len(set(effects.experiment[conclusive]))
    wrong = [point for point, flag in zip(points, conclusive & ~agree, strict=True) if flag]
    return {
        "agree": int(agree.sum()),
        "disagree": len(wrong),
        "inconclusive": int((~conclusive).sum()),
        "sign_agreement": share,
        "sign_agreement_interval": None if share is None else wilson(share * independent, independent, ALPHA),
        "launched": int(better.sum()),
        "launched_losers": int((better & conclusive & (gain < 0)).sum()),
        "blocked": int((~better).sum()),
        "blocked_winners": int((~better & conclusive & (gain > 0)).sum()),
        "disagreements": sorted(wrong, key=lambda point: -abs(point.offline_lift * point.online_lift))[:5],
    }


def _correlations(effects: Effects, correctable: bool, lifts: Sequence[float], notes: list[str]) -> dict[str, Any]:
    from scipy import stats

    if effects.experiments < 3 or min(np.ptp(effects.x), np.ptp(effects.y)) < 1e-12:
        return {}
    found: dict[str, Any] = {
        "pearson": float(np.corrcoef(effects.x, effects.y)[0, 1]),
        "spearman": float(stats.spearmanr(effects.x, effects.y).statistic),
        "kendall": float(stats.kendalltau(effects.x, effects.y).statistic),
    }
    if effects.experiments < MIN_EXPERIMENTS or not correctable:
        return found
    if corrected := corrected_correlation(effects, ALPHA):
        found |= dict(zip(("corrected_correlation", "ceiling", "corrected_interval"), corrected, strict=True))
    else:
        notes.append(
            "Sampling noise explains all the spread of one metric, so there is no true correlation to estimate."
        )
    model = MetaRegression(effects)
    found["predictions"] = [
        Prediction(float(lift), forecast.mean, (forecast.quantile(ALPHA / 2), forecast.quantile(1 - ALPHA / 2)))
        for lift in sorted(lifts) or np.linspace(effects.x.min(), effects.x.max(), 5)
        if (forecast := model.forecast(lift))
    ]
    return found | dict(zip(("held_out_coverage", "held_out_error"), model.held_out(ALPHA) or (), strict=False))
