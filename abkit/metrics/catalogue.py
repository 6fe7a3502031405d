"""All the metrics of a log: built in, from abkit.toml, and from the columns of a per-user table."""

from collections.abc import Collection
from dataclasses import replace

from abkit.config.migration import Replacement
from abkit.config.settings import Config, check_keys
from abkit.engine.base import Engine
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.metrics.builtin import builtin_metrics, linked_events
from abkit.metrics.columns import column_metrics
from abkit.metrics.segment_columns import named_covariates
from abkit.model.metric import Metric
from abkit.schema.directions import stated_direction

MAX_METRICS = 200


def catalogue(engine: Engine, log: Log, config: Config, features: Collection[str]) -> list[Metric]:
    if log.per_user:
        base = column_metrics(engine, log, config.input.sum_rows)
    else:
        reporting = log.playback.reporting
        base = builtin_metrics(config.definitions, linked_events(log.filled), reporting.keeps_time or reporting.resumes)
    before = {name.removesuffix("_column") for name in named_covariates(log, config)} if log.per_user else set()
    metrics = {metric.name: metric for metric in base if metric.name not in before}
    for number, (name, custom) in enumerate(config.metrics.items()):
        if name in metrics and not log.per_user and not isinstance(custom, Replacement):
            raise InputError(f"abkit.toml: metrics.{name} has the name of a built-in metric. Choose another.")
        # It imports the SQL parser, which is slow to load.
        from abkit.metrics.custom import custom_metrics

        defined, *steps = custom_metrics(engine, log, config, name, f"custom_{number}")
        if taken := [step.name for step in steps if step.name in config.metrics]:
            raise InputError(f"abkit.toml: metrics.{taken[0]} has the name of a step of {name}. Choose another.")
        # One that redefines a column takes its place.
        column = metrics.get(name) if log.per_user else None
        metrics[name] = replace(defined, role=column.role, good=custom.good or column.good) if column else defined
        metrics |= {step.name: step for step in steps}
    if sum(not metric.spread and not metric.only_with for metric in metrics.values()) > MAX_METRICS:
        raise InputError(f"{log.where}: gives over {MAX_METRICS} metrics. Keep the columns and metrics that you need.")
    for plan in config.plans:
        check_keys("primary or guardrails", [*filter(None, [plan.primary]), *(plan.guardrails or ())], metrics)
    check_keys("statistics.winsorize", config.statistics.winsorize, metrics)
    named = {name for plan in config.plans for name in (plan.primary, *(plan.guardrails or ()))}
    fitting = [m for m in metrics.values() if m.name in named or all(need in features for need in m.only_with)]
    ordered = sorted(fitting, key=lambda metric: (bool(metric.spread), bool(metric.quantile)))
    return [_directed(metric, config) for metric in ordered]


def _directed(metric: Metric, config: Config) -> Metric:
    good = stated_direction(metric.name, config.good)
    role = tuple(role for role in metric.role if role != "guardrail" or good != "neither")
    return replace(metric, good=good or metric.good, role=role)
