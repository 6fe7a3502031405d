"""Which columns may be segments, and the view that gives each user's value of them."""

import re

from abkit.config.settings import Config, check_keys
from abkit.engine.views import listed, view_sql
from abkit.errors import InputError
from abkit.logs.prepare import Log
from abkit.names import plain_name
from abkit.quoting import identifier

MAX_SEGMENTS = 20
_NO_SEGMENT = r"(.*_)?(id|uuid|time|timestamp|tstamp|at|date|url|ip|email|name|phone|team)|(item|product|video)_.*"


def segment_column(name: str) -> str:
    return identifier(f"segment_{name}")


def candidate_segments(log: Log, config: Config) -> list[str]:
    if config.users.segments is not None:
        chosen = list(dict.fromkeys(plain_name(name) for name in config.users.segments))
        check_keys("users.segments", chosen, log.extras)
        if len(chosen) > MAX_SEGMENTS:
            raise InputError(f"abkit.toml: users.segments names over {MAX_SEGMENTS} columns. Keep those that you need.")
        return chosen
    kinds = ("text",) if log.per_user else ("text", "boolean", "integer")
    found = [name for kind in kinds for name in log.extras if log.extras[name] == kind]
    return [name for name in found if not re.fullmatch(_NO_SEGMENT, name)][:MAX_SEGMENTS]


def candidate_units(log: Log, config: Config) -> list[str]:
    """The columns that may name a store or household that was randomised, unless the settings speak of units."""
    if "unit" in config.columns:
        return []
    return [name for name, kind in log.extras.items() if kind in ("text", "integer")]


def user_columns(log: Log, config: Config) -> list[str]:
    return list(dict.fromkeys([*candidate_segments(log, config), *candidate_units(log, config)]))


def user_segments(names: list[str]) -> str:
    if not names:
        return "SELECT participant FROM participants"
    texts = [f"CAST({identifier(name)} AS VARCHAR)" for name in names]
    own_rows = [
        f"min(CASE WHEN since_entry = 0 THEN {text} END) AS entry_{n},"
        f" min({text}) AS least_{n}, max({text}) AS most_{n}"
        for n, text in enumerate(texts)
    ]
    return view_sql(
        "user_segments",
        own_rows=listed(own_rows),
        lacking=" OR ".join(f"entry_{n} IS NULL" for n in range(len(names))),
        nearest=listed([f"substr(min(entry_distance || {text}), 21) AS nearest_{n}" for n, text in enumerate(texts)]),
        segments=listed(
            [
                f"coalesce(entry_{n}, nearest_{n}) AS {segment_column(name)},"
                f" least_{n} <> most_{n} OR least_{n} <> coalesce(entry_{n}, nearest_{n})"
                f" AS {identifier(f'varies_{name}')}"
                for n, name in enumerate(names)
            ],
            indent=4,
        ),
    )
