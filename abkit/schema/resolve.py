"""Decide what the tables mean, from their profiles and the settings alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from abkit.choices import Choice
from abkit.config.settings import Config, check_keys, names
from abkit.errors import NeedsSetting, NotUnderstood
from abkit.names import key
from abkit.read.find import Found
from abkit.read.table import Table
from abkit.schema import times, total_columns, vendors, vocabulary
from abkit.schema.mapping import Mapping, map_table
from abkit.schema.matching import match_roles
from abkit.schema.paths import named_event
from abkit.schema.profile import Profile
from abkit.schema.roles import Roles, cast_roles, configured_columns
from abkit.schema.total_bases import base_of_totals


@dataclass(frozen=True)
class Schema:
    """For each profile in turn: its `mappings` entry if it is read as a part of the log, and in `bases` the column
    that counts users or impressions if it holds totals. Totals may have a log of orders beside them.
    """

    kind: Literal["log", "totals"]
    mappings: tuple[Mapping | None, ...]
    bases: tuple[str | None, ...]
    choices: tuple[Choice, ...]


def resolve(
    profiles: Sequence[Profile], config: Config, users_optional: bool = False, beside_log: bool = False
) -> Schema:
    """The tables are `beside_log` if other files of a log were loaded earlier."""
    check_keys("[columns]", config.columns, [*vocabulary.COLUMNS, *vocabulary.LATE_ROLES])
    check_keys("[events]", config.events, [*vocabulary.EVENTS, "activity", "passive"])
    bases = tuple(totals_base(profile, config) for profile in profiles)
    others = [profile for profile, base in zip(profiles, bases, strict=True) if not base and profile.table.columns]
    is_totals = any(bases) and not beside_log and all(_may_lie_beside_totals(other, config) for other in others)
    mappings = []
    for profile, base in zip(profiles, bases, strict=True):
        table = profile.table
        if base and not is_totals and not table.optional and not config.input.totals:
            raise not_a_log(table.label, base)
        mappings.append(map_table(profile, config, users_optional) if table.columns and not base else None)
    choices = [choice for mapping in mappings if mapping for choice in mapping.choices]
    return Schema("totals" if is_totals else "log", tuple(mappings), bases, tuple(dict.fromkeys(choices)))


def kind_choice(kind: str, config: Config) -> Choice:
    return Choice("kind of table", kind, "set" if config.input.totals else "certain", "input.totals")


def not_a_log(label: str, base: str) -> NotUnderstood:
    return NotUnderstood(
        f"{label}: holds totals (each row counts {base}), not users or events. Only analyze, weekly and plan read"
        " totals, and only alone or beside orders. If each row was randomised, name it in columns.unit."
    )


def totals_base(profile: Profile, config: Config) -> str | None:
    """None unless the table holds totals. One that names users does not, but a bare `id` may number its rows."""
    ids = id_columns(profile.table, config)
    numbers_rows = "user_id" not in config.columns and ids.keys() == {"user_id"} and key(ids["user_id"][0]) == "id"
    if (ids and not numbers_rows) or not profile.table.columns:
        return None
    return config.input.totals or base_of_totals(profile)


def id_columns(table: Table, config: Config) -> Roles:
    """The columns that name a user, a device or a unit."""
    if (config.input.preset or vendors.detect(table) or "none") != "none":
        return {"device_id": []}
    given = {role: configured_columns(table, config, role) for role in ("user_id", "device_id", "unit")}
    given = {role: columns for role, columns in given.items() if columns}
    try:
        return match_roles(table, {"user_id": vocabulary.COLUMNS["user_id"]}, given)
    except NeedsSetting as tie:
        return {"user_id": [*tie.choices]}


def _may_lie_beside_totals(profile: Profile, config: Config) -> bool:
    """Orders may, and so may a sheet that is no log."""
    if not id_columns(profile.table, config):
        return profile.table.optional
    event = vocabulary.usual_event(named_event(profile.files[0], config, profile.table.part) or "")
    roles = cast_roles(profile, config).roles
    return event in ("purchase", "refund") or ("order_id" in roles and "event" not in roles)


def is_told_by_names(table: Table, file: Found, config: Config) -> bool:
    """Whether the names settle what the table is, so that a glance at its first rows will do for a profile."""
    ids = id_columns(table, config)
    if "device_id" in ids:
        return True
    if not ids or [*map(key, ids.get("user_id", ()))] == ["id"]:
        return False
    with suppress(NeedsSetting):
        roles = cast_roles(Profile(table, [file]), config).roles
        if "event" in roles:
            return "timestamp" in roles
        is_plain = roles.keys() & {"timestamp", "variant"} and "clicked_item" not in roles
        may_be_days = "variant" in roles and any(key(name) == "day" for name in roles.get("timestamp", ()))
        return bool(is_plain) and not may_be_days and not any(map(times.outcome_of, table.columns))
    return False


def is_heading(name: str, config: Config) -> bool:
    """Whether a cell reads like the name of a column, which tells a header from a title above it."""
    configured = (key(column) for columns in config.columns.values() for column in names(columns))
    return total_columns.knows(name) or key(name) in configured
