"""The numbers behind the report's descriptive pictures."""

import itertools
from collections.abc import Sequence

from abkit.clock import day_name
from abkit.model.summary import FUNNEL, Points, Summary
from abkit.results.analysis import Curve
from abkit.stats.concentration import lorenz


def describe(summary: Summary) -> list[Curve]:
    """Pooled over phases, rates would compare different mixes of users, so they are then left out."""
    rates = () if summary.phases else (_funnel, _long_ctr, _positions, _retention)
    curves = (draw(summary) for draw in (_enrolment, *rates, _lorenz))
    return [curve for curve in curves if curve and len(curve.x) > 1]


def _ratios(summary: Summary, name: str, x: Sequence[int], top: Points, bottom: Points) -> Curve:
    values = {
        variant: [top.get((variant, at), 0) / bottom[variant, at] if bottom.get((variant, at)) else None for at in x]
        for variant in summary.users
    }
    return Curve(name, [*x], values)


def _at_least(summary: Summary, points: Points, x: Sequence[int]) -> Points:
    return {
        (variant, at): sum(count for (name, level), count in points.items() if name == variant and level >= at)
        for variant, at in itertools.product(summary.users, x)
    }


def _enrolment(summary: Summary) -> Curve | None:
    entered = summary.diagnostics.units_by_day
    if not summary.design.timed or not summary.design.window.entries_known:
        return None
    days = range(min(entered), max(entered) + 1)
    values: dict[str, list[float | None]] = {
        variant: [entered[day][variant] if day in entered else 0 for day in days] for variant in summary.users
    }
    return Curve("enrolment", [day_name(day) for day in days], values)


def _funnel(summary: Summary) -> Curve:
    steps = [step for step in FUNNEL if summary.total(step)]
    reached = summary.diagnostics.reached
    return Curve(
        "funnel",
        [*steps],
        {variant: [reached[step][variant] / users for step in steps] for variant, users in summary.users.items()},
    )


def _long_ctr(summary: Summary) -> Curve | None:
    x = range(0, 101, 5)
    diagnostics = summary.diagnostics
    if "watch_depths" not in diagnostics.points or not summary.total("watch_pct"):
        return None
    shown = {
        (variant, at): diagnostics.events["impression"][variant] for variant, at in itertools.product(summary.users, x)
    }
    return _ratios(summary, "long_ctr", x, _at_least(summary, diagnostics.points["watch_depths"], x), shown)


def _positions(summary: Summary) -> Curve:
    shown, clicked = (summary.diagnostics.points.get(name, {}) for name in ("shown_positions", "clicked_positions"))
    return _ratios(summary, "position", sorted({at for _, at in shown}), clicked, shown)


def _retention(summary: Summary) -> Curve | None:
    points = summary.diagnostics.points
    if not summary.design.follows_users or summary.design.window.gaps or not points.get("closed_days"):
        return None
    x = range(1, max(at for _, at in points["closed_days"]) + 1)
    return _ratios(summary, "retention", x, points["returns"], _at_least(summary, points["closed_days"], x))


def _lorenz(summary: Summary) -> Curve | None:
    sample = summary.samples.get("bought")
    shares = [step / 50 for step in range(51)]
    if not sample or not sample.spreads:
        return None
    sold = [variant for variant in summary.users if variant in sample.spreads]
    return Curve(
        "lorenz",
        [*shares],
        {variant: [*lorenz(sample.spreads[variant].whole, sample.catalogue, shares)] for variant in sold},
    )
