"""Each experiment's window, as its settings give it."""

import itertools
import re

from abkit.clock import NEVER, parse_time
from abkit.config.settings import Config, Experiment
from abkit.errors import InputError, listing, suggestion
from abkit.events.prepare import Log
from abkit.model.design import Phase, Stretch, Window

NEED_TIMES = ("entry_start", "entry_end", "exclude_days", "phases")


def planned_window(name: str, log: Log, config: Config) -> Window:
    plan = config.plan(name)
    zone = config.time_zone
    if not log.timed:
        if needless := [key for key in NEED_TIMES if getattr(plan, key)]:
            raise InputError(f"abkit.toml: {needless[0]} needs times, and the log has none. Set columns.timestamp.")
        return Window(triggered=bool(plan.trigger))

    def stretch(first: str, last: str) -> Stretch:
        texts = [getattr(plan, key) for key in (first, last)]
        start = parse_time(texts[0], zone, f"abkit.toml: {first}") if texts[0] else 0
        end = parse_time(texts[1], zone, f"abkit.toml: {last}", whole_day=True) if texts[1] else NEVER
        if start >= end:
            raise InputError(f"abkit.toml: {name} ends before it starts. Correct {first} or {last}.")
        return start, end

    start, end = stretch("start", "end")
    entry = stretch("entry_start", "entry_end")
    if entry[0] >= end:
        raise InputError(f"abkit.toml: the entry_start of {name} is after its end. Correct entry_start or end.")
    phases = _phases(name, plan, log, zone)
    # The first phase starts the experiment, and one that is over by then or yet to come is none of it.
    start = max(start, phases[0].start_us) if phases else start
    if start >= end:
        raise InputError(f"abkit.toml: {name} ends before its first phase starts. Correct phases or end.")
    begun = sum(phase.start_us <= start for phase in phases)
    phases = tuple(phase for phase in phases[max(begun - 1, 0) :] if phase.start_us < end)
    return Window(start, end, entry=entry, gaps=_gaps(plan, zone), phases=phases, triggered=bool(plan.trigger))


def _gaps(plan: Experiment, zone: str) -> tuple[Stretch, ...]:
    setting = "abkit.toml: exclude_days"
    if odd := [day for day in plan.exclude_days if not re.fullmatch(r"\d{4}-\d\d-\d\d", day)]:
        raise InputError(f"{setting}: '{odd[0]}' is not a day. Write it like 2026-01-31.")
    return tuple(
        (parse_time(day, zone, setting), parse_time(day, zone, setting, whole_day=True))
        for day in sorted({*plan.exclude_days})
    )


def _phases(name: str, plan: Experiment, log: Log, zone: str) -> tuple[Phase, ...]:
    phases = tuple(
        Phase(parse_time(planned.start, zone, "abkit.toml: phases"), planned.split) for planned in plan.phases
    )
    for (before, earlier), (after, later) in itertools.pairwise(zip(plan.phases, phases, strict=True)):
        if later.start_us <= earlier.start_us:
            raise InputError(
                f"abkit.toml: the phases of {name} are out of order: {after.start} is not after {before.start}."
                " List them by their start."
            )
    labels = sorted(set().union(*log.variants.values()))
    named = {variant for phase in phases for variant, share in phase.split.items() if share}
    if len(named) > 1 and len(named & {*labels}) < 2 <= len(labels) and (unknown := sorted(named - {*labels})):
        raise InputError(
            f"abkit.toml: phases names {listing(unknown)}, which no row has. {suggestion(unknown[0], labels)}"
        )
    if empty := [planned.start for planned in plan.phases if planned.split and not any(planned.split.values())]:
        raise InputError(f"abkit.toml: the phase from {empty[0]} gives no variant a share. Correct its split.")
    return phases
