"""User ids that stand for nobody, as `guest` does on the rows of everyone who is not signed in."""

from dataclasses import replace

from abkit.names import plain_name
from abkit.quoting import literals
from abkit.read.table import Table
from abkit.schema.profile import MOSTLY, Profile
from abkit.schema.quantities import device_column

GUESTS = ("guest", "anonymous", "anon", "unknown", "-1", "00000000-0000-0000-0000-000000000000")


def guest_ids(user: str, profile: Profile) -> tuple[str, ...]:
    """Numbered users may start at 0, so among numbers it is nobody only if it has the most rows."""
    column = profile.columns.get(user)
    zero_is_nobody = column and (column.numbers < MOSTLY or column.mode in ("0", "0.0"))
    return (*GUESTS, "0") if zero_is_nobody else GUESTS


def has_devices(table: Table, user: str) -> bool:
    return bool(device_column([plain_name(name.rpartition(".")[2]) for name in table.columns if name != user]))


def without_guests(table: Table, user: str, guests: tuple[str, ...]) -> Table:
    """Their rows then have no user, and so belong to their device."""
    column = table.columns[user]
    spellings = [*guests, *(f"{guest}.0" for guest in guests if guest in ("0", "-1"))]
    known = f"CASE WHEN lower(CAST({column.sql} AS VARCHAR)) NOT IN ({literals(spellings)}) THEN {column.sql} END"
    return replace(table, columns=table.columns | {user: replace(column, sql=known)})
