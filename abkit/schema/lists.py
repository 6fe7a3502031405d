"""Rows that hold lists: of the items shown, of those clicked, or of a user's events."""

import re
from dataclasses import replace

from abkit.names import key, words_of
from abkit.read.lists import as_list
from abkit.read.table import Column, Table
from abkit.schema import vocabulary
from abkit.schema.profile import Profile

# One list holds another if it does in this share of the rows.
NEARLY_ALWAYS = 0.95
_MARKED = r"\S+-[01]( \S+-[01])*"


def is_slate(name: str, table: Table) -> bool:
    """Whether the column of items holds several in a row."""
    return table.columns[name].kind == "list" or key(name.rpartition(".")[2]) in vocabulary.SLATES


def list_of_events(table: Table) -> str | None:
    """The path of the only list whose objects each have a time, in a table whose rows have no event of their own."""
    plain = [name for name, column in table.columns.items() if column.kind != "list"]
    if any(vocabulary.rank_as(name, "event") in (0, 1) for name in plain):
        return None
    parts = [name.rpartition(".") for name in table.columns if name not in plain]
    paths = {path for path, _, leaf in parts if path and vocabulary.rank_as(leaf, "timestamp") is not None}
    return paths.pop() if len(paths) == 1 else None


def pairs_to_compare(table: Table) -> list[tuple[str, str]]:
    """Each column that is named for clicks and may list them, with each that may list what was shown."""
    if any(vocabulary.rank_as(name, "event") in (0, 1) for name in table.columns):
        return []
    possible = [name for name, column in table.columns.items() if column.kind in ("list", "text")]
    clicked = [name for name in possible if any(vocabulary.usual_event(word) == "click" for word in words_of(name))]
    shown = [name for name in possible if name not in clicked]
    return [(inner, outer) for inner in clicked for outer in shown][:200]


def slate_and_clicks(profile: Profile) -> dict[str, list[str]]:
    """The roles of two lists, if the one that is named for clicks is a part of the other."""
    pairs = [pair for pair, share in profile.contained.items() if share >= NEARLY_ALWAYS]
    flags = {name for name, column in profile.columns.items() if {*column.labels} <= {"0", "1"}}
    pairs = [(clicked, shown) for clicked, shown in pairs if clicked not in flags]
    if len(pairs) != 1:
        return {}
    [(clicked, shown)] = pairs
    return {"clicked_item": [clicked], "item_id": [shown]}


def with_marked_slate(table: Table, profile: Profile) -> tuple[Table, dict[str, list[str]]]:
    """Split a list such as `N12-0 N7-1`, whose items each end in whether they were clicked. Also return the roles."""
    named = [name for name in profile.columns if name in table.columns and key(name) == "impressions"]
    labels = profile.columns[named[0]].labels if named else ()
    if not labels or not all(re.fullmatch(_MARKED, label) for label in labels):
        return table, {}
    name = named[0]
    entries = as_list(table.columns[named[0]])
    items = Column(f"list_transform({entries}, lambda entry: regexp_replace(entry, '-[01]$', ''))", "list")
    clicks = Column(f"list_transform({entries}, lambda entry: regexp_extract(entry, '-([01])$', 1))", "list")
    marks = f"marks of {name}"
    return replace(table, columns=table.columns | {name: items, marks: clicks}), {"item_id": [name], "click": [marks]}
