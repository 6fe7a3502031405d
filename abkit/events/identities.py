"""Join the ids that a vendor's rows show to be one user."""

from abkit.engine.base import Engine
from abkit.engine.files import query_sql

# Each round doubles the length of the chains that are followed.
ROUNDS = 2
NOTE = "Ids are joined into one user where the rows identify them as one, or an anonymous id shares a user's device."


def link_ids(engine: Engine) -> str:
    """Make a table from `linked_id` to `linked_user`, and return its name."""
    links = "id_links"
    engine.table(links, query_sql("reading/id_links"))
    for number in range(ROUNDS):
        before, links = links, f"id_links_{number}"
        engine.table(
            links,
            f"""SELECT near.linked_id, coalesce(far.linked_user, near.linked_user) AS linked_user
            FROM {before} AS near LEFT JOIN {before} AS far ON near.linked_user = far.linked_id""",
        )
    return links
