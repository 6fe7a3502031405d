"""What the index of a history says beside each experiment's verdicts."""

from collections.abc import Iterable, Mapping

from abkit.report import record
from abkit.report.board import Board, Entry
from abkit.report.digest import idle_text, since_decision
from abkit.report.scorecard import best_first
from abkit.report.weeks import staleness
from abkit.results.analysis import STOPPED, Analysis, Decision
from abkit.results.weeks import LATE_ROWS, OUT_OF_DATE


def verdicts(entry: Entry) -> list[Decision]:
    """Those of the latest week, but for any that an alarm has overtaken."""
    weekly = best_first(entry.course.latest) if entry.course else []
    return [*{verdict.variant: verdict for verdict in [*weekly, *entry.alarms]}.values()]


def cautions(entry: Entry) -> list[str]:
    """What someone who decides must know."""
    result = entry.result
    texts = [entry.refusal] if entry.refusal else []
    for verdict in filter(entry.has_changed, entry.open):
        texts.append(f"The label has changed. {since_decision(entry, verdict)}")
    for check in result.checks if result else ():
        if check.status == "fail":
            texts.append(f"Failed check: {check.message}")
        elif check.name in (LATE_ROWS, OUT_OF_DATE):
            texts.append(check.message)
    if entry.idle_since and entry.group != "finished":
        texts.append(idle_text(entry))
    return texts


def notes(entry: Entry, weeks: Mapping[str, Analysis]) -> list[str]:
    """What is routine: warnings, a week that is cut short, and labels of the last two weeks that were revised."""
    if not entry.course or entry.group == "finished":
        return []
    latest = entry.course.latest
    said = (LATE_ROWS, OUT_OF_DATE, *([STOPPED] if entry.idle_since else []))
    warnings = [check.message for check in latest.checks if check.status == "warn" and check.name not in said]
    reversals = [
        f"{week} was revised on {revision.date}: {change.variant} went from {change.label_before} to {change.label}."
        for week in [*weeks][-2:]
        for revision in weeks[week].revisions
        for change in revision.changes
        if change.experiment == entry.name and change.label_before not in (None, change.label)
    ]
    return [*warnings, *([] if entry.idle_since else staleness(latest, max(weeks))), *reversals]


def facets(entry: Entry) -> dict[str, list[str]]:
    """What an experiment can be filtered by."""
    return {"owner": [*filter(None, [entry.record.owner])], "tag": entry.record.tags, "outcome": record.outcomes(entry)}


def words(entry: Entry) -> str:
    """What a search looks in. The advice on a card would match words such as ship in every one."""
    about = entry.record
    decided = [text for decision in entry.decisions for text in (decision.reason, decision.by)]
    written = [about.owner, about.hypothesis, about.description, *about.tags, *about.links]
    return " ".join([entry.name, *entry.treatments, *written, *decided, *record.outcomes(entry)])


def _in_order(values: Iterable[str]) -> list[str]:
    return sorted(set(values), key=lambda value: (value.casefold(), value))


def choices(board: Board) -> dict[str, list[str]]:
    every = [facets(entry) for entry in board.entries]
    options = {name: _in_order(value for one in every for value in one[name]) for name in ("owner", "tag", "outcome")}
    return {name: values for name, values in options.items() if values}
