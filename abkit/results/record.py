"""What a history remembers of each experiment: what the team wrote down, and what it changed after seeing results."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from abkit.config.settings import Config, names
from abkit.errors import InputError, check_format, listing
from abkit.results.analysis import Amendment, Analysis, Data, Experiment, Record
from abkit.results.decisions import estimates_of
from abkit.results.weeks import OUT_OF_DATE

FORMAT = 1
UNSET = "not set"
# Beside guardrails and doubts, the settings that could be chosen to suit a result: its own, and shared ones.
OF_THE_PLAN = (
    *("primary", "start", "end", "planned_users", "looks", "minimum_effect"),
    *("entry_start", "entry_end", "exclude_days", "variants", "trigger"),
)
OF_ALL = (
    *("events.passive", "users.exclude", "users.exclude_where"),
    *("statistics.alpha", "statistics.cuped", "statistics.covariates", "statistics.winsorize"),
)


class Page(Data, frozen=True):
    """`terms` are the settings that could be chosen to suit a result, in words, as the last run had them."""

    record: Record
    terms: dict[str, str] = {}
    has_section: bool = False


class Book(Data, frozen=True):
    format: int = FORMAT
    pages: dict[str, Page] = {}

    @property
    def records(self) -> dict[str, Record]:
        return {name: page.record for name, page in self.pages.items()}


def record_of(config: Config, name: str) -> Record:
    plan = config.plan(name)
    return Record(
        owner=plan.owner or "",
        hypothesis=plan.hypothesis or "",
        description=plan.description or "",
        links=[*names(plan.links or ())],
        tags=[*names(plan.tags or ())],
        start=plan.start,
        end=plan.end,
    )


def with_records(analysis: Analysis, records: Mapping[str, Record], planned: Iterable[str] = ()) -> Analysis:
    waiting = sorted({*planned} - {*analysis.names})
    written = {name: records[name] for name in [*analysis.names, *waiting] if records.get(name, Record()) != Record()}
    return replace(analysis, records=written, planned=waiting)


def read_book(path: Path) -> Book | None:
    try:
        plain = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        check_format(path, plain.get("format", FORMAT), FORMAT)
        return msgspec.convert({"pages": plain["pages"]}, Book)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError, UnicodeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{path}: is no whole record of abkit's ({error}). Restore it, or move it away to have it made again from"
            " the weeks' results."
        ) from None


def book_from(weeks: Mapping[str, Analysis]) -> Book:
    """For a history that has none: what each experiment's latest result was made with."""
    pages = {}
    for analysis in weeks.values():
        for name in analysis.names:
            has_section = name in analysis.settings.get("experiments", {})
            pages[name] = Page(analysis.record(name), _terms(analysis.settings, name), has_section)
    return Book(pages=pages)


def updated(
    book: Book,
    config: Config,
    settings: Mapping[str, Any],
    stored: Mapping[str, Analysis],
    weeks: Mapping[str, Analysis],
    with_rows: Collection[str],
    today: str,
) -> Book:
    """`stored` are the weeks as they had been reported, and `weeks` as they are with today's `settings`."""
    reported = {result.name: (week, result) for week, analysis in stored.items() for result in analysis.experiments}
    pages = {}
    for name in sorted({*with_rows, *config.experiments}):
        before = book.pages.get(name)
        terms = _terms(settings, name)
        amendments = [*before.record.amendments] if before else []
        if before and name in reported:
            week, seen = reported[name]
            now = next((result for result in weeks[week].experiments if result.name == name), seen)
            is_new_run = (config.plan(name).start or "")[:10] > (seen.last_day or "9")
            amendments = [] if is_new_run else amendments + _amendments(before.terms, terms, seen, now, today)
        has_section = name in config.experiments
        # A section that is tidied away leaves its record behind.
        record = before.record if before and before.has_section and not has_section else record_of(config, name)
        had_section = bool(before and before.has_section)
        pages[name] = Page(replace(record, amendments=amendments), terms, has_section or had_section)
    return Book(pages=pages)


def _margins(margins: Mapping[str, float]) -> str:
    texts = [f"{name} (margin {100 * margin:g}%)" if margin else name for name, margin in sorted(margins.items())]
    return listing(texts, 200) or "none"


def _terms(settings: Mapping[str, Any], name: str) -> dict[str, str]:
    plan = settings.get("experiment", {}) | settings.get("experiments", {}).get(name, {})
    terms = {key: _words(plan[key]) for key in OF_THE_PLAN if key in plan}
    if "guardrails" in plan:
        terms["guardrails"] = _margins(plan["guardrails"])
    terms |= {f"doubts.{doubt}": answer for doubt, answer in settings.get("doubts", {}).items()}
    for section, _, key in (setting.partition(".") for setting in OF_ALL):
        if key in settings.get(section, {}):
            terms[f"{section}.{key}"] = _words(settings[section][key])
    return terms


def _words(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {inner}" for name, inner in value.items()]
    return listing(sorted(value), 200) if isinstance(value, list) else str(value)


def _defaults(result: Experiment) -> dict[str, str]:
    """What was in force where nothing was set."""
    guardrails = {entry.name: 0.0 for entry in result.definitions if entry.role == "guardrail"}
    return {"primary": result.primary or UNSET, "guardrails": _margins(guardrails)}


def _amendments(
    before: Mapping[str, str], after: Mapping[str, str], seen: Experiment, now: Experiment, today: str
) -> list[Amendment]:
    """To write a default down changes nothing. Nor does a setting that leaves an ended experiment as it was."""
    moved = (seen.metrics, estimates_of(seen)) != (now.metrics, estimates_of(now))
    if not seen.running and not moved and seen.decisions == now.decisions:
        return []
    is_kept = any(check.name == OUT_OF_DATE for check in now.checks)
    amendments = []
    for setting in sorted({*before, *after}):
        was = before.get(setting) or _defaults(seen).get(setting, UNSET)
        becomes = after.get(setting) or _defaults(now).get(setting, UNSET)
        is_respelt = setting == "primary" and seen.primary == now.primary and not is_kept
        if before.get(setting) != after.get(setting) and was != becomes and not is_respelt:
            amendments.append(Amendment(today, setting, was, becomes, moved))
    return amendments
