"""Spell out DuckDB's ASOF JOIN for engines that have none."""

import sqlglot
from sqlglot import exp


def without_asof_joins(tree: exp.Expr) -> exp.Expr:
    """Rewrite each `a ASOF JOIN b ON a.key = b.key AND ... AND a.time >= b.time`, where b has one row per key and time.

    One sorted pass over both sides finds the time that matches each row, and equality joins do the rest. A join on a
    range of times would be shorter, but its cost grows with the square of a key's rows.
    """
    for join in [join for join in tree.find_all(exp.Join) if join.method == "ASOF"]:
        *keys, order = join.args["on"].flatten()
        left, right = order.left, order.right
        names = [f"asof_key_{n}" for n in range(len(keys))]
        listed = ", ".join(names)
        left_keys = ", ".join(f"{key.left} AS {name}" for key, name in zip(keys, names, strict=True))
        same_keys = " AND ".join(f"{key.left} = {name}" for key, name in zip(keys, names, strict=True))
        matches = f"""LEFT JOIN (
            SELECT DISTINCT {listed}, asof_time, asof_match
            FROM (
                SELECT *, max(asof_offer) OVER (PARTITION BY {listed} ORDER BY asof_time) AS asof_match
                FROM (
                    SELECT {left_keys}, {left} AS asof_time, NULL AS asof_offer FROM {left.table}
                    UNION ALL
                    SELECT {", ".join(str(key.right) for key in keys)}, {right}, {right} FROM {right.table}
                ) AS both_sides
            ) AS timeline
            WHERE asof_offer IS NULL
        ) AS matches ON {same_keys} AND {left} = asof_time"""
        join.set("method", None)
        order.replace(exp.EQ(this=exp.column("asof_match"), expression=right.copy()))
        join.replace([sqlglot.parse_one(matches, read="duckdb", into=exp.Join), join.copy()])
    return tree
