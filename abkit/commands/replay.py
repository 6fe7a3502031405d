"""`abkit replay`."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from abkit.commands.analysing import Request
from abkit.commands.inputs import ConfigSource, find_config, gather
from abkit.commands.rankers import Rankers, open_rankers
from abkit.errors import InputError, listing, suggestion
from abkit.model.metric import CTR
from abkit.offline.inputs import experiment_folder, find_files
from abkit.offline.logged.attention import CannotReplay
from abkit.offline.logged.candidates import read_candidates
from abkit.offline.logged.ranked import Ranked, from_column, from_file
from abkit.progress import progress
from abkit.results.analysis import Interval
from abkit.results.findings import Replayed, ReplayedModel, ReplayResult
from abkit.stats.attention import Attention
from abkit.stats.compare import interval


def replay(
    logs: object,
    source: ConfigSource,
    paths: Sequence[Path],
    request: Request,
    memory_limit: str | None,
    outputs: Collection[Path] = (),
) -> ReplayResult:
    """With no `paths` of candidates, those are the other models whose scores the log has, and any in offline/."""
    config = find_config(source, gather(logs).paths)
    with (
        progress(5) as step,
        open_rankers("replay", logs, config, request, memory_limit, step, paths, outputs) as rankers,
    ):
        impressions, baseline, replayer = rankers.impressions, rankers.baseline, rankers.replayer
        if request.control and not rankers.is_called(baseline, request.control):
            known = suggestion(request.control, impressions.arms)
            raise InputError(f"{impressions.where}: has no variant '{request.control}'. {known}")
        beside = [] if paths else _beside(rankers)
        if paths or beside or rankers.shadow_models:
            replayer.refuse_unlisted()
        step("Estimating attention")
        attention = replayer.examination.attention
        step("Replaying")
        files = read_candidates(paths or beside, config, impressions.engine.scratch, memory_limit, by_file=not beside)
        candidates = {file.model: partial(from_file, impressions, baseline, file) for file in files}
        if not paths:
            candidates |= {model: partial(from_column, impressions, baseline, model) for model in rankers.shadow_models}
        primary = _primary(rankers)
        metrics, models, warnings = _replayed(rankers, candidates, primary)
        overlaps = [model.overlap for model in models if not model.refusal]
        return ReplayResult(
            examination=np.exp(attention.logs).tolist(),
            overlap=min(overlaps, default=None),
            metrics=metrics,
            candidates=models,
            examination_intervals=_intervals(attention, config.statistics.alpha) if attention.errors.any() else [],
            examination_source=replayer.examination.source,
            primary=primary,
            baseline=baseline if len(impressions.arms) > 1 else None,
            impressions=impressions.sizes[impressions.arms[baseline]][0],
            rows=rankers.rows,
            warnings=[*warnings, *rankers.warnings],
        )


def _beside(rankers: Rankers) -> list[Path]:
    folder = experiment_folder(rankers.space.offline, rankers.experiment)
    return find_files(folder, rankers.space.config.input.encoding).tables.get("candidates", []) if folder else []


def _primary(rankers: Rankers) -> str:
    """Replay sees only the revenue that is credited to an impression."""
    wanted = rankers.space.config.plan(rankers.experiment).primary or CTR
    known = [metric.name for metric in rankers.impressions.metrics]
    for name in (wanted, f"attributed_{wanted}"):
        if name in known:
            return name
    raise InputError(f"{wanted} cannot be replayed from this log. Set --primary to one of: {listing(known)}.")


def _intervals(attention: Attention, alpha: float) -> list[Interval]:
    spans = [interval(attention.at(position).estimate, alpha) for position in range(len(attention.logs))]
    return [(math.exp(low), math.exp(high)) for low, high in spans]


def _replayed(
    rankers: Rankers, candidates: Mapping[str, Callable[[], Ranked]], primary: str
) -> tuple[list[Replayed], list[ReplayedModel], list[str]]:
    """One candidate that cannot be judged does not stop the others."""
    metrics: list[Replayed] = []
    models, warnings = [], []
    alpha = rankers.space.config.statistics.alpha
    for model, load in candidates.items():
        overlap = 0.0
        try:
            ranked = load()
            overlap = ranked.overlap
            rows = rankers.replayer.replay(ranked)
        except CannotReplay as refusal:
            models.append(ReplayedModel(model, overlap, refusal=str(refusal)))
            continue
        metrics += rows
        passes = rankers.is_sound and _passes(rows, primary, alpha, len(candidates))
        models.append(ReplayedModel(model, overlap, passes))
        warnings += ranked.warnings
        if rows and not any(row.lift for row in rows):
            warnings.append(f"{model} moves nothing that was clicked. Check that its ranks or scores are its own.")
    if models and all(model.refusal for model in models):
        raise CannotReplay(" ".join(model.refusal or "" for model in models[:3]))
    if models and not rankers.is_sound:
        warnings.append("No candidate passes until the log's open questions and bad rows are settled.")
    return metrics, models, warnings


def _passes(rows: Sequence[Replayed], primary: str, alpha: float, candidates: int) -> bool:
    """The best of several candidates must beat chance among them all."""
    tested = [(row, row.p_value) for row in rows if row.p_value is not None]
    gains = any(row.name == primary and row.lift > 0 and p_value <= alpha / candidates for row, p_value in tested)
    return gains and not any(row.lift < 0 and p_value <= alpha for row, p_value in tested)
