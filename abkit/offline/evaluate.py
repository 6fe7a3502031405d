"""Compute every offline metric that a folder's files allow."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError
from abkit.offline import checks, diversity, ranking, ratings, reported, variety
from abkit.offline.gains import save_gains
from abkit.offline.inputs import Inputs, load_inputs
from abkit.offline.lists import rank_lists
from abkit.offline.scores import Scoreboard
from abkit.results.analysis import OfflineResult


def evaluate(
    engine: DuckEngine,
    folder: Path,
    catalogue: Path | None,
    config: Config,
    choose_control: Callable[[list[str]], str],
    experiment: str | None = None,
    gains: Path | None = None,
) -> OfflineResult:
    """If there are ranking metrics, each user's gain in the one that leads is saved in the file `gains`."""
    inputs = load_inputs(engine, folder, catalogue, config)
    ties = config.offline.ties or ("id_descending" if inputs.has_runs else "mean")
    config = msgspec.structs.replace(config, offline=msgspec.structs.replace(config.offline, ties=ties))
    has, rules = inputs.columns, config.offline
    board = Scoreboard(engine, choose_control(inputs.models), config.statistics.alpha, config.good, inputs.by_request)
    board.warnings += inputs.warnings

    if "truth" in has:
        _judge(board, inputs)
    if "recommendations" in has:
        _score_lists(board, inputs, config, gains)
    if "predictions" in has:
        if "relevance" not in has.get("truth", ()):
            raise InputError(
                f"{inputs.label('predictions')}: needs true ratings. Add truth.csv with a relevance column."
            )
        checks.check_predictions(board, inputs)
        ratings.score_ratings(board)
    if "preferences" in has:
        reported.score_preferences(board, inputs.models)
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
        by_request=inputs.by_request,
    )


def _judge(board: Scoreboard, inputs: Inputs) -> None:
    graded = "relevance" in inputs.columns["truth"]
    if graded and board.engine.rows("FROM offline_truth WHERE relevance IS NULL LIMIT 1"):
        raise InputError(f"{inputs.label('truth')}: relevance is empty in some rows. Fill them in, or remove them.")
    relevance = "max(relevance)" if graded else "1.0::DOUBLE"
    pairs = f"SELECT list_id, item_id, min(user_id) AS user_id, {relevance} AS relevance FROM offline_truth"
    board.engine.table("judged", f"{pairs} GROUP BY 1, 2")
    if graded:
        checks.check_grades(board, inputs)


def _score_lists(board: Scoreboard, inputs: Inputs, config: Config, gains: Path | None) -> None:
    engine, has, rules = board.engine, inputs.columns, config.offline
    if repeats := rank_lists(engine, "recommendations", rules):
        fate = "dropped" if rules.repeats == "drop" else "counted as misses"
        board.warnings.append(f"Items that repeat within a list: {repeats:,}. Later places are {fate}.")
    engine.table("models", "SELECT DISTINCT variant FROM recommendations_shapes")
    judged_lists = " UNION SELECT list_id FROM judged" if "truth" in has else ""
    engine.table("offline_lists", f"SELECT DISTINCT list_id FROM recommendations_shapes{judged_lists}")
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
    checks.check_lists(board, inputs, rules)
    if "truth" in has:
        ranking.score_ranking(board, inputs, rules, catalogue)
        if gains and len(inputs.models) > 1:
            save_gains(board, inputs, config, catalogue, gains)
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
