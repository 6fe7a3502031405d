"""Measure each metric in each variant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from abkit.engine.moments import query_moments
from abkit.logs.money import Money
from abkit.logs.prepare import Log
from abkit.measure.timeline import Window
from abkit.online.builtin import COUNTS, FUNNEL, linked_events
from abkit.online.metric import Metric
from abkit.online.trial import Trial
from abkit.quoting import literal
from abkit.results.analysis import Good, Totals, Unit
from abkit.stats.cuped import cuped
from abkit.stats.moments import Estimate, Moments, Vector, ratio_estimate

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
    signed: bool = False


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
    slopes: Vector | None = None


def count_events(trial: Trial) -> Counts:
    """For each kind of event and variant: the events since entry, and the users with any. "history" counts users."""
    columns = {kind: fact.name for kind, fact in COUNTS.items()} | {"history": "pre_all_events"}
    listed = ", ".join(f"coalesce(sum({name}), 0), count(nullif({name}, 0))" for name in columns.values())
    found = trial.engine.rows(f"SELECT variant, {listed} FROM user_facts WHERE {trial.own} GROUP BY variant")
    return {kind: {row[0]: (row[2 * n + 1], row[2 * n + 2]) for row in found} for n, kind in enumerate(columns)}


def total(counts: Counts, kind: str) -> int:
    return sum(events for events, _ in counts[kind].values())


def unmet_needs(log: Log, window: Window, money: Money) -> dict[str, str]:
    """Why an experiment cannot meet a metric's need, for those needs that do not depend on its counts."""
    missing = {}
    if problem := money.problem(window.first_us, window.end_us):
        missing["currency"] = problem
    if "purchase" not in linked_events(log.filled):
        missing["purchase_link"] = "No item or impression id links purchases to impressions."
    if "purchase" not in log.filled or not log.filled["purchase"]["item_id"]:
        missing["purchase_item"] = "Purchases name no item."
    if not log.timed or log.row_units or log.filled.keys() <= {"assignment", "profile"}:
        missing["time"] = "The log does not follow users over time."
    if not window.entries_known:
        missing["entry"] = "Assignments have no times. Name their column in columns.timestamp, or set experiment.start."
    return missing


def missing_needs(trial: Trial, counts: Counts, money: Money) -> dict[str, str]:
    reasons = {event: f"The log has no {event} events after entry." for event in FUNNEL}
    reasons |= {"watch_pct": "Watch events give no share watched.", "revenue": "Purchases have no revenue."}
    missing = {need: reason for need, reason in reasons.items() if not total(counts, need)}
    return missing | unmet_needs(trial.log, trial.window, money)


def winsorised(trial: Trial, metric: Metric) -> Metric:
    share = trial.config.statistics.winsorize.get(metric.name)
    if not (queries := metric.cap_queries(share)):
        return metric
    [found] = trial.engine.rows(f"SELECT {', '.join(queries)} FROM {trial.population.relation}")
    if None in found:
        return metric
    limits = " and ".join(f"{cap:,.6g} {term.label}" for cap, term in zip(found, metric.terms, strict=True))
    text = f"{metric.text} Winsorised at the {share:g} quantile: a user counts for at most {limits}."
    return replace(metric.capped([literal(cap) for cap in found]), text=text)


def arm_of(moments: Moments | None, binary: bool, signed: bool = False) -> Arm:
    if moments is None:
        return Arm(None, Totals(0, 0, 0))
    x, y = map(float, moments.sums[:2])
    # Successes are out of trials only if every user who counts in the numerator counts in the denominator.
    both = moments.covariance[0, 1] * (moments.n - 1) + x * y / moments.n
    successes = (round(x), round(y)) if binary and round(both) == round(x) else None
    return Arm(moments.ratio, Totals(moments.n, x, y), ratio_estimate(moments), None, successes, moments, signed)


def adjusted_arms(arms: dict[str, Arm]) -> tuple[dict[str, Arm], Vector | None]:
    """The arms with CUPED's estimates, and its slopes."""
    enough = {variant: arm.moments for variant, arm in arms.items() if arm.moments and arm.estimate}
    if not enough or len(next(iter(enough.values())).sums) < 3 or not (fit := cuped(list(enough.values()))):
        return arms, None
    return arms | {v: replace(arms[v], adjusted=estimate) for v, estimate in zip(enough, fit[0], strict=True)}, fit[1]


def measure_ratios(trial: Trial, metrics: Sequence[Metric], has_history: bool) -> list[Measured]:
    per_user = trial.log.per_user
    requests = {m.name: m.variables(m.covariates(per_user) if has_history or per_user else ()) for m in metrics}
    found = query_moments(trial.engine, trial.population, requests)
    measured = []
    for metric in metrics:
        binary, slopes = metric.binary and not trial.population.clustered, None
        arms = {v: arm_of(found[metric.name].get((v, "")), binary, metric.signed) for v in trial.users}
        if trial.config.statistics.cuped:
            arms, slopes = adjusted_arms(arms)
        described = metric.name, metric.label, metric.text, metric.unit, metric.good
        measured.append(Measured(*described, ratio_sql(metric, trial.own), arms, metric, slopes=slopes))
    return measured


def ratio_sql(metric: Metric, users: str | None) -> str:
    """A query over the views that gives the metric, with a note of where its facts come from.

    With no condition for `users`, it gives each experiment's own.
    """
    x, y = metric.variables()
    facts = [(term.fact.name, term.fact.shown or term.fact.daily, term.fact.source) for term in metric.terms]
    notes = "".join(
        f"-- {name}: {' '.join(daily.split())} over {source}\n" if daily else f"-- {name}: see user_facts\n"
        for name, daily, source in facts
    )
    more, rows = (",\n    experiment", "") if users is None else ("", f"WHERE {users}\n")
    groups = "experiment, variant" if users is None else "variant"
    return (
        f"{notes}SELECT\n    variant,\n    sum({x}) AS numerator,\n    sum({y}) AS denominator,\n"
        f"    CAST(sum({x}) AS DOUBLE) / nullif(sum({y}), 0) AS value{more}\n"
        f"FROM user_facts\n{rows}GROUP BY {groups}\nORDER BY {groups}"
    )
