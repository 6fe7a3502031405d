"""The numbers behind the report's descriptive pictures."""

import itertools
from collections.abc import Mapping, Sequence

from abkit.clock import DAY, day_name
from abkit.online.builtin import FUNNEL, linked_events
from abkit.online.measure import Counts, total
from abkit.online.trial import Trial
from abkit.results.analysis import Curve

MAX_POSITIONS = 50
MAX_RETENTION_DAYS = 60

Points = Mapping[tuple[str, int], int]


def _ratios(trial: Trial, name: str, x: Sequence[int], top: Points, bottom: Points) -> Curve:
    values = {
        v: [top.get((v, at), 0) / bottom[v, at] if bottom.get((v, at)) else None for at in x] for v in trial.users
    }
    return Curve(name, [*x], values)


def _points(trial: Trial, sql: str) -> Points:
    return {(variant, int(at)): count for variant, at, count in trial.engine.rows(f"{sql} GROUP BY 1, 2")}


def _at_least(points: Points, variants: Sequence[str], x: Sequence[int]) -> Points:
    return {(v, at): sum(n for (w, level), n in points.items() if w == v and level >= at) for v in variants for at in x}


def describe(trial: Trial, counts: Counts) -> list[Curve]:
    curves = []
    linked = linked_events(trial.log.filled)
    if trial.log.timed and trial.window.entries_known and len(trial.entered) > 1:
        days = range(min(trial.entered), max(trial.entered) + 1)
        entered = {v: [trial.entered[day][v] if day in trial.entered else 0 for day in days] for v in trial.users}
        curves.append(Curve("enrolment", [day_name(day) for day in days], {v: [*n] for v, n in entered.items()}))
    if trial.log.per_user:
        return curves
    steps = [step for step in FUNNEL if total(counts, step)]
    if len(steps) > 1:
        reached = {v: [counts[step][v][1] / users for step in steps] for v, users in trial.users.items()}
        curves.append(Curve("funnel", [*steps], {v: [*shares] for v, shares in reached.items()}))
    if {"click", "watch"} <= linked and total(counts, "watch_pct"):
        curves.append(_long_ctr(trial, counts))
    if "click" in linked and trial.log.filled["impression"]["position"]:
        curves.append(_positions(trial))
    if trial.log.timed and trial.window.entries_known and not trial.log.row_units:
        curves.append(_retention(trial))
    return [curve for curve in curves if len(curve.x) > 1]


def _long_ctr(trial: Trial, counts: Counts) -> Curve:
    x = range(0, 101, 5)
    watched = _points(
        trial,
        f"""SELECT arm, floor(watch_pct), count(*) FROM {trial.joined("outcomes")}
        WHERE shown_at >= 0 AND clicked AND watch_pct IS NOT NULL""",
    )
    shown = {(v, at): counts["impression"][v][0] for v, at in itertools.product(trial.users, x)}
    return _ratios(trial, "long_ctr", x, _at_least(watched, list(trial.users), x), shown)


def _positions(trial: Trial) -> Curve:
    select, near = "SELECT arm, position, count(*) FROM", f"position BETWEEN 0 AND {MAX_POSITIONS}"
    shown = _points(trial, f"{select} {trial.joined('shown')} WHERE since_entry >= 0 AND {near}")
    clicked = _points(trial, f"{select} {trial.joined('outcomes')} WHERE shown_at >= 0 AND clicked AND {near}")
    return _ratios(trial, "position", sorted({at for _, at in shown}), clicked, shown)


def _retention(trial: Trial) -> Curve:
    closed = f"least(followed_us // {DAY} - 1, {MAX_RETENTION_DAYS})"
    followed = _points(trial, f"SELECT variant, {closed}, count(*) FROM user_facts WHERE {trial.own}")
    returned = _points(
        trial,
        f"""SELECT arm, event_age, count(*) FROM (
            SELECT DISTINCT participant, arm, event_age FROM {trial.joined("user_days", "followed_us")}
            WHERE event_age BETWEEN 1 AND {closed}
        ) AS returns""",
    )
    x = range(1, max(at for _, at in followed) + 1)
    return _ratios(trial, "retention", x, returned, _at_least(followed, list(trial.users), x))
