"""What a candidate's order would have made of each metric, on the requests that were logged."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from abkit.config.settings import Replay
from abkit.engine.files import query_sql
from abkit.engine.sums import steady_sum
from abkit.model.metric import WATCH_TIME, Metric
from abkit.model.moments import Vector
from abkit.offline.logged.attention import CannotReplay, Examination, examination
from abkit.offline.logged.impressions import Impressions
from abkit.offline.logged.ranked import Ranked
from abkit.results.findings import Replayed
from abkit.stats.attention import replayed_gain
from abkit.stats.compare import interval, two_sided_p
from abkit.stats.groups import GROUPS, Grouped

# Requests must be lists more often than the first share, and have two items in one place less often than the second.
MIN_LISTS, MAX_CROWDED = 0.1, 0.1
# With fewer rewarded groups of users, a metric's interval could not be trusted.
MIN_GROUPS = 10


@dataclass(frozen=True)
class Replayer:
    """Replays the requests of the `baseline` variant. `own_score` is the column of the ranker that served them.

    Traffic in a random order is left out. With `as_tested`, it stays as it is and dilutes a lift, as in an experiment.
    """

    impressions: Impressions
    baseline: str
    own_score: str | None
    settings: Replay
    alpha: float
    as_tested: bool = False

    @cached_property
    def examination(self) -> Examination:
        return examination(self.impressions, self.baseline, self.own_score, self.settings)

    def refuse_unlisted(self) -> None:
        impressions = self.impressions
        if impressions.places < 2:
            return
        orders = impressions.orders(impressions.of(self.baseline), None)
        if orders.are_lists < MIN_LISTS:
            raise CannotReplay(
                f"{impressions.where}: nearly every impression stands alone, so there is no list to put in a new order."
                " Give the impressions of a list one request_id. For single choices, use abkit counterfactual."
            )
        if orders.are_crowded > MAX_CROWDED:
            raise CannotReplay(
                f"{impressions.where}: {orders.are_crowded:.0%} of its lists have two items at one position, so they"
                " are several lists. Give each its own request_id, or add a column named surface that tells them apart."
            )
        if orders.filled < self.settings.min_overlap:
            raise CannotReplay(
                f"{impressions.where}: its lists have only {_share(orders.filled)} of the positions between their first"
                " and last impression, as when unclicked rows were sampled. Replay needs whole lists. If those"
                " positions held nothing that the ranker orders, lower replay.min_overlap."
            )

    def refuse_poor_overlap(self, ranked: Ranked) -> None:
        if ranked.overlap >= self.settings.min_overlap - 1e-9:
            return
        cause = f"only {_share(ranked.shown)} of the items that it would show were shown, and no others can be judged."
        fix = "To judge a model that chooses the items, run an experiment."
        if ranked.scored < ranked.shown:
            cause = f"it ranks only {_share(ranked.scored)} of the logged impressions."
            fix = f"Let it score every item of each logged request. {ranked.hint}".strip()
        raise CannotReplay(f"{ranked.model} has too little overlap with the log: {cause} {fix}")

    def replay(self, ranked: Ranked) -> list[Replayed]:
        """Requests that the candidate does not rank are taken to change as the others do."""
        self.refuse_poor_overlap(ranked)
        attention, metrics = self.examination.attention, self.impressions.metrics
        sums = {metric.name: steady_sum(f"reward_{metric.name} / tied") for metric in metrics}
        moves = self.impressions.engine.arrays(query_sql("replay/moves", ranked=ranked.rows, sums=sums))
        group, old, new = (np.asarray(moves[key], dtype=np.int64) for key in ("unit_group", "place", "new_place"))
        rows = []
        for metric in metrics:
            rewards = np.asarray(moves[metric.name], dtype=float)
            matched = np.asarray(np.bincount(group, rewards, self.impressions.groups), dtype=float)
            if matched.sum() > 0:
                change = replayed_gain(attention, group, old, new, rewards) / Grouped.total(matched)
                movable, total = (Grouped.total(self._totals[f"{part}_{metric.name}"]) for part in ("placed", "all"))
                is_thin = int(np.count_nonzero(matched)) < MIN_GROUPS
                rows.append(self._row(metric, ranked.model, change * movable / total, total.value, is_thin))
        return rows

    def _row(self, metric: Metric, model: str, lift: Grouped, total: float, is_thin: bool) -> Replayed:
        logged = total / self._totals["impressions" if metric.denominator else "users"].sum()
        estimate = lift.estimate
        error = math.sqrt(estimate.variance) if not is_thin else None
        return Replayed(
            name=metric.name,
            model=model,
            control_value=float(logged),
            value=float(logged * (1 + lift.value)),
            lift=lift.value,
            lift_interval=None if is_thin else interval(estimate, self.alpha),
            standard_error=error,
            p_value=two_sided_p(lift.value / error, estimate.df) if error else None,
            label=metric.label,
            unit=metric.unit,
        )

    @cached_property
    def _totals(self) -> dict[str, Vector]:
        """By group: impressions, users, and each metric's rewards that can move, and in all."""
        impressions = self.impressions
        arm, own = impressions.arms[self.baseline], impressions.in_own_order(self.baseline)
        counts = "true" if self.as_tested else own
        sums = {"impressions": f"count_if({counts})"}
        for name in (metric.name for metric in impressions.metrics):
            sums[f"placed_{name}"] = steady_sum(f"CASE WHEN {own} AND place IS NOT NULL THEN reward_{name} END")
            sums[f"all_{name}"] = steady_sum(f"CASE WHEN {counts} THEN reward_{name} END")
        totals = self._by_group(sums, f"ranker_impressions WHERE arm = {arm}")
        users = f"(SELECT participant, (draw - 1) % {GROUPS} AS unit_group FROM user_draws WHERE arm = {arm})"
        totals |= self._by_group({"users": "count(*)"}, users)
        if f"all_{WATCH_TIME}" in totals:
            organic = f"outcomes JOIN {users} USING (participant) WHERE shown_at IS NULL AND event_age >= 0"
            totals[f"all_{WATCH_TIME}"] += self._by_group({"seconds": steady_sum("seconds")}, organic)["seconds"]
        return totals

    def _by_group(self, sums: dict[str, str], rows: str) -> dict[str, Vector]:
        listed = ", ".join(f"coalesce({sql}, 0)" for sql in sums.values())
        table = np.zeros((len(sums), self.impressions.groups))
        for group, *values in self.impressions.engine.rows(f"SELECT unit_group, {listed} FROM {rows} GROUP BY 1"):
            table[:, group % self.impressions.groups] += values
        return dict(zip(sums, table, strict=True))


def _share(part: float) -> str:
    """Never rounded up to a limit that it misses."""
    return f"{math.floor(100 * part)}%"
