"""Cells that hold lists, and rows that hold a list of rows."""

from dataclasses import replace

from abkit.read.table import Column, Table


def as_list(column: Column) -> str:
    """SQL for a cell as a list of texts. As text it may be written ['a', 'b'], a|b or a b."""
    if column.kind == "list":
        return column.sql
    return rf"""regexp_extract_all(CAST({column.sql} AS VARCHAR), '[^\[\]{{}}"'',;|\s]+')"""


def exploded(table: Table, path: str) -> Table:
    """A row for each object in the list at `path`, whose keys become columns. A row with an empty list stays."""
    lists = {name: column for name, column in table.columns.items() if name.startswith(f"{path}.")}
    held = ", ".join(f"{column.sql} AS abkit_list_{n}" for n, column in enumerate(lists.values()))
    source = f"""(SELECT *, unnest(range(1, greatest(len(abkit_list_0), 1) + 1)) AS abkit_entry
        FROM (SELECT *, {held} FROM {table.source}))"""
    columns = {name: column for name, column in table.columns.items() if name not in lists}
    for n, name in enumerate(lists):
        own_name = name.removeprefix(f"{path}.")
        columns[name if own_name in columns else own_name] = Column(f"abkit_list_{n}[abkit_entry]")
    return replace(table, columns=columns, source=source)
