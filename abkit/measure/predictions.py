"""For each metric, one covariate that sums up all that was known of a user at entry."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from abkit.clock import day_of
from abkit.config.settings import MAX_PHASES, Config
from abkit.engine.files import query_sql
from abkit.engine.moments import Population, query_moments
from abkit.engine.sums import decimal
from abkit.engine.weights import weights_query
from abkit.measure.batch import ARM_AND_PHASE, Batch, Metrics
from abkit.measure.covariates import UNEVEN
from abkit.metrics.predictors import Pasts, pasts_of
from abkit.metrics.variables import has_history
from abkit.model.design import Design
from abkit.model.metric import Metric
from abkit.model.moments import Moments, Vector
from abkit.model.summary import FUNNEL, Diagnostics
from abkit.quoting import case, literal
from abkit.stats.counts import trend
from abkit.stats.prediction import cross_fitted, fold_of

FOLDS = 5
# With fewer units in a variant, a fit gains too little. With more than the second, it gains no more.
MIN_UNITS, FITTED_UNITS = 100, 10_000
# Predictions are rounded to this part of their standard deviation.
STEPS = 1000

# For each arm and phase, and each fold of it: every metric's moments.
Sampled = dict[int, dict[int, list[Moments]]]


def with_predictions(
    batch: Batch,
    config: Config,
    catalogue: Sequence[Metric],
    metrics: Metrics,
    known: Mapping[str, Diagnostics],
) -> Batch:
    """The batch, with the table `cuped_predictions` for these `metrics`, from the pasts of the whole `catalogue`."""
    is_wanted = config.statistics.cuped and config.statistics.covariates != () and config.doubts.prediction != "drop"
    if not is_wanted or not batch.log.follows_people:
        return batch
    large = [name for name in batch.designs if _smallest_variant(batch, name, known[name]) >= MIN_UNITS]
    followed = [name for name in large if _follow_up_is_fair(batch, name, known[name])]
    pasts = _pasts(batch, catalogue)
    names = [name for name in large if name in followed or (pasts and _has_past(batch, known[name]))]
    sides = {name: tuple(variables) for name, variables in batch.variables(metrics).items()}
    if not names or not sides:
        return batch

    predictors = _define_predictors(batch, pasts, followed)
    columns = {pair: f"predicted_{number}" for number, pair in enumerate(dict.fromkeys(sides.values()))}
    sampled = _sample(batch, [*columns], predictors)
    weights: dict[tuple[int, ...], Sequence[float]] = {}
    for name in names:
        arms = [arm for arm, (experiment, _) in batch.arms.items() if experiment == name]
        fitted = _weights({group: folds for group, folds in sampled.items() if group // MAX_PHASES in arms})
        weights |= {(arm, fold): row.tolist() for arm in arms for fold, row in fitted.items()}
    numbered = [f"w{number}" for number in range(len(columns) * (len(predictors) + 1))]
    fits = weights_query(("arm", "fold"), numbered, weights)
    query = query_sql("metrics/predictions", fits=fits, predictors=predictors, columns=[*columns.values()])
    batch.engine.scratch_table("cuped_predictions", query)
    return replace(batch, predictions={name: columns[pair] for name, pair in sides.items()})


def _smallest_variant(batch: Batch, name: str, known: Diagnostics) -> int:
    return min(sum(day[variant] for day in known.units_by_day.values()) for variant in batch.designs[name].variants)


def _has_past(batch: Batch, known: Diagnostics) -> bool:
    return batch.log.per_user or (known.events["history"].total() > 0 and not known.leaks)


def _follow_up_is_fair(batch: Batch, name: str, known: Diagnostics) -> bool:
    """Whether the variant had no say in when users entered. If it had, their follow-up would absorb its effect.

    A variant can bring a user's first event forward, so entry must be by assignment.
    """
    design = batch.designs[name]
    by_assignment = "assignment" in batch.log.filled and not design.window.untimed_share and not design.window.reentry
    if not design.follows_users or not by_assignment:
        return False
    for entered in [entries.units_by_day for entries in known.entries_by_phase.values()] or [known.units_by_day]:
        days = sorted(entered)
        p_value = trend(days, [[entered[day][variant] for variant in design.variants] for day in days])
        if p_value is not None and p_value < UNEVEN:
            return False
    return True


def _pasts(batch: Batch, catalogue: Sequence[Metric]) -> Pasts:
    if not batch.has_history and not batch.log.per_user:
        return Pasts()
    absent = set(FUNNEL) - batch.log.filled.keys()
    return pasts_of([metric for metric in catalogue if absent.isdisjoint(metric.needs)], batch.log.per_user, batch.past)


def _define_predictors(batch: Batch, pasts: Pasts, followed: Sequence[str]) -> list[str]:
    """Create the view `cuped_predictors`, and give SQL over it for each one."""
    follow_up = case("experiment", {name: _days_followed(batch.designs[name]) for name in followed}, "1")
    query = batch.sql("metrics/predictors", pasts=pasts, follow_up=follow_up, folds=FOLDS, decimal=decimal)
    batch.engine.scratch_view("cuped_predictors", query)
    return [
        "follow_up",
        *([has_history(batch.past)] if batch.has_history else []),
        *(f"known_rate_{number}" for number, _ in enumerate(pasts.ratios, 1)),
        *(f"known_amount_{number}" for number, _ in enumerate(pasts.amounts, 1)),
        *batch.covariate_sql,
    ]


def _days_followed(design: Design) -> str:
    """By the day of entry alone: a variant may stamp its assignments at another time of day."""
    end_us = min(design.log_end_us, design.window.end_us)
    return f"greatest({literal(day_of(end_us - 1, design.time_zone))} - entry_day, 0) + 0.5"


def _sample(batch: Batch, sides: Sequence[Sequence[str]], predictors: Sequence[str]) -> Sampled:
    """A user who does not count for a metric adds nothing to either side. A cluster's users share a fold."""
    users = f"(SELECT * FROM cuped_predictors WHERE draw <= {FITTED_UNITS} ORDER BY participant) AS sampled"
    requests = {place: [*(f"coalesce({side}, 0)" for side in pair), *predictors] for place, pair in enumerate(sides)}
    sampled: Sampled = defaultdict(lambda: defaultdict(list))
    for cells in query_moments(batch.engine, Population(users, group=ARM_AND_PHASE), requests, "fold").values():
        for (group, fold), moments in sorted(cells.items(), key=lambda cell: cell[0]):
            sampled[group][fold].append(moments)
    return sampled


def _weights(sampled: Sampled) -> dict[int, Vector]:
    """For each fold of one experiment, metric after metric: a constant, and then each predictor's weight."""
    ratios = {group: _ratios(folds) for group, folds in sampled.items()}
    numbers = sorted({fold for folds in sampled.values() for fold in folds})
    folds = []
    for number in numbers:
        groups = [group for group in sampled if number in sampled[group]]
        folds.append(fold_of([sampled[group][number] for group in groups], [ratios[group] for group in groups]))
    cells = [metrics[0] for folds in sampled.values() for metrics in folds.values()]
    means = np.sum([cell.sums[2:] for cell in cells], axis=0) / sum(cell.n for cell in cells)
    slopes = cross_fitted(folds, means) * STEPS
    return {number: np.vstack([-means @ part, part]).T.ravel() for number, part in zip(numbers, slopes, strict=True)}


def _ratios(folds: Mapping[int, Sequence[Moments]]) -> list[float]:
    sums = np.sum([[cell.sums[:2] for cell in metrics] for metrics in folds.values()], axis=0)
    return [float(x / y) if y else 0.0 for x, y in sums]
