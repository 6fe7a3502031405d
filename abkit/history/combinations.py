"""Whether several metrics together predict an online one better than any does alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from abkit.history.lifts import ALPHA, Arm, History, experiment_numbers
from abkit.model.moments import Vector
from abkit.results.findings import Combination, Prediction
from abkit.stats.agreement import Effects, MetaRegression
from abkit.stats.combination import Table, combine

MIN_EXPERIMENTS, MAX_PREDICTORS = 12, 60
# A metric takes part if this share of the variants with any predictor have it.
COVERED = 0.8


@dataclass(frozen=True)
class Learnt:
    """`held_out` has each of the `arms`' predictions from the other experiments."""

    combination: Combination
    arms: list[Arm]
    held_out: Vector


def learn(history: History, kind: str, predictors: Sequence[str], online: str, assumed: float | None) -> Learnt | None:
    """None with too little to learn from, or if the correlation of the errors is neither stored nor `assumed`."""
    xs, ys = history.lifts[kind], history.lifts["online"][online]
    arms = [arm for arm in sorted(ys) if ys[arm].error and any(arm in xs[name] for name in predictors)]
    covered = [name for name in predictors if sum(arm in xs[name] for arm in arms) >= COVERED * len(arms)]
    names = covered[:MAX_PREDICTORS]
    arms = [arm for arm in arms if all(arm in xs[name] for name in names)]
    experiments = {name for name, _ in arms}
    numbers = experiment_numbers(arms)
    links = [[history.error_correlation(kind, arm, name, online, assumed) for name in names] for arm in arms]
    if len(names) < 2 or len(experiments) < MIN_EXPERIMENTS or any(None in correlations for correlations in links):
        return None
    cells = [[(xs[name][arm].value, xs[name][arm].error or 0) for name in names] for arm in arms]
    x, x_error = np.array(cells).transpose(2, 0, 1)
    y, y_error = np.array([(ys[arm].value, ys[arm].error) for arm in arms], dtype=float).T
    # Precise results weigh more, and variants that share a control less.
    independence = 2 / (1 + np.bincount(numbers))[numbers]
    true_variance = max(y.var() - (y_error**2).mean(), np.median(y_error) ** 2)
    weights = independence / (y_error**2 + true_variance)
    fit = combine(Table(numbers, x, y, np.array(links, dtype=float) * x_error * y_error[:, None], weights))
    combination = Combination(
        online=online,
        kind=kind,
        experiments=len(experiments),
        intercept=float(fit.line[0]),
        weights={name: float(weight) for name, weight in zip(names, fit.line[1:], strict=True) if weight},
        held_out_error=fit.error,
        best_single=names[fit.single],
        best_single_error=fit.single_error,
        no_metric_error=fit.mean_error,
        p_value=fit.p_value,
        recommended=fit.p_value <= ALPHA,
    )
    return Learnt(combination, arms, fit.held_out)


def regression_on(history: History, online: str, arms: Sequence[Arm], index: Vector) -> MetaRegression:
    """Of the true online lift on an `index` of each variant's offline lifts."""
    ys = history.lifts["online"][online]
    y, errors = np.array([(ys[arm].value, ys[arm].error) for arm in arms], dtype=float).T
    zeros = np.zeros(len(arms))
    return MetaRegression(Effects(experiment_numbers(arms), index, y, zeros, errors**2, zeros))


def with_line(history: History, learnt: Learnt) -> Combination:
    """A recommended combination gets what the gate would predict, at both ends and in the middle of its range."""
    combination = learnt.combination
    if not combination.recommended or not np.ptp(learnt.held_out):
        return combination
    model = regression_on(history, combination.online, learnt.arms, learnt.held_out)
    line = [
        Prediction(index, forecast.mean, (forecast.quantile(ALPHA / 2), forecast.quantile(1 - ALPHA / 2)))
        for index in np.linspace(learnt.held_out.min(), learnt.held_out.max(), 3).tolist()
        if (forecast := model.forecast(index))
    ]
    lifts = history.lifts[combination.kind]
    past = {name: [lifts[name][arm].value for arm in learnt.arms] for name in combination.weights}
    return replace(combination, line=line, ranges={name: (min(seen), max(seen)) for name, seen in past.items()})
