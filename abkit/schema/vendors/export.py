"""A vendor's table, with the SQL that reads it as the vendor defines it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from abkit.read.table import Table

# In a reading, the list of a row's items, and the place in it of the one that is being read.
SLATE, SLOT = "abkit_slate", "abkit_slot"


@dataclass(frozen=True)
class Preset:
    """`marks` are sets of columns, any one of which identifies the vendor. `read` fills in a `Fields`.

    `properties` are the paths under which an event's own properties lie. Those of its user or device play no role.
    `events` are the vendor's names for events that no general rule would find.
    """

    marks: tuple[str, ...]
    properties: tuple[str, ...]
    read: Callable[[Any], None]
    events: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Assignments:
    """SQL for two lists of one length, in rows that tell of several experiments. A null variant is no assignment.

    They are `standing` if every row of a user repeats them.
    """

    experiments: str
    variants: str
    standing: bool = False


@dataclass(frozen=True)
class Export(Table):
    """`readings` are SQL for columns of `raw_events`, and replace what the roles' columns alone would give."""

    readings: dict[str, str] = field(default_factory=dict)
    slate: str | None = None
    assignments: Assignments | None = None
