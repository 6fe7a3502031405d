"""Enrol the users: when the log and its experiments begin and end, and how each one's split changed on the way."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from abkit.clock import DAY, HOUR, NEVER, day_sql, day_start, parse_time
from abkit.config.settings import Config
from abkit.design import moves, ramps
from abkit.design.tables import Filters, design_tables
from abkit.design.variants import check_variants, set_aside
from abkit.design.windows import NEED_TIMES, planned_window
from abkit.engine.base import Engine
from abkit.engine.files import query_sql, view_sql
from abkit.errors import InputError
from abkit.events.prepare import Log
from abkit.model.design import Window
from abkit.model.summary import Reach
from abkit.names import natural_order
from abkit.quoting import literals
from abkit.schema.controls import usual_control

# A log has reached an end if, on earlier days, its last hours held at most this share of the rows, or this many.
QUIET_SHARE, QUIET_ROWS = 0.02, 5
# Entry times are unknown if more than this share of the users have none.
GUESSED_SHARE = 0.01


@dataclass(frozen=True)
class Timeline:
    """The log's first and last microsecond, and each experiment's window."""

    first: int
    last: int
    windows: dict[str, Window]

    def day(self, time_us: str, zone: str) -> str:
        return day_sql(time_us, zone, self.first, self.last)


def count_reach(engine: Engine) -> dict[str, dict[int, Reach]]:
    """By experiment and phase."""
    by_experiment: dict[str, dict[int, Reach]] = defaultdict(lambda: defaultdict(Reach))
    for name, phase, variant, *counts in engine.rows(query_sql("diagnostics/reach")):
        reach = by_experiment[name][phase]
        reach.users[variant], reach.units[variant], reach.triggered[variant] = counts
    return {name: dict(by_phase) for name, by_phase in by_experiment.items()}


class Enroller:
    """Keeps the design's tables and `entries` in step with what is known of the windows."""

    def __init__(self, engine: Engine, log: Log, config: Config, filters: Filters, control: str | None) -> None:
        self.engine, self.log, self.config, self.filters, self.control = engine, log, config, filters, control
        [(first, last)] = engine.rows(view_sql("log_span"))
        ends = [parse_time(plan.end, config.time_zone, "end", whole_day=True) for plan in config.plans if plan.end]
        # Rows that were left at their source show that the log goes on past the end.
        beyond = ends if log.loaded.left and log.cut_at_end else []
        self.timeline = Timeline(first, max([last, *beyond]), {})
        self.zone = config.time_zone
        span = f"CAST({first} AS BIGINT) AS log_start_us, CAST({self.timeline.last} AS BIGINT) AS log_end_us"
        engine.view("log_span", f"SELECT {span}")
        self.defined: dict[str, str] = {}

    def enrol(self) -> Timeline:
        planned = {name: planned_window(name, self.log, self.config) for name in self.log.experiments}
        self._enter({name: _within(window, self.timeline.last) for name, window in planned.items()})
        for name, window in self.timeline.windows.items():
            if not window.entries_known and any(getattr(self.config.plan(name), key) for key in NEED_TIMES[:2]):
                raise InputError("abkit.toml: an entry window needs the times of assignments. Set columns.timestamp.")
        if self.log.timed and self.log.follows_people:
            self._follow_moves()
            self._follow_arrivals()
        if self.filters.triggers:
            reach = count_reach(self.engine)
            self._apply_triggers({name: _all_trigger(reach.get(name, {})) for name in self.filters.triggers})
        return self.timeline

    def ignore_triggers(self) -> Timeline:
        """Let users enter when they are assigned. Their triggers are only noted."""
        self._apply_triggers(dict.fromkeys(self.filters.triggers, False))
        return self.timeline

    def restore(self, timeline: Timeline) -> None:
        self._enter(timeline.windows)

    def _apply_triggers(self, applies: Mapping[str, bool]) -> None:
        self._enter({name: replace(self.timeline.windows[name], triggered=applies[name]) for name in applies})

    def _enter(self, changed: Mapping[str, Window]) -> None:
        """With no end, a plan ends on the day that it is reached."""
        windows = self.timeline.windows | dict(changed)
        while windows != self.timeline.windows:
            self.timeline = replace(self.timeline, windows=windows)
            self._define_tables()
            others = _other_variants(self.engine, self.log, self.config, self.control)
            windows = {name: replace(window, set_aside=others[name]) for name, window in windows.items()}
            self.timeline = replace(self.timeline, windows=windows)
            self._define_tables()
            self.engine.table("entries", view_sql("entries", day=partial(self.timeline.day, zone=self.zone)))
            windows = _observed(self.engine, self.log, self.config, self.timeline)
            if all(windows[name].end_us == window.end_us for name, window in self.timeline.windows.items()):
                self.timeline = replace(self.timeline, windows=windows)

    def _define_tables(self) -> None:
        tables = design_tables(self.timeline.windows, self.filters, self.log.per_user, self.zone)
        for name, query in tables.items():
            if self.defined.get(name) != query:
                self.engine.view(name, query)
        self.defined = tables

    def _ordered(self, name: str, counts: Mapping[int, Counter[str]]) -> list[str]:
        """The variants, with the control first."""
        variants = sorted({variant for users in counts.values() for variant in users}, key=natural_order)
        wanted = [self.control, self.config.plan(name).control, usual_control(variants)]
        return list(dict.fromkeys([*(variant for variant in wanted if variant in variants), *variants]))

    def _follow_moves(self) -> None:
        counts = self.engine.rows(query_sql("diagnostics/standings"))
        standings = {(name, standing): users for name, standing, users in counts}
        for name, window in self.timeline.windows.items():
            if standings.get((name, "crossed"), 0) < moves.MIN_MOVES:
                # A ramp can move whole units, although few of their users are seen on both sides of it.
                if window.phases[1:] and standings.get((name, "mixed")):
                    self._enter({name: replace(window, reentry="exposed")})
                continue
            moves.find_stays(self.engine, name, window, 0)
            if window.start_us and moves.is_restart(moves.move_at(self.engine, window.start_us)):
                window = replace(window, restarted=True, end_us=NEVER if window.by_users else window.end_us)
                self._enter({name: window})
                window = self.timeline.windows[name]
                moves.find_stays(self.engine, name, window, window.start_us)
            self._enter({name: self._with_moves(name, window)})

    def _with_moves(self, name: str, window: Window) -> Window:
        if window.phases:
            planned = [moves.move_at(self.engine, phase.start_us) for phase in window.phases[1:]]
            happened = [
                move for move in planned if moves.is_restart(move) or move.moved.total() >= 10 * moves.MIN_MOVES
            ]
            return replace(window, reentry=moves.reentry(happened)) if happened else window
        likeliest = [move for move in moves.likeliest_moves(self.engine, self.zone) if move.at_us > window.start_us]
        if swaps := [move.at_us for move in likeliest if move.swaps]:
            return replace(window, likely_restart_us=swaps[-1])
        if not likeliest:
            return window
        periods = moves.in_periods(window, likeliest, self.zone)
        self._enter({name: periods})
        # Where users must be active to enter a phase, only those who did count.
        rows = "entry_phase = 0 OR triggered_us IS NOT NULL" if periods.reentry == "active" else "true"
        users = ramps.arrivals(self.engine, "entry_phase", f"experiment IN ({literals([name])}) AND ({rows})")[name]
        return moves.judged(window, periods, [users[n] for n in range(len(periods.phases))], self._ordered(name, users))

    def _follow_arrivals(self) -> None:
        day = self.timeline.day("enrolled_us", self.zone)
        known = [name for name, window in self.timeline.windows.items() if window.entries_known]
        # Users of one unit arrive together, so their counts cannot show a change of split.
        if not known or "unit" in self.log.stored:
            return
        by_day = ramps.arrivals(self.engine, day)
        windows = self.timeline.windows
        uneven = {
            n: ramps.with_uneven_gaps(windows[n], by_day[n], self._ordered(n, by_day[n]), self.zone) for n in known
        }
        if any(window.uneven_gaps for window in uneven.values()):
            self._enter(uneven)
            by_day = ramps.arrivals(self.engine, day)
        changed = {}
        for name in known:
            window = self.timeline.windows[name]
            variants = self._ordered(name, by_day[name])
            if not window.phases and not window.likely_restart_us and ramps.may_ramp(by_day[name], variants):
                changed[name] = ramps.with_ramp(self.engine, name, window, by_day[name], variants, self.zone)
        self._enter(changed)


def _within(window: Window, last_us: int) -> Window:
    """Without the phases that the log has not reached. One that gives all users one variant ends the experiment."""
    phases = [phase for number, phase in enumerate(window.phases) if not number or phase.start_us <= last_us]
    live = [variant for variant, share in phases[-1].split.items() if share] if phases[1:] else []
    if len(live) == 1:
        window = replace(window, end_us=phases.pop().start_us, rollout=live[0])
    return replace(window, phases=tuple(phases))


def _all_trigger(reach: Mapping[int, Reach]) -> bool:
    """Whether users trigger in every variant, or in none."""
    triggered = sum((phase.triggered for phase in reach.values()), Counter[str]())
    return len({bool(triggered[variant]) for phase in reach.values() for variant in phase.users}) <= 1


def _other_variants(engine: Engine, log: Log, config: Config, control: str | None) -> dict[str, dict[str, int]]:
    """The labels that each experiment sets aside, with the users seen with them."""
    labels = sorted(set().union(*log.variants.values()))
    for plan in config.plans:
        check_variants(plan.variants, labels)
    users: dict[str, dict[str, int]] = defaultdict(dict)
    alone = len(log.experiments) == 1
    plans = {name: config.plan(name) for name in log.experiments}
    seen = {name: labels if alone else log.variants.get(name, ()) for name in plans}
    if doubtful := [name for name, plan in plans.items() if len(seen[name]) > 2 or plan.split or plan.variants]:
        query = query_sql("diagnostics/variant_users", experiments=doubtful)
        for experiment, variant, count in engine.rows(query):
            users[experiment][variant] = count
    return {n: {v: users[n][v] for v in set_aside(n, users[n], config, control, alone)} for n in log.experiments}


def _observed(engine: Engine, log: Log, config: Config, timeline: Timeline) -> dict[str, Window]:
    entry_days = engine.rows(query_sql("diagnostics/entry_days", day=timeline.day("entered_us", config.time_zone)))
    windows = dict(timeline.windows)
    for name, rows in itertools.groupby(entry_days, lambda row: row[0]):
        _, days, users, guessed, firsts = zip(*rows, strict=True)
        untimed = sum(guessed) / sum(users)
        window = replace(
            windows[name], first_us=min(firsts), entries_known=untimed <= GUESSED_SHARE, untimed_share=untimed
        )
        planned = config.plan(name).planned_users
        if log.timed and planned and window.end_us == NEVER and sum(users) >= planned:
            day = next(day for day, n in zip(days, itertools.accumulate(users), strict=True) if n >= planned)
            window = replace(window, end_us=day_start(day + 1, config.time_zone), by_users=True)
        windows[name] = window
    return windows


def has_reached(engine: Engine, timeline: Timeline, end_us: int) -> bool:
    """Whether the log runs to `end_us`, or stops so near it that earlier days had next to no rows in the hours left."""
    silence = end_us - timeline.last
    if silence <= HOUR // 4 or silence > DAY:
        return silence <= DAY
    [(rows, late, first)] = engine.rows(query_sql("diagnostics/late_hours", end=end_us, silence=silence))
    if not rows:
        return silence <= HOUR or timeline.first == timeline.last
    return bool(late <= max(QUIET_SHARE * rows, QUIET_ROWS * ((end_us - first - 1) // DAY)))
