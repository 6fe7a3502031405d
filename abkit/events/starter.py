"""The text of a first abkit.toml: what was found, as comments, and any settings that the logs need."""

import json

from abkit.config.settings import FORMAT
from abkit.events.prepare import Log
from abkit.schema.controls import usual_control
from abkit.schema.vocabulary import EVENTS


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _setting(key: str, values: list[str]) -> str:
    return "true" if values == ["true"] else _toml(values if len(values) > 1 or key == "ignore" else values[0])


def starter_config(log: Log | None, problems: list[str], chosen: dict[str, list[str]]) -> str:
    sources = log.loaded.sources if log else []
    roles: dict[str, list[str]] = {role: [] for role in ("timestamp", "user_id", "event", "variant")}
    for role, columns in (pair for source in sources for pair in source.roles.items()):
        roles[role] = list(dict.fromkeys([*roles.get(role, []), *columns]))
    variants = sorted(set().union(*log.variants.values())) if log else ["control", "treatment"]
    notes = [*problems, *log.mappings] if log else ["The logs could not be read yet:", *problems]
    sections = {
        "input": [
            'encoding = "utf-8"',
            'date_order = "day_first"  # or "month_first", for dates like 01/02/2026',
            'decimal = ","  # or ".", for amounts like 1,234',
            "variant_from_file_name = true",
            "each_row_is_a_user = true",
        ],
        "columns": [
            f"{role} = {_toml(found[0] if len(found) == 1 else found or role)}" for role, found in roles.items()
        ],
        "events": [f"{event} = {_toml([event])}" for event in EVENTS],
        "experiment": [
            f"control = {_toml(usual_control(variants) or variants[0])}",
            "split = { " + ", ".join(f"{_toml(variant)} = 1" for variant in variants) + " }",
            "start = 2026-01-05",
            "end = 2026-01-25  # until it is reached, verdicts use the sequential test",
            "exclude_days = [2026-01-10]  # docs/designs.md has the settings for ramps, triggers and switchbacks",
            'primary = "ctr"',
            "guardrails = { revenue_per_user = 0.02 }  # the largest relative loss that you accept",
        ],
        "definitions": [
            "click_window_hours = 24",
            "purchase_window_days = 7",
            "long_watch_pct = 50",
            "retention_days = [1, 7]",
        ],
        "users": [
            'exclude = ["staff-1"]',
            'exclude_where = "is_bot"',
            f"segments = {_toml(list(log.extras if log else [])[:5])}",
        ],
        "currency": ['report = "USD"', "rates = { EUR = 1.08 }"],
    }
    lines = ["# Settings for abkit. Remove the # from a line to use it; docs/configuration.md explains each."]
    lines += [f"# {' '.join(note.split())}" for note in notes] + [f"format = {FORMAT}", '# time_zone = "UTC"']
    for name, entries in sections.items():
        own = {key.partition(".")[2]: values for key, values in chosen.items() if key.startswith(f"{name}.")}
        lines += [
            "",
            f"[{name}]",
            *(f"{key} = {_setting(key, values)}  # a guess: check it" for key, values in own.items()),
        ]
        lines += [f"# {entry}" for entry in entries if entry.partition(" =")[0] not in own]
    lines += [
        "",
        "# [metrics.early_clicks]",
        '# type = "count"',
        "# where = \"event = 'click'\"",
        "# window_days = 3",
        "# cap = 20",
    ]
    return "".join(character for character in "\n".join(lines) if character == "\n" or character.isprintable()) + "\n"
