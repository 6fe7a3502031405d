"""What the team decided: a file with one line of JSON for each decision, which people may edit and merge."""

import codecs
import datetime as dt
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from abkit.errors import InputError, check_format, listing, suggestion
from abkit.results.analysis import Experiment, Interval

FORMAT = 1
Outcome = Literal["shipped", "stopped", "rerun"]
CONFLICT_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")


class Estimate(Struct, frozen=True, forbid_unknown_fields=True):
    """A variant's verdict, and its lift in the leading metric."""

    variant: str
    label: str
    metric: str | None = None
    lift: float | None = None
    interval: Interval | None = None


class TeamDecision(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`verdicts` are those of its `date`, from the rows up to `last_day`.

    `labels_seen` are each variant's labels when it was `recorded`, if those were others. `line` is where it was read.
    """

    date: dt.date
    experiment: str
    outcome: Outcome
    variant: str | None = None
    by: str = ""
    reason: str
    verdicts: list[Estimate] = []
    last_day: dt.date | None = None
    labels_seen: dict[str, list[str]] = {}
    recorded: Annotated[dt.datetime, Meta(tz=True)] | None = None
    line: int = 0

    def outcome_for(self, variant: str) -> Outcome:
        """To ship one variant is to stop the others."""
        return "stopped" if self.outcome == "shipped" and self.variant not in (None, variant) else self.outcome

    def estimate(self, variant: str) -> Estimate | None:
        return next((estimate for estimate in self.verdicts if estimate.variant == variant), None)

    def knows(self, variant: str) -> bool:
        """Whether the experiment had this variant when the decision was recorded."""
        return bool(self.estimate(variant)) or variant in self.labels_seen


def estimates_of(experiment: Experiment) -> list[Estimate]:
    estimates = []
    for decision in experiment.decisions:
        lead = experiment.lead(decision.variant)
        numbers = (lead.name, lead.reading.lift, lead.reading.lift_interval) if lead else (None, None, None)
        estimates.append(Estimate(decision.variant, decision.label, *numbers))
    return estimates


def to_line(decision: TeamDecision) -> bytes:
    """Each line has its format, since a merge may mix the lines of two releases."""
    plain = {"format": FORMAT} | msgspec.to_builtins(decision)
    return msgspec.json.format(msgspec.json.encode(plain), indent=0) + b"\n"


def read_decisions(path: Path) -> list[TeamDecision]:
    """In the order in which they were recorded. A line with no time of its own comes after all those above it."""
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"{path}: cannot read ({error.strerror}). Check the file's permissions.") from None
    timed = {}
    latest = dt.datetime.min.replace(tzinfo=dt.UTC)
    for number, line in enumerate(map(bytes.strip, content.splitlines()), 1):
        if line and not line.startswith(b"#"):
            decision = _parsed(line, f"{path}, line {number}")
            latest = max(latest, decision.recorded or latest)
            timed[decision.recorded or latest, number] = replace(decision, line=number)
    return [timed[place] for place in sorted(timed)]


def _parsed(line: bytes, where: str) -> TeamDecision:
    if line.startswith(CONFLICT_MARKERS):
        raise InputError(f"{where}: is the marker of a git conflict. Delete the markers, and keep both sides' lines.")
    try:
        plain = msgspec.json.decode(line, type=dict[str, Any])
        check_format(where, plain.pop("format", FORMAT), FORMAT)
        return msgspec.convert(plain | {"outcome": str(plain.get("outcome", "")).lower()}, TeamDecision)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{where}: is no decision ({str(error).replace('$.', '')}). Correct it. A decision is one line, such as"
            ' {"date": "2026-03-09", "experiment": "ranker", "outcome": "stopped", "reason": "No gain"},'
            " whose outcome is shipped, stopped or rerun."
        ) from None


def misfit(decision: TeamDecision, variants: Collection[str]) -> str | None:
    """Why a decision cannot be about an experiment with these variants, which leave out the control."""
    if decision.variant and variants and decision.variant not in variants:
        return f"{decision.experiment} has no treatment '{decision.variant}'. {suggestion(decision.variant, variants)}"
    if decision.outcome == "shipped" and not decision.variant and len(variants) > 1:
        return f"{decision.experiment} has several variants. Name the one that was shipped: {listing(variants)}."
    return None


def mistakes(decisions: Iterable[TeamDecision], known: Mapping[str, Collection[str]], file: str) -> list[str]:
    """The lines that fit no experiment, and so count for nothing. `known` has each experiment's treatments."""
    messages = []
    for decision in decisions:
        name = decision.experiment
        if decision.variant and name in known and decision.knows(decision.variant):
            # The settings may have set that variant aside since.
            continue
        if name not in known:
            problem = f"the history has no experiment '{name}'. {suggestion(name, known)}"
        elif not (problem := misfit(decision, known[name]) or ""):
            continue
        messages.append(f"{file}, line {decision.line}, does not count: {problem}")
    return messages


def standing(
    decisions: Sequence[TeamDecision], variants: Collection[str], first_day: str | None = None
) -> dict[str, TeamDecision]:
    """Of one experiment's decisions, the latest that covers each variant.

    One that was taken before the `first_day` was about an earlier run under the same name.
    """
    latest: dict[str, TeamDecision] = {}
    for decision in decisions:
        is_of_earlier_run = first_day and (decision.last_day or decision.date).isoformat() < first_day
        if is_of_earlier_run or misfit(decision, variants):
            continue
        covers_one = decision.variant and decision.outcome != "shipped"
        latest |= {variant: decision for variant in variants if variant == decision.variant or not covers_one}
    return latest
