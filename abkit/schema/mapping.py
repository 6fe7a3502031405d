"""Decide what a table holds, and which column plays which role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import unquote

import msgspec

from abkit.config.settings import Config, names
from abkit.errors import InputError, NotUnderstood
from abkit.names import key, plain_name
from abkit.quoting import literal, literals
from abkit.read.find import Found
from abkit.read.table import Column, Table
from abkit.schema import times, vendors, vocabulary
from abkit.schema.designs import is_exposure
from abkit.schema.matching import find, match_roles, missing_column
from abkit.schema.times import Profiles
from abkit.schema.totals import base_of_totals

Shape = Literal["events", "users", "profiles"]

Roles = dict[str, list[str]]

PAID = "whether paid"
TOTALS_ADVICE = (
    "Only analyze, weekly and plan read totals, and only alone or beside orders. If each row was randomised, name it in"
    " columns.unit."
)
USER_ROLES = ("user_id", "variant", "experiment", "timestamp", "unit", "currency")
CALENDAR = {"date", "dt", "ds", "day", "month", "year", "hour", "week", "eventdate"}
# An extra column with a name that the views use beside it gets the suffix _column. A test tries every word in sql/.
RESERVED = (
    "timestamp user_id event event_name experiment variant item_id position impression_id watch_pct revenue order_id"
    " slot unit_id time_us at_us start_us end_us entered_us participant since_entry event_day event_age item_key"
    " entry_distance arm own_unit own_variant at_entry"
    " followed_us assigned_us keep_early_assignments buyer refunded_order ordered_us"
    " ordered_in takes_credit credited_click credited_watch credited_purchase credited_watch_pct credited_revenue"
    " item_level entry_period"
)


@dataclass(frozen=True)
class Mapping:
    """`event` names every row of a table with no event column. `extras` maps a name in `events` to its column."""

    table: Table
    shape: Shape
    roles: dict[str, list[str]]
    extras: dict[str, str]
    event: str | None
    inferred: list[str]


def stem(found: Found) -> str:
    return re.sub(r"(\.[A-Za-z]+){1,2}$", "", found.names[0])


def partitions(found: Found) -> dict[str, str]:
    pairs = (name.partition("=") for name in found.names[1:] if "=" in name)
    return {name: unquote(value) for name, _, value in pairs if value != "__HIVE_DEFAULT_PARTITION__"}


def named_event(found: Found, config: Config, part: str = "") -> str | None:
    """The event that a sheet, a file or a folder is named after. The topmost folder counts only by its whole name."""
    configured = {key(name): name for spellings in config.events.values() for name in names(spellings)}
    for name in filter(None, (part, stem(found), *(name for name in found.names[1:-1] if "=" not in name))):
        if event := configured.get(key(name).rstrip("0123456789")) or vocabulary.event_in_name(name):
            return event
    return found.names[-1] if vocabulary.usual_event(found.names[-1]) else None


def variant_in_path(found: Found, part: str, config: Config) -> str | None:
    """The variant that a sheet, folder or file is named after, if the settings say that it is."""
    if config.input.variant_from:
        return part if config.input.variant_from == "sheet" else found.branch
    return stem(found) if config.input.variant_from_file_name else None


def meaning(found: Found, config: Config) -> object:
    """What a file's path says about its rows."""
    said = sorted((name, value) for name, value in partitions(found).items() if key(name) not in CALENDAR)
    event = named_event(found, config)
    return event and vocabulary.usual_event(event), str(said), variant_in_path(found, "", config)


def path_says(found: Found, part: str, config: Config) -> object:
    """All that a table's mapping takes from its path, apart from the values of partitions."""
    return named_event(found, config, part), _name_words(part or stem(found)), tuple(partitions(found)), part


def _name_words(name: str) -> tuple[str, ...]:
    """The words of a name, without numbers and the random parts that exports add."""
    return tuple(re.findall(r"[^\W\d_]+", re.sub(r"(?<![a-z])(?=[a-f]*\d)[\da-f]{4,}(?![a-z])", "_", plain_name(name))))


def read_roles(
    table: Table, files: Sequence[Found], config: Config, profiles: Profiles
) -> tuple[Table, Roles, list[str]]:
    """The table with any columns that its paths or values add, each role's columns, and what was inferred."""
    (read, roles, inferred), named = _roles(table, files, config), named_event(files[0], config, table.part)
    has_events = "event" in roles or (named and vocabulary.usual_event(named) != "assignment")
    if "timestamp" in config.columns and "timestamp" in roles:
        return read, roles, inferred
    if "event" not in roles:
        configured = [
            column for wanted in config.columns.values() for name in names(wanted) for column in find(table, name)
        ]
        with_outcomes, outcomes = times.with_outcomes(table, configured, profiles)
        if outcomes and (not has_events or not _is_log_of_events(roles, with_outcomes, profiles)):
            table = with_outcomes
            read, roles, inferred = _roles(table, files, config)
            inferred, has_events = inferred + outcomes, False
    if len(found := roles.get("timestamp", [])) == 1 and times.is_no_time(found[0], bool(has_events), profiles):
        inferred.append(f"{found[0]} does not hold dates, so it is not read as the timestamp.")
        del roles["timestamp"]
    if "timestamp" not in roles and (has_events or "revenue" in roles) and (has_events or "variant" not in roles):
        taken = [
            name for name in read.columns if name not in table.columns or any(name in own for own in roles.values())
        ]
        roles |= {"timestamp": only} if (only := times.only_time(read, taken, profiles)) else {}
    return read, roles, inferred


def _is_log_of_events(roles: Roles, table: Table, profiles: Profiles) -> bool:
    """For a file named after an event: whether its rows have a time, apart from those that are outcomes."""
    own = [name for name in roles.get("timestamp", ()) if name in table.columns]
    return any(not times.is_no_time(name, True, profiles) for name in own) or bool(times.only_time(table, (), profiles))


def map_table(
    table: Table, files: Sequence[Found], config: Config, users_optional: bool, profiles: Profiles
) -> Mapping | None:
    """`table` holds the rows of `files`, whose paths say the same. None for an optional table that holds no log."""
    (table, roles, inferred), found = read_roles(table, files, config, profiles), files[0]
    has_user = "user_id" in roles or "device_id" in roles
    if not has_user and table.optional and not (config.input.each_row_is_a_user and "variant" in roles):
        return None
    if config.input.totals and may_be_totals(roles, config):
        return None
    if may_be_totals(roles, config) and (base := base_of_totals(table, profiles)):
        raise NotUnderstood(
            f"{table.label}: holds totals (each row counts {base}), not users or events. {TOTALS_ADVICE}"
        )
    if not has_user and not users_optional and not config.input.each_row_is_a_user:
        raise missing_column(table, "user", "Set columns.user_id in abkit.toml.")
    shape, event = _shape(table, found, roles, config)
    if shape == "events" and event and not named_event(found, config, table.part) and _holds_payments(roles, event):
        table, roles, event = _as_purchases(table, roles, event), roles | {"event": [PAID]}, None
        inferred.append(f"Rows with an amount in {roles['revenue'][0]} and no event column are read as purchases.")
    if shape == "users" and "timestamp" not in roles and "timestamp" not in config.columns:
        entry_times = [name for name in table.columns if re.fullmatch(vocabulary.ENTRY_TIME, plain_name(name))]
        roles |= {"timestamp": entry_times} if len(entry_times) == 1 else {}
    if shape != "events":
        roles = {
            role: roles[role] for role in (USER_ROLES if shape == "users" else ("user_id", "unit")) if role in roles
        }
    elif "timestamp" not in roles and ("event" in roles or event != "impression" or "click" not in roles):
        raise missing_column(table, "timestamp", "Set columns.timestamp in abkit.toml.")
    if not {"watch_time", "duration"} <= roles.keys() or "watch_pct" in roles:
        roles = {role: columns for role, columns in roles.items() if role not in ("watch_time", "duration")}
    inferred += [
        f"{role} is read from the column {' or '.join(columns)}."
        for role, columns in roles.items()
        if role not in config.columns and columns not in ([role], [PAID])
    ]
    if event and shape == "events":
        inferred.append(f"Rows with no event column are read as '{event}', from their file's name or columns.")
    return Mapping(table, shape, roles, _extras(table, roles), event, inferred)


def may_be_totals(roles: Roles, config: Config) -> bool:
    """A bare `id` may be the number of a row."""
    guessed = "user_id" not in config.columns and [*map(key, roles.get("user_id", ()))] == ["id"]
    return not roles.keys() & {"device_id", "unit"} and ("user_id" not in roles or guessed)


def _holds_payments(roles: Roles, event: str) -> bool:
    """Nobody paid the price or value of an item, or the amounts of a table with a name such as coupons."""
    amount = plain_name(roles.get("revenue", ["value"])[0])
    named = all(vocabulary.is_among(word, vocabulary.PAYMENTS) for word in event.split("_"))
    return named and "purchase" not in roles and amount.rpartition("_")[2] != "value" and amount != "price"


def _as_purchases(table: Table, roles: Roles, otherwise: str) -> Table:
    paid = f"regexp_matches(CAST({table.columns[roles['revenue'][0]].sql} AS VARCHAR), '[1-9]')"
    event = Column(f"CASE WHEN {paid} THEN 'purchase' ELSE {literal(otherwise)} END", derived=True)
    return replace(table, columns=table.columns | {PAID: event})


def _roles(table: Table, files: Sequence[Found], config: Config) -> tuple[Table, dict[str, list[str]], list[str]]:
    wanted = [name for name in partitions(files[0]) if not find(table, name)]
    if wanted and any(find(table, name) for tier in vocabulary.COLUMNS["timestamp"] for name in tier.split()):
        wanted = [name for name in wanted if key(name) not in CALENDAR]
    in_path = {name: [partitions(found)[name] for found in files] for name in wanted}
    given: dict[str, list[str]] = {}
    if config.input.variant_from or config.input.variant_from_file_name:
        source = f"{config.input.variant_from or 'file'} name"
        in_path[source], given["variant"] = (
            [variant_in_path(found, table.part, config) or "" for found in files],
            [source],
        )
    added = {
        name: Column(
            literal(values[0]) if len({*values}) == 1 else f"[{literals(values)}][CAST(abkit_file + 1 AS INTEGER)]",
            derived=True,
        )
        for name, values in in_path.items()
    }
    table = replace(table, columns=table.columns | added)

    inferred: list[str] = []
    preset = config.input.preset or vendors.detect(table)
    if preset and preset != "none":
        table, filled, notes = vendors.apply(preset, table, _with_columns(config, given))
        given = filled | given
        inferred += notes
    for role, named in config.columns.items():
        columns = [column for name in names(named) if name for column in find(table, name)[:1]]
        if columns or not named:
            given = {other: [c for c in found if c not in columns] for other, found in given.items()} | {role: columns}
    if config.input.each_row_is_a_user:
        given["user_id"] = []
    return table, match_roles(table, vocabulary.COLUMNS, given, "Set columns.{role} in abkit.toml."), inferred


def _with_columns(config: Config, given: Roles) -> Config:
    return msgspec.structs.replace(config, columns={role: tuple(own) for role, own in given.items()} | config.columns)


def _shape(table: Table, found: Found, roles: dict[str, list[str]], config: Config) -> tuple[Shape, str | None]:
    if "event" in roles:
        return "events", None
    timed, named = "timestamp" in roles, named_event(found, config, table.part)
    if ("click" in roles and (timed or "item_id" in roles)) or "clicked_item" in roles:
        return "events", "impression"
    if named and vocabulary.usual_event(named) == "assignment":
        return "users", "exposure" if is_exposure(named) else None
    if named and "purchase" not in roles and (timed or "variant" not in roles):
        return "events", named
    if "variant" in roles:
        return "users", None
    words = _name_words(table.part or stem(found))
    if not timed or any(vocabulary.is_among(word, vocabulary.PROFILES) for word in words[-1:]):
        return "profiles", None
    if roles.keys() & {"revenue", "order_id"} and any(vocabulary.is_among(word, vocabulary.RETURNS) for word in words):
        return "events", "refund"
    return "events", "_".join(words) or "activity"


def _extras(table: Table, roles: dict[str, list[str]]) -> dict[str, str]:
    used = {column for columns in roles.values() for column in columns}
    extras: dict[str, str] = {}
    for column in sorted(table.columns, key=lambda name: (name.count("."), name)):
        if column in used or table.columns[column].kind == "list" or re.fullmatch(r"(Unnamed: \d+|__index.*)", column):
            continue
        short, full = plain_name(column.rpartition(".")[2]), plain_name(column)
        short = short if short[:1].isalpha() else full
        choices = [name for name in (short, full) if name not in RESERVED.split()] + [f"{full}_column"]
        name = next((name for name in choices if name not in extras), None)
        if full and name is None:
            raise InputError(f"{table.label}: several columns have names like {column}. Rename or remove one.")
        if full and name:
            extras[name] = column
    return extras
