"""Predicted against true ratings: errors over all pairs, and correlations within each user."""

from abkit.engine.sums import steady_sum
from abkit.offline.scores import Score, Scoreboard

# Kendall's tau compares all of a user's pairs.
MAX_PAIRS = 2_000_000_000


def score_ratings(board: Scoreboard) -> None:
    engine = board.engine

    def mean_rank(column: str) -> str:
        before = f"rank() OVER (PARTITION BY variant, user_id ORDER BY {column})"
        return f"{before} + (count(*) OVER (PARTITION BY variant, user_id, {column}) - 1) / 2"

    engine.table(
        "rated",
        f"""SELECT *, {mean_rank("x")} AS x_rank, {mean_rank("y")} AS y_rank FROM (
            SELECT variant, user_id, item_id, max(prediction) AS x, max(relevance) AS y
            FROM offline_predictions JOIN judged USING (user_id, item_id) GROUP BY 1, 2, 3
        )""",
    )
    [(pairs,)] = engine.rows("SELECT sum(n * n) FROM (SELECT count(*) AS n FROM rated GROUP BY variant, user_id)")
    if not pairs:
        board.left_out["rmse"] = "No prediction is for a user and item in the truth."
        return
    scores = {
        "mae": Score("{t}absolute", "{t}n"),
        "rmse": Score("{t}squared", "{t}n", root=True),
        **{name: Score(f"{{t}}{name}", nullable=True) for name in ("pearson", "spearman", "kendall")},
    }
    if pairs > MAX_PAIRS:
        board.left_out["kendall"] = f"Users have over {MAX_PAIRS:,} pairs of ratings in all."

    def correlation(x: str, y: str) -> str:
        return f"CASE WHEN min(x) < max(x) AND min(y) < max(y) THEN corr({x}, {y} ORDER BY item_id) END"

    board.add_scores(
        f"""SELECT * FROM (
            SELECT variant, user_id, count(*) AS n, {steady_sum("abs(x - y)")} AS absolute,
                {steady_sum("(x - y) ** 2")} AS squared, {correlation("x", "y")} AS pearson,
                {correlation("x_rank", "y_rank")} AS spearman
            FROM rated GROUP BY 1, 2
        ) LEFT JOIN (
            SELECT variant, user_id, sum(sign(a.x - b.x) * sign(a.y - b.y))
                / nullif(sqrt(count_if(a.x <> b.x) * count_if(a.y <> b.y)), 0) AS kendall
            FROM rated AS a JOIN rated AS b USING (variant, user_id)
            WHERE a.item_id < b.item_id AND {pairs <= MAX_PAIRS} GROUP BY 1, 2
        ) USING (variant, user_id)""",
        scores,
    )
