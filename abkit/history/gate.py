"""The gate before a test: what a history predicts for candidate models, from their offline lifts."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from abkit.errors import InputError, listing, setting
from abkit.history.combinations import learn, regression_on
from abkit.history.lifts import ALPHA, Arm, History
from abkit.history.meta import size_of_test
from abkit.history.pairs import MIN_EXPERIMENTS, offline_pairs
from abkit.model.labels import label_of
from abkit.names import key
from abkit.results.analysis import Candidate, OfflineRow
from abkit.stats.agreement import MetaRegression

STRONG_DRIFT = 0.01


def _lifts(history: History, rows: Sequence[OfflineRow], warnings: list[str]) -> dict[str, dict[str, float]]:
    """By model, and by the history's name for each metric. Its `ndcg` is ndcg at the largest k."""
    by_model: dict[str, dict[str, float]] = {row.variant: {} for row in rows}
    for name in history.lifts["offline"]:
        exact = [row for row in rows if key(row.name) == key(name)]
        loose = [row for row in rows if key(row.name.partition("@")[0]) == key(name)]
        for row in exact or [row for row in loose if row.name == loose[-1].name]:
            if row.lift is not None:
                by_model[row.variant][name] = row.lift
            if not exact:
                warnings.append(f"The history's {name} has no k, and is taken to be {row.name}.")
    return by_model


def gate(history: History, rows: Sequence[OfflineRow], online: str) -> tuple[list[Candidate], list[str]]:
    """The candidates, and warnings. A combination is used where it is recommended, and else the best single metric."""
    warnings: list[str] = []
    models = _lifts(history, rows, warnings)
    ys = history.lifts["online"][online]
    if not models:
        raise InputError(
            "--history compares candidates with a control, and there is only one model. Add the control's lists."
        )
    if not history.sign("online", online):
        raise InputError(
            f"It is not known which way is good for {label_of(online)}."
            f" Add {setting(f'good.{online}', 'up')}, or =down."
        )
    names = sorted(set.intersection(*map(set, models.values())))
    pairs = [pair for pair in offline_pairs(history, names, online) if pair.predictions]
    if not pairs:
        raise InputError(
            f"A prediction needs {MIN_EXPERIMENTS} past experiments that have both an interval for {label_of(online)}"
            " and one of the offline metrics that are computed here. The history's offline metrics are:"
            f" {listing(history.lifts['offline']) or 'none'}. Add experiments, or set --k."
        )
    learnt = learn(history, "offline", names, online, 0.0)
    doubts: list[str] = []
    if learnt and learnt.combination.recommended:
        intercept, weights = learnt.combination.intercept, learnt.combination.weights
        arms, past = learnt.arms, learnt.held_out
    else:
        best = pairs[0].offline
        xs = history.lifts["offline"][best]
        intercept, weights = 0.0, {best: 1.0}
        arms = [arm for arm in sorted(xs.keys() & ys.keys()) if ys[arm].error]
        past = np.array([xs[arm].value for arm in arms])
        if not pairs[0].predicts:
            doubts.append(
                f"No offline metric is shown to predict {label_of(online)}, so no model passes. See abkit agreement."
            )
    doubts += [
        f"How {pair.offline} goes with {label_of(online)} has drifted, so no model passes."
        " Give only the recent experiments."
        for pair in pairs
        if pair.offline in weights and pair.drift and pair.drift.p_value <= STRONG_DRIFT
    ]
    model = regression_on(history, online, arms, past)
    candidates = []
    for variant, lifts in models.items():
        predictors = {name: lifts[name] for name in weights}
        index = intercept + sum(weights[name] * lifts[name] for name in weights)
        candidate = _candidate(history, model, variant, predictors, index, arms, online, warnings)
        candidates.append(replace(candidate, passes=False) if doubts else candidate)
    return candidates, [*dict.fromkeys([*doubts, *warnings, *history.outlier_notes()])]


def _candidate(
    history: History,
    model: MetaRegression,
    variant: str,
    lifts: Mapping[str, float],
    index: float,
    arms: Sequence[Arm],
    online: str,
    warnings: list[str],
) -> Candidate:
    forecast = model.forecast(index)
    assert forecast
    sign = history.sign("online", online)
    outside = []
    for name, lift in lifts.items():
        past = [history.lifts["offline"][name][arm].value for arm in arms]
        if not min(past) <= lift <= max(past):
            outside.append(name)
            advice = " Look for a leak in the offline test." if history.sign("offline", name) * lift > 0 else ""
            warnings.append(
                f"{variant}: its lift in {name} ({lift:+.1%}) is outside the history's range ({min(past):+.1%} to"
                f" {max(past):+.1%}), so the prediction is an extrapolation.{advice}"
            )
    chance = 1 - forecast.below(0) if sign > 0 else forecast.below(0)
    size = size_of_test(history, online, abs(forecast.mean)) if sign * forecast.mean > 0 else {}
    return Candidate(
        variant=variant,
        online=online,
        predictors=dict(lifts),
        predicted_lift=forecast.mean,
        interval=(forecast.quantile(ALPHA / 2), forecast.quantile(1 - ALPHA / 2)),
        chance_of_win=chance,
        users_needed=size.get("users_needed"),
        size=size.get("size"),
        outside_range=outside,
        passes=chance > 0.5 and not outside,
    )
