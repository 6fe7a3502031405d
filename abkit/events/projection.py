"""The SELECT that turns a mapped table into rows of `raw_events`. What needs the whole log to settle stays text.

Text is stored as it is: `tidy` and `labels` clean it once they know that it needs cleaning, which most does not.
"""

from abkit.clock import DAY
from abkit.errors import InputError
from abkit.quoting import identifier, literal
from abkit.read import times, values
from abkit.read.lists import as_list
from abkit.read.table import Column
from abkit.schema.mapping import Mapping
from abkit.schema.vendors.export import Assignments, Export

IDS = ("user_id", "device_id", "unit", "item_id", "impression_id", "event_id", "order_id")
COUNTED_LABELS = ("event", "experiment", "variant")
LABELS = (*COUNTED_LABELS, "currency")
NUMBERS = ("watch_pct", "watch_time", "duration", "revenue", "click", "purchase")
IDENTITY = ("id_rank", "id_device", "id_alias", "id_person")
# What an assignment takes from the row that tells of it, beside the extra columns.
OF_USER = ("time_us", "time_text", "user_id", "device_id", "unit", "event_id", "no_consent")
# A row's assignments take the slots after its items.
_ASSIGNMENT = "(abkit_slot - abkit_items)"


def extra_column(name: str) -> str:
    return identifier(f"x_{name}")


def stored_columns(mapping: Mapping, zone: str) -> dict[str, str]:
    """SQL for each column that this table adds to `raw_events`, by name."""
    slate = _slate(mapping)
    export = _export(mapping)

    def cells(role: str) -> list[Column]:
        columns = [mapping.table.columns[name] for name in mapping.roles[role]]
        if slate and role == "item_id":
            return [Column("abkit_slate[abkit_slot]"), *(cell for cell in columns[1:] if cell.kind != "list")]
        slot = "abkit_slot" if slate and not (export and export.slate) else "1"
        return [Column(f"{cell.sql}[{slot}]") if cell.kind == "list" else cell for cell in columns]

    def first(options: list[str]) -> str:
        return options[0] if len(options) == 1 else f"coalesce({', '.join(options)})"

    stored: dict[str, str] = {}
    for role in mapping.roles:
        if (
            role in COUNTED_LABELS + IDS
            and not (slate and role == "item_id")
            and [cell.kind for cell in cells(role)] == ["text"]
        ):
            stored[role] = f"CAST({cells(role)[0].sql} AS VARCHAR)"
        elif role in IDS + LABELS:
            missing = values.NO_ID if role in IDS else values.MISSING
            stored[role] = first([values.label(cell, missing) for cell in cells(role)])
        elif role in NUMBERS:
            stored[role] = first([values.number_text(cell) for cell in cells(role)])
    if "timestamp" in mapping.roles:
        stored["time_us"] = first([times.plain_time(cell, zone) for cell in cells("timestamp")])
        if texts := [text for cell in cells("timestamp") if (text := times.time_text(cell))]:
            stored["time_text"] = first(texts)
    if "position" in mapping.roles:
        stored["position"] = _position(cells("position")[0])
        if (cell := cells("position")[0]).kind == "text" and not slate and not export:
            stored["position_text"] = f"CASE WHEN {stored['position']} IS NULL THEN CAST({cell.sql} AS VARCHAR) END"
    if slate:
        stored["slot"] = "CAST(abkit_slot AS INTEGER)"
        stored["slots"] = "CAST(len(abkit_slate) AS INTEGER)"
        logged = stored.get("position", "NULL")
        stored["position"] = f"CASE WHEN len(abkit_slate) > 1 THEN CAST(abkit_slot AS INTEGER) ELSE {logged} END"
        stored["position"] = f"coalesce({stored['position']}, 1)"
        if "click" in stored and not export and mapping.table.columns[mapping.roles["click"][0]].kind != "list":
            stored["click"] = f"CASE WHEN abkit_slot = 1 THEN {stored['click']} ELSE '0' END"
    if export:
        kept = export.readings.keys() if mapping.shape == "events" else {*stored, *IDENTITY}
        stored |= {name: sql for name, sql in export.readings.items() if name in kept}
    if "clicked_item" in mapping.roles and "item_id" in stored:
        stored["click"] = f"CASE WHEN {_is_clicked(mapping, stored['item_id'])} THEN '1' ELSE '0' END"
    if mapping.shape != "events":
        stored["event"] = "'assignment'" if mapping.shape == "users" else "'profile'"
        stored |= {"logged_event": literal(mapping.event)} if mapping.event else {}
        stored["layout"] = literal(" ".join(sorted(mapping.extras)))
    elif mapping.event:
        stored["event"] = literal(mapping.event)
    if _assignments(mapping):
        stored = _with_assignments(stored)
    extras = {f"x_{name}": mapping.table.columns[column] for name, column in mapping.extras.items()}
    return stored | {
        name: f"CAST({cell.sql} AS VARCHAR)" if cell.kind == "text" else values.number_text(cell)
        for name, cell in extras.items()
    }


def _position(cell: Column) -> str:
    """A whole number with a decimal comma, as in 1,0, can mean only one thing."""
    number = f"TRY_CAST({cell.sql} AS DOUBLE)"
    if cell.kind == "text":
        number = f"coalesce({number}, TRY_CAST(regexp_replace(CAST({cell.sql} AS VARCHAR), ',00?$', '') AS DOUBLE))"
    return f"TRY_CAST({number} AS INTEGER)"


def _with_assignments(stored: dict[str, str]) -> dict[str, str]:
    of_assignment = {
        "event": "'assignment'",
        "experiment": f"abkit_experiments[{_ASSIGNMENT}]",
        "variant": f"abkit_variants[{_ASSIGNMENT}]",
    }
    changed = {
        name: f"CASE WHEN {_ASSIGNMENT} > 0 THEN {of_assignment.get(name, 'NULL')} ELSE {stored.get(name, 'NULL')} END"
        for name in (*of_assignment, *stored)
        if name not in (*OF_USER, *IDENTITY)
    }
    return stored | changed | {"slot": "CAST(abkit_slot AS INTEGER)"}


def _slots(mapping: Mapping, rows: str) -> str:
    """The rows, with one for each item and each assignment that they hold."""
    slate = _slate(mapping)
    assignments = _assignments(mapping)
    if not assignments:
        return (
            f"""(SELECT *, unnest(range(1, greatest(len(abkit_slate), 1) + 1)) AS abkit_slot
            FROM (SELECT *, {slate} AS abkit_slate FROM {rows}) AS listed) AS slots"""
            if slate
            else rows
        )
    lists = f"{assignments.experiments} AS abkit_experiments, {assignments.variants} AS abkit_variants"
    items = "greatest(len(abkit_slate), 1)" if slate else "1"
    return f"""(SELECT * FROM (
            SELECT *, {items} AS abkit_items,
                unnest(range(1, {items} + coalesce(len(abkit_variants), 0) + 1)) AS abkit_slot
            FROM (SELECT *, {slate or "NULL"} AS abkit_slate, {lists} FROM {rows}) AS listed
        ) AS places WHERE {_ASSIGNMENT} <= 0 OR abkit_variants[{_ASSIGNMENT}] IS NOT NULL) AS slots"""


def _daily_first(outer: dict[str, str]) -> str:
    """Of an assignment that every event repeats, each file and day keeps the first."""
    alike = [outer[name] for name in ("user_id", "device_id", "experiment", "variant") if name in outer]
    time = outer["time_us"]
    earliest = f"min({time}) OVER (PARTITION BY abkit_file, abkit_added, {', '.join(alike)}, {time} // {DAY})"
    return f" QUALIFY NOT abkit_added OR {time} IS NOT DISTINCT FROM {earliest}"


def select(mapping: Mapping, stored: dict[str, str], first_source: int, never_empty: bool) -> str:
    rows = "scanned" if never_empty else f"(SELECT * FROM scanned WHERE {values.has_content(mapping.table)}) AS filled"
    rows = _slots(mapping, rows)
    only = ""
    # The prefix keeps a stored name from being taken for the input's column of that name.
    inner = ", ".join(f"{sql} AS {identifier('abkit_' + name + '_')}" for name, sql in stored.items())
    outer = {name: identifier(f"abkit_{name}_") for name in stored}
    if (assignments := _assignments(mapping)) and assignments.standing and "time_us" in outer:
        inner = f"{inner}, {_ASSIGNMENT} > 0 AS abkit_added"
        only = _daily_first(outer)
    if "time_text" in outer:
        outer["time_text"] = f"CASE WHEN {outer['time_us']} IS NULL THEN {outer['time_text']} END"
    named = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in outer.items())
    return (
        f"SELECT CAST(abkit_file + {first_source} AS INTEGER) AS source, {named}"
        f" FROM (SELECT abkit_file, {inner} FROM {rows}) AS cleaned{only}"
    )


def _export(mapping: Mapping) -> Export | None:
    return mapping.table if isinstance(mapping.table, Export) else None


def _assignments(mapping: Mapping) -> Assignments | None:
    return export.assignments if (export := _export(mapping)) and mapping.shape == "events" else None


def _slate(mapping: Mapping) -> str | None:
    """SQL for the list of items in a row, if rows hold lists."""
    if (export := _export(mapping)) and export.slate and "item_id" in mapping.roles:
        return export.slate
    if not mapping.slate:
        return None
    if "user_id" not in mapping.roles and "device_id" not in mapping.roles:
        raise InputError(f"{mapping.table.label}: rows with a list of items need a user column. Set columns.user_id.")
    return as_list(mapping.table.columns[mapping.roles["item_id"][0]])


def _is_clicked(mapping: Mapping, item: str) -> str:
    """Whether the row's clicked item, or any in its list of them, is this one."""
    clicked = mapping.table.columns[mapping.roles["clicked_item"][0]]
    shown = values.label(Column(item))
    entry = values.label(Column("entry"))
    listed = f"list_contains(list_transform({as_list(clicked)}, lambda entry: {entry}), {shown})"
    return listed if clicked.kind == "list" else f"{values.label(clicked)} = {shown} OR {listed}"
