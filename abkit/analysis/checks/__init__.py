"""The health checks. Each reads a summary and its tested metrics, and gives a finding, or None if it does not apply."""

from collections.abc import Callable, Sequence

from abkit.analysis.checks import effect, identity, logging, of_totals, plays, split, trigger, users
from abkit.model.summary import Summary
from abkit.results.analysis import Check, MetricRow

CHECKS: tuple[Callable[[Summary, Sequence[MetricRow]], Check | None], ...] = (
    split.sample_ratio,
    split.sample_ratio_by_day,
    split.changing_split,
    split.sample_ratio_by_segment,
    trigger.trigger_balance,
    trigger.untriggered_users,
    users.crossover,
    identity.unjoined_ids,
    users.other_variants,
    users.units,
    users.empty_cells,
    users.pre_period_balance,
    users.heavy_tails,
    effect.clicks_without_value,
    logging.bad_rows,
    logging.bad_cells,
    logging.identical_rows,
    logging.event_logging,
    plays.play_values,
    plays.heartbeats,
    users.bots,
    logging.amounts,
    logging.own_metrics,
    logging.missing_days,
    logging.stopped_rows,
    effect.novelty,
    effect.interaction,
)


def run_checks(summary: Summary, rows: Sequence[MetricRow]) -> list[Check]:
    if summary.design.totals:
        return of_totals.checks_of_totals(summary, summary.design.totals, rows)
    return [check for judge in CHECKS if (check := judge(summary, rows))]
