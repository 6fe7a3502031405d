"""Match a table's columns to the roles that they play."""

from collections.abc import Mapping, Sequence

from abkit.errors import NeedsSetting, NotUnderstood, listing
from abkit.names import key
from abkit.read.table import Table

# For each role, groups of names from the surest to the least sure. Names are separated by spaces.
Vocabulary = Mapping[str, Sequence[str]]


def known_keys(vocabulary: Vocabulary) -> set[str]:
    return {key(name) for tiers in vocabulary.values() for tier in tiers for name in tier.split()}


def find(table: Table, name: str) -> list[str]:
    """The columns with this name or, failing that, with a path that ends in it."""
    if name in table.columns:
        return [name]
    return [column for column in table.columns if key(column) == key(name)] or [
        column for column in table.columns if key(column.rpartition(".")[2]) == key(name)
    ]


def _of_product(column: str) -> bool:
    """A product's variant is its colour or size."""
    return any(key(part).removesuffix("s") in ("product", "item") for part in column.split(".")[:-1])


def match_roles(
    table: Table, vocabulary: Vocabulary, given: Mapping[str, list[str]], fix: str = "Rename one."
) -> dict[str, list[str]]:
    """Add to the `given` roles those that the names reveal. Two equally sure names for one role are an error."""
    roles = dict(given)
    taken = {column for columns in roles.values() for column in columns}
    whole = {column: key(column) for column in table.columns}
    leaf = {column: key(column.rpartition(".")[2]) for column in table.columns if "." in column}
    for depth in range(max(map(len, vocabulary.values()))):
        for role, tiers in vocabulary.items():
            if role in roles or depth >= len(tiers):
                continue
            wanted = {key(name) for name in tiers[depth].split()}
            # A bare `id` or `name` deep in a property belongs to that property.
            specific = wanted - {"id", "name", "type", "value", "date", "time", "version", "group", "index"}
            matches = [column for column in whole if whole[column] in wanted and column not in taken] or [
                column
                for column in leaf
                if leaf[column] in specific and column not in taken and not (role == "variant" and _of_product(column))
            ]
            if len(matches) > 1:
                message = f"{table.label}: {listing(matches)} could each be the {role}. {fix.format(role=role)}"
                raise NeedsSetting(message, f"columns.{role}", matches)
            if matches:
                roles[role] = matches
                taken.update(matches)
    return {role: columns for role, columns in roles.items() if columns}


def missing_column(table: Table, what: str, fix: str) -> NotUnderstood:
    found = listing(name for name, column in table.columns.items() if not column.derived)
    return NotUnderstood(f"{table.label}: no {what} column (found: {found or 'none'}). {fix}")
