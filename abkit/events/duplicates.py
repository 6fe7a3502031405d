"""Find the rows that repeat another: by a key, so that they count once, or in every column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from abkit.clock import DAY
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.quoting import literal

DUPLICATE = "duplicate"


@dataclass(frozen=True)
class Repeat:
    """Of the rows that meet `condition`, those with the same `column` and `others` count once: the earliest.

    A later row is kept if it is `apart`: SQL in which `gap_us` is the time since the one before.
    """

    condition: str
    column: str
    others: str
    apart: str = "false"


# An id makes duplicates only within one user: two collectors may number their events alike.
# A short id may be a counter that starts again, so its rows must also agree in item and order, and within an hour.
_MAY_BE_A_COUNTER = "length(event_id) < 16"
SAME_EVENT = Repeat(
    "event_id IS NOT NULL",
    "event_id",
    f"user_id, event, slot, CASE WHEN {_MAY_BE_A_COUNTER} THEN concat_ws('|', item_id, order_id) END",
    f"{_MAY_BE_A_COUNTER} AND gap_us > {DAY // 24}",
)
SAME_USER = Repeat("layout IS NOT NULL", "user_id", "experiment, variant, layout")


def same_order(line: Sequence[str]) -> Repeat:
    """`line` are the columns that tell an order's lines apart."""
    return Repeat("order_id IS NOT NULL AND event = 'purchase'", "order_id", ", ".join(["user_id", "slot", *line]))


def _is_extra(column: str) -> bool:
    return column.startswith('"x_')


def _compared(columns: Sequence[str]) -> str:
    """An impression with an id is known by its own columns, so that the time of an export does not tell two apart."""
    others = "impression_id IS NULL OR event <> 'impression'"
    return ", ".join(f"CASE WHEN {others} THEN {name} END" if _is_extra(name) else name for name in columns)


def same_row(columns: Sequence[str]) -> Repeat:
    return Repeat("event_id IS NULL", "user_id", _compared(columns))


def mark_duplicates(engine: Engine, relation: str, columns: Sequence[str], repeats: Sequence[Repeat]) -> bool:
    """Make `log_rows` from the relation. Return whether any row may be a duplicate."""
    marked = relation
    for repeat in repeats:
        marked = _mark(engine, marked, ", ".join(columns), repeat)
    engine.view("log_rows", f"SELECT * FROM {marked}")
    return marked != relation


def _mark(engine: Engine, relation: str, columns: str, repeat: Repeat) -> str:
    """The relation with its duplicates marked. Only rows whose key's hash repeats are sorted."""
    name = repeat.column
    keyed, key = f"problem IS NULL AND {repeat.condition}", f"{repeat.column}, {repeat.others}"
    engine.scratch_table(
        f"repeated_{name}_hashes",
        f"SELECT hash({key}) AS h FROM {relation} WHERE {keyed} GROUP BY 1 HAVING count(*) > 1",
    )
    if not engine.rows(f"SELECT 1 FROM repeated_{name}_hashes LIMIT 1"):
        return relation
    suspects = f"SELECT DISTINCT {repeat.column} AS suspect FROM {relation} WHERE {keyed}"
    engine.table(f"suspect_{name}s", f"{suspects} AND hash({key}) IN (SELECT h FROM repeated_{name}_hashes)")
    joined = f"{relation} LEFT JOIN suspect_{name}s ON {repeat.column} = suspect"
    doubtful = f"coalesce(suspect IS NOT NULL AND {keyed}, false)"
    in_order = f"OVER (PARTITION BY {key} ORDER BY {columns}, source)"
    placed = f"*, row_number() {in_order} AS nth_row, time_us - lag(time_us) {in_order} AS gap_us"
    later = f"nth_row > 1 AND NOT coalesce({repeat.apart}, false)"
    engine.table(
        f"judged_{name}_rows",
        f"""SELECT source, {columns}, CASE WHEN {later} THEN '{DUPLICATE}' END AS problem, example
        FROM (SELECT {placed} FROM {joined} WHERE {doubtful}) AS placed""",
    )
    engine.view(
        f"distinct_{name}_rows",
        f"""SELECT source, {columns}, problem, example FROM {joined} WHERE NOT {doubtful}
        UNION ALL SELECT * FROM judged_{name}_rows""",
    )
    return f"distinct_{name}_rows"


def count_identical(
    engine: Engine, columns: Sequence[str], has_users: bool, ends: Mapping[str | None, int]
) -> list[int]:
    """For each experiment, or None for all, the rows before its end that repeat another in every column.

    Comparing whole rows is dear, so it is done only for the users whom the whole-number views show to be suspect.
    If there are any, this leaves the view `repeated_rows`.
    """
    if has_users:
        engine.scratch_table("suspect_users", query_sql("diagnostics/suspect_users"))
        if not engine.rows("SELECT 1 FROM suspect_users LIMIT 1"):
            return [0] * len(ends)
    users = "user_id IN (SELECT user_id FROM suspect_users)" if has_users else "true"
    kept = ", ".join(name for name in columns if not _is_extra(name))
    query = query_sql("diagnostics/identical_rows", columns=kept, compared=_compared(columns), users=users)
    engine.scratch_table("identical_rows", query)
    engine.scratch_view("repeated_rows", "SELECT * FROM identical_rows JOIN user_keys USING (user_id)")
    belongs = {name: "true" if name is None else f"coalesce(experiment = {literal(name)}, true)" for name in ends}
    sums = [
        f"sum(CASE WHEN coalesce(time_us < {ends[name]}, true) AND {belongs[name]} THEN repeats END)" for name in ends
    ]
    [counts] = engine.rows(f"SELECT {', '.join(sums)} FROM identical_rows")
    return [int(repeats or 0) for repeats in counts]
