"""Ordered funnels: how many users, sessions or impressions reach each step."""

from collections.abc import Sequence

from abkit.config.settings import Aggregate
from abkit.engine.expressions import without_ids
from abkit.metrics.builtin import SIGN_OF_USER
from abkit.metrics.terms import Terms, on_impression
from abkit.model.metric import Fact, Mark, Term


def reached(terms: Terms, steps: Sequence[str], column: str, window_us: int | None) -> tuple[Term | None, list[Term]]:
    """A term for those who could begin the funnel, which is None for users, and one for each step.

    Any event that meets the first step can begin it, and no event serves two steps.
    """
    conditions = [f"CAST({terms.checked(step, 'steps', 'BOOLEAN')} AS BOOLEAN)" for step in steps]
    facts = (
        _of_impressions(conditions, column)
        if terms.per == "impression"
        else _in_order(conditions, column, terms.per == "session", window_us)
    )
    counts = [Term(f"{terms.per}s that reach step {n}", fact, terms.per == "user") for n, fact in enumerate(facts, 1)]
    if terms.per == "session" and window_us:
        return _closed_sessions(conditions[0], f"{column}_base", window_us), counts
    return terms.base(Aggregate(), f"{column}_base"), counts


def without_open_windows(first_step: Term) -> str:
    """SQL over `user_facts` for the users who have not begun, or have a window that has closed."""
    return f"coalesce({first_step.fact.name}, 1) = 1"


def _closed_sessions(first_step: str, column: str, window_us: int) -> Term:
    """The sessions that began early enough for a window to close."""
    mark = Mark(f"{column}_mark", f"CASE WHEN {SIGN_OF_USER} OR {first_step} THEN 1 END")
    sql = f"nullif(count(DISTINCT CASE WHEN {mark.name} = 1 AND time_left >= {window_us} THEN session_key END), 0)"
    return Term("sessions", Fact(column, "marked_events", sql, marks=(mark,)))


def _of_impressions(conditions: Sequence[str], column: str) -> list[Fact]:
    met = [*map(on_impression, conditions)]
    sums = [f"sum(CASE WHEN {' AND '.join(met[: n + 1])} THEN 1 END)" for n in range(len(met))]
    return [Fact(f"{column}_{n}", "credited_impressions", sql, shown=without_ids(sql)) for n, sql in enumerate(sums)]


def _in_order(conditions: Sequence[str], column: str, in_sessions: bool, window_us: int | None) -> list[Fact]:
    """Each step's event carries the latest start from which it can be reached. Events at one time go in step order.

    A start whose window is open counts for no step, even if it got there already: that would favour the quick.
    """
    marks = [Mark(f"{column}_is_{n}", f"CASE WHEN {sql} THEN 1 END") for n, sql in enumerate(conditions)]
    earlier = (
        f"OVER (PARTITION BY participant, pre{', session_key' if in_sessions else ''} ORDER BY since_entry,"
        f" {', '.join(f'{mark.name} NULLS LAST' for mark in marks)} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    )
    facts = []
    for n in range(len(conditions)):
        start = f"max({column}_from_{n - 1}) {earlier}" if n else "since_entry"
        limit = f"since_entry - {start} <= {window_us}" if n else f"time_left >= {window_us}"
        in_time = f" AND {limit}" if window_us else ""
        marks.append(Mark(f"{column}_from_{n}", f"CASE WHEN {column}_is_{n} = 1{in_time} THEN {start} END", n + 1))
        who = "session_key" if in_sessions else "participant"
        sql = f"nullif(count(DISTINCT CASE WHEN {column}_from_{n} IS NOT NULL THEN {who} END), 0)"
        if window_us and not n and not in_sessions:
            # It is 0 for a user whose only windows are open, by which `without_open_windows` knows them.
            sql = f"max(CASE WHEN {column}_from_0 IS NOT NULL THEN 1 WHEN {column}_is_0 = 1 THEN 0 END)"
        facts.append(Fact(f"{column}_{n}", "marked_events", sql, marks=tuple(marks)))
    return facts
