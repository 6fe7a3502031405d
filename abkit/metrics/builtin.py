"""Read the built-in metrics from sql/metrics.toml."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any

from abkit.clock import DAY
from abkit.config.settings import Definitions
from abkit.model.metric import Fact, Metric, Term
from abkit.model.summary import FUNNEL
from abkit.packaged import read_file
from abkit.quoting import literal

RESPONSES = FUNNEL[1:]
# A condition on a row of `events`. The views `sessions` and `user_days` have it too.
SIGN_OF_USER = "event NOT IN ('assignment', 'profile', 'refund')"
SIDES = ("numerator", "denominator", "history")
# The furthest point, or the share watched where that is less by more than rounding.
COVERED = "CASE WHEN seconds + 0.001 < watch_pct * duration / 100 THEN 100 * seconds / duration ELSE watch_pct END"
PLAIN_KEYS = ("unit", "good", "spread", "sample", "credited", "played", "describes")


@cache
def _entries() -> dict[str, Any]:
    return tomllib.loads(read_file("metrics.toml"))


def counts() -> dict[str, Fact]:
    """The facts that are kept for every log, by the kind of event that they count."""
    return {kind: Fact(**entry) for kind, entry in _entries()["counts"].items()}


def part_facts() -> dict[str, Fact]:
    return {name: Fact(**entry) for name, entry in _entries()["parts"].items()}


def linked_events(filled: dict[str, Counter[str]]) -> set[str]:
    """The responses that share an item or impression id with impressions, and so can be credited to them."""
    shown = filled.get("impression", Counter())
    return {
        event
        for event in RESPONSES
        if any(shown[name] and filled.get(event, Counter())[name] for name in ("item_id", "impression_id"))
    }


def builtin_metrics(rules: Definitions, linked: Collection[str] = RESPONSES, shows_skips: bool = False) -> list[Metric]:
    """In a log that `shows_skips`, a play may reach a point without having covered the way there."""
    entries = [_applicable(entry, rules, linked) for entry in _entries()["metric"]]
    credit = "{} is credited to the impression that it names, or else to the user's latest of that item within {}."
    windows = {
        "clicks": credit.format(
            "A click or watch", f"{rules.click_window_hours:g} hour{'s' * (rules.click_window_hours != 1)}"
        ),
        "purchases": credit.format(
            "A purchase", f"{rules.purchase_window_days:g} day{'s' * (rules.purchase_window_days != 1)}"
        ),
    }
    depths = {"long_pct": f"{rules.long_watch_pct:g}", "complete_pct": f"{rules.complete_pct:g}"}
    depths |= {"long_value": literal(rules.long_watch_pct), "complete_value": literal(rules.complete_pct)}
    depths["depth"] = COVERED if shows_skips else "watch_pct"
    return [
        _metric(entry, {**values, **windows, **depths}, usual)
        for entry in entries
        for values, usual in _each(entry.get("each"), rules)
    ]


def _applicable(entry: dict[str, Any], rules: Definitions, linked: Collection[str]) -> dict[str, Any]:
    """The entry, changed by each `instead` whose settings hold, and of whose `unlinked` events one is."""
    merged = dict(entry)
    for change in entry.get("instead", ()):
        chosen = all(getattr(rules, name) == value for name, value in change.get("when", {}).items())
        if chosen and ("unlinked" not in change or any(event not in linked for event in change["unlinked"])):
            merged |= {key: merged[key] | value if key in SIDES else value for key, value in change.items()}
    return merged


def _each(setting: str | None, rules: Definitions) -> Iterator[tuple[Mapping[str, object], bool]]:
    """The values for an entry's braces, and whether they are the ones that get its default role."""
    if setting == "retention_days":
        yield from (({"n": day, "next": day + 1}, day == 7) for day in sorted(set(rules.retention_days)))
    elif setting == "long_watch_pct":
        yield {"n": f"{rules.long_watch_pct:g}", "value": literal(rules.long_watch_pct), "suffix": "", "at": ""}, True
        for pct in dict.fromkeys(rules.other_long_watch_pcts):
            yield {"n": pct, "value": pct, "suffix": f"_{pct}", "at": f" at {pct}%"}, False
    else:
        yield {}, True


def _metric(entry: dict[str, Any], values: Mapping[str, object], usual: bool) -> Metric:
    def term(side: dict[str, Any]) -> Term:
        name, sql = side["name"].format(**values), side.get("sql", "").format(**values) or None
        kept = next((fact for fact in counts().values() if fact.name == name), None)
        return Term(
            side["label"], kept or Fact(name, side["over"], sql, side.get("whole", True)), side.get("any", False)
        )

    fields: dict[str, Any] = {key: entry[key].format(**values) for key in ("name", "label", "text")}
    fields |= {key: term(entry[key]) for key in SIDES if key in entry}
    fields |= {key: entry[key] for key in PLAIN_KEYS if key in entry}
    fields |= {"only_with": tuple(entry.get("only_with", ())), "bands": tuple(map(term, entry.get("bands", ())))}
    follow = int(str(entry["follow_days"]).format(**values)) * DAY if "follow_days" in entry else None
    fields |= {"day_from_us": follow - DAY} if follow and entry.get("each") == "retention_days" else {}
    role = tuple(entry.get("role", ())) if usual else ()
    return Metric(role=role, needs=tuple(entry.get("needs", ())), follow_us=follow, **fields)
