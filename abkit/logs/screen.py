"""Give each row that cannot be used its reason: bad values, stray times and duplicates."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from abkit.clock import DAY
from abkit.engine.base import Engine

DUPLICATE = "duplicate"
STRAY = "timestamp far outside the rest"

# (days of silence, share of the rows): fewer rows than this, beyond a silence this long, are strays.
STRAYS = ((365, 0.5), (60, 0.1))
# A late stray would close every retention window, so less is needed to doubt it.
LATE_STRAYS = ((7, 0.005), *STRAYS)
# Times before 1970 or after 2200 are placeholders.
PLAUSIBLE_DAYS = (0, 84_000)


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


def believable_days(rows_by_day: dict[int, int]) -> tuple[int, int]:
    """The first and last day of the body of the log, walking outwards from the median row."""
    days = sorted(day for day in rows_by_day if PLAUSIBLE_DAYS[0] <= day <= PLAUSIBLE_DAYS[1]) or [0]
    total = sum(rows_by_day.get(day, 0) for day in days)
    seen, middle = 0, 0
    while (seen := seen + rows_by_day.get(days[middle], 0)) < total / 2:
        middle += 1

    def edge(outwards: list[int], rules: Sequence[tuple[int, float]]) -> int:
        beyond = sum(rows_by_day[day] for day in outwards[1:])
        for day, following in itertools.pairwise(outwards):
            if any(abs(following - day) > gap and beyond < share * total for gap, share in rules):
                return day
            beyond -= rows_by_day[following]
        return outwards[-1]

    return edge(days[middle::-1], STRAYS), edge(days[middle:], LATE_STRAYS)


def screen(engine: Engine, columns: Sequence[str], present: Collection[str]) -> tuple[int, int]:
    """Make `log_rows` from `parsed_rows`, and return the first and last believable microsecond."""
    day = f"CASE WHEN time_us < 0 THEN -1 ELSE time_us // {DAY} END"
    found = engine.rows(f"SELECT {day}, count(*), count(problem) FROM parsed_rows GROUP BY 1")
    rows_by_day = {day: rows - bad for day, rows, bad in found if day is not None and rows > bad}
    first, last = believable_days(rows_by_day)
    first_us, last_us = first * DAY, (last + 1) * DAY - 1
    listed = ", ".join(columns)

    problem, example = "problem", "example"
    if any(not first <= day <= last for day in rows_by_day):
        stray = f"problem IS NULL AND time_us NOT BETWEEN {first_us} AND {last_us}"
        problem = f"CASE WHEN {stray} THEN '{STRAY}' ELSE problem END"
        example = f"CASE WHEN {stray} THEN CAST(time_us AS VARCHAR) ELSE example END"
    elif not any(bad for _, _, bad in found):
        problem = example = "CAST(NULL AS VARCHAR)"
    engine.view("valid_rows", f"SELECT source, {listed}, {problem} AS problem, {example} AS example FROM parsed_rows")
    relation = "valid_rows"

    for name in (name for name in REPEATS if name in present):
        relation = _mark_repeats(engine, relation, listed, name)
    engine.view("log_rows", f"SELECT * FROM {relation}")
    return first_us, last_us


def _mark_repeats(engine: Engine, relation: str, columns: str, name: str) -> str:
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
