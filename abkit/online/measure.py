"""Measure each metric in each variant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from abkit.engine.moments import query_moments
from abkit.logs.money import Money
from abkit.online.builtin import COUNTS, FUNNEL, linked_events
from abkit.online.metric import Metric
from abkit.online.trial import Trial
from abkit.quoting import literal
from abkit.result import Good, Totals, Unit
from abkit.stats.cuped import cuped
from abkit.stats.moments import Estimate, Moments, ratio_estimate

Counts = dict[str, dict[str, tuple[int, int]]]


@dataclass(frozen=True)
class Arm:
    """A metric in one variant. `successes` is given for a yes-or-no outcome, with the users that it is out of."""

    value: float | None
    totals: Totals
    estimate: Estimate | None = None
    adjusted: Estimate | None = None
    successes: tuple[int, int] | None = None
    moments: Moments | None = None


@dataclass(frozen=True)
class Measured:
    name: str
    label: str
    text: str
    unit: Unit
    good: Good
    sql: str
    arms: dict[str, Arm]
    metric: Metric | None = None
    method: str | None = None


def count_events(trial: Trial) -> Counts:
    """For each kind of event and variant: the events since entry, and the users with any. "history" counts users."""
    columns = {kind: fact.name for kind, fact in COUNTS.items()} | {"history": "pre_all_events"}
    listed = ", ".join(f"coalesce(sum({name}), 0), count(nullif({name}, 0))" for name in columns.values())
    found = trial.engine.rows(f"SELECT variant, {listed} FROM user_facts WHERE {trial.own} GROUP BY variant")
    return {kind: {row[0]: (row[2 * n + 1], row[2 * n + 2]) for row in found} for n, kind in enumerate(columns)}


def total(counts: Counts, kind: str) -> int:
    return sum(events for events, _ in counts[kind].values())


def missing_needs(trial: Trial, counts: Counts, money: Money) -> dict[str, str]:
    """Why the log cannot meet a metric's need, for each need that it cannot."""
    reasons = {event: f"The log has no {event} events after entry." for event in FUNNEL}
    reasons |= {"watch_pct": "Watch events give no share watched.", "revenue": "Purchases have no revenue."}
    missing = {need: reason for need, reason in reasons.items() if not total(counts, need)}
    if money.problem:
        missing["currency"] = money.problem
    if "purchase" not in linked_events(trial.log.filled):
        missing["purchase_link"] = "No item or impression id links purchases to impressions."
    if "purchase" not in trial.log.filled or not trial.log.filled["purchase"]["item_id"]:
        missing["purchase_item"] = "Purchases name no item."
    if not trial.log.timed or trial.log.row_units or trial.log.filled.keys() <= {"assignment", "profile"}:
        missing["time"] = "The log does not follow users over time."
    return missing


def winsorised(trial: Trial, metric: Metric) -> Metric:
    """Cap at a quantile of all variants' non-zero users. A capped user's two sides shrink alike."""
    share = trial.config.statistics.winsorize.get(metric.name)
    if not share or metric.quantile or metric.binary:
        return metric
    sides = [f"abs(CAST({sql} AS DOUBLE))" for sql in metric.variables()[: len(metric.terms)]]
    caps = ", ".join(f"quantile_cont(nullif({side}, 0), {share})" for side in sides)
    [found] = trial.engine.rows(f"SELECT {caps} FROM {trial.population.relation}")
    if None in found:
        return metric
    factors = ", ".join(
        f"{literal(cap)} / greatest({side}, {literal(cap)})" for side, cap in zip(sides, found, strict=True)
    )
    limits = " and ".join(f"{cap:,.6g} {term.label}" for cap, term in zip(found, metric.terms, strict=True))
    text = f"{metric.text} Winsorised at the {share:g} quantile: a user counts for at most {limits}."
    return replace(metric, scale=f"least({factors}, 1)", text=text)


def arm_of(moments: Moments | None, binary: bool) -> Arm:
    if moments is None:
        return Arm(None, Totals(0, 0, 0))
    x, y = map(float, moments.sums[:2])
    successes = (int(x), int(y)) if binary and x <= y else None
    return Arm(moments.ratio, Totals(moments.n, x, y), ratio_estimate(moments), None, successes, moments)


def measure_ratios(trial: Trial, metrics: Sequence[Metric], has_history: bool) -> list[Measured]:
    per_user = trial.log.per_user
    requests = {m.name: m.variables(m.covariates(per_user) if has_history or per_user else ()) for m in metrics}
    found = query_moments(trial.engine, trial.population, requests)
    measured = []
    for metric in metrics:
        binary = metric.binary and not trial.population.clustered
        arms = {variant: arm_of(found[metric.name].get((variant, "")), binary) for variant in trial.users}
        enough = {variant: arm.moments for variant, arm in arms.items() if arm.moments and arm.estimate}
        if trial.config.statistics.cuped and len(requests[metric.name]) > 2 and enough:
            adjusted = cuped(list(enough.values())) or []
            arms |= {v: replace(arms[v], adjusted=estimate) for v, estimate in zip(enough, adjusted, strict=False)}
        described = metric.name, metric.label, metric.text, metric.unit, metric.good
        measured.append(Measured(*described, ratio_sql(metric, trial.own), arms, metric))
    return measured


def ratio_sql(metric: Metric, users: str) -> str:
    """A query over the views that gives the metric, with a note of where its facts come from."""
    x, y = metric.variables()
    facts = [(term.fact.name, term.fact.daily, term.fact.source) for term in metric.terms]
    notes = "".join(
        f"-- {name}: {' '.join(daily.split())} over {source}\n" if daily else f"-- {name}: see user_facts\n"
        for name, daily, source in facts
    )
    return (
        f"{notes}SELECT\n    variant,\n    sum({x}) AS numerator,\n    sum({y}) AS denominator,\n"
        f"    CAST(sum({x}) AS DOUBLE) / nullif(sum({y}), 0) AS value\n"
        f"FROM user_facts\nWHERE {users}\nGROUP BY variant\nORDER BY variant"
    )
