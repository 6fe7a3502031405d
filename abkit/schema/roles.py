"""Which column of a table plays which role."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from abkit.choices import Basis, Choice
from abkit.config.settings import Config, names
from abkit.names import key
from abkit.quoting import literal, literals
from abkit.read.find import Found
from abkit.read.table import Column, Table
from abkit.schema import times, vendors, vocabulary
from abkit.schema.controls import usual_control
from abkit.schema.lists import slate_and_clicks, with_marked_slate
from abkit.schema.matching import find, match_roles
from abkit.schema.paths import CALENDAR, named_event, partitions, variant_in_path
from abkit.schema.profile import MOSTLY, Profile

Roles = dict[str, list[str]]


@dataclass(frozen=True)
class Cast:
    """The table with any columns that its paths or values add, each role's columns, and what a reader should know."""

    table: Table
    roles: Roles
    notes: list[str]


def cast_roles(profile: Profile, config: Config) -> Cast:
    """By the settings, then by the names, wherever the values do not contradict those."""
    cast = _by_names(profile.table, profile, config)
    if not ("timestamp" in config.columns and "timestamp" in cast.roles):
        cast = _with_time(cast, profile, config)
    position = profile.of(cast.roles.get("position", ()))
    for name, column in position.items():
        if column.filled and column.numbers < 0.5 and "position" not in config.columns:
            cast = _without(cast, "position", f"{name} does not hold numbers, so it is not read as the position.")
    return cast


def _without(cast: Cast, role: str, note: str) -> Cast:
    roles = {other: columns for other, columns in cast.roles.items() if other != role}
    return Cast(cast.table, roles, [*cast.notes, note])


def _with_time(cast: Cast, profile: Profile, config: Config) -> Cast:
    table = profile.table
    named = table_event(profile, config)
    has_events = "event" in cast.roles or bool(named and vocabulary.usual_event(named) != "assignment")
    if "event" not in cast.roles:
        configured = [column for role in config.columns for column in configured_columns(table, config, role)]
        with_outcomes, notes = times.with_outcomes(profile, configured)
        if notes and not (has_events and _has_own_time(cast.roles, with_outcomes, profile)):
            table = with_outcomes
            has_events = False
            cast = _by_names(table, profile, config)
            cast = replace(cast, notes=cast.notes + notes)
    stamps = cast.roles.get("timestamp", [])
    if (parts := times.date_and_clock(profile)) and stamps and stamps[0] in parts and parts[0] in cast.table.columns:
        name = " and ".join(parts)
        return Cast(times.with_joined_time(cast.table, *parts, name), cast.roles | {"timestamp": [name]}, cast.notes)
    # Beside these, a small number in a column such as day can only be a time.
    takes_numbers = has_events or config.input.sum_rows or bool({"click", "item_id"} <= cast.roles.keys())
    if len(stamps) == 1 and times.is_no_time(stamps[0], takes_numbers, profile):
        cast = _without(cast, "timestamp", f"{stamps[0]} does not hold dates, so it is not read as the timestamp.")
    needs_time = has_events or ("revenue" in cast.roles and "variant" not in cast.roles)
    if needs_time and "timestamp" not in cast.roles:
        taken = {name for columns in cast.roles.values() for name in columns}
        if only := times.only_time([name for name in table.columns if name not in taken], profile):
            cast = replace(cast, roles=cast.roles | {"timestamp": only})
    return cast


def _has_own_time(roles: Roles, table: Table, profile: Profile) -> bool:
    """For a file named after an event: whether its rows have a time, apart from those that are outcomes."""
    stamps = [name for name in roles.get("timestamp", ()) if name in table.columns]
    is_named = any(not times.is_no_time(name, True, profile) for name in stamps)
    return is_named or bool(times.only_time(table.columns, profile))


def table_event(profile: Profile, config: Config) -> str | None:
    """The event that the table is named after, unless its rows are users' days."""
    if config.input.sum_rows or times.has_every_day(profile):
        return None
    return named_event(profile.files[0], config, profile.table.part)


def configured_columns(table: Table, config: Config, role: str) -> list[str]:
    """Those of the table that `[columns]` names for a role."""
    return [column for name in names(config.columns.get(role, ())) for column in find(table, name)[:1]]


def _by_names(table: Table, profile: Profile, config: Config) -> Cast:
    table, given = _with_path_columns(table, profile.files, config)
    notes: list[str] = []
    preset = config.input.preset or vendors.detect(table)
    if preset and preset != "none":
        from_paths = {role: tuple(columns) for role, columns in given.items()}
        with_paths = msgspec.structs.replace(config, columns=from_paths | config.columns)
        table, filled, notes = vendors.apply(preset, table, with_paths)
        given = filled | given
    else:
        table, marked = with_marked_slate(table, profile)
        given = marked | slate_and_clicks(profile) | given
    for role, named in config.columns.items():
        columns = configured_columns(table, config, role)
        if columns or not names(named):
            given = {other: [name for name in held if name not in columns] for other, held in given.items()}
            given[role] = columns
    if config.input.each_row_is_a_user:
        given["user_id"] = []
    return Cast(table, match_roles(table, vocabulary.COLUMNS, given, "Set columns.{role} in abkit.toml."), notes)


def _with_path_columns(table: Table, files: Sequence[Found], config: Config) -> tuple[Table, Roles]:
    """Folders such as platform=ios add a column, and so does a path that the settings say is the variant."""
    wanted = [name for name in partitions(files[0]) if not find(table, name)]
    if wanted and any(find(table, name) for tier in vocabulary.COLUMNS["timestamp"] for name in tier.split()):
        wanted = [name for name in wanted if key(name) not in CALENDAR]
    in_path = {name: [partitions(file)[name] for file in files] for name in wanted}
    given: Roles = {}
    if config.input.variant_from or config.input.variant_from_file_name:
        name = f"{config.input.variant_from or 'file'} name"
        in_path[name] = [variant_in_path(file, table.part, config) or "" for file in files]
        given["variant"] = [name]
    added = {name: Column(_by_file(values), derived=True) for name, values in in_path.items()}
    return replace(table, columns=table.columns | added), given


def _by_file(values: Sequence[str]) -> str:
    return literal(values[0]) if len({*values}) == 1 else f"[{literals(values)}][CAST(abkit_file + 1 AS INTEGER)]"


def role_choices(roles: Roles, profile: Profile, config: Config) -> list[Choice]:
    return [
        Choice(f"{role} column", " or ".join(columns), _basis(role, columns[0], profile, config), f"columns.{role}")
        for role, columns in roles.items()
    ]


def _basis(role: str, name: str, profile: Profile, config: Config) -> Basis:
    from_path = role == "variant" and (config.input.variant_from or config.input.variant_from_file_name)
    if from_path or name in configured_columns(profile.table, config, role):
        return "set"
    if key(name) not in vocabulary.WEAK_NAMES or name not in profile.columns:
        return "certain"
    column = profile.columns[name]
    agree = {
        "variant": bool(usual_control(column.labels)) and column.numbers < MOSTLY,
        "event": any(vocabulary.usual_event(label) for label in column.labels),
    }
    return "certain" if agree.get(role) else "guessed"
