"""`abkit decide`: add a decision to a history, beside the verdict of its day."""

import getpass
import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec

from abkit.clock import local, micros
from abkit.commands.history import load_history
from abkit.commands.history_folder import RESULT, Memory, locked, read_memory
from abkit.commands.inputs import find_config
from abkit.commands.overwrites import Guard
from abkit.commands.permissions import explaining_permissions
from abkit.commands.publishing import publish
from abkit.errors import InputError, suggestion
from abkit.history.shipping import treatments_of
from abkit.output import DECISIONS, write_files
from abkit.report.board import Entry
from abkit.results.analysis import Experiment
from abkit.results.decisions import Estimate, Outcome, TeamDecision, estimates_of, misfit, read_decisions, to_line
from abkit.results.state import State, intact_files, read_state

# With this, git keeps the lines that two branches have added.
ATTRIBUTES = f"{DECISIONS} merge=union\n"


@dataclass(frozen=True)
class _Subject:
    """An experiment as the history has it: its `latest` result, the one of the decision's day, and today's labels."""

    treatments: list[str]
    latest: Experiment | None
    estimates: list[Estimate]
    last_day: str | None
    labels: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_simple(self) -> bool:
        return len(self.treatments) == 1


@explaining_permissions()
def decide(
    history: Path, name: str, outcome: Outcome, variant: str | None, reason: str, by: str | None, day: date | None
) -> tuple[TeamDecision, list[str]]:
    """Return the decision as it was recorded, and any advice."""
    if not history.is_dir():
        raise InputError(f"{history}: is no folder. Give the folder of the history, such as the --out of abkit weekly.")
    if not reason.strip():
        raise InputError("--reason is empty. Say why, for whoever reads this in a year.")
    with locked(history):
        state = read_state(history)
        memory = read_memory(history, state.unfinished)
        day = day or _today(memory)
        is_weekly = bool(memory.board.entries)
        subject = _on_the_board(history, memory, name, day) if is_weekly else _among_past_ones(history, name)
        decision = TeamDecision(
            date=day,
            experiment=name,
            outcome=outcome,
            variant=variant or (subject.treatments[0] if outcome == "shipped" and subject.is_simple else None),
            by=_as_text(_login() if by is None else by),
            reason=_as_text(reason),
            verdicts=subject.estimates,
            last_day=date.fromisoformat(subject.last_day) if subject.last_day else None,
            labels_seen=subject.labels,
            recorded=_after(memory.decisions),
        )
        _refuse_misfit(decision, subject)
        _append(history, decision)
        notes = _republish(history, memory, state) if is_weekly else []
    return decision, notes + _against_the_verdict(decision) + _next_step(decision, subject)


def _against_the_verdict(decision: TeamDecision) -> list[str]:
    """It may be meant, or a slip between two names that look alike."""
    labels = [estimate.label for estimate in decision.verdicts if estimate.variant == decision.variant]
    if decision.outcome != "shipped" or not labels or labels[0] in ("Ship", "Clear"):
        return []
    return [f"The verdict on {decision.variant} was {labels[0]}. If you did not mean to ship it, run decide again."]


def _next_step(decision: TeamDecision, subject: _Subject) -> list[str]:
    """A rollout, or a variant that gets no more users, would break the split of a running experiment."""
    result = subject.latest
    if not result or not result.running:
        return []
    if decision.outcome == "shipped" or not decision.variant or subject.is_simple:
        return ["This experiment has no end yet. Set its end in abkit.toml, or later rows will change its result."]
    others = [variant.name for variant in result.variants if variant.name != decision.variant]
    listed = json.dumps(others, ensure_ascii=False)
    return [f"If {decision.variant} gets no more users, add variants = {listed} to the experiment's settings."]


def _today(memory: Memory) -> date:
    zones = [analysis.settings.get("time_zone", "UTC") for analysis in memory.weeks.values()]
    return local(micros(datetime.now(UTC)), zones[-1] if zones else "UTC").date()


def _after(earlier: Collection[TeamDecision]) -> datetime:
    """Now, unless another's clock was ahead: a correction must come after what it corrects."""
    now = datetime.now(UTC).replace(microsecond=0)
    return max([now, *(decision.recorded for decision in earlier if decision.recorded)])


def _login() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return ""


def _as_text(text: str) -> str:
    """A shell may hand over bytes that are no text."""
    return text.strip().encode(errors="replace").decode()


def _refuse_unknown(history: Path, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InputError(f"{history}: has no experiment '{name}'. {suggestion(name, known)}")


def _on_the_board(history: Path, memory: Memory, name: str, day: date) -> _Subject:
    entries = {entry.name: entry for entry in memory.board.entries}
    _refuse_unknown(history, name, entries)
    entry = entries[name]
    then = entry.course.on(day) if entry.course else None
    if entry.early and entry.is_early and (entry.early.last_day or "") <= day.isoformat():
        then = entry.early
    estimates = estimates_of(then) if then else []
    labels = _labels_shown(entry)
    is_same = labels == {estimate.variant: [estimate.label] for estimate in estimates}
    last_day = then.last_day if then else None
    return _Subject(entry.treatments, entry.newest, estimates, last_day, {} if is_same else labels)


def _labels_shown(entry: Entry) -> dict[str, list[str]]:
    """The latest week's, and the unfinished week's where the board shows that."""
    labels: dict[str, list[str]] = {}
    for result in filter(None, [entry.course.latest if entry.course else None, entry.result]):
        for verdict in result.decisions:
            labels[verdict.variant] = [*dict.fromkeys([*labels.get(verdict.variant, []), verdict.label])]
    return labels


def _among_past_ones(folder: Path, name: str) -> _Subject:
    """In a history of single results, sheets or totals."""
    history = load_history(folder, find_config(None, [folder]))
    treatments = treatments_of(history)
    _refuse_unknown(folder, name, treatments)
    if (result := history.results.get(name)) and result.decisions:
        return _Subject(treatments[name], result, estimates_of(result), result.last_day)
    primary = history.primary(None)
    estimates = [
        Estimate(variant, "Clear" if lift.is_clear else "Unclear", primary, lift.value, lift.interval)
        for (experiment, variant), lift in history.lifts["online"][primary].items()
        if experiment == name
    ]
    return _Subject(treatments[name], result, estimates, None)


def _refuse_misfit(decision: TeamDecision, subject: _Subject) -> None:
    result = subject.latest
    if result and decision.variant == result.control:
        raise InputError(f"--variant: {result.control} is the control. To keep it, record stopped, with no --variant.")
    if problem := misfit(decision, subject.treatments):
        raise InputError(f"--variant: {problem}")
    if result and result.first_day and decision.date.isoformat() < result.first_day:
        raise InputError(f"--date: {decision.experiment} began only on {result.first_day}. Check the date.")


def _append(history: Path, decision: TeamDecision) -> None:
    """The file is replaced whole, so that a kill leaves no half of a line."""
    path, attributes = history / DECISIONS, history / ".gitattributes"
    before = path.read_bytes() if path.exists() else b""
    separator = b"\n" if before and not before.endswith(b"\n") else b""
    contents: dict[Path, str | bytes] = {path: before + separator + to_line(decision)}
    if not attributes.exists() and not attributes.is_symlink():
        contents[attributes] = ATTRIBUTES
    write_files(contents)


def _republish(history: Path, memory: Memory, state: State) -> list[str]:
    """A result that has been tampered with stays due for the next weekly run."""
    intact = intact_files(history, state)
    if {*state.files, *(f"{week}/{RESULT}" for week in memory.weeks)} - intact:
        sound = {week: mark for week, mark in state.weeks.items() if f"{week}/{RESULT}" in intact}
        state = msgspec.structs.replace(state, inputs="", weeks=sound)
    try:
        decided = replace(memory, decisions=read_decisions(history / DECISIONS))
        return [*publish(history, decided, (), state, Guard()).notes]
    except InputError as error:
        return [f"The decision is recorded, but the pages are not up to date. {error}"]
