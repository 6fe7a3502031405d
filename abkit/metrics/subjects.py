"""Which events each side of a metric is made of, so that rows in doubt can be set against them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from abkit.model.metric import Metric, Term
from abkit.quoting import literal

RESPONSES = ("click", "watch", "purchase")
OF_VIEWINGS = ("viewings", "described_viewings")
# Sums over these views count a repeated row again. The others count an impression, a day or a session once.
ROW_BY_ROW = ("shown", "actions", "sales", "user_events", "exposures", *OF_VIEWINGS)


@dataclass(frozen=True)
class Subject:
    """A side grows with each of the `groups` of events, as a long click needs both a click and a watch.

    If it `is_unsure` which of the groups the side reads, the one with most in doubt stands for it.
    """

    groups: tuple[tuple[str, ...], ...]
    measure: Literal["rows", "users", "revenue"] = "rows"
    counts_repeats: bool = False
    is_unsure: bool = False


def subject_of(metric: Metric, term: Term, logged: Collection[str]) -> Subject:
    fact = term.fact
    sql = " ".join([fact.sql or "", *(mark.sql for mark in fact.marks)])
    if fact.over in OF_VIEWINGS:
        return Subject((("watch",),), "users" if term.any else "rows", not term.any)
    if fact.over in ("shown", "exposures") or (fact.over == "credited_impressions" and term is metric.denominator):
        return Subject((("impression",),), "users" if term.any else "rows", not term.any)
    if "revenue" in sql and not fact.whole and not term.any:
        return Subject((("purchase", "refund"),), "revenue", True)
    groups: tuple[tuple[str, ...], ...] = tuple((event,) for event in RESPONSES if event in metric.needs)
    if metric.custom:
        named = tuple(event for event in logged if literal(event) in sql or f"credited_{event}" in sql)
        groups = (named,) if named else ()
    counts_repeats = not term.any and (fact.over in ROW_BY_ROW or fact.name == "orders")
    if metric.custom and not groups:
        return Subject(tuple((event,) for event in logged), "rows", counts_repeats, is_unsure=True)
    if not groups:
        return Subject((tuple(logged),), "rows", counts_repeats)
    return Subject(groups, "users" if term.any else "rows", counts_repeats)
