"""Copy the loaded rows once, with whole numbers for what recurs. No later step reads the source again.

Ids and labels are cleaned here, once for each spelling: stray spaces, `12.0` for `12`, and words for nothing.
"""

from collections.abc import Collection, Sequence

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.projection import COUNTED_LABELS, IDS
from abkit.quoting import identifier
from abkit.read import values
from abkit.read.table import Column

KEYED = ("user", "item")
KEY_OF = {"user_id": "user_key", "item_id": "item_key"}
MAX_CONTEXTS = 500_000
# An extra column joins the contexts if its first rows have few values, for as long as all combinations would be few.
FIRST_ROWS, FEW_VALUES, FEW_COMBINATIONS = 20_000, 250, 20_000


def key_rows(engine: Engine, stored: Collection[str]) -> bool:
    """Make `keyed_rows`, and over it the view `tidy_events`. Return False if the labels have too many combinations."""
    rows = engine.loaded("raw_events")
    labels = [name for name in COUNTED_LABELS if name in stored]
    extras = sorted(name for name in stored if name.startswith("x_"))
    context = [*labels, *_with_few_values(engine, rows, extras)]
    combinations, hashes = _find_contexts(engine, rows, context)
    if combinations > MAX_CONTEXTS and context != labels:
        context = labels
        combinations, hashes = _find_contexts(engine, rows, context)
    if combinations > MAX_CONTEXTS:
        return False

    keyed = [kind for kind in KEYED if f"{kind}_id" in stored]
    for kind in keyed:
        cleaned = _cleaned(f"{kind}_id")
        engine.table(f"{kind}_spellings", query_sql("reading/spellings", kind=kind, rows=rows, cleaned=cleaned))
        engine.table(f"{kind}_ids", f"SELECT DISTINCT {kind}_key, meant_{kind} AS {kind}_id FROM {kind}_spellings")
    replaced = {*context, *(f"{kind}_id" for kind in keyed)}
    others = {name: _cleaned(name) for name in sorted(stored) if name not in replaced}
    query = query_sql(
        "reading/keyed_rows",
        rows=rows,
        keyed=keyed,
        context=context,
        spelled=_spelled(context),
        others=others,
        hashes_collide=hashes < combinations,
    )
    engine.cache("keyed_rows", query)
    engine.unload("raw_events")
    engine.view("tidy_events", query_sql("reading/tidy_events", keyed=keyed, context=context, others=others))
    return True


def _spelled(context: Sequence[str]) -> list[str]:
    """The columns of `contexts` that hold the files' own spellings."""
    return [f"spelled_{number}" for number in range(1, len(context) + 1)]


def _cleaned(name: str) -> str:
    column = Column(identifier(name))
    if name in COUNTED_LABELS:
        return values.label(column, values.MISSING)
    if name not in IDS and not name.startswith("x_"):
        return column.sql
    cleaned = values.label(column) if name in IDS else values.text(column)
    return f"CASE WHEN {column.sql} IS NOT NULL THEN {cleaned} END"


def _with_few_values(engine: Engine, rows: str, extras: Sequence[str]) -> list[str]:
    if not extras:
        return []
    counts = ", ".join(f"approx_count_distinct({identifier(name)})" for name in extras)
    [sizes] = engine.rows(f"SELECT {counts} FROM (SELECT * FROM {rows} LIMIT {FIRST_ROWS}) AS first_rows")
    chosen, combinations = [], 1
    for size, name in sorted(zip(sizes, extras, strict=True)):
        combinations *= max(size, 1)
        if 0 < size <= FEW_VALUES and combinations <= FEW_COMBINATIONS:
            chosen.append(name)
    return chosen


def _find_contexts(engine: Engine, rows: str, columns: Sequence[str]) -> tuple[int, int]:
    """Make `contexts`, and count its rows and their different hashes."""
    cleaned = {name: _cleaned(name) for name in columns}
    engine.table("contexts", query_sql("reading/contexts", rows=rows, columns=cleaned, most=MAX_CONTEXTS + 1))
    [(combinations, hashes)] = engine.rows(
        f"SELECT count(*), count(DISTINCT hash({', '.join(_spelled(columns))})) FROM contexts"
    )
    return combinations, hashes


def number_rows(engine: Engine, relation: str, stored: Collection[str], has_user_keys: bool) -> None:
    """Make `user_keys`, `item_keys` and `numbered_rows`, which is the relation with both keys."""
    if "item_id" in stored:
        items = "SELECT * FROM item_ids WHERE item_key > 0"
    else:
        items = "SELECT 0 AS item_key, '' AS item_id WHERE false"
    engine.view("item_keys", items)
    if has_user_keys:
        engine.view("user_keys", "SELECT * FROM user_ids WHERE user_key > 0")
        engine.view("numbered_rows", f"SELECT * FROM {relation}")
        return
    key = "CAST(row_number() OVER (ORDER BY user_id) AS INTEGER)"
    users = f"(SELECT DISTINCT user_id FROM {relation}) AS users"
    engine.table("user_keys", f"SELECT {key} AS user_key, user_id FROM {users}")
    engine.view(
        "numbered_rows",
        f"""SELECT unkeyed.*, user_key FROM {relation} AS unkeyed
        JOIN user_keys ON unkeyed.user_id IS NOT DISTINCT FROM user_keys.user_id""",
    )
