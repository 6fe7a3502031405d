"""One experiment as the analysis sees it: its variants, their users, and how far it has run."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from abkit.analysis.stopping import Stopping
from abkit.clock import DAY, day_name, day_of, local
from abkit.config import settings
from abkit.engine.base import Engine
from abkit.engine.moments import Population
from abkit.errors import InputError, listing, setting
from abkit.logs.prepare import Log
from abkit.logs.vocabulary import usual_control
from abkit.measure.timeline import Timeline, Window, has_reached
from abkit.quoting import literal


class NotComparable(InputError):
    """An experiment that has no two variants to compare, or not yet. `last_day` is that of its last entry, if any."""

    def __init__(self, message: str, last_day: int | None = None) -> None:
        super().__init__(message)
        self.last_day = last_day


@dataclass(frozen=True)
class Trial:
    """`users` lists the control first. `entered` counts randomised units by day and variant."""

    engine: Engine
    log: Log
    config: settings.Config
    name: str
    users: dict[str, int]
    entered: dict[int, Counter[str]]
    excluded: dict[str, int]
    window: Window
    stopping: Stopping
    notices: list[str]

    @property
    def plan(self) -> settings.Experiment:
        return self.config.plan(self.name)

    @property
    def running(self) -> bool:
        return self.stopping.running

    @property
    def alpha(self) -> float:
        return self.config.statistics.alpha

    @property
    def control(self) -> str:
        return next(iter(self.users))

    @property
    def treatments(self) -> list[str]:
        return list(self.users)[1:]

    @property
    def units(self) -> Counter[str]:
        return sum(self.entered.values(), Counter())

    @property
    def own(self) -> str:
        """The SQL condition for this experiment's participants."""
        return f"experiment = {literal(self.name)}"

    @property
    def population(self) -> Population:
        return Population(f"(SELECT * FROM user_facts WHERE {self.own}) AS facts", "unit" in self.log.stored)

    def joined(self, view: str, *columns: str) -> str:
        """A view with a `participant` column, cut to this experiment, with each one's variant as `arm`."""
        own = f"SELECT {', '.join(('participant', 'variant AS arm', *columns))} FROM user_facts WHERE {self.own}"
        return f"{view} JOIN ({own}) AS own USING (participant)"


def open_trial(
    engine: Engine,
    log: Log,
    config: settings.Config,
    timeline: Timeline,
    name: str,
    control: str | None,
    alone: bool = False,
) -> Trial:
    """With `alone`, a control with nothing to compare it to is enough."""
    own = f"experiment = {literal(name)}"
    units = "SELECT variant, entry_day, 1 AS users FROM user_facts WHERE " + own
    if "unit" in log.stored:
        units = (
            "SELECT variant, min(entry_day) AS entry_day, count(*) AS users FROM user_facts"
            f" WHERE {own} GROUP BY variant, unit_id"
        )
    users: Counter[str] = Counter()
    entered: dict[int, Counter[str]] = defaultdict(Counter)
    by_day = f"SELECT entry_day, variant, count(*), sum(users) FROM ({units}) AS units GROUP BY 1, 2"
    for day, variant, count, people in sorted(engine.rows(by_day)):
        entered[day][variant] = count
        users[variant] += people
    left_out = f"SELECT excluded, count(*) FROM entries WHERE {own} AND excluded IS NOT NULL GROUP BY 1"
    excluded = dict(sorted((reason, count) for reason, count in engine.rows(left_out)))
    variants = sorted(users)
    if len(variants) < (1 if alone else 2):
        lost = "".join(f"; excluded as {reason}: {count:,}" for reason, count in excluded.items())
        raise NotComparable(
            f"{log.where}: {name} has {f'only one variant ({variants[0]})' if variants else 'no users'}{lost}."
            " A comparison needs two. Check the export, columns.variant, and any dates or filters.",
            max(entered, default=None),
        )

    plan = config.plan(name)
    wanted = control if control in variants or (control and not plan.control) else plan.control
    known = any(wanted in seen for seen in log.variants.values())
    shared = name not in config.experiments or not config.experiments[name].control
    if wanted and wanted not in variants and not (shared and len(timeline.windows) > 1 and known):
        message = f"{log.where}: {name} has no variant '{wanted}'. Set --control to one of: {listing(variants)}."
        raise NotComparable(message, max(entered)) if known else InputError(message)
    chosen = wanted if wanted in variants else usual_control(variants)
    notices = []
    if not chosen:
        chosen = variants[0]
        notices.append(
            f"No variant of {name} has a control's usual name, so the first, '{chosen}', is the control."
            " Set --control to change it."
        )
    ordered = {variant: users[variant] for variant in (chosen, *variants)}
    window = timeline.windows[name]
    stopping = _stopping(engine, log, config, timeline, name, list(ordered))
    if stopping.running and 0 < window.end_us - timeline.last <= DAY:
        stop = local(timeline.last, config.time_zone).strftime("%Y-%m-%dT%H:%M:%S")
        notices.append(
            f"The log stops at {stop}, before the last day of {name} is over, so it counts as running."
            f" If no rows are missing, add {setting('experiment.end', stop)}."
        )
    elif window.by_users and timeline.last >= window.end_us:
        notices.append(
            f"{name} reached planned_users on {day_name(day_of(window.end_us - 1, config.time_zone))} and ended with"
            " that day, so later rows do not count. To observe for longer, set experiment.end."
        )
    return Trial(engine, log, config, name, ordered, dict(entered), excluded, window, stopping, notices)


def _stopping(
    engine: Engine, log: Log, config: settings.Config, timeline: Timeline, name: str, variants: list[str]
) -> Stopping:
    found = engine.rows(
        f"SELECT entry_day, variant, count(*) FROM user_facts WHERE experiment = {literal(name)} GROUP BY 1, 2"
    )
    entered, end_us = {(day, variant): users for day, variant, users in found}, timeline.windows[name].end_us
    first = min(day for day, _ in entered)
    last = max(day_of(min(timeline.last, end_us - 1), config.time_zone), *(day for day, _ in entered))
    enrolled = [dict.fromkeys(variants, 0)]
    for day in range(first, last + 1):
        enrolled.append({variant: enrolled[-1][variant] + entered.get((day, variant), 0) for variant in variants})
    if not log.timed:
        return Stopping(enrolled[-1:])
    plan = config.plan(name)
    days = day_of(end_us - 1, config.time_zone) - first + 1 if plan.end else None
    running = not has_reached(engine, timeline, end_us)
    return Stopping(enrolled[1:], running, plan.planned_users, days, config.statistics.sequential_users)
