"""Bring a --db file of an earlier release into today's shape. Its rows and sources have the same shape in all of them.

The old views stay, and answer as before, until a run has built today's. Then the steps that are left over go.
"""

import re

from abkit.engine.duck import DuckEngine
from abkit.quoting import identifier, literal

# The comment on a table or view that no run has replaced since the migration. Replacing one clears its comment.
LEFT_OVER = "Made by an earlier abkit."
# Every run replaces this view after those that it reads.
LAST_VIEW = "variant_metrics"
# What versions 0.1 and 0.4 could leave beside the rows and their sources. Any other name is the user's.
RELEASED = re.compile(
    """
    events|entries|participants|user_(days|facts|draws|events|periods|segments|totals)|variant_metrics
    |actions|arms|credits|credited_(impressions|levels)|definitions|impression_outcomes|item_(columns|keys)
    |marked_events|named_credits|other_variants|outcomes|refunds|sessions|settings|shown|served_lists|sampled_users
    |(log|numbered|parsed|slot|unfolded|valid|identical)_rows|tidy_events|row_fates|crowded_moments|repeated_hashes
    |device_users|id_links(_[01])?|order_(buyers|totals)|refund_amounts|timed_days|quantile_(units|values)
    |repeated_(event_id|order_id|layout)_hashes|suspect_(event_id|order_id|layout)s
    |(judged|distinct)_(event_id|order_id|layout)_rows
    """,
    re.VERBOSE,
)
# Temporary views and an attached scratch database are no part of the file.
CATALOGUE = """
    SELECT name, kind, sql, comment FROM (
        SELECT database_name, schema_name, table_name AS name, 'TABLE' AS kind, sql, comment FROM duckdb_tables()
        UNION ALL
        SELECT database_name, schema_name, view_name, 'VIEW', sql, comment FROM duckdb_views() WHERE NOT internal
    )
    WHERE database_name = current_database() AND schema_name = 'main'
    ORDER BY name
"""


def migrate(engine: DuckEngine) -> None:
    """Call it in a transaction, so that a run that is killed leaves the file as it was."""
    for name, kind, _, _ in engine.rows(CATALOGUE):
        if RELEASED.fullmatch(name):
            engine.rows(f"COMMENT ON {kind} {name} IS {literal(LEFT_OVER)}")
    engine.rows("CREATE TABLE abkit_result (inputs VARCHAR, contents VARCHAR, result BLOB)")


def drop_left_overs(engine: DuckEngine) -> None:
    """Those that a remaining view reads stay, also for a view of the user's."""
    catalogue = engine.rows(CATALOGUE)
    left_over = {name: kind for name, kind, _, comment in catalogue if comment == LEFT_OVER}
    if not left_over or LAST_VIEW in left_over:
        return
    words = {name: set(re.findall(r"\w+", sql.lower())) for name, kind, sql, _ in catalogue if kind == "VIEW"}
    readers = [name for name in words if name not in left_over]
    while readers:
        for name in words.get(readers.pop(), set()) & left_over.keys():
            del left_over[name]
            readers.append(name)
    for name, kind in left_over.items():
        engine.rows(f"DROP {kind} {in_file(engine, name)}")
        engine.earlier.pop(name, None)


def in_file(engine: DuckEngine, name: str) -> str:
    """The full name, since a temporary view may hide the short one."""
    [(database,)] = engine.rows("SELECT current_database()")
    return f"{identifier(database)}.main.{identifier(name)}"
