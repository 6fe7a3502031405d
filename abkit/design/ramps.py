"""Changes of the split among new users: a ramp, a rollout to everyone, or a day on which assignments were lost."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from abkit.clock import DAY, MINUTE, day_of, day_start, roundest
from abkit.config.settings import MAX_PHASES
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.model.design import Phase, Window
from abkit.model.moments import Vector
from abkit.quoting import literal
from abkit.stats.counts import exact_fit, independence
from abkit.stats.splits import change_points, trend, usual_split

# By the start of a stretch of time, then by variant.
Arrivals = Mapping[int, Counter[str]]

# A smaller step in the odds of treatment is more likely a loss of users than a ramp.
MIN_STEP = 1.9
# Arrivals are counted in at most this many stretches, of a whole number of minutes that divides an hour.
STRETCHES, MINUTES = 30_000, (1, 2, 5, 10, 15, 30, 60)
# After a rollout, this share of the users may still be seen in another variant.
STRAGGLERS = 0.002
UNEVEN_BELOW = 0.0005


def arrivals(engine: Engine, stretch: str, experiments: str = "true") -> dict[str, dict[int, Counter[str]]]:
    counts: dict[str, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for name, at, variant, users in engine.rows(
        query_sql("diagnostics/entry_times", stretch=stretch, experiments=experiments)
    ):
        counts[name][at][variant] = users
    return counts


def _table(counts: Arrivals, variants: Sequence[str]) -> Vector:
    return np.array([[users[variant] for variant in variants] for users in counts.values()], dtype=float)


def with_uneven_gaps(window: Window, by_day: Arrivals, variants: Sequence[str], zone: str) -> Window:
    """An excluded day's split is judged by the days next to it, of which one has it even in a ramp."""
    days = {day_of(gap[0], zone): gap for gap in window.gaps}
    others = [day for day in by_day if day not in days]
    uneven = []
    for day, gap in days.items():
        near = [*[d for d in others if d < day][-1:], *[d for d in others if d > day][:1]]
        users = [by_day[day][variant] for variant in variants] if day in by_day else []
        tables = [[users, [by_day[d][variant] for variant in variants]] for d in near]
        if users and near and all(_differ(table) for table in tables):
            uneven.append(gap)
    return replace(window, uneven_gaps=tuple(uneven))


def _differ(table: list[list[int]]) -> bool:
    shares = [a + b + 1e-9 for a, b in zip(*table, strict=True)]
    p_value = independence(table)
    return min(1.0 if p_value is None else p_value, *(exact_fit(row, shares) for row in table)) < UNEVEN_BELOW


def may_ramp(by_day: Arrivals, variants: Sequence[str]) -> bool:
    return len(variants) > 1 and bool(change_points(_table(by_day, variants), 1))


def with_ramp(
    engine: Engine, name: str, window: Window, by_day: Arrivals, variants: Sequence[str], zone: str
) -> Window:
    """`variants` has the control first."""
    span = (max(by_day) - min(by_day) + 1) * DAY
    width = MINUTE * next((minutes for minutes in MINUTES if span <= STRETCHES * minutes * MINUTE), MINUTES[-1])
    counts = arrivals(engine, f"enrolled_us // {width} * {width}", f"experiment = {literal(name)}")[name]
    times = np.array([*counts])
    table = _table(counts, variants)
    changes = change_points(table, MAX_PHASES)
    starts = sorted({roundest(int(times[first - 1]), int(times[last]), zone) for first, last in changes})
    starts = [max(window.start_us, day_start(min(by_day), zone)), *starts]
    parts = np.split(table, np.searchsorted(times, starts[1:]))
    if not 1 < len(parts) <= MAX_PHASES or not all(map(len, parts)):
        return window
    totals = [part.sum(axis=0) for part in parts]
    if (winner := sole_variant(totals[-1])) is not None and _gained(times, table, starts[-1], totals[-2:], winner):
        window = replace(window, end_us=starts.pop(), rollout=variants[winner], by_users=False)
        del parts[-1], totals[-1]
    if len(parts) == 1 or any(trend(part) < UNEVEN_BELOW for part in parts):
        return window
    phases = usual_phases(starts, totals, variants)
    # Beyond an even split, a control that lost users would look the same, but for the treatment's own arrivals.
    gained = all(
        after[0] >= after[1:].max()
        or _is_even(after)
        or _gained(times, table, at, (before, after), int(after.argmax()))
        for at, (before, after) in zip(starts[1:], itertools.pairwise(totals), strict=True)
    )
    if is_ramp(phases, variants[0]) and gained:
        return replace(window, phases=phases)
    return replace(window, likely_phases=phases)


def _is_even(counts: Vector) -> bool:
    live = [int(count) for count in counts if count]
    return exact_fit(live, [1] * len(live)) > UNEVEN_BELOW


def sole_variant(counts: Vector) -> int | None:
    return int(counts.argmax()) if counts.sum() - counts.max() <= STRAGGLERS * counts.sum() else None


def _gained(times: Vector, table: Vector, at: int, totals: Sequence[Vector], variant: int) -> bool:
    """Whether a variant's arrivals rose with its share, as they do not where another variant's rows are missing."""
    length = min(DAY, at - times[0], times[-1] - at + MINUTE)
    before, after = (table[(times >= a) & (times < a + length), variant].sum() for a in (at - length, at))
    earlier, later = (total[variant] / total.sum() for total in totals)
    return not earlier or bool(after > before * math.sqrt(later / earlier))


def usual_phases(starts: Sequence[int], totals: Sequence[Vector], variants: Sequence[str]) -> tuple[Phase, ...]:
    """Empty unless every phase has a split that a team would plan."""
    splits = [usual_split([int(count) for count in counts]) for counts in totals]
    return tuple(
        Phase(start, dict(zip(variants, split or (), strict=True)))
        for start, split in zip(starts, splits, strict=True)
        if all(splits)
    )


def is_ramp(phases: Sequence[Phase], control: str) -> bool:
    """Whether the treatments' share rises in large steps, and the control keeps one."""
    odds = [100 / phase.split[control] - 1 if phase.split[control] else math.inf for phase in phases]
    steps = [math.inf > after >= MIN_STEP * before and after > 0 for before, after in itertools.pairwise(odds)]
    return bool(steps) and all(steps)
