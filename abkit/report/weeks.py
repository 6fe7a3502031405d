"""An experiment from week to week: its lifts, what changed, and whether its rows still come."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from abkit.report import wording as say
from abkit.results.analysis import STOPPED, Analysis, Change, Experiment, MetricRow, Revision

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


def last_row(experiment: Experiment) -> date | None:
    day = max(experiment.rows_by_day, default=experiment.last_day)
    return date.fromisoformat(day) if day and experiment.running else None


def is_idle(experiment: Experiment, day: date) -> bool:
    """Whether it is running, and had no rows in the seven days up to this one."""
    last = last_row(experiment)
    return last is not None and (day - last).days >= 7


def staleness(experiment: Experiment, week: str) -> list[str]:
    """Unless a check has said so."""
    last = last_row(experiment)
    _, sunday = span(week)
    if any(check.name == STOPPED for check in experiment.checks):
        return []
    if is_idle(experiment, sunday):
        return [f"It has had no rows since {last}. If it is over, set its end date."]
    short = f"The week is cut short: its rows stop on {last}, and the week ends on {sunday}."
    return [short] if last and last < sunday else []


def changes(experiment: Experiment, before: Experiment | None) -> list[str]:
    if not before:
        return ["New this week."]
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
    if added := sum(variant.users for variant in experiment.variants) - sum(
        variant.users for variant in before.variants
    ):
        news.append(f"{added:+,} users.")
    return news or ["No change."]


def _standing(label: str | None, lift: float | None) -> str:
    return f"{label} at {say.lift(lift)}" if label else "absent"


def change_text(change: Change) -> str:
    was = _standing(change.label_before, change.lift_before)
    now = _standing(change.label, change.lift)
    course = f"still {now}" if was == now else f"was {was}, is now {now}"
    return f"{change.experiment}, {change.variant}: {course}."


def revision_text(revision: Revision) -> str:
    if not revision.date:
        return revision.note
    moved = [change_text(change) for change in revision.changes]
    return " ".join([f"{revision.date}: {revision.note}", *(moved or ["No verdict or leading lift changed."])])


def _lift_cells(experiment: Experiment, lead: MetricRow | None) -> list[str]:
    """In the metric and variant of `lead`, which may be another week's row."""
    for row in experiment.metrics:
        if lead and (row.name, row.variant) == (lead.name, lead.variant):
            return [say.lift(row.reading.lift), say.lifts(row.reading.lift_interval)]
    return [say.NONE, say.NONE]


@dataclass(frozen=True)
class Course:
    """One experiment's result in each week that has it. Once it has ended, only weeks that change a label count."""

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

    def on(self, day: date) -> Experiment | None:
        """The result of the last week that was over on this day."""
        over = [result for week, result in self.weeks.items() if span(week)[1] < day]
        return over[-1] if over else None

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
    labels_before, labels = ([decision.label for decision in result.decisions] for result in (before, now))
    return not before.running and not now.running and labels_before == labels


def courses(weeks: Mapping[str, Analysis]) -> dict[str, Course]:
    by_name: dict[str, Course] = {}
    for week, analysis in weeks.items():
        for experiment in analysis.experiments:
            course = by_name.setdefault(experiment.name, Course({}))
            is_repeat = course.weeks and _ended_alike(course.latest, experiment)
            course.weeks[course.week if is_repeat else week] = experiment
    return by_name
