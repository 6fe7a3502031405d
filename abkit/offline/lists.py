"""Put each user's list in order, with positions from 1."""

from abkit.config.settings import Offline
from abkit.engine.duck import DuckEngine


def rank_lists(engine: DuckEngine, table: str, rules: Offline) -> int:
    """Make `{table}_ranked` (variant, user_id, item_id, position) and `{table}_lengths`. Return the repeats found.

    Most lists already have consecutive ranks and distinct items, and only the others are sorted.
    """
    source, deepest = f"offline_{table}", max(rules.k)
    [(small,)] = engine.rows(f"SELECT min(rank) >= 0 AND max(rank) < 63 FROM {source}")
    distinct_ranks = "bit_count(bit_or(1::BIGINT << rank::BIGINT))" if small else "list_unique(list(rank))"
    engine.table(
        f"{table}_shapes",
        f"""SELECT variant, user_id, count(*) AS n, min(rank) AS first_rank,
            coalesce(count(rank) = n AND max(rank) - first_rank = n - 1 AND bool_and(rank = floor(rank))
                AND {distinct_ranks} = n AND list_unique(list(hash(item_id))) = n, false) AS regular,
            n > 1 AND count(rank) IN (0, n) AND count(score) IN (0, n) AND first_rank IS NOT DISTINCT FROM max(rank)
                AND min(score) IS NOT DISTINCT FROM max(score) AS tied
        FROM {source} GROUP BY 1, 2""",
    )
    order = f"rank NULLS LAST, score DESC, item_id {'DESC' if rules.ties == 'id_descending' else 'ASC'}"
    engine.table(
        f"{table}_sorted",
        f"""WITH placed AS (
            SELECT *, row_number() OVER (PARTITION BY variant, user_id ORDER BY {order}) AS place
            FROM {source} SEMI JOIN (FROM {table}_shapes WHERE NOT regular) AS odd USING (variant, user_id)
        )
        SELECT variant, user_id, item_id, min(place) AS place, count(*) - 1 AS repeats FROM placed GROUP BY 1, 2, 3""",
    )
    [(repeats,)] = engine.rows(f"SELECT coalesce(sum(repeats), 0) FROM {table}_sorted")
    closed_up = repeats and rules.repeats == "drop"
    position = "row_number() OVER (PARTITION BY variant, user_id ORDER BY place)" if closed_up else "place"
    [(first, last, irregular)] = engine.rows(
        f"SELECT min(first_rank), max(first_rank), count(CASE WHEN NOT regular THEN 1 END) FROM {table}_shapes"
    )
    lists = f"SELECT variant, user_id, item_id, CAST(rank - {first or 0} + 1 AS BIGINT) AS position FROM {source}"
    if irregular or first != last:
        lists = f"""SELECT variant, user_id, item_id, CAST(rank - first_rank + 1 AS BIGINT) AS position
            FROM {source} JOIN {table}_shapes USING (variant, user_id) WHERE regular
            UNION ALL SELECT variant, user_id, item_id, {position} FROM {table}_sorted"""
    engine.view(f"{table}_ranked", f"SELECT * FROM ({lists}) WHERE position <= {deepest}")
    engine.view(
        f"{table}_lengths",
        f"""SELECT variant, user_id, n - coalesce(gone, 0) AS length
        FROM {table}_shapes
        LEFT JOIN (
            SELECT variant, user_id, sum(repeats) AS gone FROM {table}_sorted WHERE {bool(closed_up)} GROUP BY 1, 2
        ) USING (variant, user_id)""",
    )
    return int(repeats)
