"""Compute every offline metric that a folder's files allow."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from abkit.config.settings import Config, Offline
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing
from abkit.offline import diversity, ranking, ratings, reported, variety
from abkit.offline.inputs import Inputs, load_inputs
from abkit.offline.lists import rank_lists
from abkit.offline.scores import Scoreboard
from abkit.quoting import literals
from abkit.results.analysis import OfflineResult

MAX_MODELS = 100
LOW_OVERLAP = 0.5


def evaluate(
    engine: DuckEngine,
    folder: Path,
    catalogue: Path | None,
    config: Config,
    choose_control: Callable[[list[str]], str],
    experiment: str | None = None,
) -> OfflineResult:
    inputs = load_inputs(engine, folder, catalogue, config)
    has, rules = inputs.columns, config.offline
    named = [
        f"SELECT DISTINCT variant FROM offline_{t}"
        for t in ("recommendations", "predictions", "metrics", "survey")
        if t in has
    ]
    if "preferences" in has:
        ties = literals(reported.TIES)
        named.append(f"SELECT DISTINCT preferred FROM offline_preferences WHERE lower(preferred) NOT IN ({ties})")
    variants = [name for (name,) in engine.rows(f"FROM ({' UNION '.join(named)}) LIMIT {MAX_MODELS + 1}")]
    if None in variants or not 0 < len(variants) <= MAX_MODELS:
        raise InputError(f"{folder}: each row must name one of at most {MAX_MODELS} models. Check the variant column.")
    variants.sort()
    board = Scoreboard(engine, choose_control(variants), config.statistics.alpha, config.good)

    if "truth" in has:
        _judge(board, inputs)
    if "recommendations" in has:
        _score_lists(board, inputs, config)
    if "predictions" in has:
        if "relevance" not in has.get("truth", ()):
            raise InputError(
                f"{inputs.label('predictions')}: needs true ratings. Add truth.csv with a relevance column."
            )
        ratings.score_ratings(board)
    if "preferences" in has:
        reported.score_preferences(board, variants)
    if "survey" in has:
        reported.score_survey(board)
    if "metrics" in has:
        reported.add_ready_made(board, inputs, experiment)
    conventions = {k: str(v) for k, v in msgspec.structs.asdict(rules).items() if k not in ("k", "primary") and v}
    return OfflineResult(
        metrics=board.values,
        experiment=experiment if has.keys() - {"items"} == {"metrics"} and "experiment" in has["metrics"] else None,
        control=board.control,
        comparisons=board.comparisons,
        conventions=conventions if "recommendations" in has else {},
        left_out=board.left_out,
        warnings=board.warnings,
    )


def _judge(board: Scoreboard, inputs: Inputs) -> None:
    graded = "relevance" in inputs.columns["truth"]
    if graded and board.engine.rows("FROM offline_truth WHERE relevance IS NULL LIMIT 1"):
        raise InputError(f"{inputs.label('truth')}: relevance is empty in some rows. Fill them in, or remove them.")
    relevance = "max(relevance)" if graded else "1.0::DOUBLE"
    board.engine.table("judged", f"SELECT user_id, item_id, {relevance} AS relevance FROM offline_truth GROUP BY 1, 2")


def _score_lists(board: Scoreboard, inputs: Inputs, config: Config) -> None:
    engine, has, rules = board.engine, inputs.columns, config.offline
    if repeats := rank_lists(engine, "recommendations", rules):
        fate = "dropped" if rules.repeats == "drop" else "counted as misses"
        board.warnings.append(f"Items that repeat within a list: {repeats:,}. Later places are {fate}.")
    engine.table("models", "SELECT DISTINCT variant FROM recommendations_shapes")
    truth_users = " UNION SELECT user_id FROM judged" if "truth" in has else ""
    engine.table("offline_users", f"SELECT DISTINCT user_id FROM recommendations_shapes{truth_users}")
    known = [
        f"SELECT DISTINCT item_id FROM offline_{t}" for t in ("items", "recommendations", "truth", "train") if t in has
    ]
    [(catalogue,)] = engine.rows(f"SELECT count(*) FROM ({' UNION '.join(known)})")
    if "train" in has:
        engine.table(
            "popularity",
            """SELECT item_id, count(DISTINCT user_id) AS users, count(*) AS interactions,
                row_number() OVER (ORDER BY users DESC, item_id) AS popularity_rank
            FROM offline_train GROUP BY item_id""",
        )
    _warn(board, inputs, rules)
    if "truth" in has:
        ranking.score_ranking(board, inputs, rules, catalogue)
    else:
        board.left_out["ranking metrics"] = "They need truth.*."
    variety.score_spread(board, rules, catalogue)
    variety.score_user_coverage(board)
    if "train" in has:
        variety.score_novelty(board, rules)
    else:
        board.left_out["novelty, average_popularity and serendipity"] = "They need train.*."
    diversity.score_diversity(board, inputs, rules, config.input.decimal)
    if "previous" in has:
        rank_lists(engine, "previous", rules)
        variety.score_change(board, inputs, rules)


def _warn(board: Scoreboard, inputs: Inputs, rules: Offline) -> None:
    engine, has, k = board.engine, inputs.columns, max(rules.k)
    [(short, lists)] = engine.rows(f"SELECT count_if(length < {k}), count(*) FROM recommendations_lengths")
    if short:
        board.warnings.append(f"{short:,} of {lists:,} lists are shorter than k = {k}.")
    sizes: dict[str, int] = dict(
        engine.rows("SELECT variant, count(*) FROM recommendations_shapes GROUP BY 1 ORDER BY 1")
    )
    if few := [f"{name} ({users:,})" for name, users in sizes.items() if users < LOW_OVERLAP * max(sizes.values())]:
        board.warnings.append(f"Models with lists for far fewer users than another: {listing(few)}. Check their names.")
    if {"truth", "train"} <= has.keys():
        leaks = "SELECT count(*) FROM judged SEMI JOIN offline_train USING (user_id, item_id) WHERE relevance > 0"
        if leaked := engine.rows(leaks)[0][0]:
            board.warnings.append(
                f"Test pairs of user and item that are also in train: {leaked:,}. Scores may flatter."
            )
    if "truth" in has:
        _check_overlap(board, inputs, "user_id", "recommendations_shapes", "truth")
    for table in (table for table in ("truth", "train", "items") if table in has):
        _check_overlap(board, inputs, "item_id", "offline_recommendations", table)


def _check_overlap(board: Scoreboard, inputs: Inputs, column: str, lists: str, table: str) -> None:
    [(shared, fewer, ours, theirs)] = board.engine.rows(f"""
        SELECT count(a.id + b.id), least(count(a.id), count(b.id)), min(a.name), min(b.name)
        FROM (SELECT DISTINCT {column} AS name, 1 AS id FROM {lists}) AS a
        FULL JOIN (SELECT DISTINCT {column} AS name, 1 AS id FROM offline_{table}) AS b ON a.name = b.name
    """)
    if shared < (LOW_OVERLAP * fewer if column == "user_id" else 1):
        examples = "" if column == "user_id" else f" (such as {listing([ours])} against {listing([theirs])})"
        board.warnings.append(
            f"Only {shared:,} of {fewer:,} {column} values overlap between the recommendations and"
            f" {inputs.label(table)}{examples}. Check that both spell them alike."
        )
