"""Likely bots and the most extreme users. The other way is measured without them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from abkit.engine.files import query_sql
from abkit.measure.batch import Batch
from abkit.measure.blocks import block_sums
from abkit.measure.moments import moments
from abkit.model.doubts import Doubted, OtherWay
from abkit.model.metric import Metric
from abkit.model.summary import ALL, Summary
from abkit.quoting import literal, literals

# Up to this many users are extreme if each lies this many times as far from the metric's value as any other user.
MOST_EXTREMES, GAP = 5, 8
# Fewer users with a value than this leave nothing to be extreme against.
FEWEST_WITH_A_VALUE = 30


def _without(batch: Batch, summary: Summary, users: str) -> OtherWay:
    name, others = summary.design.name, f"NOT ({users})"
    metrics = {name: summary.weighed}
    variables = batch.variables(metrics, adjusted=True)
    return OtherWay(
        moments(batch, metrics, where=others, adjusted=True)[name],
        block_sums(replace(batch, where=others), summary.design, variables),
    )


def bot_doubts(batch: Batch, summaries: Mapping[str, Summary]) -> dict[str, Doubted]:
    """From the table `likely_bots`. Users who are merely very active are found in healthy logs too."""
    with_bots = [
        name for name, summary in summaries.items() if summary.diagnostics.bots and summary.diagnostics.bots.users
    ]
    if not with_bots:
        return {}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    odd: Counter[str] = Counter()
    query = "SELECT arm, count(*), count(CASE WHEN acts_oddly THEN 1 END) FROM likely_bots GROUP BY arm ORDER BY arm"
    for name, variant, (users, acting_oddly) in batch.rows(query):
        counts[name][variant] = users
        odd[name] += acting_oddly
    bots = "participant IN (SELECT participant FROM likely_bots)"
    return {
        name: Doubted("bots", dict(counts[name]), (_without(batch, summaries[name], bots),), not odd[name], users=bots)
        for name in with_bots
        if summaries[name].weighed
    }


def extremes_doubt(batch: Batch, summary: Summary) -> Doubted | None:
    # A metric has none unless one user gives a large share of a variant's variance.
    carried = {tail.metric for tail in summary.diagnostics.tails if tail.top_share > 0.5 / MOST_EXTREMES}
    arms: dict[int, int] = {}
    for metric in (metric for metric in summary.weighed if metric.name in carried):
        arms |= _extremes(batch, summary, metric)
    if not arms:
        return None
    counts = Counter(batch.arms[arm][1] for arm in sorted(arms.values()))
    users = f"participant IN ({literals(arms)})"
    return Doubted("extremes", dict(counts), (_without(batch, summary, users),), users=users)


def _extremes(batch: Batch, summary: Summary, metric: Metric) -> dict[int, int]:
    """The arm of each extreme participant."""
    name = summary.design.name
    x, y = batch.variables({name: [metric]})[metric.name]
    sums = sum(summary.cells[metric.name, ALL, variant].sums[:2] for variant in summary.design.variants)
    query = query_sql(
        "doubts/furthest_users",
        x=x,
        y=y,
        value=literal(float(sums[0] / sums[1])),  # type: ignore[index]
        experiment=name,
        has_bots=bool(summary.diagnostics.bots and summary.diagnostics.bots.users),
        fewest=FEWEST_WITH_A_VALUE,
        most=MOST_EXTREMES + 1,
    )
    furthest = batch.engine.rows(query)
    distances = itertools.pairwise(distance for *_, distance in furthest)
    count = max((place for place, (far, nearer) in enumerate(distances, 1) if far > GAP * nearer), default=0)
    return {participant: arm for participant, arm, _ in furthest[:count]}
