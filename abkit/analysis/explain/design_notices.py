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
    notices = [
        f"Variants are compared within each of {len(summary.phases)} phases, and the phases are weighed by how much"
        " they tell. So a value is not the plain ratio of its sums, and pictures of pooled rates are left out."
    ]
    if not design.plan.phases:
        notices.append(f"The phases were found in the log. To fix them, add {phases_setting(design, window.phases)}.")
    if window.reentry:
        notices.append(
            "The ramp moved users to another variant, so each phase is measured from its own start, and a user counts"
            " once in each phase. Intervals allow for that. Effects are assumed not to carry over from a phase."
        )
    if whole := [metric.label for metric in summary.metrics if not metric.is_ratio]:
        start = time_name(window.phases[summary.main_phase].start_us, design.time_zone)
        notices.append(f"These cannot be weighed over phases, and come from the one from {start}: {listing(whole)}.")
    return notices


def _window(summary: Summary) -> list[str]:
    design = summary.design
    window, zone = design.window, design.time_zone
    notices = []
    if window.rollout:
        end = time_name(window.end_us, zone)
        # As a setting, a date with no time means the end of that day.
        at_midnight = len(end) == len("2026-01-31")
        planned_end = day_name(day_of(window.end_us - 1, zone)) if at_midnight else end
        notices.append(
            f"{design.name} was rolled out to 100% {window.rollout} at {end}, so it ends there, and later rows do not"
            " count. That time may have been chosen from the results, so the test stays sequential. If it was planned,"
            f" add {own_setting(design, 'end', planned_end)}."
        )
    if window.restarted:
        notices.append("Users were randomised again at the start, so only their assignments from then on count.")
    inside = [first for first, end in window.gaps if end > window.first_us - 90 * DAY and first <= design.log_end_us]
    if outside := [day_name(day_of(first, zone)) for first, _ in window.gaps if first not in inside]:
        notices.append(f"exclude_days has {listing(outside)}, which the log does not reach. Check the date.")
    if inside:
        days = listing(day_name(day_of(first, zone)) for first in inside)
        notices.append(
            f"Rows on {days} do not count, but their users do. A user whose day of return overlaps one of these days"
            " is left out of that retention metric."
        )
    if window.uneven_gaps:
        days = listing(day_name(day_of(first, zone)) for first, _ in window.uneven_gaps)
        notices.append(f"The split of new users is off on {days}, so assignments on those days do not count either.")
    return notices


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
    carry = "If one slot's effect lasts into the next, set experiment.burn_in_minutes."
    if burn_in:
        carry = f"The first {burn_in:g} minutes of each are set aside."
    return [f"Time slots{length} were randomised, and a user counts once in each slot that they visit. {carry}"]


def _covariates(summary: Summary) -> list[str]:
    columns = dict.fromkeys(
        covariate.column.removesuffix("_column") for covariate in summary.covariates if covariate.column
    )
    notices = [f"CUPED also adjusts for {listing(columns)}. statistics.covariates changes that."] if columns else []
    if leaking := dict.fromkeys(leak.metric for leak in summary.diagnostics.leaks if leak.to_itself):
        unused = "those pasts" if summary.design.per_user else "the users' history"
        notices.append(
            f"Only users who have a value in the test have a past in {listing(leaking, 5)}, as if it had been exported"
            f" for them alone. So CUPED does not use {unused}."
        )
    return notices
