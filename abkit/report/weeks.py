"""What the weekly index and digest say: what needs a decision, what is broken or stale, and what changed."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from abkit.report import wording as say
from abkit.report.sections import SECTIONS
from abkit.results.analysis import STOPPED, Analysis, Change, Experiment, MetricRow, Revision
from abkit.results.weeks import LATE_ROWS, OUT_OF_DATE

KEPT = (LATE_ROWS, OUT_OF_DATE)
MAX_WEEKS = 8


def span(week: str) -> tuple[date, date]:
    monday = date.fromisoformat(week)
    return monday, monday + timedelta(days=6)


def dates(week: str) -> str:
    return " to ".join(map(str, span(week)))


def page_name(experiment: str) -> str:
    """Safe on any file system, and distinct also where names differ only in letter case."""
    words = re.sub(r"[^a-z0-9]+", "-", experiment.lower())[:40].strip("-")
    return f"experiments/{words}-{hashlib.sha256(experiment.encode()).hexdigest()[:8]}.html".replace("/-", "/")


def _last_row(experiment: Experiment) -> date | None:
    day = max(experiment.rows_by_day, default=experiment.last_day)
    return date.fromisoformat(day) if day and experiment.running else None


def is_idle(experiment: Experiment, week: str) -> bool:
    return (_last_row(experiment) or date.max) < span(week)[0]


def staleness(experiment: Experiment, week: str) -> list[str]:
    """Unless a check has said so."""
    last = _last_row(experiment)
    _, sunday = span(week)
    if any(check.name == STOPPED for check in experiment.checks):
        return []
    if is_idle(experiment, week):
        return [f"It has had no rows since {last}. If it is over, set its end date."]
    short = f"The week is cut short: its rows stop on {last}, and the week ends on {sunday}."
    return [short] if last and last < sunday else []


def changes(experiment: Experiment, before: Experiment | None) -> list[str]:
    stale = [check.message for check in experiment.checks if check.name in KEPT]
    if not before:
        return ["New this week.", *stale]
    verdicts = {decision.variant: decision.label for decision in before.decisions}
    news = [
        f"{now.variant} went from {verdicts[now.variant].lower()} to {now.label.lower()}."
        for now in experiment.decisions
        if verdicts.get(now.variant, now.label) != now.label
    ]
    earlier = {(row.name, row.variant): say.lift(row.reading.lift) for row in before.metrics}
    for row in (row for row in experiment.metrics if row.name == experiment.primary):
        if (was := earlier.get((row.name, row.variant))) not in (None, say.lift(row.reading.lift)):
            label = experiment.definition(row.name).label
            news.append(f"The lift of {row.variant} in {label} moved from {was} to {say.lift(row.reading.lift)}.")
    failed = {check.name for check in before.checks if check.status == "fail"}
    news += [
        f"The check {check.name} now fails."
        for check in experiment.checks
        if check.status == "fail" and check.name not in failed
    ]
    news += stale
    if added := sum(variant.users for variant in experiment.variants) - sum(
        variant.users for variant in before.variants
    ):
        news.append(f"{added:+,} users.")
    return news or ["No change."]


def _standing(label: str | None, lift: float | None) -> str:
    return f"{label} at {say.lift(lift)}" if label else "absent"


def _change_text(change: Change) -> str:
    was = _standing(change.label_before, change.lift_before)
    now = _standing(change.label, change.lift)
    course = f"still {now}" if was == now else f"was {was}, is now {now}"
    return f"{change.experiment}, {change.variant}: {course}."


def revision_text(revision: Revision) -> str:
    if not revision.date:
        return revision.note
    moved = [_change_text(change) for change in revision.changes]
    return " ".join([f"{revision.date}: {revision.note}", *(moved or ["No verdict or leading lift changed."])])


def _lift_cells(experiment: Experiment, lead: MetricRow | None) -> list[str]:
    """In the metric and variant of `lead`, which may be another week's row."""
    for row in experiment.metrics:
        if lead and (row.name, row.variant) == (lead.name, lead.variant):
            return [say.lift(row.reading.lift), say.lifts(row.reading.lift_interval)]
    return [say.NONE, say.NONE]


@dataclass(frozen=True)
class Course:
    """One experiment's result in each week that has it. Once it has ended, only weeks that changed it count."""

    weeks: dict[str, Experiment]

    @property
    def week(self) -> str:
        return max(self.weeks)

    @property
    def latest(self) -> Experiment:
        return self.weeks[self.week]

    @property
    def news(self) -> list[str]:
        results = [*self.weeks.values()]
        before = results[-2] if len(results) > 1 else None
        return changes(self.latest, before)

    def lifts(self, last: int = MAX_WEEKS) -> list[list[str]]:
        """In the metric that leads today, each week from the experiment's start."""
        rows = [["variant", "week", "up to", "lift", "interval", "verdict"]]
        for variant in (decision.variant for decision in self.latest.decisions):
            lead = self.latest.lead(variant)
            name = variant
            for week, experiment in [*self.weeks.items()][-last:]:
                cells = _lift_cells(experiment, lead)
                for label in (decision.label for decision in experiment.decisions if decision.variant == variant):
                    rows.append([name, week, experiment.last_day or say.NONE, *cells, label])
                    # Only a variant's first row names it.
                    name = ""
        return rows

    @property
    def metric(self) -> str:
        lead = self.latest.lead(self.latest.decisions[0].variant)
        return self.latest.definition(lead.name).label if lead else ""


def _ended_alike(before: Experiment, now: Experiment) -> bool:
    return not before.running and not now.running and before.decisions == now.decisions


def courses(weeks: Mapping[str, Analysis]) -> dict[str, Course]:
    by_name: dict[str, Course] = {}
    for week, analysis in weeks.items():
        for experiment in analysis.experiments:
            course = by_name.setdefault(experiment.name, Course({}))
            is_repeat = course.weeks and _ended_alike(course.latest, experiment)
            course.weeks[course.week if is_repeat else week] = experiment
    return by_name


@dataclass(frozen=True)
class Board:
    """Each experiment is in one list. `troubles` are by experiment, and under "" those of the logs as a whole."""

    to_decide: list[Course]
    broken: list[Course]
    running: list[Course]
    finished: list[Course]
    troubles: dict[str, list[str]]


def _reversals(weeks: Mapping[str, Analysis], name: str) -> list[str]:
    """Verdicts of the last two weeks that were reported, and have changed since."""
    recent = [*weeks][-2:]
    return [
        f"{week} was revised on {revision.date}: {change.variant} went from {change.label_before} to {change.label}."
        for week, analysis in weeks.items()
        for revision in analysis.revisions
        for change in revision.changes
        if change.experiment == name and change.label_before not in (None, change.label) and week in recent
    ]


def _failures(experiment: Experiment, is_current: bool) -> list[str]:
    return [
        f"Failed check: {check.message}" if check.status == "fail" else check.message
        for check in experiment.checks
        if check.status != "pass" and (is_current or check.name in KEPT)
    ]


def _overall_troubles(week: str, analysis: Analysis, today: date) -> list[str]:
    _, sunday = span(week)
    if (today - sunday).days > 7 and any(experiment.running for experiment in analysis.experiments):
        return [f"No later week has been reported: the logs hold no finished week after {sunday}.", *analysis.warnings]
    return [*analysis.warnings]


def board(weeks: Mapping[str, Analysis], today: date) -> Board:
    week = max(weeks)
    lists = Board([], [], [], [], {})
    for name, course in courses(weeks).items():
        latest = course.latest
        is_current = latest.running or course.week == week
        if troubles := [*_failures(latest, is_current), *staleness(latest, week), *_reversals(weeks, name)]:
            lists.troubles[name] = troubles
        if not is_current:
            lists.finished.append(course)
        elif latest.invalid or is_idle(latest, week):
            lists.broken.append(course)
        elif any(decision.verdict != "keep_running" for decision in latest.decisions):
            lists.to_decide.append(course)
        else:
            lists.running.append(course)
    for entry in weeks[week].not_analysed:
        lists.troubles[entry.name] = [entry.reason]
    if overall := _overall_troubles(week, weeks[week], today):
        lists.troubles[""] = overall
    return lists


def _chat(text: str) -> str:
    """A space of no width keeps text from becoming a tag, a link or a mention, and shows nothing."""
    return re.sub(r"<(?=[^\s\d])|@(?=[^\W\d])|\](?=[(:])|:(?=//)", "\\g<0>\u200b", " ".join(text.split()))


def _digest_entry(week: str, analysis: Analysis, experiment: Experiment, before: Experiment | None) -> list[str]:
    lines = [f"Experiment {experiment.name} ({'running' if experiment.running else 'ended'})"]
    for section in (section for section in SECTIONS if section.headline):
        for finding in section.content(analysis, experiment).findings:
            lines.append(f"- {finding.label}, {finding.subject}: {finding.text} {finding.next_step}")
    lines += [f"- {text}" for text in staleness(experiment, week)]
    lines.append(f"- Since the week before: {' '.join(changes(experiment, before))}")
    return lines


def digest(week: str, analysis: Analysis, week_before: Analysis | None) -> str:
    """Plain text, to paste into chat."""
    earlier = {experiment.name: experiment for experiment in week_before.experiments} if week_before else {}
    lines = [f"Experiments, {week} ({dates(week)})"]
    if analysis.revisions:
        lines.append(revision_text(analysis.revisions[-1]))
    unchanged = []
    for experiment in analysis.experiments:
        before = earlier.get(experiment.name)
        if experiment.running or experiment != before:
            lines += ["", *_digest_entry(week, analysis, experiment, before)]
        else:
            verdicts = "; ".join(f"{decision.label}, {decision.variant}" for decision in experiment.decisions)
            unchanged.append(f"- {experiment.name}: {verdicts}")
    for entry in analysis.not_analysed:
        lines += ["", f"Experiment {entry.name}", f"- Invalid: {entry.reason}"]
    if unchanged:
        lines += ["", "Ended earlier, and unchanged:", *unchanged]
    return "\n".join(map(_chat, lines)) + "\n"
