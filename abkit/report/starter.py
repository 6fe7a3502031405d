"""The text of a first abkit.toml: the answers that the logs need, and the usual settings as comments."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from abkit.config.file import typed_settings
from abkit.config.settings import FORMAT, FollowUp
from abkit.results.analysis import IS_NEW, Analysis

ESSENTIAL_COLUMNS = ("timestamp", "user_id", "event", "variant")
EVENTS = ("assignment", "impression", "click", "watch", "purchase", "refund")
OWN_METRIC = (
    "[metrics.early_clicks]",
    'type = "count"',
    "where = \"event = 'click'\"",
    "window_days = 3",
    "cap = 20",
    'good = "up"',
)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def pinned_text(question: FollowUp) -> str:
    return "[[slices]]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in msgspec.to_builtins(question).items())


def _assignments(settings: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """Dotted keys and their values."""
    for name, value in settings.items():
        key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)
        if isinstance(value, Mapping):
            yield from ((f"{key}.{inner}", leaf) for inner, leaf in _assignments(value))
        else:
            yield key, value


def _chosen(analysis: Analysis | None, section: str, usual: Sequence[str]) -> dict[str, list[str]]:
    """The names that the choices give each key of a section, or else the usual one."""
    names: dict[str, list[str]] = {key: [] for key in usual}
    for choice in analysis.choices if analysis else ():
        if choice.setting.startswith(f"{section}."):
            values = choice.value.split(" or ") if section == "columns" else [choice.value]
            names.setdefault(choice.setting.partition(".")[2], []).extend(values)
    return {key: list(dict.fromkeys(values)) or [key] for key, values in names.items()}


def _examples(analysis: Analysis | None) -> dict[str, list[str]]:
    first = analysis.experiments[0] if analysis and analysis.experiments else None
    variants = [variant.name for variant in first.variants] if first else ["control", "treatment"]
    segments = [*dict.fromkeys(one.name for one in first.segments if one.name != IS_NEW)] if first else []
    columns = _chosen(analysis, "columns", ESSENTIAL_COLUMNS)
    return {
        "input": [
            'encoding = "utf-8"',
            'date_order = "day_first"  # or "month_first", for dates like 01/02/2026',
            'decimal = ","  # or ".", for amounts like 1,234',
            "variant_from_file_name = true",
            "each_row_is_a_user = true",
        ],
        "columns": [f"{role} = {_toml(names if names[1:] else names[0])}" for role, names in columns.items()],
        "events": [f"{event} = {_toml(names)}" for event, names in _chosen(analysis, "events", EVENTS).items()],
        "experiment": [
            f"control = {_toml(variants[0])}",
            "split = { " + ", ".join(f"{_toml(variant)} = 1" for variant in variants) + " }",
            "start = 2026-01-05",
            "end = 2026-01-25  # until it is reached, verdicts use the sequential test",
            "exclude_days = [2026-01-10]  # docs/designs.md has the settings for ramps, triggers and switchbacks",
            'owner = "Ranking team"  # also: hypothesis, description, links, tags',
            'primary = "ctr"',
            "guardrails = { revenue_per_user = 0.02 }  # the largest relative loss that you accept",
        ],
        "definitions": [
            "click_window_hours = 24",
            "purchase_window_days = 7",
            "long_watch_pct = 50",
            "retention_days = [1, 7]",
        ],
        "users": ['exclude = ["staff-1"]', 'exclude_where = "is_bot"', f"segments = {_toml(segments[:5])}"],
        "currency": ['report = "USD"', "rates = { EUR = 1.08 }"],
    }


def starter_config(analysis: Analysis | None, notes: Sequence[str], answers: Mapping[str, str]) -> str:
    """`answers` has a remark for each KEY=VALUE to write. With no `analysis`, the logs could not be read."""
    notes = [*notes, *analysis.mappings] if analysis else ["The logs could not be read yet:", *notes]
    lines = ["# Settings for abkit. Remove the # from a line to use it; docs/configuration.md explains each."]
    lines += [f"# {' '.join(note.split())}" for note in notes] + [f"format = {FORMAT}", '# time_zone = "UTC"']
    written: dict[str, dict[str, str]] = {}
    for answer, remark in answers.items():
        for dotted, value in _assignments(typed_settings([answer])):
            section, _, key = dotted.partition(".")
            comment = f"  # {' '.join(remark.split())}" if remark else ""
            written.setdefault(section, {})[key] = f"{key} = {_toml(value)}{comment}"
    examples = _examples(analysis)
    for section in dict.fromkeys([*examples, *written]):
        given = written.get(section, {})
        taken = {key.partition(".")[0] for key in given}
        lines += ["", f"[{section}]", *given.values()]
        lines += [f"# {entry}" for entry in examples.get(section, ()) if entry.partition(" =")[0] not in taken]
    lines += ["", *(f"# {line}" for line in OWN_METRIC)]
    return "".join(character for character in "\n".join(lines) if character == "\n" or character.isprintable()) + "\n"
