"""Say which rows make one list: those of a request where the files name one, and else those of a user."""

from collections.abc import Mapping

from abkit.engine.duck import DuckEngine
from abkit.errors import InputError

OF_LISTS = ("recommendations", "previous", "truth")


def key_lists(engine: DuckEngine, columns: Mapping[str, set[str]], labels: Mapping[str, str]) -> bool:
    """From each view named_TABLE make offline_TABLE, with a `list_id` where it is about lists.

    Return whether lists are those of requests. `list_users` then has each one's user.
    """
    about_lists = [table for table in OF_LISTS if table in columns]
    for table in columns.keys() - {*about_lists}:
        engine.view(f"offline_{table}", f"FROM named_{table}")
    if "request_id" not in columns.get("recommendations", ()) or not _names_lists(engine, columns["recommendations"]):
        for table in about_lists:
            _refuse_empty(engine, table, "user_id", labels[table])
            engine.view(f"offline_{table}", f"SELECT *, user_id AS list_id FROM named_{table}")
        return False

    with_requests = [table for table in about_lists if "request_id" in columns[table]]
    has_users = all("user_id" in columns[table] for table in with_requests)
    key = "user_id || chr(31) || request_id" if has_users else "request_id"
    for table in with_requests:
        for column in ("request_id", *({"user_id"} & columns[table])):
            _refuse_empty(engine, table, column, labels[table])
    owners = " UNION ALL ".join(f"SELECT {key} AS list_id, user_id FROM named_{table}" for table in with_requests)
    engine.table(
        "list_users",
        f"""SELECT list_id, coalesce(min(user_id), list_id) AS user_id, min(user_id) < max(user_id) AS is_shared
        FROM ({owners}) GROUP BY list_id""",
    )
    for (request,) in engine.rows("SELECT min(list_id) FROM list_users WHERE is_shared HAVING count(*) > 0"):
        lacking = next(table for table in with_requests if "user_id" not in columns[table])
        raise InputError(f"{labels[lacking]}: needs a user_id, since several users have the request_id {request}.")
    for table in about_lists:
        engine.view(f"offline_{table}", _keyed(table, key if table in with_requests else None))
    return True


def _keyed(table: str, key: str | None) -> str:
    """Rows with no request hold for each of their user's."""
    users = "(SELECT list_id, user_id FROM list_users)"
    if key:
        return f"FROM (SELECT * EXCLUDE (user_id), {key} AS list_id FROM named_{table}) JOIN {users} USING (list_id)"
    rows = f"named_{table} LEFT JOIN {users} USING (user_id)"
    return f"SELECT * EXCLUDE (list_id), coalesce(list_id, user_id) AS list_id FROM {rows}"


def _names_lists(engine: DuckEngine, columns: set[str]) -> bool:
    """An id that each row has to itself is that of an impression."""
    repeated = """SELECT 1 FROM named_recommendations WHERE request_id IS NOT NULL
        GROUP BY variant, user_id, request_id HAVING count(*) > 1 LIMIT 1"""
    return "user_id" not in columns or bool(engine.rows(repeated))


def _refuse_empty(engine: DuckEngine, table: str, column: str, label: str) -> None:
    [(empty,)] = engine.rows(f"SELECT count(*) - count({column}) FROM named_{table}")
    if empty:
        raise InputError(f"{label}: {column} is empty or missing in {empty:,} rows. Fill them in, or remove them.")
