"""Judge each offline metric, and each short-term online one, as a predictor of an online metric."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from abkit.errors import InputError, setting, suggestion
from abkit.history.arms import across_arms, widest_experiment
from abkit.history.combinations import learn, with_line
from abkit.history.lifts import ALPHA, Arm, History, Lift, experiment_numbers
from abkit.model.labels import label_of
from abkit.names import natural_order
from abkit.results.findings import Agreement, Drift, Pair, Point, Prediction, Threshold
from abkit.schema.history_sheets import usual_proxies
from abkit.stats.agreement import Effects, MetaRegression, corrected_correlation, experiments_needed, slopes_differ
from abkit.stats.binary import wilson

MIN_EXPERIMENTS = 5
USEFUL_CORRELATION = 0.5
# The chosen threshold blocks at most this share of the winners. Drift is tested with this many experiments.
MAX_BLOCKED, MIN_FOR_DRIFT = 0.05, 16


def judge_history(
    history: History,
    proxies: Sequence[tuple[str, str]],
    error_correlation: float | None,
    lifts: Sequence[float],
    primary: str,
) -> Agreement:
    offline, online = history.lifts["offline"], history.lifts["online"]
    proxies = [(short.lower(), long.lower()) for short, long in proxies]
    if unknown := [name for pair in proxies for name in pair if name not in online]:
        raise InputError(f"--proxy: the history has no online metric {unknown[0]}. {suggestion(unknown[0], online)}")
    tried = proxies or usual_proxies(online)
    pairs = _ranked([_pair(history, "offline", x, y, 0.0, lifts) for y in sorted(online) for x in sorted(offline)])
    stand_ins = _ranked([_pair(history, "online", short, long, error_correlation, lifts) for short, long in tried])
    pairs, stand_ins = (sorted(some, key=lambda pair: pair.online != primary) for some in (pairs, stand_ins))
    notes = [*history.notes]
    if not pairs and not proxies:
        notes.append("No experiment has both an offline and an online result. Add offline/ to the logs.")
    proxies_of: dict[str, list[str]] = {}
    for short, long in tried:
        proxies_of.setdefault(long, []).append(short)
    fits = [learn(history, "offline", sorted(offline), name, 0.0) for name in sorted(online)]
    fits += [learn(history, "online", early, name, error_correlation) for name, early in proxies_of.items()]
    combinations = [with_line(history, fit) for fit in fits if fit]
    return Agreement(pairs=pairs, proxies=stand_ins, notes=notes, combinations=combinations, primary=primary)


def offline_pairs(history: History, names: Sequence[str], online: str) -> list[Pair]:
    """Best first."""
    return _ranked([_pair(history, "offline", name, online, 0.0, ()) for name in names])


def _ranked(pairs: list[Pair | None]) -> list[Pair]:
    """Within each online metric, best first. The interval's weak end ranks, so that a lucky few do not come top."""

    def merit(pair: Pair) -> tuple[str, float, float]:
        sign = pair.expected_sign or (-1 if (pair.pearson or 0) < 0 else 1)
        weak_end = min(sign * end for end in pair.corrected_interval) if pair.corrected_interval else -2
        return pair.online, -weak_end, -sign * pair.pearson if pair.pearson is not None else 2

    ordered = sorted(filter(None, pairs), key=merit)
    return [
        replace(pair, rank=1 + sum(other.online == pair.online for other in ordered[:place]))
        if pair.experiments >= MIN_EXPERIMENTS or pair.across_arms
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
    is_short = kind == "offline" and len({name for name, _ in arms}) < MIN_EXPERIMENTS
    if is_short and (widest := widest_experiment(arms)):
        return _pair_of_arms(history, first, second, [arm for arm in arms if arm[0] == widest])
    # Where no result has an error, the table is taken to list findings. Where most have, one without is untested.
    exact = all(ys[arm].error is None for arm in arms)
    points = [
        Point(*arm, xs[arm].value, xs[arm].error, ys[arm].value, ys[arm].error, _is_conclusive(ys[arm], exact))
        for arm in arms
    ]
    links = [history.error_correlation(kind, arm, first, second, assumed) for arm in arms]
    x, y = np.array([[point.offline_lift, point.online_lift] for point in points]).T
    x_error, y_error = np.array(
        [[point.offline_error or 0, point.online_error or 0] for point in points], dtype=float
    ).T
    numbers = experiment_numbers(arms)
    effects = Effects(
        numbers, x, y, x_error**2, y_error**2, np.array([link or 0 for link in links]) * x_error * y_error
    )

    notes = []
    if not x_error.all():
        notes.append(f"Where a lift in {label_of(first)} has no standard error, abkit assumes that it has no noise.")
    if exact:
        notes.append(
            f"{label_of(second)} has no standard errors: every result counts as conclusive, and nothing is corrected"
            " for noise."
        )
    elif not y_error.all():
        notes.append(
            f"{label_of(second)} lacks a standard error in {int((y_error == 0).sum())} of {len(arms)} results. Those"
            " count as inconclusive, and are left out of the corrected correlation and the predictions."
        )
    x_sign, y_sign = history.sign(kind, first), history.sign("online", second)
    notes += [
        f"It is not known which way is good for {label_of(name)}, so signs are not compared."
        f" Add {setting(f'good.{name}', 'up')}, or =down."
        for name, sign in ((first, x_sign), (second, y_sign))
        if not sign
    ]
    if None in links:
        notes.append(
            "Both metrics come from the same users, and the history does not say how their errors"
            " correlate, so nothing is corrected. Give --error-correlation."
        )
    statistics = _correlations(effects)
    if statistics and not exact and None not in links:
        statistics |= _corrected(effects.only(y_error > 0), lifts, notes)
    notes += _wrong_way(first, second, x_sign * y_sign, statistics)
    needed = experiments_needed(USEFUL_CORRELATION * (statistics.get("ceiling") or 1), ALPHA)
    more = needed - effects.experiments
    if statistics.get("predictions"):
        statistics |= _drift(history, points, effects, history.outliers(second), notes)
    if statistics.get("corrected_interval"):
        more = _to_settle(effects, statistics)
    if more > 0:
        needed, statistics["more_experiments"] = effects.experiments + more, more
        verdict = "too few to judge" if effects.experiments < MIN_EXPERIMENTS else "too few to be sure"
        so_far = f"{effects.experiments:,} experiments are" if effects.experiments > 1 else "one experiment is"
        notes.append(
            f"For {label_of(first)} and {label_of(second)}, {so_far} {verdict}: about {more:,} more are needed."
        )
    signs = _signs(points, effects, x_sign, y_sign)
    if x_sign and y_sign and kind == "offline":
        signs |= _thresholds(points, x_sign, y_sign)
    counts: dict[str, Any] = {"experiments": effects.experiments, "variants": len(points), "experiments_needed": needed}
    return Pair(
        offline=first,
        online=second,
        notes=notes,
        points=points,
        expected_sign=x_sign * y_sign,
        **counts,
        **signs,
        **statistics,
    )


def _pair_of_arms(history: History, first: str, second: str, arms: list[Arm]) -> Pair:
    """Nothing is predicted from it: the arms of one experiment do not say how another would go."""
    xs, ys, name = history.lifts["offline"][first], history.lifts["online"][second], arms[0][0]
    points = [Point(*arm, xs[arm].value, xs[arm].error, ys[arm].value, ys[arm].error, ys[arm].is_clear) for arm in arms]
    effects = across_arms(xs, ys, arms)
    notes = [
        f"With so few experiments, this is across the {len(arms) + 1} arms of '{name}', and speaks of those alone."
    ]
    statistics = _correlations(effects)
    if not effects.y_error.all():
        notes.append(f"{label_of(second)} lacks standard errors, so nothing is corrected for noise.")
    elif statistics and (corrected := corrected_correlation(effects, ALPHA)):
        statistics |= dict(zip(("corrected_correlation", "ceiling", "corrected_interval"), corrected, strict=True))
    elif statistics:
        notes.append(f"The arms differ in {label_of(second)} by no more than noise, so no true correlation is given.")
    x_sign, y_sign = history.sign("offline", first), history.sign("online", second)
    notes += _wrong_way(first, second, x_sign * y_sign, statistics)
    signs = _signs(points, effects.only(effects.experiment > 0), x_sign, y_sign)
    needed = experiments_needed(USEFUL_CORRELATION * (statistics.get("ceiling") or 1), ALPHA)
    return Pair(
        offline=first,
        online=second,
        experiments=1,
        variants=len(arms),
        experiments_needed=needed,
        notes=notes,
        points=points,
        expected_sign=x_sign * y_sign,
        across_arms=True,
        **signs,
        **statistics,
    )


def _wrong_way(first: str, second: str, expected_sign: int, statistics: dict[str, Any]) -> list[str]:
    bounds = statistics.get("corrected_interval")
    is_wrong = bounds and max(expected_sign * end for end in bounds) < 0
    return (
        [f"{label_of(first)} points the wrong way: where it improves, {label_of(second)} tends to get worse."]
        if is_wrong
        else []
    )


def _is_conclusive(lift: Lift, exact: bool) -> bool:
    return bool(lift.value) if exact and lift.significant is None else lift.is_clear


def _to_settle(effects: Effects, statistics: dict[str, Any]) -> int:
    """The further experiments that would tell an unclear correlation from zero, or from a useful one."""
    low, high = statistics["corrected_interval"]
    if low * high > 0 or max(-low, high) < USEFUL_CORRELATION:
        return 0
    size = min(abs(statistics["corrected_correlation"]), 0.99)
    needed = experiments_needed(max(size, USEFUL_CORRELATION - size) * statistics["ceiling"], ALPHA)
    return max(needed - effects.experiments, math.ceil(effects.experiments / 4))


def _drift(
    history: History, points: list[Point], effects: Effects, outliers: list[Arm], notes: list[str]
) -> dict[str, Any]:
    """In the order of their dates, or else of a sheet's rows, or else of the numbers in their names."""
    kept = np.array(
        [bool(point.online_error) and (point.experiment, point.variant) not in outliers for point in points]
    )
    points = [*itertools.compress(points, kept)]
    names = {point.experiment for point in points}
    order = next(
        (
            places
            for places in (history.begun, history.listed)
            if names <= places.keys() and len({*places.values()}) > 1
        ),
        None,
    )
    if len(names) < MIN_FOR_DRIFT or not (order or all(re.search(r"\d", name) for name in names)):
        return {}
    ordered = sorted(names, key=lambda name: (order[name] if order else 0, natural_order(name)))
    later = np.isin([point.experiment for point in points], ordered[len(names) // 2 :])
    if not (slopes := slopes_differ(effects.only(kept), later)):
        return {}
    drift = Drift(*slopes)
    if drift.p_value <= ALPHA and order is not history.begun:
        notes.append(f"With no dates, the order of the experiments is taken from their {'rows' if order else 'names'}.")
    return {"drift": drift}


def _thresholds(points: list[Point], x_sign: int, y_sign: int) -> dict[str, Any]:
    """At zero, at the quartiles, and at the highest gain that blocks hardly any winner."""
    gains = np.array([x_sign * point.offline_lift for point in points])
    wins = np.sort(gains[[point.conclusive and y_sign * point.online_lift > 0 for point in points]])
    if len(wins) < MIN_EXPERIMENTS:
        return {"winners": len(wins)}
    chosen = math.floor(1000 * wins[int(MAX_BLOCKED * len(wins))]) / 1000
    cuts = sorted({0.0, chosen, *np.quantile(gains, (0.25, 0.5, 0.75)).round(3).tolist()})
    thresholds = [Threshold(cut, int((gains < cut).sum()), int((wins < cut).sum()), cut == chosen) for cut in cuts]
    return {"winners": len(wins), "thresholds": thresholds}


def _signs(points: list[Point], effects: Effects, x_sign: int, y_sign: int) -> dict[str, Any]:
    better, gain = x_sign * effects.x > 0, y_sign * effects.y
    conclusive = np.array([point.conclusive and bool(x_sign * y_sign) for point in points])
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
        "blocked": int((~better).sum()) if x_sign else 0,
        "blocked_winners": int((~better & conclusive & (gain > 0)).sum()),
        "disagreements": sorted(wrong, key=lambda point: -abs(point.offline_lift * point.online_lift)),
    }


def _correlations(effects: Effects) -> dict[str, Any]:
    from scipy import stats

    if effects.experiments < 3 or min(np.ptp(effects.x), np.ptp(effects.y)) < 1e-12:
        return {}
    return {
        "pearson": float(np.corrcoef(effects.x, effects.y)[0, 1]),
        "spearman": float(stats.spearmanr(effects.x, effects.y).statistic),
        "kendall": float(stats.kendalltau(effects.x, effects.y).statistic),
    }


def _corrected(effects: Effects, lifts: Sequence[float], notes: list[str]) -> dict[str, Any]:
    statistics: dict[str, Any] = {}
    if effects.experiments < MIN_EXPERIMENTS or min(np.ptp(effects.x), np.ptp(effects.y)) < 1e-12:
        return statistics
    if corrected := corrected_correlation(effects, ALPHA):
        statistics |= dict(zip(("corrected_correlation", "ceiling", "corrected_interval"), corrected, strict=True))
    else:
        notes.append(
            "Sampling noise explains all the spread of one metric, so there is no true correlation to estimate."
        )
    model = MetaRegression(effects)

    def predicted(places: Sequence[float]) -> list[Prediction]:
        return [
            Prediction(lift, forecast.mean, (forecast.quantile(ALPHA / 2), forecast.quantile(1 - ALPHA / 2)))
            for lift in places
            if (forecast := model.forecast(lift))
        ]

    statistics["line"] = predicted(np.linspace(effects.x.min(), effects.x.max(), 5).tolist())
    statistics["predictions"] = predicted(sorted(lifts)) or statistics["line"]
    return statistics | dict(zip(("held_out_coverage", "held_out_error"), model.held_out(ALPHA) or (), strict=False))
