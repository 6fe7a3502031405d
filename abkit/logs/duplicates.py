"""Find the rows that repeat another: by a key, so that they count once, or in every column."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from abkit.engine.base import Engine

DUPLICATE = "duplicate"


@dataclass(frozen=True)
class Repeat:
    """Of the rows that meet `condition`, those with the same `column` and `others` count once: the earliest."""

    condition: str
    column: str
    others: str


# By the stored column that each needs.
REPEATS = {
    "event_id": Repeat("event_id IS NOT NULL", "event_id", "event, slot"),
    "order_id": Repeat("order_id IS NOT NULL AND event = 'purchase'", "order_id", "item_id, slot"),
    "layout": Repeat("layout IS NOT NULL", "user_id", "experiment, variant, layout"),
}


def mark_duplicates(engine: Engine, columns: Sequence[str], keys: Collection[str]) -> None:
    """Make `log_rows` from `valid_rows`. `keys` are the entries of `REPEATS` that this log has."""
    relation = "valid_rows"
    for name in REPEATS:
        if name in keys:
            relation = _mark(engine, relation, ", ".join(columns), name)
    engine.view("log_rows", f"SELECT * FROM {relation}")


def _mark(engine: Engine, relation: str, columns: str, name: str) -> str:
    """The relation with its duplicates marked. Only rows whose key's hash repeats are sorted."""
    repeat = REPEATS[name]
    keyed, key = f"problem IS NULL AND {repeat.condition}", f"{repeat.column}, {repeat.others}"
    engine.table(
        f"repeated_{name}_hashes",
        f"SELECT hash({key}) AS h FROM {relation} WHERE {keyed} GROUP BY 1 HAVING count(*) > 1",
    )
    if not engine.rows(f"SELECT 1 FROM repeated_{name}_hashes LIMIT 1"):
        return relation
    suspects = f"SELECT DISTINCT {repeat.column} AS suspect FROM {relation} WHERE {keyed}"
    engine.table(f"suspect_{name}s", f"{suspects} AND hash({key}) IN (SELECT h FROM repeated_{name}_hashes)")
    joined = f"{relation} LEFT JOIN suspect_{name}s ON {repeat.column} = suspect"
    doubtful = f"coalesce(suspect IS NOT NULL AND {keyed}, false)"
    later = f"row_number() OVER (PARTITION BY {key} ORDER BY {columns}, source) > 1"
    engine.table(
        f"judged_{name}_rows",
        f"""SELECT source, {columns}, CASE WHEN {later} THEN '{DUPLICATE}' END AS problem, example
        FROM {joined} WHERE {doubtful}""",
    )
    engine.view(
        f"distinct_{name}_rows",
        f"""SELECT source, {columns}, problem, example FROM {joined} WHERE NOT {doubtful}
        UNION ALL SELECT * FROM judged_{name}_rows""",
    )
    return f"distinct_{name}_rows"


def count_identical(engine: Engine, columns: Sequence[str]) -> None:
    """Make `identical_rows`: rows that repeat another in every column.

    Comparing whole rows is dear, so two sieves go first. The rows of one user and moment cannot be identical if each
    has its own position, nor can rows whose hashes differ. Rows with an event_id are already distinct.
    """
    usable = "log_rows WHERE problem IS NULL AND slot = 1 AND event_id IS NULL"
    moment, row = "hash(time_us, user_id)", "hash(time_us, user_id, event, item_id)"
    positions = "bit_count(bit_or(CAST(1 AS BIGINT) << coalesce(position & 31, 32)))"
    engine.table("crowded_moments", f"SELECT {moment} AS h FROM {usable} GROUP BY 1 HAVING count(*) > {positions}")
    crowded = f"{usable} AND {moment} IN (SELECT h FROM crowded_moments)"
    engine.table("repeated_hashes", f"SELECT {row} AS h FROM {crowded} GROUP BY 1 HAVING count(*) > 1")
    engine.table(
        "identical_rows",
        f"""SELECT time_us, count(*) - 1 AS repeats FROM {usable} AND {row} IN (SELECT h FROM repeated_hashes)
        GROUP BY {", ".join(columns)} HAVING count(*) > 1""",
    )
