"""The record in words: what the team wrote down, changed and decided. Also all of it as one table."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from abkit.model.labels import label_of
from abkit.report import wording as say
from abkit.report.board import Board, Entry
from abkit.report.content import Content
from abkit.results.analysis import Amendment, Analysis, Experiment, Record
from abkit.results.decisions import Estimate, TeamDecision, estimates_of

SETTINGS = {
    "primary": "the primary metric",
    "guardrails": "the guardrails",
    "start": "the start",
    "end": "the end",
    "planned_users": "the planned users",
}
RECORD_COLUMNS = (
    *("experiment", "status", "owner", "tags", "hypothesis", "description", "links", "first_day", "last_day"),
    *("variant", "verdict", "metric", "lift", "lift_low", "lift_high"),
    *("decision", "decided_on", "decided_by", "reason"),
    *("verdict_then", "metric_then", "lift_then", "lift_low_then", "lift_high_then"),
    *("all_decisions", "changed_after_results"),
)


def is_web_link(link: str) -> bool:
    """Any other stays text, so that a link cannot run a script."""
    return bool(re.match(r"https?://", link, re.I))


def subject(amendment: Amendment) -> str:
    return SETTINGS.get(amendment.setting, amendment.setting)


def matters(amendment: Amendment) -> bool:
    """A setting of another section is for all experiments at once, so it counts only where it moved a result."""
    return amendment.moved or "." not in amendment.setting


def amendment_text(amendment: Amendment) -> str:
    change = f"{subject(amendment)}, from {amendment.before} to {amendment.after}"
    effect = "" if matters(amendment) else " That moved no result of this experiment."
    return f"Changed on {amendment.date}, after results were first seen: {change}.{effect}"


def facts(record: Record) -> list[str]:
    written = {
        "Owner": record.owner,
        "Hypothesis": record.hypothesis,
        "Description": record.description,
        "Links": ", ".join(record.links),
        "Tags": ", ".join(record.tags),
    }
    return [f"{title}: {text}" for title, text in written.items() if text]


def section(analysis: Analysis, experiment: Experiment) -> Content:
    record = analysis.record(experiment.name)
    return Content(notes=[*facts(record), *map(amendment_text, record.amendments)])


def planned_text(record: Record) -> str:
    dates = [f"{word} {day}" for word, day in (("from", record.start), ("to", record.end)) if day]
    return " ".join(["Planned", *dates]) + ", with no rows in the logs."


def outcome_text(decision: TeamDecision) -> str:
    return " ".join(filter(None, [decision.outcome.capitalize(), decision.variant]))


def _then(estimate: Estimate) -> str:
    verdict = f"{estimate.label} for {estimate.variant}"
    if estimate.lift is None:
        return verdict
    return f"{verdict}, {label_of(estimate.metric or '')} {say.estimate(estimate.lift, estimate.interval)}"


def decision_text(decision: TeamDecision) -> str:
    by = f" by {decision.by}" if decision.by else ""
    return f"{outcome_text(decision)}, decided on {decision.date}{by}: {decision.reason}"


def verdicts_then(decision: TeamDecision) -> str:
    return f"The verdict that day: {'; '.join(map(_then, decision.verdicts))}." if decision.verdicts else ""


def stands(entry: Entry, decision: TeamDecision) -> bool:
    return decision in entry.standing.values() if entry.newest else decision is entry.decisions[-1]


def decide_command(entry: Entry) -> str:
    variant = " --variant NAME" if len(entry.treatments) > 1 else ""
    return f'abkit decide HISTORY {shlex.quote(entry.name)} OUTCOME{variant} --reason "..."'


def outcomes(entry: Entry) -> list[str]:
    """What the index can filter by: the decisions that stand, and the verdicts."""
    decided = [decision.outcome.capitalize() for decision in entry.decisions if stands(entry, decision)]
    labels = [verdict.label for verdict in entry.result.decisions] if entry.result else []
    return [*dict.fromkeys([*(decided or ["Not decided"]), *labels])]


def _cells(estimate: Estimate | None) -> list[Any]:
    if not estimate:
        return [None] * 5
    return [estimate.label, estimate.metric, estimate.lift, *(estimate.interval or (None, None))]


def _rows(entry: Entry) -> Iterator[list[Any]]:
    record, result = entry.record, entry.result
    days = (result.first_day, result.last_day) if result else (record.start, record.end)
    about: list[Any] = [entry.name, entry.title, record.owner, ", ".join(record.tags), record.hypothesis]
    about += [record.description, " ".join(record.links), *days]
    told = ["\n".join(map(decision_text, entry.decisions)), "\n".join(map(amendment_text, record.amendments))]
    estimates = {estimate.variant: estimate for estimate in estimates_of(result)} if result else {}
    for variant in estimates or [""]:
        decision = entry.standing.get(variant) if result else next(reversed(entry.decisions), None)
        decided: list[Any] = [None] * 4
        if decision:
            decided = [decision.outcome_for(variant), decision.date, decision.by, decision.reason]
        then = decision.estimate(variant) if decision else None
        yield [*about, variant, *_cells(estimates.get(variant)), *decided, *_cells(then), *told]


def record_rows(board: Board) -> list[list[Any]]:
    """A row for each experiment and treatment, below the header."""
    return [[*RECORD_COLUMNS], *(row for entry in board.entries for row in _rows(entry))]
