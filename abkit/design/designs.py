"""Each experiment's design, from its settings and the users who entered it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from abkit.config.settings import Config
from abkit.design.timeline import Timeline, count_reach, has_reached
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.errors import InputError, NotComparable, listing
from abkit.events.prepare import Log
from abkit.model.design import Design, Window
from abkit.model.summary import NOT_TRIGGERED, Diagnostics, Entries
from abkit.names import natural_order
from abkit.schema.controls import usual_control
from abkit.schema.designs import is_exposure, is_holdout


@dataclass(frozen=True)
class Enrolment:
    """`arms` gives each arm's experiment and variant. `entered` has each experiment's counts of users and units."""

    arms: dict[int, tuple[str, str]]
    entered: dict[str, Diagnostics]
    designs: dict[str, Design]
    not_comparable: dict[str, NotComparable]


def read_designs(
    engine: Engine,
    log: Log,
    config: Config,
    timeline: Timeline,
    names: Sequence[str],
    control: str | None,
    fewest: int = 2,
) -> Enrolment:
    """An experiment needs `fewest` variants."""
    arms = {arm: (experiment, variant) for arm, experiment, variant in engine.rows("SELECT * FROM arms")}
    entered = count_entries(engine, arms, "unit" in log.stored)
    for experiment, reason, variant, users in engine.rows(query_sql("diagnostics/excluded")):
        counts = entered[experiment]
        counts.excluded[reason] = counts.excluded.get(reason, 0) + users
        counts.excluded_by_variant.setdefault(reason, {})[variant] = users
    if any(config.plan(name).trigger for name in names):
        for name, reach in count_reach(engine).items():
            entered[name].reach_by_phase.update(reach if config.plan(name).trigger else {})
    for name, event, users in engine.rows(query_sql("diagnostics/entry_events")) if log.entries_differ else ():
        entered[name].entry_events[event] = users
        if event and is_exposure(event):
            entered[name].exposure_events.add(event)
    enrolment = Enrolment(arms, entered, {}, {})
    ends = {timeline.windows[name].end_us for name in names}
    reached = {end: not log.timed or has_reached(engine, timeline, end) for end in ends}
    for name in names:
        window = timeline.windows[name]
        plan = config.plan(name)
        variants = sorted((v for e, v in arms.values() if e == name), key=natural_order)
        try:
            chosen = _control(log, config, name, variants, control, entered[name], fewest)
        except NotComparable as reason:
            enrolment.not_comparable[name] = reason
            continue
        _check_phases(name, window, entered[name])
        window = replace(window, phases=window.phases if window.phases[1:] else ())
        enrolment.designs[name] = Design(
            name,
            tuple(dict.fromkeys((chosen or variants[0], *variants))),
            plan,
            config.statistics,
            window,
            _split(log, config, name, variants, timeline.windows[name]) if fewest > 1 else {},
            running=not window.rollout and not reached[window.end_us],
            log_end_us=timeline.last,
            time_zone=config.time_zone,
            control_is_guessed=not chosen,
            clustered="unit" in log.stored,
            timed=log.timed,
            per_user=log.per_user,
            row_units=log.row_units,
            slot_us=log.slot_us,
            alone=len(log.experiments) == 1,
            holdout=is_holdout(plan, name, chosen or variants[0]),
            settled=config.doubts,
        )
    return enrolment


def count_entries(
    engine: Engine, arms: Mapping[int, tuple[str, str]], clustered: bool, facts: str = "user_facts"
) -> dict[str, Diagnostics]:
    entered: dict[str, Diagnostics] = defaultdict(Diagnostics)
    query = query_sql("diagnostics/enrolment", clustered=clustered, user_facts=facts)
    for arm, phase, day, users, units in engine.rows(query):
        experiment, variant = arms[arm]
        for entries in (entered[experiment], entered[experiment].entries_by_phase.setdefault(phase, Entries())):
            entries.users_by_day.setdefault(day, Counter())[variant] += users
            if units or not clustered:
                entries.units_by_day.setdefault(day, Counter())[variant] += units if clustered else users
    return entered


def _control(
    log: Log, config: Config, name: str, variants: list[str], asked: str | None, entered: Diagnostics, fewest: int
) -> str | None:
    """None if neither the settings nor a usual name tell."""
    last_day = max(entered.users_by_day, default=None)
    if not variants and config.plan(name).trigger and entered.excluded.get(NOT_TRIGGERED):
        raise NotComparable(
            f"{log.where}: the trigger of {name} matches no row of an assigned user. Correct experiment.trigger;"
            " To list the events, add your logs to:\n    abkit sql --query 'SELECT DISTINCT event_name FROM events'"
        )
    if len(variants) < fewest:
        lost = "".join(f"; excluded as {reason}: {count:,}" for reason, count in entered.excluded.items())
        raise NotComparable(
            f"{log.where}: {name} has {f'only one variant ({variants[0]})' if variants else 'no users'}{lost}."
            " A comparison needs two. Check the export, columns.variant, and any dates or filters.",
            last_day,
        )
    planned = config.plan(name).control
    wanted = asked if asked in variants or (asked and not planned) else planned
    known = any(wanted in seen for seen in log.variants.values())
    shared = name not in config.experiments or not config.experiments[name].control
    if wanted and wanted not in variants and not (shared and len(log.experiments) > 1 and known):
        message = f"{log.where}: {name} has no variant '{wanted}'. Set --control to one of: {listing(variants)}."
        raise NotComparable(message, last_day) if known else InputError(message)
    return wanted if wanted in variants else usual_control(variants)


def _check_phases(name: str, window: Window, entered: Diagnostics) -> None:
    for number, entries in entered.entries_by_phase.items():
        split = window.phases[number].split if window.phases else {}
        if split and (missing := sorted({v for day in entries.users_by_day.values() for v in day} - split.keys())):
            raise InputError(
                f"abkit.toml: phase {number + 1} of {name} has users in {listing(missing)}, to which its split gives no"
                " share. Name every variant, and check the phase's start."
            )


def _split(log: Log, config: Config, name: str, variants: list[str], window: Window) -> dict[str, float]:
    """While the log is in the first of its phases, that one's split is the experiment's."""
    if len(window.phases) == 1 and window.phases[0].split:
        return {variant: share for variant, share in window.phases[0].split.items() if share}
    return _planned_split(log, config, name, variants, window.set_aside)


def _planned_split(
    log: Log, config: Config, name: str, variants: list[str], set_aside: Collection[str]
) -> dict[str, float]:
    """A split that several experiments share is meant for those that have its variants."""
    plan = config.plan(name)
    split = {variant: share for variant, share in plan.split.items() if share and variant not in set_aside}
    is_specific = len(log.experiments) == 1 or (name in config.experiments and config.experiments[name].split)
    if not is_specific:
        return {variant: split[variant] for variant in variants} if split.keys() >= {*variants} else {}
    if split and (missing := [variant for variant in variants if variant not in split]):
        raise InputError(
            f"abkit.toml: the split of {name} gives no share to {listing(missing)}."
            " Name every variant; a share of 0 sets one aside."
        )
    absent = [variant for variant in plan.variants if variant.casefold() not in map(str.casefold, variants)]
    return split or dict.fromkeys([*variants, *absent] if absent else [], 1.0)
