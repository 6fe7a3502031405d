"""What to do about a check that fails."""

import json
from collections.abc import Mapping

from abkit.choices import own_key
from abkit.clock import time_name
from abkit.errors import setting
from abkit.model.design import Design, Phase
from abkit.model.summary import Summary

NEXT_STEPS = {
    "sample_ratio": "Compare the assignment service's counts with the log's, to find where users are lost (a redirect,"
    " a crash, a bot filter). Export again if the fault is in the export; if not, fix it and rerun the experiment.",
    "sample_ratio_by_day": "Look at what was deployed or exported on the day that the check names. Export that day"
    " again, or list it in experiment.exclude_days.",
    "changing_split": "If the split was changed on purpose, give each change in experiment.phases. If not, users were"
    " lost over time: find out where, and rerun.",
    "sample_ratio_by_segment": "Look at assignment and logging in the segment that the check names. Fix it and rerun,"
    " or, only if users were in that segment before entry, leave it out with users.exclude_where.",
    "pre_period_balance": "Check whether the variant was live before its assignments were logged, or its buckets carry"
    " over from an earlier test. Correct the assignment times, or rerun with a new random seed. If only CUPED's"
    " prediction differs, because some history is missing from the export, add --set doubts.prediction=drop.",
    "crossover": "Check that assignment is sticky, and that the user column is the id that was randomised. Choose that"
    " id with columns.user_id, or fix the assignment and rerun.",
    "trigger_balance": "Use a trigger that is logged in the same way in every variant, before the variant can have any"
    " effect. If there is none, remove experiment.trigger, to analyse everyone who was assigned.",
    "event_logging": "Check that event's logging in that variant. Export again if the rows exist; if not, fix it and"
    " rerun the experiment.",
    "impossible_counts": "Check that both columns count the same users or impressions, and export them again. If only"
    " some days are wrong, list them in experiment.exclude_days. If it can happen several times for each, rename the"
    " column after what it counts, such as orders.",
    "missing_days": "Export that day again. If its rows are gone, list it in experiment.exclude_days.",
    "bad_cells": "Correct that column, or export it again. Amounts such as 1,5 may need input.decimal, and shares"
    " watched input.watch_scale. The experiment need not be rerun.",
    "play_values": "Fill in those values, or list every item's duration in items.csv. Or name metrics that do not read"
    " them, with --primary and experiment.guardrails. The experiment need not be rerun.",
    "heartbeats": "Export each play's exact total, or rows with the player's own timestamps. If there are none, make"
    " the players log alike and rerun. Or name other metrics to decide, with --primary and experiment.guardrails.",
    "bad_rows": "Correct or export again the file that the check names, then run abkit again. The experiment need not"
    " be rerun.",
}

SPLIT_CHECKS = ("sample_ratio", "sample_ratio_by_day", "changing_split", "crossover")


def split_text(split: Mapping[str, float]) -> str:
    shares = [f"{json.dumps(variant, ensure_ascii=False)}={share:.6g}" for variant, share in split.items()]
    return f"{{{','.join(shares)}}}"


def phases_text(design: Design, phases: tuple[Phase, ...]) -> str:
    starts = [time_name(phase.start_us, design.time_zone) for phase in phases]
    tables = [
        f'{{start="{start}",split={split_text(phase.split)}}}' for start, phase in zip(starts, phases, strict=True)
    ]
    return f"[{','.join(tables)}]"


def phases_setting(design: Design, phases: tuple[Phase, ...]) -> str:
    return own_setting(design, "phases", phases_text(design, phases))


def own_setting(design: Design, name: str, value: str) -> str:
    """The flag for one experiment's setting, which leaves any others in the log alone."""
    return setting(own_key(design.name, name, design.alone), value)


def next_steps(summary: Summary) -> dict[str, str]:
    """The usual ones, unless the log suggests a design that would explain the failures."""
    design, window, excluded = summary.design, summary.design.window, summary.diagnostics.excluded
    if window.likely_restart_us:
        at = time_name(window.likely_restart_us, design.time_zone)
        step = f"Users were randomised again at {at}. If that was a restart, add {own_setting(design, 'start', at)}."
        return NEXT_STEPS | dict.fromkeys(SPLIT_CHECKS, step)
    if window.likely_phases:
        step = (
            f"If the split was changed on purpose, add {phases_setting(design, window.likely_phases)}. If not, users"
            " were lost from one variant: find out where, and export again or rerun."
        )
        return NEXT_STEPS | dict.fromkeys(SPLIT_CHECKS, step)
    if design.timed and design.users_keep_variant and sum(excluded.values()) > sum(summary.users.values()) / 4:
        unit = "" if design.clustered else f", and {setting('columns.unit', 'COLUMN')} if regions switched separately"
        step = f"If variants took turns in time slots, add {setting('experiment.design', 'switchback')}{unit}."
        return NEXT_STEPS | {"crossover": f"{step} If not: {NEXT_STEPS['crossover']}"}
    return NEXT_STEPS
