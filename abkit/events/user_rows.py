"""A table with several rows for each user, as one for each day."""

from collections.abc import Sequence

from abkit.engine.base import Engine
from abkit.events.projection import extra_column


def steady_columns(engine: Engine, names: Sequence[str]) -> list[str]:
    """Those that differ between users, and have one value on all of a user's rows, as a total or a trait does."""
    if not names:
        return []
    ranges = ", ".join(
        f"min({column}) AS least_{n}, max({column}) AS most_{n}, count({column}) AS filled_{n}"
        for n, column in enumerate(map(extra_column, names))
    )
    tests = ", ".join(
        f"max(filled_{n}) > 1 AND min(least_{n}) < max(most_{n}) AND count(CASE WHEN least_{n} <> most_{n}"
        f" OR filled_{n} BETWEEN 1 AND row_count - 1 THEN 1 END) = 0"
        for n in range(len(names))
    )
    users = f"SELECT count(*) AS row_count, {ranges} FROM log_rows WHERE problem IS NULL GROUP BY user_id, layout"
    [row] = engine.rows(f"SELECT {tests} FROM ({users}) AS users")
    return [name for name, is_steady in zip(names, row, strict=True) if is_steady]
