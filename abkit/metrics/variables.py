"""A metric as SQL over `user_facts`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from abkit.clock import DAY
from abkit.model.design import Window
from abkit.model.metric import Metric, Term
from abkit.quoting import case, identifier, literal, within

# Gives SQL for a column of `user_facts`.
Reader = Callable[[str], str]


def term_of(term: Term, amount: str) -> str:
    if term.any:
        return f"CASE WHEN {amount} > 0 THEN 1 ELSE 0 END"
    return f"coalesce({amount}, 0)" if term.cap is None else f"least(coalesce({amount}, 0), {literal(term.cap)})"


def eligibility(metric: Metric) -> str | None:
    if metric.skips_empty:
        return f"{identifier(metric.terms[0].fact.name)} IS NOT NULL"
    return (
        " AND ".join(filter(None, [f"followed_us >= {metric.follow_us}", metric.logged])) if metric.follow_us else None
    )


def around_gaps(metric: Metric, windows: Mapping[str, Window]) -> Metric:
    """Leave out the users whose day of return overlaps an excluded day. Their time of entry alone decides it."""
    if metric.day_from_us is None:
        return metric
    since = metric.day_from_us
    lost = {
        name: within("entered_us", [(first - since - DAY + 1, end - since) for first, end in window.gaps])
        for name, window in windows.items()
        if window.gaps
    }
    return replace(metric, logged=f"NOT {case('experiment', lost, 'false')}") if lost else metric


def past_terms(metric: Metric, per_user: bool) -> list[Term]:
    """A table of users has a past only for some metrics, in columns of its own."""
    return [metric.history] if metric.history else [] if per_user else metric.terms


def past_columns(metric: Metric, per_user: bool) -> list[str]:
    return [("" if per_user else "pre_") + term.fact.name for term in past_terms(metric, per_user)]


def has_history(read: Reader) -> str:
    return f"CASE WHEN {read('has_history')} THEN 1 ELSE 0 END"


def history(metric: Metric, per_user: bool, read: Reader) -> list[str]:
    """A user's own past in the metric, and whether they have one."""
    columns = [read(column) for column in past_columns(metric, per_user)]
    past = [term_of(term, column) for term, column in zip(past_terms(metric, per_user), columns, strict=True)]
    if per_user:
        return [*past, *(f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END" for column in columns)]
    return [*past, has_history(read)]


def variables(metric: Metric, others: Sequence[str] = (), caps: Sequence[str] = ()) -> list[str]:
    """The numerator, the denominator and any `others`. A user beyond a cap has both sides shrunk alike."""
    sides = [term_of(term, identifier(term.fact.name)) for term in metric.terms]
    if caps:
        factors = [f"{cap} / greatest({size}, {cap})" for size, cap in zip(_sizes(metric), caps, strict=True)]
        sides = [f"{side} * least({', '.join(factors)}, 1)" for side in sides]
    eligible = eligibility(metric)
    return [
        f"CASE WHEN {eligible} THEN {sql} END" if eligible else sql
        for sql in (*sides, *(() if metric.denominator else ("1",)), *others)
    ]


def _sizes(metric: Metric) -> list[str]:
    return [f"abs(CAST({sql} AS DOUBLE))" for sql in variables(metric)[: len(metric.terms)]]


def cap_quantiles(metric: Metric, share: float | None) -> list[str]:
    """Aggregates for each term's winsorising cap: a quantile of the users for whom it is not zero."""
    if not share or not metric.is_ratio or metric.binary:
        return []
    return [f"quantile_cont(nullif({size}, 0), {share})" for size in _sizes(metric)]


def ratio_sql(metric: Metric, experiment: str | None, phased: bool = False) -> str:
    """A query that gives the metric, in one experiment or in each, and says where its facts come from."""
    x, y = variables(metric, caps=[literal(cap) for cap in metric.caps])
    notes = "".join(
        f"-- {fact.name}: {' '.join((fact.shown or fact.sql or 'count(*)').split())} over {fact.over}\n"
        if fact.daily or fact.sql
        else f"-- {fact.name}: see {fact.over}\n"
        for fact in (term.fact for term in metric.terms)
    )
    notes += f"-- Only users followed for {metric.follow_us / DAY:g} days count.\n" if metric.follow_us else ""
    more, rows = (
        (",\n    experiment", "") if experiment is None else ("", f"WHERE experiment = {literal(experiment)}\n")
    )
    groups = "experiment, variant" if experiment is None else "variant"
    if phased:
        notes += "-- The report weighs these phases together.\n"
        more, groups = f"{more},\n    entry_phase", f"entry_phase, {groups}"
    return (
        f"{notes}SELECT\n    variant,\n    sum({x}) AS numerator,\n    sum({y}) AS denominator,\n"
        f"    CAST(sum({x}) AS DOUBLE) / nullif(sum({y}), 0) AS value{more}\n"
        f"FROM user_facts\n{rows}GROUP BY {groups}\nORDER BY {groups}"
    )
