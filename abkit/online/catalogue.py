"""All the metrics of a log: built in, from abkit.toml, and from the columns of a per-user table."""

from dataclasses import replace

from abkit.config.settings import Config
from abkit.engine.base import Engine
from abkit.errors import InputError
from abkit.logs.money import amount_columns
from abkit.logs.prepare import Log
from abkit.model.directions import stated_direction
from abkit.online.builtin import builtin_metrics
from abkit.online.columns import column_metrics
from abkit.online.custom import custom_metric
from abkit.online.metric import Metric

MAX_METRICS = 200
SPREAD_METRICS = ("sales_gini", "catalogue_coverage", "long_tail_share")


def catalogue(engine: Engine, log: Log, config: Config) -> list[Metric]:
    base = column_metrics(engine, log) if log.per_user else builtin_metrics(config.definitions, log.filled)
    metrics = {metric.name: metric for metric in base}
    for number, (name, custom) in enumerate(config.metrics.items()):
        if name in SPREAD_METRICS or (name in metrics and not log.per_user):
            raise InputError(f"abkit.toml: metrics.{name} has the name of a built-in metric. Choose another.")
        metrics[name] = custom_metric(engine, name, f"custom_{number}", custom, ["revenue", *amount_columns(log)])
    if len(metrics) > MAX_METRICS:
        raise InputError(f"{log.where}: gives over {MAX_METRICS} metrics. Keep the columns and metrics that you need.")
    return [replace(m, good=stated_direction(m.name, config.good) or m.good) for m in metrics.values()]
