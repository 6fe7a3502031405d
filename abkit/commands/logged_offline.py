"""`abkit offline` on logs whose impressions carry scores."""

from collections.abc import Collection
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from abkit.commands.analysing import Request
from abkit.commands.rankers import Rankers, open_rankers
from abkit.config.settings import Config
from abkit.errors import InputError, listing, setting
from abkit.offline.inputs import MAX_MODELS
from abkit.offline.logged.accuracy import Scorer
from abkit.offline.logged.attention import CannotReplay
from abkit.offline.logged.comparing import Comparer, replay_rows
from abkit.offline.logged.models import serving_model
from abkit.offline.logged.ranked import from_column
from abkit.offline.scores import Scoreboard
from abkit.progress import progress
from abkit.quoting import literal
from abkit.results.analysis import REPLAY, OfflineResult, OfflineValue
from abkit.schema.controls import usual_control
from abkit.schema.scores import SERVING, possible_scores, same_model


def evaluate_logs(
    logs: object, config: Config, request: Request, memory_limit: str | None, outputs: Collection[Path]
) -> OfflineResult:
    with (
        progress(4) as step,
        open_rankers("offline", logs, config, request, memory_limit, step, (), outputs) as rankers,
    ):
        step("Computing offline metrics")
        impressions = rankers.impressions
        if not impressions.scores:
            maybe = ",".join(possible_scores(rankers.space.log.extras)) or "COLUMN"
            raise InputError(
                f"{impressions.where}: no column of a ranker's scores. If it has one, add"
                f" {setting('columns.score', maybe)}."
            )
        pairs = combinations(impressions.scores.values(), 2)
        is_paired = any(impressions.has_values("ranker_impressions", " + ".join(pair)) for pair in pairs)
        comparer = _on_same_impressions(rankers) if is_paired else _as_served(rankers)
    board = comparer.board
    if not board.values:
        raise InputError(f"{impressions.where}: no impression with a score was clicked. Check the score's column.")
    return OfflineResult(
        metrics=board.values,
        control=board.control,
        comparisons=board.comparisons,
        left_out=board.left_out,
        warnings=[*board.warnings, *rankers.warnings],
        calibration=comparer.calibration,
        by_request=True,
    )


def _comparer(rankers: Rankers, models: Collection[str], own: str | None) -> Comparer:
    config, asked = rankers.space.config, rankers.control
    wanted = asked and (same_model(asked, models) or same_model(rankers.models.get(asked, asked), models))
    if asked and not wanted and asked not in rankers.impressions.arms:
        where = rankers.impressions.where
        raise InputError(f"{where}: has no model '{asked}'. Set --control to one of: {listing(models)}.")
    control = wanted or own or usual_control([*models]) or next(iter(models))
    board = Scoreboard(rankers.impressions.engine, control, config.statistics.alpha, config.good)
    return Comparer(Scorer(rankers.impressions, config.offline, config.statistics.alpha), board)


def _on_same_impressions(rankers: Rankers) -> Comparer:
    """A bare `score` is another model's in each variant, so beside it only the control's impressions count."""
    impressions, own = rankers.impressions, None
    with suppress(CannotReplay):
        own = rankers.own_model
    comparer = _comparer(rankers, impressions.scores, own)
    board, rows = comparer.board, "ranker_impressions"
    if SERVING in impressions.scores and len(impressions.arms) > 1:
        rows = f"(SELECT * FROM {rows} WHERE arm = {impressions.arms[rankers.baseline]})"
        board.warnings.append(f"Only the impressions of {rankers.baseline} are scored.")
    comparer.on_same_impressions(rows, impressions.scores)
    try:
        if own != board.control:
            raise CannotReplay(f"It needs the control, {board.control}, to be the model that served the log.")
        rankers.replayer.refuse_unlisted()
        _add_replays(rankers, board)
    except CannotReplay as refusal:
        board.left_out["replay"] = str(refusal)
    order = [*dict.fromkeys(value.name for value in board.values)]
    board.values.sort(key=lambda value: (not value.name.startswith(REPLAY), order.index(value.name)))
    return comparer


def _add_replays(rankers: Rankers, board: Scoreboard) -> None:
    for model in rankers.shadow_models:
        ranked = from_column(rankers.impressions, rankers.baseline, model)
        try:
            rankers.replayer.refuse_poor_overlap(ranked)
        except CannotReplay as refusal:
            board.left_out[f"the replay of {model}"] = str(refusal)
            continue
        replayed = replay_rows(rankers.replayer.replay(ranked), model)
        board.comparisons += replayed
        board.values += [OfflineValue(row.name, model, row.value) for row in replayed]
        board.warnings += ranked.warnings


def _as_served(rankers: Rankers) -> Comparer:
    """By variant or, in a log with none, by the column that names the model."""
    impressions = rankers.impressions
    first_model, first_column = next(iter(impressions.scores.items()))
    served = {}
    if len(impressions.arms) > 1:
        for variant, arm in impressions.arms.items():
            model = serving_model(impressions, variant, rankers.models) or first_model
            served[variant] = f"(SELECT * FROM ranker_impressions WHERE arm = {arm})", impressions.scores[model]
    elif len(impressions.scores) > 1:
        served = {model: ("ranker_impressions", column) for model, column in impressions.scores.items()}
    else:
        names = impressions.engine.rows(f"SELECT DISTINCT served_by FROM ranker_rows ORDER BY 1 LIMIT {MAX_MODELS + 1}")
        for (name,) in names if len(names) <= MAX_MODELS else ():
            rows = f"(SELECT * FROM ranker_impressions WHERE served_by IS NOT DISTINCT FROM {literal(name)})"
            served[name or first_model] = rows, first_column
    served = served or {first_model: ("ranker_impressions", first_column)}
    planned = rankers.space.config.plan(rankers.experiment).control
    comparer = _comparer(rankers, served, planned if planned in served else None)
    comparer.as_served(served)
    return comparer
