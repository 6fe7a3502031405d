"""What an analyst should know about the design that was found or set."""

from abkit.analysis.verdict.remedies import own_setting, phases_setting
from abkit.clock import DAY, MINUTE, day_name, day_of, time_name
from abkit.errors import listing
from abkit.model.summary import Summary


def design_notices(summary: Summary) -> list[str]:
    return [notice for part in (_totals, _phases, _window, _entry, _units, _covariates) for notice in part(summary)]


def _totals(summary: Summary) -> list[str]:
    if not summary.design.totals:
        return []
    lacks = "These are totals, so there is no CUPED, breakdown or yearly gain, and no check on users or their logging."
    return [" ".join([lacks, *summary.design.totals.assumptions])]


def _phases(summary: Summary) -> list[str]:
    design, window = summary.design, summary.design.window
    if not summary.phases:
        return []
    found = [
        f"Variants are compared within each of {len(summary.phases)} phases, and the phases are weighed by how much"
        " they tell. So a value is not the plain ratio of its sums, and pictures of pooled rates are left out."
    ]
    if not design.plan.phases:
        found.append(f"The phases were found in the log. To fix them, add {phases_setting(design, window.phases)}.")
    if window.reentry:
        found.append(
            "The ramp moved users to another variant, so each phase is measured from its own start, and a user counts"
            " once in each phase. Intervals allow for that. Effects are assumed not to carry over from a phase."
        )
    if whole := [metric.name for metric in summary.metrics if not metric.is_ratio]:
        start = time_name(window.phases[summary.main_phase].start_us, design.time_zone)
        found.append(f"These cannot be weighed over phases, and come from the one from {start}: {listing(whole)}.")
    return found


def _window(summary: Summary) -> list[str]:
    design, window, zone, found = summary.design, summary.design.window, summary.design.time_zone, []
    if window.rollout:
        end = time_name(window.end_us, zone)
        found.append(
            f"{design.name} was rolled out to 100% {window.rollout} at {end}, so it ends there, and later rows do not"
            " count. That time may have been chosen from the results, so the test stays sequential. If it was planned,"
            f" add {own_setting(design, 'end', time_name(window.end_us - 1, zone)[:10] if len(end) == 10 else end)}."
        )
    if window.restarted:
        found.append("Users were randomised again at the start, so only their assignments from then on count.")
    inside = [first for first, end in window.gaps if end > window.first_us - 90 * DAY and first <= design.log_end_us]
    if outside := [day_name(day_of(first, zone)) for first, _ in window.gaps if first not in inside]:
        found.append(f"exclude_days has {listing(outside)}, which the log does not reach. Check the date.")
    if inside:
        days = listing(day_name(day_of(first, zone)) for first in inside)
        found.append(
            f"Rows on {days} do not count, but their users do. A user whose day of return overlaps one of these days"
            " is left out of that retention metric."
        )
    if window.uneven_gaps:
        days = listing(day_name(day_of(first, zone)) for first, _ in window.uneven_gaps)
        found.append(f"The split of new users is off on {days}, so assignments on those days do not count either.")
    return found


def _entry(summary: Summary) -> list[str]:
    design, events = summary.design, summary.diagnostics.entry_events
    if design.window.triggered:
        return ["Only users who triggered count, from their first trigger on. The verdict is about them."]
    exposures = sorted(summary.diagnostics.exposure_events)
    if design.plan.trigger or not 0 < len(exposures) < len(events):
        return []
    name = max(exposures, key=lambda name: events[name])
    trigger = own_setting(design, "trigger", "event_name = '{}'".format(name.replace("'", "''")))
    return [
        f"The log has assignments and exposures. All assigned users count, from their first assignment. To analyse"
        f" only the {events[name]:,} with {name}, from that time on, add {trigger}."
    ]


def _units(summary: Summary) -> list[str]:
    design = summary.design
    if not design.units_are_slots:
        return ["Units, not users, were randomised, so intervals count units."] if design.clustered else []
    length = f" of {design.slot_us / MINUTE:g} minutes" if design.slot_us else ""
    burn_in = design.plan.burn_in_minutes
    carry = f"The first {burn_in:g} minutes of each are set aside."
    carry = carry if burn_in else "If one slot's effect lasts into the next, set experiment.burn_in_minutes."
    return [f"Time slots{length} were randomised, and a user counts once in each slot that they visit. {carry}"]


def _covariates(summary: Summary) -> list[str]:
    columns = dict.fromkeys(own.column.removesuffix("_column") for own in summary.covariates if own.column)
    return [f"CUPED also adjusts for {listing(columns)}. statistics.covariates changes that."] if columns else []
