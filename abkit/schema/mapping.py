"""What one table of a log holds: events, users or their profiles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from abkit.choices import Choice
from abkit.config.settings import Config
from abkit.errors import InputError, listing, setting
from abkit.names import plain_name
from abkit.quoting import literal
from abkit.read.find import Found
from abkit.read.table import Column, Table
from abkit.schema import guests, times, traits, vocabulary
from abkit.schema.designs import is_exposure
from abkit.schema.lists import is_slate, slate_and_clicks
from abkit.schema.matching import missing_column
from abkit.schema.paths import name_words, stem
from abkit.schema.profile import ColumnProfile, Profile
from abkit.schema.roles import Roles, cast_roles, role_choices, table_event

Shape = Literal["events", "users", "profiles"]

PAID = "whether paid"
# In any unit, a time watched is less than this, and a time since 1970 is more.
MAX_LENGTH = 1e9
USER_ROLES = ("user_id", "variant", "experiment", "timestamp", "unit", "currency")
# An extra column with a name that the views use beside it gets the suffix _column. A test tries every word in sql/.
RESERVED = (
    "timestamp user_id event event_name experiment variant item_id position impression_id watch_pct revenue order_id"
    " slot unit_id time_us at_us start_us end_us entered_us participant since_entry event_day event_age item_key"
    " entry_distance arm own_unit own_variant at_entry"
    " followed_us assigned_us keep_early_assignments buyer refunded_order ordered_us"
    " ordered_in takes_credit credited_click credited_watch credited_purchase credited_watch_pct credited_revenue"
    " item_level entry_period returned_amount user_key gap_experiment counts_for is_passive gap_day gap_enrols"
    " logged_seconds item_seconds play_mark shown_maker maker_reach maker_since_us credited_seconds viewing_seconds"
    " viewing_duration viewing_clicked looped_pct"
)


@dataclass(frozen=True)
class Mapping:
    """`event` names every row of a table with no event column. `extras` maps a name in `events` to its column.

    With `slate`, a row lists several items. With `day_numbers`, its time is the number of a day.
    """

    table: Table
    shape: Shape
    roles: Roles
    extras: dict[str, str]
    event: str | None
    notes: list[str]
    choices: list[Choice]
    slate: bool = False
    day_numbers: bool = False


def map_table(profile: Profile, config: Config, users_optional: bool) -> Mapping | None:
    """None for an optional table that holds no log."""
    cast = cast_roles(profile, config)
    file = profile.files[0]
    table = cast.table
    roles = cast.roles
    notes = [*cast.notes]
    rows_are_users = config.input.each_row_is_a_user
    if not roles.keys() & {"user_id", "device_id"}:
        if table.optional and not (rows_are_users and "variant" in roles):
            return None
        if traits.creator_columns(name.removesuffix("s") for name in name_words(stem(file))[-1:]):
            raise InputError(
                f"{table.label}: a table of creators is not read. Put its columns, such as followers, in items.csv,"
                f" and add {setting('input.ignore', file.names[0])}."
            )
        if not users_optional and not rows_are_users:
            raise missing_column(table, "user", "Set columns.user_id in abkit.toml.")

    named = table_event(profile, config)
    shape, event = _shape(table, file, roles, named)
    if shape == "events" and event and not named and _holds_payments(roles, event):
        table = _as_purchases(table, roles, event)
        roles = roles | {"event": [PAID]}
        event = None
        notes.append(f"Rows with an amount in {roles['revenue'][0]} and no event column are read as purchases.")
    is_wide = "event" not in roles and event == "impression" and bool(roles.keys() & {"click", "clicked_item"})
    if shape == "events" and "timestamp" not in roles and not is_wide:
        raise missing_column(table, "timestamp", "Set columns.timestamp in abkit.toml.")
    roles = _roles_of_shape(shape, table, roles, profile, config)

    choices = role_choices({role: held for role, held in roles.items() if held != [PAID]}, profile, config)
    notes += [
        f"{role} is read from the column {choice.value}."
        for choice in choices
        if choice.basis != "set" and choice.value != (role := choice.setting.removeprefix("columns."))
    ]
    if event and shape == "events":
        notes.append(f"Rows with no event column are read as '{event}', from their file's name or columns.")
    items = roles.get("item_id", [])
    stamps = roles.get("timestamp", [])
    slate = bool(items) and (is_slate(items[0], table) or items == slate_and_clicks(profile).get("item_id"))
    notes += _unseen_clicks(roles, profile)
    if slate and "click" in roles and table.columns[roles["click"][0]].kind != "list" and not table.preset:
        notes.append(
            f"{roles['click'][0]} does not say which item of a list was clicked. It counts as one click, on the first,"
            " so results by item or position mean nothing."
        )
    user = _user_beside_devices(table, roles, config) if shape == "events" else None
    if user:
        nobody = guests.guest_ids(user, profile)
        table = guests.without_guests(table, user, nobody)
        notes.append(f"Beside a device's id, these count as no {user}: {listing(nobody)}.")
    day_numbers = len(stamps) == 1 and times.counts_days(stamps[0], profile)
    return Mapping(table, shape, roles, _extras(table, roles), event, notes, choices, slate, day_numbers)


def _user_beside_devices(table: Table, roles: Roles, config: Config) -> str | None:
    """The user column, if another says whose a row is where it has no user. A vendor has rules of its own."""
    if table.preset or len(users := roles.get("user_id", [])) != 1:
        return None
    is_given = "device_id" in config.columns
    has_devices = "device_id" in roles if is_given else guests.has_devices(table, users[0])
    return users[0] if has_devices else None


def _roles_of_shape(shape: Shape, table: Table, roles: Roles, profile: Profile, config: Config) -> Roles:
    """A column whose role means nothing in this kind of table is an extra column."""
    if shape == "users" and "timestamp" not in roles and "timestamp" not in config.columns:
        entry_times = [name for name in table.columns if re.fullmatch(vocabulary.ENTRY_TIME, plain_name(name))]
        roles = roles | ({"timestamp": entry_times} if len(entry_times) == 1 else {})
    kept = {"users": {*USER_ROLES}, "profiles": {"user_id", "unit"}, "events": {*roles}}[shape]
    kept -= {*vocabulary.LATE_ROLES}
    if "watch_time" not in config.columns and not _holds_lengths(roles.get("watch_time", ()), profile):
        kept -= {"watch_time"}
    if "watch_time" not in kept or "watch_time" not in roles or "watch_pct" in roles:
        kept -= {"duration"}
    return {role: columns for role, columns in roles.items() if role in kept}


def _holds_lengths(names: Sequence[str], profile: Profile) -> bool:
    """A column such as `play_time` may say when, and not how long."""

    def says_when(held: ColumnProfile) -> bool:
        is_time_of_day = held.clocks >= 0.5 and not re.fullmatch(r"0?0:.*|\d+:\d+", held.mode)
        return is_time_of_day or held.dates >= 0.5 or held.mean >= MAX_LENGTH

    return not any(map(says_when, profile.of(names).values()))


def _unseen_clicks(roles: Roles, profile: Profile) -> list[str]:
    clicked, shown = (roles.get(role, [""])[0] for role in ("clicked_item", "item_id"))
    share = 1 - profile.contained.get((clicked, shown), 1)
    note = f"In {share:.1%} of the rows with a click, {clicked} names an item that {shown} lacks, which earns nothing."
    return [note] if 0 < share < 1 else []


def _holds_payments(roles: Roles, event: str) -> bool:
    """Nobody paid the price or value of an item, or the amounts of a table with a name such as coupons."""
    amount = plain_name(roles.get("revenue", ["value"])[0])
    named = all(vocabulary.is_among(word, vocabulary.PAYMENTS) for word in event.split("_"))
    return named and "purchase" not in roles and amount.rpartition("_")[2] != "value" and amount != "price"


def _as_purchases(table: Table, roles: Roles, otherwise: str) -> Table:
    paid = f"regexp_matches(CAST({table.columns[roles['revenue'][0]].sql} AS VARCHAR), '[1-9]')"
    event = Column(f"CASE WHEN {paid} THEN 'purchase' ELSE {literal(otherwise)} END", derived=True)
    return replace(table, columns=table.columns | {PAID: event})


def _shape(table: Table, file: Found, roles: Roles, named: str | None) -> tuple[Shape, str | None]:
    if "event" in roles:
        return "events", None
    timed = "timestamp" in roles
    if ("click" in roles and (timed or "item_id" in roles)) or "clicked_item" in roles:
        return "events", "impression"
    if named and vocabulary.usual_event(named) == "assignment":
        return "users", "exposure" if is_exposure(named) else None
    if named and "purchase" not in roles and (timed or "variant" not in roles):
        return "events", named
    if "variant" in roles:
        return "users", None
    words = name_words(table.part or stem(file))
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
        short = plain_name(column.rpartition(".")[2])
        full = plain_name(column)
        short = short if short[:1].isalpha() else full
        choices = [name for name in (short, full) if name not in RESERVED.split()] + [f"{full}_column"]
        name = next((name for name in choices if name not in extras), None)
        if full and name is None:
            raise InputError(f"{table.label}: several columns have names like {column}. Rename or remove one.")
        if full and name:
            extras[name] = column
    return extras
