"""The sections of an experiment's report, in their order. Every format is written from this one list."""

from collections.abc import Callable
from dataclasses import dataclass

from abkit.errors import listing
from abkit.model.labels import label_of
from abkit.report import causes, designs, market, rankers, record, slices, variants, worth
from abkit.report import wording as say
from abkit.report.content import Content, Finding, Table
from abkit.report.glossary import meaning
from abkit.report.overview import has_several
from abkit.report.scorecard import (
    DESCRIBING,
    WEEKS,
    adjustment_note,
    best_first,
    explanations,
    level_notes,
    line_cells,
    ordered,
    scorecard,
    week_lines,
)
from abkit.results.analysis import DOUBTS, Analysis, Experiment, MetricRow, OfflineRow, Segment, SegmentEffect

SUMMARY = "Summary"
PANELS = (
    *(SUMMARY, "All metrics", "Offline checks", "Pinned questions", "Design", "Over time", "Breakdowns", "Segments"),
    *("Pictures", "Checks", "Methods"),
)


@dataclass(frozen=True)
class Section:
    """`verbose` sections are on the terminal too, with --verbose.

    A page shows a section in its `panel`, by its `template` if it has one; sections that share one are drawn together.
    A template may have something to draw where the other formats have no content: `is_drawn` tells.
    """

    title: str
    content: Callable[[Analysis, Experiment], Content]
    panel: str = "Checks"
    verbose: bool = False
    template: str | None = None
    only_verbose: bool = False
    is_drawn: Callable[[Experiment], bool] = lambda _: False


def _has_curves(experiment: Experiment) -> bool:
    return any(value is not None for curve in experiment.curves for line in curve.values.values() for value in line)


def _verdicts(_: Analysis, experiment: Experiment) -> Content:
    verdicts = [
        Finding(
            decision.label,
            decision.variant,
            f"{decision.reason} {decision.caveat}".strip(),
            say.verdict_tone(decision),
            decision.further_step,
        )
        for decision in best_first(experiment)
    ]
    if advice := variants.recommendation(experiment):
        verdicts.insert(0, Finding("Recommendation", advice.subject, f"{advice.label}. {advice.text}", advice.tone))
    return Content(verdicts)


def check_findings(experiment: Experiment) -> list[Finding]:
    return [
        Finding(label, check.name.replace("_", " "), check.message, status)
        for status, label in (("fail", "Failed check"), ("warn", "Warning"))
        for check in experiment.checks
        if check.status == status
    ]


def input_findings(analysis: Analysis) -> list[Finding]:
    return [Finding("Warning", "input", warning, "warn") for warning in analysis.warnings]


def _warnings(analysis: Analysis, experiment: Experiment) -> Content:
    """With several experiments, the warnings on the input are said once, above them all."""
    return Content(check_findings(experiment) + ([] if has_several(analysis) else input_findings(analysis)))


def _sums(row: MetricRow) -> list[str]:
    return [f"{say.total(side.numerator)} / {say.total(side.denominator)}" for side in (row.control_totals, row.totals)]


def _scorecard(analysis: Analysis, experiment: Experiment) -> Content:
    tables = []
    for decision in best_first(experiment):
        header, *rows = scorecard(analysis, experiment, decision.variant)
        sums = [_sums(row) for _, row in ordered(experiment, decision.variant)]
        joined = [cells + more for cells, more in zip(rows, sums, strict=True)]
        whole_header = [*header, "control's sums", "variant's sums"]
        goals = sum(not entry.describes for entry, _ in ordered(experiment, decision.variant))
        tables.append(Table([whole_header, *joined[:goals]], brief=len(header)))
        if joined[goals:]:
            tables.append(Table([whole_header, *joined[goals:]], DESCRIBING, brief=len(header)))
    sentences = [f"Decided by the {experiment.method}.", *level_notes(analysis, experiment)]
    sentences += filter(None, [adjustment_note(experiment)])
    notes = [" ".join([*sentences, *explanations(experiment), *say.population(experiment)])]
    if experiment.left_out:
        notes.append(f"Left out, with reasons in the notes: {', '.join(map(label_of, experiment.left_out))}.")
    return Content(tables=tables, notes=notes)


def _alignment(_: Analysis, experiment: Experiment) -> Content:
    return Content(
        [
            Finding(
                alignment.verdict.capitalize(),
                f"offline and online, {alignment.variant}",
                alignment.reason,
                alignment.verdict,
            )
            for alignment in experiment.alignment
        ]
    )


def _compared(
    analysis: Analysis, experiment: Experiment, rows: list[OfflineRow], note: str = "", judged: bool = True
) -> Content:
    if not rows:
        return Content()
    cells = [
        [
            row.name,
            row.variant,
            say.number(row.control_value, 4),
            say.number(row.value, 4),
            say.lift(row.lift),
            say.lifts(row.lift_interval),
            say.tone(row, row.good, analysis.alpha, judged),
        ]
        for row in rows
    ]
    header = ["metric", "variant", experiment.control, "value", "lift", "interval", "reading"]
    return Content(tables=[Table([header, *cells])], notes=[note] if note else [])


def _offline(analysis: Analysis, experiment: Experiment) -> Content:
    return _compared(analysis, experiment, experiment.offline, " ".join(rankers.about_the_log(experiment.offline)))


def _served(analysis: Analysis, experiment: Experiment) -> Content:
    note = (
        "These score the lists that users saw, with their clicks as the truth. They are no offline test, since people"
        " click what is on top. Their intervals are for a single look."
    )
    return _compared(analysis, experiment, experiment.served, note, not experiment.invalid)


def _days(analysis: Analysis, experiment: Experiment) -> Content:
    tables = []
    for series in (series for series in experiment.series if series.metric in experiment.leading_metrics):
        rows = [["day of entry" if series.by == "entry" else "day", "lift that day", "lift so far", "interval so far"]]
        for day in series.days:
            lift_so_far, interval_so_far = day.so_far
            rows.append([day.day, say.lift(day.lift), say.lift(lift_so_far), say.lifts(interval_so_far)])
        metric = experiment.definition(series.metric)
        tables.append(Table(rows, f"{metric.label} of {series.variant}"))
        if weeks := week_lines(analysis, experiment, metric, series.variant):
            header = ["days", experiment.control, series.variant, "lift", "interval", "reading"]
            tables.append(Table([header, *map(line_cells, weeks)], f"{metric.label} of {series.variant}, by week"))
    return Content(tables=tables, notes=[WEEKS] if tables and experiment.stretches else [])


def _segment(analysis: Analysis, experiment: Experiment, segment: Segment) -> Table:
    metric = experiment.definition(segment.metric)
    rows = [
        [
            say.level_name(segment.name, level.level),
            say.value(level.control_value, metric.unit, analysis.currency),
            say.value(level.value, metric.unit, analysis.currency),
            say.lift(level.lift),
            say.lifts(level.lift_interval),
            say.tone(level, metric.good, analysis.alpha, experiment.is_judged(segment.variant)),
        ]
        for level in segment.levels
    ]
    header = [segment.name, experiment.control, segment.variant, "lift", "interval", "reading"]
    differ = say.lifts_differ(segment.adjusted_p_value, analysis.alpha)
    return Table([header, *rows], f"{say.segment_title(segment, metric)}. {differ}")


def _leading_segments(experiment: Experiment) -> list[Segment]:
    return [segment for segment in experiment.segments if segment.metric in experiment.leading_metrics]


def _segments(analysis: Analysis, experiment: Experiment) -> Content:
    tables = [_segment(analysis, experiment, segment) for segment in _leading_segments(experiment)]
    note = (
        "Segments are for exploring, and do not decide. Values are unadjusted, and intervals are for a single look."
        " A reading allows for the number of groups tested (Benjamini-Hochberg), so it can be unclear although its"
        " interval leaves out zero."
    )
    return Content(tables=tables, notes=[note] if tables else [])


def _segment_lines(analysis: Analysis, experiment: Experiment) -> Content:
    """The primary metric's segments, and a guardrail's where its lifts differ."""

    def named(segment: Segment, level: SegmentEffect) -> str:
        return f"{say.level_name(segment.name, level.level)} {say.lift(level.lift)}"

    return Content(
        notes=[
            f"{say.segment_title(segment, experiment.definition(segment.metric))}:"
            f" {listing((named(segment, level) for level in segment.levels), 8)}."
            f" {say.lifts_differ(segment.adjusted_p_value, analysis.alpha)}"
            for segment in _leading_segments(experiment)
            if segment.metric == experiment.primary
            or (segment.adjusted_p_value is not None and segment.adjusted_p_value <= analysis.alpha)
        ]
    )


def _definitions(analysis: Analysis, experiment: Experiment) -> Content:
    texts = {entry.label: f"{entry.text} {say.DIRECTIONS[entry.good]}" for entry in experiment.definitions}
    texts |= {row.name: meaning(row) for row in (*experiment.offline, *experiment.served)}
    return Content(tables=[Table([["metric", "definition"], *map(list, texts.items())])])


def _checks(_: Analysis, experiment: Experiment) -> Content:
    rows = [[check.status, check.name.replace("_", " "), check.message] for check in experiment.checks]
    return Content(tables=[Table([["Status", "Check", "Finding"], *rows])])


def _idle_doubts(_: Analysis, experiment: Experiment) -> Content:
    rows = [
        [
            DOUBTS[doubt.name][0],
            listing(f"{count:,} in {variant}" for variant, count in doubt.counts.items()),
            f"{experiment.definition(doubt.metric).label} of {doubt.variant}",
            say.lift(doubt.lift),
            f"{DOUBTS[doubt.name][1]}: {say.lift(doubt.other_lift)}",
        ]
        for doubt in experiment.doubts
        if not doubt.matters
    ]
    header = ["doubt", "how many", "metric most affected", "its lift", "lift if treated the other way"]
    note = "These could be counted another way. The verdict is the same either way, although a lift may move."
    return Content(tables=[Table([header, *rows])], notes=[note]) if rows else Content()


def _notes(_: Analysis, experiment: Experiment) -> Content:
    rows = [[label_of(name), reason] for name, reason in experiment.left_out.items()]
    return Content(tables=[Table([["Left out", "Why"], *rows])] if rows else [], notes=experiment.notices)


SECTIONS = (
    Section("Record", record.section, SUMMARY, verbose=True, template="record"),
    Section("Verdict", _verdicts, SUMMARY, verbose=True, template="verdict"),
    Section("Warnings", _warnings, SUMMARY, verbose=True, template="warnings"),
    Section("Scorecard", _scorecard, "All metrics", verbose=True, template="scorecard"),
    Section("Offline and online", _alignment, "All metrics", verbose=True, template="scorecard"),
    Section("Offline", _offline, "All metrics", template="scorecard"),
    Section("Lists as served", _served, "All metrics", template="scorecard"),
    Section("Replay against the experiment", rankers.replays, "Offline checks", verbose=True),
    Section("Users by their offline gain", rankers.gain_groups, "Offline checks"),
    Section("Why", causes.why, SUMMARY, verbose=True, template="summary"),
    Section("Worth", worth.section, "All metrics", verbose=True),
    Section("Chosen and automatic plays", market.starts, "Breakdowns", verbose=True),
    Section("Creators", market.creators, "Breakdowns", verbose=True),
    Section("Pinned questions", slices.pinned, "Pinned questions", verbose=True, template="pinned"),
    Section("Days", _days, "Over time", template="days", is_drawn=lambda experiment: bool(experiment.series)),
    Section("Variants against each other", designs.comparisons, "Design", verbose=True),
    Section("Phases", designs.phases, "Design", verbose=True),
    Section("Everyone who was assigned", designs.trigger, "Design", verbose=True),
    Section("Two changes together", designs.factorials, "Design"),
    Section("Holdout", designs.holdout, "Design", verbose=True),
    Section("Breakdowns", causes.breakdowns, "Breakdowns"),
    Section("Revenue", causes.revenue, "Breakdowns"),
    Section("Funnels", causes.funnels, "Breakdowns"),
    Section("Segments", _segments, "Segments", template="segments", is_drawn=lambda one: bool(one.segments)),
    Section("Segments in brief", _segment_lines, "Segments", verbose=True, only_verbose=True),
    Section("Calibration", rankers.calibration, "Offline checks", template="calibration"),
    Section("Pictures", lambda *_: Content(), "Pictures", template="pictures", is_drawn=_has_curves),
    Section("Definitions", _definitions, "Methods", template="definitions"),
    Section("Health checks", _checks, "Checks", template="checks"),
    Section("Checked, and changes nothing", _idle_doubts, "Checks"),
    Section("Notes", _notes, "Checks"),
)


def sections(analysis: Analysis, experiment: Experiment) -> list[tuple[Section, Content]]:
    return [(section, section.content(analysis, experiment)) for section in SECTIONS if not section.only_verbose]
