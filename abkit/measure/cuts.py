"""What abkit's limits left out of an experiment's result."""

from abkit.config.settings import Config
from abkit.events.prepare import Log
from abkit.measure.build import Built
from abkit.measure.levels import MAX_LEVELS
from abkit.measure.residuals import MAX_CORRELATED
from abkit.measure.served import MAX_K
from abkit.metrics.segment_columns import segment_cuts
from abkit.model.summary import Cut, Summary


def all_cuts(summary: Summary, log: Log, config: Config, built: Built) -> tuple[Cut, ...]:
    """The summary already has those of its covariates."""
    shown = {column.name for column in summary.breakdowns}
    grouped = tuple(column.name for column in built.breakdowns if column.grouped and column.name in shown)
    too_deep = tuple(str(k) for k in config.offline.k if k > MAX_K and summary.served)
    deciding = tuple(metric.name for metric in summary.roles.deciding(summary.metrics) if metric.is_ratio)
    has_breakdowns = any(metric.by_impression for metric in summary.metrics)
    cuts = [
        *segment_cuts(log, config),
        *summary.diagnostics.cuts,
        *(built.breakdown_cuts if has_breakdowns and summary.design.plan.breakdowns is None else ()),
        Cut("breakdown levels", MAX_LEVELS, grouped),
        Cut("served depth", MAX_K, too_deep),
        Cut("correlations", MAX_CORRELATED, deciding[MAX_CORRELATED:]),
    ]
    return tuple(cut for cut in cuts if cut.names)
