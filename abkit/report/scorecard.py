"""A variant's metrics in the order and the words that every format shares."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from abkit.errors import listing
from abkit.report import wording as say
from abkit.report.glossary import meaning
from abkit.results.analysis import (
    ROLES,
    Analysis,
    Decision,
    Definition,
    Effect,
    Experiment,
    MetricRow,
    OfflineRow,
    Segment,
)

# One very uncertain metric must not squeeze all the other bars.
AXES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0)
OFFLINE_SHOWN = 7
MAX_CANDIDATES = 8
# A page with more experiments has days and segments only for the metrics that decide, or it would be too large to send.
MAX_WITH_CHOICES = 10
WEEKS = (
    "Each week is measured on its own, without adjustment. A user who enters late has their first days in a later"
    " week. To leave out each user's own first week, use --after-days in abkit slice."
)
DESCRIBING = "These describe the system, and decide nothing."


def best_first(experiment: Experiment) -> list[Decision]:
    """Where a best variant is sought: the recommended one, the other contenders by their lift, then the rest."""
    if not experiment.best or not experiment.primary:
        return experiment.decisions
    chosen, contenders = experiment.recommended, experiment.best.contenders

    def rank(decision: Decision) -> tuple[bool, bool, float]:
        return decision is not chosen, decision.variant not in contenders, -experiment.gain(decision.variant)

    return sorted(experiment.decisions, key=rank)


def deciding(experiment: Experiment) -> list[Definition]:
    """The primary metric and the guardrails. Until a primary metric is named, any might decide."""
    named = [entry for entry in ranked(experiment) if entry.role != "secondary"]
    return named if any(entry.role == "primary" for entry in named) else ranked(experiment)[:MAX_CANDIDATES]


def also_worse(analysis: Analysis, experiment: Experiment, variant: str) -> str:
    """So that a summary of the metrics that decide hides no clear harm."""
    shown, judged = deciding(experiment), experiment.is_judged(variant)
    harms = [
        f"{entry.label} ({say.lift(row.reading.lift)})"
        for entry, row in ordered(experiment, variant)
        if entry not in shown and say.tone(row.reading, entry.good, analysis.alpha, judged) == "worse"
    ]
    return f"Clearly worse, though they do not decide: {listing(harms)}." if harms else ""


def ordered(experiment: Experiment, variant: str) -> list[tuple[Definition, MetricRow]]:
    rows = {row.name: row for row in experiment.metrics if row.variant == variant}
    return [(entry, rows[entry.name]) for entry in ranked(experiment) if entry.name in rows]


def _deciding_confidence(analysis: Analysis, experiment: Experiment) -> float | None:
    """That of an ended experiment's leading metric, where earlier looks have made it higher than 1 - alpha."""
    lead = experiment.lead(experiment.decisions[0].variant) if experiment.decisions else None
    confidence = lead and lead.reading.confidence
    share = analysis.alpha / max(len(experiment.decisions), 1)
    return confidence if confidence and not experiment.running and confidence > 1 - 0.99 * share else None


def interval_name(analysis: Analysis, experiment: Experiment) -> str:
    has_two_levels = _deciding_confidence(analysis, experiment)
    return "interval" if has_two_levels else f"{say.level(1 - analysis.alpha)} interval"


def level_notes(analysis: Analysis, experiment: Experiment) -> list[str]:
    if not (confidence := _deciding_confidence(analysis, experiment)):
        return []
    usual = say.level(1 - analysis.alpha)
    return [
        f"The metrics that decide have {say.level(round(confidence, 3))} intervals, which pay for the looks taken while"
        f" it ran; the others have {usual} ones. If nobody looked before the end, set experiment.looks to once."
    ]


def scorecard(analysis: Analysis, experiment: Experiment, variant: str) -> list[list[str]]:
    header = ["metric", experiment.control, variant, "lift", interval_name(analysis, experiment), "reading"]
    return [header] + [
        [
            f"{entry.label} ({', '.join(marks)})" if (marks := say.marks(entry)) else entry.label,
            *(say.value(value, entry.unit, analysis.currency) for value in row.values),
            say.lift(row.reading.lift) + ("*" if row.cuped else ""),
            say.lifts(row.reading.lift_interval),
            say.tone(row.reading, entry.good, analysis.alpha, experiment.is_judged(variant)),
        ]
        for entry, row in ordered(experiment, variant)
    ]


def users_saved(experiment: Experiment, row: MetricRow) -> str:
    """What CUPED is worth to one comparison. A variance falls in proportion to the units."""
    if not row.cuped or not 0.005 <= row.cuped.variance_removed < 1:
        return ""
    more = 1 / (1 - row.cuped.variance_removed) - 1
    units = say.number(float(f"{more * (row.control_totals.users + row.totals.users):.2g}"), 1)
    return (
        f"For the same precision in {experiment.definition(row.name).label}, the plain test would have needed about"
        f" {units} more {experiment.unit}s ({say.share(more)})."
    )


def adjustment_note(experiment: Experiment) -> str:
    """What the star beside a lift means. The gain is that of the primary metric, in the best variant."""
    if not any(row.cuped for row in experiment.metrics):
        return ""
    lead = experiment.lead(best_first(experiment)[0].variant)
    meaning = "* Both values, and so the lift, are adjusted with what was known of each user at the start (CUPED)."
    return f"{meaning} {users_saved(experiment, lead) if lead else ''}".strip()


def explanations(experiment: Experiment) -> list[str]:
    """Why intervals that look alike may read differently."""
    has_many_variants = len(experiment.decisions) > 1
    secondary = [row for row in experiment.metrics if experiment.definition(row.name).role == "secondary"]
    doubted = [
        experiment.definition(row.name).label + (f" of {row.variant}" if has_many_variants else "")
        for row in secondary
        if experiment.is_judged(row.variant) and not row.reading.significant
        if row.reading.lift_interval and math.prod(row.reading.lift_interval) > 0
    ]
    notes = []
    if doubted:
        tested = sum(row.p_value is not None for row in secondary)
        notes.append(
            f"Unclear, although the interval leaves out zero: {listing(doubted)}. Among {tested} secondary comparisons,"
            " chance alone often gives such an interval, so they need stronger evidence than the metrics that decide."
        )
    if has_many_variants:
        notes.append(
            "Primary and guardrail intervals are wider than the others, since they allow for the number of variants."
        )
    return notes


@dataclass(frozen=True)
class Line:
    """A row of a page's scorecard. A unit that has no symbol is in the `note`, so that the values are plain numbers."""

    name: str
    note: str
    text: str
    values: tuple[str, ...]
    effect: Effect
    tone: str
    anchor: str = ""
    describes: bool = False
    link: str = ""


def plain_values(currency: str | None, entry: Definition, values: Sequence[float | None]) -> tuple[str, ...]:
    return tuple(say.value(value, entry.unit, currency if currency in say.SYMBOLS else None) for value in values)


def metric_note(currency: str | None, entry: Definition) -> str:
    notes = say.marks(entry)
    if entry.role != "secondary":
        notes.insert(0, entry.role)
    if entry.unit == "money" and currency and currency not in say.SYMBOLS:
        notes.append(currency)
    return ", ".join(notes)


def online_lines(analysis: Analysis, experiment: Experiment, variant: str, adjusted: bool = True) -> list[Line]:
    lines = []
    for entry, row in ordered(experiment, variant):
        note = metric_note(analysis.currency, entry)
        if adjusted:
            name = f"{entry.label}*" if row.cuped else entry.label
            values = plain_values(analysis.currency, entry, row.values)
            tone = say.tone(row.reading, entry.good, analysis.alpha, experiment.is_judged(variant))
            anchor = f"m{experiment.definitions.index(entry)}"
            lines.append(Line(name, note, entry.text, values, row.reading, tone, anchor, entry.describes))
        else:
            values = plain_values(analysis.currency, entry, (row.control_value, row.value))
            lines.append(Line(entry.label, note, entry.text, values, row, tone=""))
    return lines


def offline_lines(analysis: Analysis, rows: Sequence[OfflineRow], variant: str, judged: bool = True) -> list[Line]:
    return [
        Line(
            row.name.removeprefix("served_"),
            "lower is better" if row.good == "down" else "",
            meaning(row),
            (say.number(row.control_value, 4), say.number(row.value, 4)),
            row,
            say.tone(row, row.good, analysis.alpha, judged),
        )
        for row in rows
        if row.variant == variant
    ]


def deciding_lines(analysis: Analysis, experiment: Experiment, variant: str) -> list[Line]:
    shown = deciding(experiment)
    pairs = zip(ordered(experiment, variant), online_lines(analysis, experiment, variant), strict=True)
    return [line for (entry, _), line in pairs if entry in shown]


def leading_offline_lines(analysis: Analysis, experiment: Experiment, variant: str) -> list[Line]:
    """The one that is set against the online result, and two more. Those that are worse come first."""
    shown, _ = shown_and_folded(experiment, offline_lines(analysis, experiment.offline, variant))
    return shown[:3]


def shown_and_folded(experiment: Experiment, lines: list[Line]) -> tuple[list[Line], list[Line]]:
    """The offline metric that is set against the online result comes first, and none that is worse is folded."""
    leads = {alignment.offline for alignment in experiment.alignment}

    def may_be_worse(line: Line) -> bool:
        return line.tone in ("worse", "changed") or (line.tone == "untested" and bool(line.effect.difference))

    ranked = sorted(lines, key=lambda line: (line.name not in leads, not may_be_worse(line)))
    shown = max(OFFLINE_SHOWN, sum(line.name in leads or may_be_worse(line) for line in lines))
    return ranked[:shown], ranked[shown:]


def segment_lines(analysis: Analysis, experiment: Experiment, segment: Segment) -> list[Line]:
    entry, judged = experiment.definition(segment.metric), experiment.is_judged(segment.variant)
    return [
        Line(
            say.level_name(segment.name, level.level),
            level.reason or f"{level.users + level.control_users:,} users",
            "",
            plain_values(analysis.currency, entry, (level.control_value, level.value)),
            level,
            say.tone(level, entry.good, analysis.alpha, judged),
        )
        for level in segment.levels
    ]


def week_lines(analysis: Analysis, experiment: Experiment, entry: Definition, variant: str) -> list[Line]:
    return [
        Line(
            f"Without the first week: from {stretch.start}"
            if stretch.without_first_week
            else f"{stretch.start} to {stretch.end}",
            "",
            "",
            plain_values(analysis.currency, entry, (stretch.control_value, stretch.value)),
            stretch,
            say.tone(stretch, entry.good, analysis.alpha, experiment.is_judged(variant)),
        )
        for stretch in experiment.stretches
        if (stretch.metric, stretch.variant) == (entry.name, variant)
    ]


def line_cells(line: Line) -> list[str]:
    """For the formats that have no bars."""
    return [line.name, *line.values, say.lift(line.effect.lift), say.lifts(line.effect.lift_interval), line.tone]


def ranked(experiment: Experiment) -> list[Definition]:
    return sorted(experiment.definitions, key=lambda entry: (ROLES.index(entry.role), entry.describes))


def choices(analysis: Analysis, experiment: Experiment, having: Collection[str]) -> list[tuple[str, Definition]]:
    """Those of these metrics that the reader of a page can choose from, each with its label."""
    offered = having if len(analysis.experiments) <= MAX_WITH_CHOICES else {*having} & {*experiment.leading_metrics}
    return [(entry.label, entry) for entry in ranked(experiment) if entry.name in offered]


def side_by_side(analysis: Analysis, experiment: Experiment, variants: Sequence[str]) -> list[list[Line | None]]:
    """A row for each online metric, and for each offline one that would not be folded; a column for each variant."""
    rows: dict[tuple[str, str], dict[str, Line]] = {}
    offline = {variant: offline_lines(analysis, experiment.offline, variant) for variant in variants}
    shown = {line.name for lines in offline.values() for line in shown_and_folded(experiment, lines)[0]}
    for variant in variants:
        served = offline_lines(analysis, experiment.served, variant, experiment.is_judged(variant))
        kinds = {
            "": online_lines(analysis, experiment, variant),
            "offline": [line for line in offline[variant] if line.name in shown],
            "as served": [line for line in served if line.tone == "worse"],
        }
        for kind, lines in kinds.items():
            for line in lines:
                note = ", ".join(filter(None, (kind, "describes" * line.describes, line.note)))
                row = rows.setdefault((kind, line.anchor or line.name), {})
                row[variant] = replace(line, note=note)
    online = [row for (kind, _), row in rows.items() if not kind]
    others = [row for (kind, _), row in rows.items() if kind]
    return [[row.get(variant) for variant in variants] for row in online + others]


def axis_limit(lines: Sequence[Line]) -> float:
    """The lift at each end of the axis that their bars share."""
    spans = [line.effect.lift_interval or (line.effect.lift or 0,) for line in lines]
    reaches = sorted(max(map(abs, span)) for span in spans) or [0]
    usual_reach = reaches[int(0.6 * len(reaches))]
    return next((limit for limit in AXES if limit >= usual_reach), AXES[-1])


def place(lift: float, limit: float) -> float:
    return round(50 + 50 * min(max(lift / limit, -1), 1), 1)
