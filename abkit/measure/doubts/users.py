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

# Of the users with a value, at most this many are extreme, and one in so many.
MOST_EXTREMES, ONE_IN = 50, 10
# They stand apart if each lies this many times as far from the metric's value as any other user.
GAP = 8
# Others are extreme if they lie this many times as far as nine in ten of those with a value. Heavy tails have them too.
TAIL = 10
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
    stand_apart = False
    for metric in (metric for metric in summary.weighed if metric.name in carried):
        extremes, has_gap = _extremes(batch, summary, metric)
        arms |= extremes
        stand_apart |= has_gap
    if not arms:
        return None
    counts = Counter(batch.arms[arm][1] for arm in sorted(arms.values()))
    users = f"participant IN ({literals(arms)})"
    return Doubted("extremes", dict(counts), (_without(batch, summary, users),), not stand_apart, users=users)


def _extremes(batch: Batch, summary: Summary, metric: Metric) -> tuple[dict[int, int], bool]:
    """The arm of each extreme participant, and whether some stand apart."""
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
        most=MOST_EXTREMES + 1,
    )
    furthest = batch.engine.rows(query)
    *_, with_a_value, far = furthest[0]
    if with_a_value < FEWEST_WITH_A_VALUE:
        return {}, False
    distances = [distance for _, _, distance, *_ in furthest[: with_a_value // ONE_IN + 1]]
    gaps = [place for place, (one, nearer) in enumerate(itertools.pairwise(distances), 1) if one > GAP * nearer]
    in_tail = sum(distance > TAIL * far for distance in distances[:-1])
    return {participant: arm for participant, arm, *_ in furthest[: max([in_tail, *gaps])]}, bool(gaps)
