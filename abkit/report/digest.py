"""The board in plain text, for chat: the digest, the alerts, and the line that they give an experiment."""

import re
from collections.abc import Iterator, Mapping, Sequence

from abkit.errors import listing
from abkit.report import record
from abkit.report import wording as say
from abkit.report.answers import cautions, held_text
from abkit.report.board import TITLES, Board, Entry, harmed, is_alarming
from abkit.report.weeks import change_text, dates
from abkit.results.analysis import Analysis, Decision, Experiment
from abkit.results.state import Alert
from abkit.results.weeks import LATE_ROWS, OUT_OF_DATE

MAX_VARIANTS, MAX_FINISHED, MAX_NOTES = 2, 10, 3
MAX_NAME, MAX_REASON = 60, 150


def inert(text: str) -> str:
    """One line. A space of no width keeps text from becoming a tag, a link or a mention, and shows nothing."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return re.sub(r"<(?=[^\s\d])|@(?=[^\s\d])|\](?=[(:])|:(?=//)", "\\g<0>\u200b", line)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def _name(text: str, length: int = MAX_NAME) -> str:
    """Long names often differ only at their ends, so the middle is left out."""
    kept = length // 2
    return text if len(text) <= length else f"{text[: kept - 1]}…{text[-kept:]}"


def _named(entry: Entry) -> str:
    owner = f" ({_cut(entry.record.owner, MAX_NAME // 2)})" if entry.record.owner else ""
    return _name(entry.name) + owner


def _first_sentence(text: str) -> str:
    return _cut(re.split(r"(?<=[.?])\s(?=[A-Z])", text)[0], MAX_REASON)


def _harms(result: Experiment, variant: str) -> list[str]:
    rows = [row for row in harmed(result, variant) if row.name != result.primary]
    return [f"guardrail {result.definition(row.name).label} {say.lift(row.reading.lift)}" for row in rows]


def _verdict(entry: Entry, verdict: Decision) -> str:
    """Its label, and the numbers or the fault behind that."""
    result = entry.source_of(verdict)
    text = f"{verdict.label}, {_name(verdict.variant)}"
    if verdict.verdict == "invalid":
        failures = [check.message for check in result.checks if check.status == "fail"]
        text = f"{verdict.label}. {_first_sentence([*failures, verdict.reason][0])}"
    elif (lead := result.lead(verdict.variant)) and lead.reading.lift is not None:
        lift = f"{result.definition(lead.name).label} {say.estimate(lead.reading.lift, lead.reading.lift_interval)}"
        lift += f" {say.triggered(result)}" if result.trigger else ""
        text += f": {', '.join([lift, *_harms(result, verdict.variant)])}."
    else:
        text += "."
    if held := held_text(result, verdict):
        text += f" {held[0].upper()}{held[1:]}."
    if warned := cautions(result, verdict):
        more = f" And {len(warned) - 1} more." if warned[1:] else ""
        return f"{text} Caution: {_cut(warned[0], MAX_REASON)}{more}"
    return f"{text} A guardrail is noisy." if verdict.caveat else text


def since_decision(entry: Entry, verdict: Decision) -> str:
    """For a verdict whose label has changed since its variant was decided."""
    decision, variant = entry.standing[verdict.variant], verdict.variant
    then = entry.label_then(variant) or "not known"
    outcome = decision.outcome_for(variant).replace("rerun", "set to be rerun")
    text = f"When {_name(variant)} was {outcome} on {decision.date}, its verdict was {then}."
    if verdict.verdict != "invalid" or not entry.source_of(verdict).running:
        return text
    if entry.standing.keys() >= {*entry.treatments}:
        return f"{text} If the test is over, set its end to its last day."
    return f"{text} If it gets no more users, list the other variants in the experiment's variants."


def _rank(entry: Entry, verdict: Decision) -> tuple[bool, bool]:
    """The recommended variant first, and then the other launches."""
    return verdict != entry.source_of(verdict).recommended, verdict.label != "Ship"


def _verdicts(entry: Entry, verdicts: Sequence[Decision]) -> str:
    launches_first = sorted(verdicts, key=lambda verdict: _rank(entry, verdict))
    texts = [*dict.fromkeys(_verdict(entry, verdict) for verdict in launches_first)]
    more = [f"And {len(texts) - MAX_VARIANTS} more."] if texts[MAX_VARIANTS:] else []
    early = [f"As of {entry.as_of}."] if any(verdict in entry.alarms for verdict in verdicts) else []
    changed = [since_decision(entry, verdict) for verdict in launches_first if entry.has_changed(verdict)]
    return " ".join([*texts[:MAX_VARIANTS], *more, *early, *changed[:1]])


def idle_text(entry: Entry) -> str:
    return f"It has had no rows since {entry.idle_since}. If it is over, set its end date."


def of_the_logs(board: Board) -> list[Alert]:
    alerts = []
    if board.stopped_on:
        text = f"The logs have stopped: their last row is from {board.stopped_on}."
        alerts.append(Alert("logs stopped", f"{text} If they may lag so long, raise input.delay_days."))
    if board.unchecked:
        alerts.append(Alert("unchecked", f"The unfinished week cannot be checked. {board.unchecked}"))
    return alerts


def _invalid(entry: Entry) -> list[Decision]:
    return [verdict for verdict in entry.open if verdict.verdict == "invalid"]


def _broke_early(entry: Entry) -> bool:
    return any(verdict in entry.alarms for verdict in _invalid(entry))


def _fault(entry: Entry) -> str:
    if entry.refusal:
        return f"Invalid. {_first_sentence(entry.refusal)}"
    return _verdicts(entry, _invalid(entry)) if _invalid(entry) else idle_text(entry)


def _waiting(entry: Entry) -> str:
    if not entry.course:
        return f"Began on {entry.newest and entry.newest.first_day}. Its first week is not over."
    days = [verdict.outlook.date for verdict in entry.open if verdict.outlook and verdict.outlook.date]
    earlier = [verdict for result in [*entry.course.weeks.values()][-2:-1] for verdict in result.decisions]
    faded = [f"It was {one.label} the week before." for one in earlier if one.verdict in ("ship", "do_not_ship")]
    is_simple = len(entry.treatments) == 1
    then = [f"Look again on {min(days)}."] if days else []
    return " ".join([_verdicts(entry, entry.open), *(faded if is_simple else ()), *then])


def status(entry: Entry) -> str:
    if entry.group == "finished":
        decision = [one for one in entry.decisions if record.stands(entry, one)][-1]
        return f"{_name(record.outcome_text(decision), MAX_REASON)} on {decision.date}."
    if entry.group == "planned":
        start = entry.record.start
        if start and start[:10] < entry.as_of.isoformat():
            return f"No rows, though it was to start on {start}."
        return f"From {start}." if start else "No rows yet."
    if entry.group == "broken":
        return _fault(entry)
    if entry.calls:
        return _verdicts(entry, entry.calls)
    return _waiting(entry)


def _amended(entry: Entry) -> str:
    subjects = dict.fromkeys(record.subject(one) for one in entry.record.amendments if record.matters(one))
    return f" Changed after results were seen: {', '.join(subjects)}." if subjects else ""


def line(entry: Entry) -> str:
    return f"{_named(entry)}: {status(entry)}{'' if entry.group == 'finished' else _amended(entry)}"


def counts(board: Board) -> str:
    return ", ".join(f"{len(entries):,} {group.replace('_', ' ')}" for group, entries in board.groups.items()) + "."


def open_lists(groups: Mapping[str, Sequence[str]]) -> list[str]:
    """For the terminal: the names in each list of the index, except the finished experiments."""
    shown = {title: groups.get(group) for group, title in TITLES.items() if group != "finished"}
    return [f"{title}: {listing(names)}" for title, names in shown.items() if names]


def _notes(board: Board, analysis: Analysis) -> list[str]:
    notes = [*board.mistakes]
    if analysis.revisions:
        revision = analysis.revisions[-1]
        relabelled = [change_text(change) for change in revision.changes if change.label_before != change.label]
        notes.append(" ".join([revision.note, *relabelled[:MAX_NOTES]]))
    kept: dict[str, list[str]] = {}
    for result in analysis.experiments:
        for check in (check for check in result.checks if check.name in (LATE_ROWS, OUT_OF_DATE)):
            kept.setdefault(check.message, []).append(result.name)
    notes += [f"{_cut(', '.join(names), MAX_REASON)}: {message}" for message, names in kept.items()]
    more = [f"And {len(notes) - MAX_NOTES} more, which the index has."] if notes[MAX_NOTES:] else []
    return notes[:MAX_NOTES] + more


def digest(board: Board, analysis: Analysis) -> str:
    """`analysis` is that of the board's week."""
    assert board.week
    lines = [f"Experiments, {board.week} ({dates(board.week)})", counts(board)]
    lines += [alert.text for alert in of_the_logs(board)]
    for group, entries in board.groups.items():
        shown = entries[:MAX_FINISHED] if group == "finished" else entries
        if shown:
            lines += ["", TITLES[group], *(f"- {line(entry)}" for entry in shown)]
        if len(shown) < len(entries):
            lines.append(f"- And {len(entries) - len(shown):,} before those.")
    if notes := _notes(board, analysis):
        lines += ["", "Notes", *(f"- {note}" for note in notes)]
    return "\n".join(map(inert, lines)) + "\n"


def _alerts_of(entry: Entry) -> Iterator[Alert]:
    """An experiment that is only unlikely to decide can wait for the digest."""
    if entry.group == "broken":
        kind = "invalid" if entry.refusal or _invalid(entry) else "idle"
        yield Alert(f"{kind}: {entry.name}", f"Broken: {_named(entry)}. {_fault(entry)}", _broke_early(entry))
    for verdict in entry.calls:
        title = "Clear harm" if is_alarming(verdict, entry.source_of(verdict)) else "Ready to decide"
        text = f"{title}: {_named(entry)}. {_verdicts(entry, [verdict])}{_amended(entry)}"
        yield Alert(f"{verdict.label}: {entry.name}, {verdict.variant}", text, verdict in entry.alarms)


def alerts(board: Board) -> list[Alert]:
    """All that stand now, whether or not they have been sent."""
    of_entries = [alert for entry in board.entries for alert in _alerts_of(entry)]
    return [Alert(alert.key, inert(alert.text), alert.early) for alert in of_the_logs(board) + of_entries]


def early_faults(board: Board) -> list[str]:
    """The experiments that have broken since the last finished week."""
    broken = board.groups["broken"]
    return [line(entry) for entry in broken if _broke_early(entry)]
