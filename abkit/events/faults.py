"""The faults that a row can have, and the SQL that names each row's first one."""

from collections.abc import Sequence
from dataclasses import dataclass

from abkit.clock import DAY
from abkit.engine.base import Engine
from abkit.events.labels import Labels
from abkit.events.quantities import Quantities
from abkit.events.sources import Source
from abkit.quoting import identifier, literal, literals
from abkit.read.numbers import is_empty
from abkit.schema.mapping import MAX_LENGTH

# A vendor logs such rows by design, so they are counted but are no fault of the file.
OF_VENDORS = NO_CONSENT, FAILED_RECEIPT = "no id without consent", "sale whose receipt failed"
TIME_FAULTS = UNREADABLE_TIME, NO_TIME = "unreadable timestamp", "no timestamp"
# Credit follows the order of these, so they cannot count without a time.
TIMED_EVENTS = ("impression", "click", "watch")


@dataclass(frozen=True)
class Fault:
    """`condition` and `example` are SQL over the stored columns, and the typed ones with the prefix `typed_`.

    The fault of an optional `cell` empties that cell, and leaves the rest of its row.
    """

    reason: str
    condition: str
    example: str = "NULL"
    cell: str | None = None


def possible_faults(
    sources: Sequence[Source], labels: Labels, quantities: Quantities, row_units: bool, keeps_undated: bool
) -> list[Fault]:
    """Those that the counts so far do not rule out, in the order in which they are looked for.

    With `keeps_undated`, a row that lacks only its time counts at its user's entry.
    """
    undated = "typed_time_us IS NULL" + (f" AND typed_event IN ({literals(TIMED_EVENTS)})" if keeps_undated else "")
    faults = []
    if not row_units:
        headers = {name for source in sources for name in source.roles.get("user_id", [])}
        if headers and (labels.total("time_text") or not labels.timed):
            faults.append(Fault("repeated header", f"typed_user_id IN ({literals(sorted(headers))})"))
        if labels.total("user_id") < labels.total("rows"):
            if any("no_consent" in source.stored for source in sources):
                faults.append(Fault(NO_CONSENT, "typed_user_id IS NULL AND no_consent"))
            faults.append(Fault("no user id", "typed_user_id IS NULL"))
    if "" in labels.filled:
        faults.append(Fault("no event name", "typed_event IS NULL"))
    if labels.total("time_text"):
        faults.append(Fault(UNREADABLE_TIME, f"{undated} AND time_text IS NOT NULL", "time_text"))
    if labels.timed and labels.total("time_us") < labels.total("rows"):
        faults.append(Fault(NO_TIME, f"{undated} AND typed_event NOT IN ('assignment', 'profile')"))
    return faults + _cell_faults(sources, quantities)


def _cell_faults(sources: Sequence[Source], quantities: Quantities) -> list[Fault]:
    faults = [
        Fault(f"{name.removeprefix('x_')} is not a number", condition, identifier(name), name)
        for name, condition in quantities.unreadable.items()
    ]
    if any("position_text" in source.stored for source in sources):
        unread = f"position_text IS NOT NULL AND NOT {is_empty('trim(position_text)')}"
        faults.append(Fault("position is not a number", unread, "position_text", "position"))
    if "watch_time" in quantities.sql:
        absurd = f"typed_watch_time NOT BETWEEN 0 AND {MAX_LENGTH:.0f}"
        faults.append(Fault("watch_time out of range", absurd, "watch_time", "watch_time"))
    if "watch_pct" in quantities.sql:
        example = "CAST(typed_watch_pct AS VARCHAR)"
        faults.append(Fault("watch_pct out of range", "typed_watch_pct NOT BETWEEN 0 AND 100", example, "watch_pct"))
    if "revenue" in quantities.sql:
        negative = "typed_revenue < 0 AND typed_event NOT IN ('purchase', 'refund')"
        absurd = "abs(typed_revenue) >= 1e15 OR isnan(typed_revenue)"
        faults.append(Fault("negative revenue", negative, "revenue", "revenue"))
        faults.append(Fault("revenue out of range", absurd, "revenue", "revenue"))
    return faults


def _first(faults: Sequence[Fault], results: Sequence[str]) -> str:
    whens = " ".join(f"WHEN {fault.condition} THEN {sql}" for fault, sql in zip(faults, results, strict=True))
    return f"CAST(CASE {whens} END AS VARCHAR)" if faults else "CAST(NULL AS VARCHAR)"


def _typed_rows(relation: str, typed: dict[str, str]) -> str:
    columns = ", ".join(f"{sql} AS {identifier('typed_' + name)}" for name, sql in typed.items())
    return f"(SELECT *, {columns} FROM {relation}) AS typed"


def parsed_rows(relation: str, typed: dict[str, str], faults: Sequence[Fault], emptied: Sequence[Fault] = ()) -> str:
    """A query for the typed columns, with each row's first fault as `problem` and its value as `example`."""
    problem = _first(faults, [literal(fault.reason) for fault in faults])
    example = _first(faults, [fault.example for fault in faults])
    columns = {name: identifier(f"typed_{name}") for name in typed}
    for fault in emptied:
        if fault.cell in columns:
            columns[fault.cell] = f"CASE WHEN {fault.condition} THEN NULL ELSE {columns[fault.cell]} END"
    listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
    return f"SELECT source, {problem} AS problem, {example} AS example, {listed} FROM {_typed_rows(relation, typed)}"


@dataclass(frozen=True)
class CellCount:
    """A column's cells with one fault, and its good ones, in the usable rows of one source, experiment and UTC day."""

    source: int
    experiment: str | None
    first_us: int | None
    last_us: int | None
    column: str
    reason: str
    bad: int
    good: int
    example: str | None


def count_bad_cells(engine: Engine, relation: str, typed: dict[str, str], faults: Sequence[Fault]) -> list[CellCount]:
    of_rows = [fault for fault in faults if not fault.cell]
    of_cells = [fault for fault in faults if fault.cell]
    counts = ", ".join(
        f"count(CASE WHEN {fault.condition} THEN 1 END),"
        f" count(CASE WHEN {fault.condition} THEN NULL ELSE {identifier(f'typed_{fault.cell}')} END),"
        f" min(CASE WHEN {fault.condition} THEN {fault.example} END)"
        for fault in of_cells
    )
    rows = engine.rows(f"""
        SELECT source, typed_experiment, min(typed_time_us), max(typed_time_us), {counts}
        FROM {_typed_rows(relation, typed)}
        WHERE {_first(of_rows, ["'bad'"] * len(of_rows))} IS NULL
        GROUP BY source, typed_experiment, typed_time_us // {DAY}
    """)
    return [
        CellCount(*row[:4], (fault.cell or "").removeprefix("x_"), fault.reason, *row[4 + 3 * n : 7 + 3 * n])  # type: ignore[call-arg]
        for n, fault in enumerate(of_cells)
        if any(row[4 + 3 * n] for row in rows)
        for row in rows
    ]
