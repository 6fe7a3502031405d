"""Sort a history's experiments by what they need: a decision, a repair, or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from abkit.output import DECISIONS
from abkit.report import wording as say
from abkit.report.weeks import Course, courses, is_idle, last_row, span
from abkit.results.analysis import UNLIKELY_TO_DECIDE, Analysis, Decision, Experiment, MetricRow, Record
from abkit.results.decisions import TeamDecision, mistakes, standing
from abkit.results.unfinished import Unfinished

Group = Literal["to_decide", "broken", "running", "planned", "finished"]
TITLES: dict[Group, str] = {
    "to_decide": "Needs a decision",
    "broken": "Broken",
    "running": "Running",
    "planned": "Planned",
    "finished": "Finished",
}
KEEP_RUNNING = "Keep running"
# The standard errors of p = 0.001, the boundary for early looks of Haybittle (1971) and Peto and others (1976).
ALARM_ERRORS = 3.29


@dataclass(frozen=True)
class Entry:
    """An experiment on the board. `early` is its result in the unfinished week, and `refusal` why it has no result.

    `as_of` is the last day that the board knows of.
    """

    name: str
    as_of: date
    record: Record = field(default_factory=Record)
    course: Course | None = None
    early: Experiment | None = None
    refusal: str = ""
    decisions: Sequence[TeamDecision] = ()

    @property
    def newest(self) -> Experiment | None:
        return self.early or (self.course.latest if self.course else None)

    @property
    def treatments(self) -> list[str]:
        return [verdict.variant for verdict in self.newest.decisions] if self.newest else []

    @cached_property
    def standing(self) -> dict[str, TeamDecision]:
        return standing(self.decisions, self.treatments, self.newest.first_day if self.newest else None)

    @cached_property
    def alarms(self) -> list[Decision]:
        """The verdicts of the unfinished week that cannot wait for its end, and that the last week did not have."""
        if not self.early:
            return []
        known = {(one.variant, one.verdict) for one in self.course.latest.decisions} if self.course else set()
        return [
            verdict
            for verdict in self.early.decisions
            if _is_urgent(verdict, self.early)
            and (verdict.variant, verdict.verdict) not in known
            and (verdict.variant not in self.standing or self._harms_a_launch(verdict))
        ]

    def _harms_a_launch(self, verdict: Decision) -> bool:
        """Once it is decided, its split may change and its rows may stop. But harm in what was shipped is news."""
        return self.is_shipped(verdict.variant) and verdict.verdict == "do_not_ship" and self.has_changed(verdict)

    def is_shipped(self, variant: str) -> bool:
        return variant in self.standing and self.standing[variant].outcome_for(variant) == "shipped"

    @property
    def is_early(self) -> bool:
        return bool(self.early and (self.alarms or not self.course))

    @property
    def result(self) -> Experiment | None:
        """The one that the board shows."""
        return self.early if self.is_early or not self.course else self.course.latest

    @cached_property
    def open(self) -> list[Decision]:
        """The verdicts that no decision has answered. In the unfinished week, only alarms count as verdicts."""
        weekly = {verdict.variant: verdict for verdict in self.course.latest.decisions} if self.course else {}
        verdicts = weekly | {verdict.variant: verdict for verdict in self.alarms}
        return [one for one in verdicts.values() if one.variant not in self.standing or self.has_changed(one)]

    def source_of(self, verdict: Decision) -> Experiment:
        """The result that has this open verdict."""
        result = self.early if verdict in self.alarms or not self.course else self.course.latest
        assert result
        return result

    def label_then(self, variant: str) -> str | None:
        """On the day of its decision. One that was written by hand may not say."""
        decision = self.standing[variant]
        if estimate := decision.estimate(variant):
            return estimate.label
        result = self.course.on(decision.date) if self.course else None
        return next((one.label for one in result.decisions if one.variant == variant), None) if result else None

    def has_changed(self, verdict: Decision) -> bool:
        """Whether a variant that was decided has a label that the team did not see."""
        if not (decision := self.standing.get(verdict.variant)):
            return False
        seen = decision.labels_seen.get(verdict.variant) or [self.label_then(verdict.variant) or KEEP_RUNNING]
        # A forecast of the wait is no new result.
        seen, label = [*map(_without_forecast, seen)], _without_forecast(verdict.label)
        # To end a test that showed nothing changes its label, and not what it showed.
        is_dropped = not self.is_shipped(verdict.variant) and KEEP_RUNNING in seen
        return label not in seen and not (is_dropped and verdict.verdict == "no_difference")

    @property
    def calls(self) -> list[Decision]:
        """The verdicts that call for a decision."""
        valid = [verdict for verdict in self.open if verdict.verdict != "invalid"]
        return [verdict for verdict in valid if verdict.verdict != "keep_running" or self.has_changed(verdict)]

    @property
    def is_hopeless(self) -> bool:
        return bool(self.open) and all(verdict.outlook and verdict.outlook.is_hopeless for verdict in self.open)

    @property
    def idle_since(self) -> date | None:
        return last_row(self.newest) if self.newest and is_idle(self.newest, self.as_of) else None

    @property
    def title(self) -> str:
        return TITLES[self.group]

    @cached_property
    def group(self) -> Group:
        if not self.newest:
            return "finished" if self.decisions else "broken" if self.refusal else "planned"
        if not self.open and self.standing.keys() >= {*self.treatments}:
            return "finished"
        if self.refusal or any(verdict.verdict == "invalid" for verdict in self.open):
            return "broken"
        if self.calls:
            return "to_decide"
        if self.idle_since:
            return "broken"
        return "to_decide" if self.is_hopeless else "running"


def _without_forecast(label: str) -> str:
    return KEEP_RUNNING if label == UNLIKELY_TO_DECIDE else label


def _is_urgent(verdict: Decision, result: Experiment) -> bool:
    """Harm or a fault. A doubt that tips a label comes and goes from day to day, so it waits for the week's end."""
    if verdict.verdict == "invalid":
        has_failed = any(check.status == "fail" for check in result.checks)
        return has_failed or not any(doubt.matters for doubt in result.doubts)
    return is_alarming(verdict, result)


def harmed(result: Experiment, variant: str) -> list[MetricRow]:
    """The metrics that decide, and are clearly worse."""
    rows = [row for row in result.metrics if row.variant == variant and row.name in result.leading_metrics]
    return [row for row in rows if say.tone(row.reading, result.definition(row.name).good, 0) == "worse"]


def is_alarming(verdict: Decision, result: Experiment) -> bool:
    """A verdict spends all of alpha on each of several metrics, and maybe on weekly looks. An alarm must ask more."""
    readings = [row.reading for row in harmed(result, verdict.variant)]
    return verdict.verdict == "do_not_ship" and any(
        abs(reading.difference or 0) >= ALARM_ERRORS * (reading.standard_error or 0) for reading in readings
    )


@dataclass(frozen=True)
class Board:
    """`week` is the latest finished one. `stopped_on` is the logs' last day, if they should have gone on.

    `unchecked` says why the unfinished week could not be analysed, and `mistakes` which decisions do not count.
    """

    week: str | None
    entries: list[Entry]
    stopped_on: str | None
    unchecked: str
    mistakes: list[str]

    @property
    def groups(self) -> dict[Group, list[Entry]]:
        """The finished ones come latest first."""
        groups = {group: [entry for entry in self.entries if entry.group == group] for group in TITLES}
        groups["finished"].sort(key=lambda entry: max(decision.date for decision in entry.decisions), reverse=True)
        return groups


def board_of(
    weeks: Mapping[str, Analysis],
    records: Mapping[str, Record],
    decisions: Sequence[TeamDecision],
    unfinished: Unfinished,
) -> Board:
    week = max(weeks, default=None)
    as_of = span(week)[1] if week else date.min
    if unfinished.last_day:
        as_of = max(as_of, date.fromisoformat(unfinished.last_day))
    by_name = courses(weeks)
    early = {result.name: result for result in unfinished.experiments}
    refusals = _refusals(weeks, unfinished)
    entries = [
        Entry(
            name,
            as_of,
            records.get(name, Record()),
            by_name.get(name),
            early.get(name),
            refusals.get(name, ""),
            [decision for decision in decisions if decision.experiment == name],
        )
        for name in sorted({*by_name, *early, *refusals, *records})
    ]
    awaits_rows = any(entry.newest and entry.newest.running and entry.group != "finished" for entry in entries)
    known = {entry.name: entry.treatments for entry in entries}
    stopped_on = unfinished.last_day if unfinished.late and awaits_rows else None
    return Board(week, entries, stopped_on, unfinished.fault, mistakes(decisions, known, DECISIONS))


def board_then(week: str, weeks: Mapping[str, Analysis], today: Board) -> Board:
    """As it was at the end of an earlier week, less what was only planned."""
    _, sunday = span(week)
    so_far = {name: analysis for name, analysis in weeks.items() if name <= week}
    begun = {name for analysis in so_far.values() for name in analysis.names}
    records, decisions = {}, []
    for entry in (entry for entry in today.entries if entry.name in begun):
        amendments = [amendment for amendment in entry.record.amendments if amendment.date <= sunday.isoformat()]
        records[entry.name] = replace(entry.record, amendments=amendments)
        decisions += [replace(decision, labels_seen={}) for decision in entry.decisions if decision.date <= sunday]
    return board_of(so_far, records, decisions, Unfinished())


def _refusals(weeks: Mapping[str, Analysis], unfinished: Unfinished) -> dict[str, str]:
    """Why experiments could not be analysed, the last time that they had rows."""
    refusals: dict[str, str] = {}
    analyses: list[Analysis | Unfinished] = [*weeks.values(), unfinished]
    for analysis in analyses:
        analysed = {result.name for result in analysis.experiments}
        refusals = {name: reason for name, reason in refusals.items() if name not in analysed}
        refusals |= {entry.name: entry.reason for entry in analysis.not_analysed}
    return refusals
