"""Quantile metrics, with the user as the unit."""

from collections import defaultdict
from collections.abc import Mapping

from abkit.engine.files import query_sql
from abkit.engine.moments import Population, query_moments
from abkit.measure.batch import Batch, Metrics, distinct
from abkit.metrics.variables import eligibility
from abkit.model.metric import Metric
from abkit.model.moments import Estimate
from abkit.model.summary import QuantileValue
from abkit.quoting import case, literal
from abkit.stats.compare import critical_value
from abkit.stats.ratio import ratio_estimate


def _values(metric: Metric, where: str, users: str, facts: str = "user_facts") -> str:
    assert metric.quantile
    condition = f"{where} AND {eligibility(metric) or 'true'}"
    rows, value = metric.quantile.over, metric.quantile.value
    query = query_sql("metrics/quantile_values", rows=rows, value=value, where=condition, users=users, user_facts=facts)
    return query.strip()


def quantile_sql(metric: Metric, users: str) -> str:
    assert metric.quantile
    values = _values(metric, metric.quantile.shown, users)
    value = f"quantile_cont(value, {metric.quantile.share}) AS value"
    return f"SELECT variant, {value} FROM (\n{values}\n) AS measured GROUP BY variant"


def measure_quantiles(
    batch: Batch, metrics: Metrics, phases: Mapping[str, int]
) -> dict[str, dict[tuple[str, str], QuantileValue]]:
    """In one phase of each experiment, since quantiles cannot be weighed together."""
    quantiles: dict[str, dict[tuple[str, str], QuantileValue]] = defaultdict(dict)
    for metric in (metric for metric in distinct(metrics) if metric.quantile):
        for arm, value in _outer_intervals(batch, metric, f"entry_phase = {batch.by_arm(phases)}").items():
            experiment, variant = batch.arms[arm]
            if _has(metrics, experiment, metric.name):
                quantiles[experiment][metric.name, variant] = value
    return quantiles


def _outer_intervals(batch: Batch, metric: Metric, users: str) -> dict[int, QuantileValue]:
    """Deng, Knoblich and Lu (2018): the delta method gives the error of the share of events below the quantile, and
    the quantiles at the ends of that share's interval give the error of the value."""
    assert metric.quantile
    engine = batch.engine
    share = metric.quantile.share
    alpha = next(iter(batch.designs.values())).alpha
    where = f"{metric.quantile.where} AND {batch.during}"
    engine.scratch_table("quantile_values", _values(metric, where, users, batch.facts))
    centres: dict[int, float] = dict(
        engine.rows(f"SELECT arm, quantile_cont(value, {share}) FROM quantile_values GROUP BY arm")
    )
    centre = case("arm", {arm: literal(value) for arm, value in centres.items()}, "NULL")
    engine.scratch_table("quantile_units", query_sql("metrics/quantile_units", centre=centre))
    below = query_moments(engine, Population("quantile_units", group="arm"), {"": ["below", "events"]})[""]
    quantiles = {}
    for (arm, _), moments in below.items():
        estimate = None
        if error := ratio_estimate(moments):
            critical = critical_value(alpha, error.df)
            ends = [share + sign * critical * error.variance**0.5 for sign in (-1, 1)]
            if ends[0] > 0 and ends[1] < 1:
                limits = ", ".join(f"quantile_cont(value, {end:.15f})" for end in ends)
                [(low, high)] = engine.rows(f"SELECT {limits} FROM quantile_values WHERE arm = {arm}")
                # Ties make a quantile jump. With an end on the centre, all of the width lies to one side.
                half = (high - low) / (1 if centres[arm] in (low, high) else 2)
                estimate = Estimate(centres[arm], (half / critical) ** 2, error.df)
        quantiles[arm] = QuantileValue(centres[arm], moments.n, estimate)
    return quantiles


def _has(metrics: Metrics, experiment: str, name: str) -> bool:
    return any(metric.name == name for metric in metrics.get(experiment, ()))
