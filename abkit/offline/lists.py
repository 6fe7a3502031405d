"""Put each list in order, with positions from 1."""

from abkit.config.settings import Offline
from abkit.engine.duck import DuckEngine


def rank_lists(engine: DuckEngine, table: str, rules: Offline) -> int:
    """Make `{table}_ranked` (variant, list_id, item_id, position) and `{table}_lengths`. Return the repeats found.

    There, ids order the items that tie. `{table}_placed` has in place of a position how many items are `above` one, and
    how many are `tied` with it, itself included.

    Most lists already have consecutive ranks and distinct items, and only the others are sorted.
    """
    source, deepest = f"offline_{table}", max(rules.k)
    [(small,)] = engine.rows(f"SELECT min(rank) >= 0 AND max(rank) < 63 FROM {source}")
    distinct_ranks = "bit_count(bit_or(1::BIGINT << rank::BIGINT))" if small else "list_unique(list(rank))"
    engine.table(
        f"{table}_shapes",
        f"""SELECT variant, list_id, count(*) AS n, min(rank) AS first_rank,
            coalesce(count(rank) = n AND max(rank) - first_rank = n - 1 AND bool_and(rank = floor(rank))
                AND {distinct_ranks} = n AND list_unique(list(hash(item_id))) = n, false) AS regular,
            n > 1 AND count(rank) IN (0, n) AND count(score) IN (0, n) AND first_rank IS NOT DISTINCT FROM max(rank)
                AND min(score) IS NOT DISTINCT FROM max(score) AS tied
        FROM {source} GROUP BY 1, 2""",
    )
    merit = "rank NULLS LAST, score DESC"
    order = f"{merit}, item_id {'ASC' if rules.ties == 'id_ascending' else 'DESC'}"
    engine.table(
        f"{table}_sorted",
        f"""WITH placed AS (
            SELECT *, row_number() OVER (PARTITION BY variant, list_id ORDER BY {order}) AS place,
                rank() OVER (PARTITION BY variant, list_id ORDER BY {merit}) AS first_place,
                count(*) OVER (PARTITION BY variant, list_id, rank, score) AS places
            FROM {source} SEMI JOIN (FROM {table}_shapes WHERE NOT regular) AS odd USING (variant, list_id)
        )
        SELECT variant, list_id, item_id, min(place) AS place, count(*) - 1 AS repeats,
            min(first_place) AS first_place, arg_min(places, place) AS places
        FROM placed GROUP BY 1, 2, 3""",
    )
    [(repeats,)] = engine.rows(f"SELECT coalesce(sum(repeats), 0) FROM {table}_sorted")
    closed_up = repeats and rules.repeats == "drop"
    position, first_place, tied = "place", "first_place", "places"
    if closed_up:
        position = "row_number() OVER (PARTITION BY variant, list_id ORDER BY place)"
        first_place = "rank() OVER (PARTITION BY variant, list_id ORDER BY first_place)"
        tied = "count(*) OVER (PARTITION BY variant, list_id, first_place)"
    if rules.ties != "mean":
        first_place, tied = position, "1"
    [(first, last, irregular)] = engine.rows(
        f"SELECT min(first_rank), max(first_rank), count(CASE WHEN NOT regular THEN 1 END) FROM {table}_shapes"
    )

    def untied(first_rank: str, rows: str) -> str:
        place = f"CAST(rank - {first_rank} + 1 AS BIGINT)"
        return f"SELECT variant, list_id, item_id, {place} AS position, {place} - 1 AS above, 1 AS tied FROM {rows}"

    lists = untied(str(first or 0), source)
    if irregular or first != last:
        lists = f"""{untied("first_rank", f"{source} JOIN {table}_shapes USING (variant, list_id) WHERE regular")}
            UNION ALL SELECT variant, list_id, item_id, {position}, {first_place} - 1, {tied} FROM {table}_sorted"""
    engine.view(f"{table}_ranked", f"SELECT * EXCLUDE (above, tied) FROM ({lists}) WHERE position <= {deepest}")
    engine.view(f"{table}_placed", f"SELECT * EXCLUDE (position) FROM ({lists}) WHERE above < {deepest}")
    engine.view(
        f"{table}_lengths",
        f"""SELECT variant, list_id, n - coalesce(gone, 0) AS length
        FROM {table}_shapes
        LEFT JOIN (
            SELECT variant, list_id, sum(repeats) AS gone FROM {table}_sorted WHERE {bool(closed_up)} GROUP BY 1, 2
        ) USING (variant, list_id)""",
    )
    return int(repeats)
