"""How many plays each variant has, and whether many begin with no click."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from abkit.engine.files import query_sql
from abkit.measure.batch import Batch
from abkit.metrics.builtin import linked_events
from abkit.model.metric import LONG_CTR, LONG_PLAYS, WATCH_TIME, Metric
from abkit.model.summary import Diagnostics, Heartbeats, Plays
from abkit.results.analysis import Role

# Many of a variant's plays have no click from this share on, if they are at least so many.
MANY_SHARE, MANY_PLAYS = 0.2, 20


def with_plays(batch: Batch, known: Mapping[str, Diagnostics]) -> dict[str, Diagnostics]:
    if "watch" not in batch.log.filled:
        return dict(known)
    plays: dict[str, dict[str, Plays]] = {name: {} for name in known}
    for name, variant, counts in batch.rows(query_sql("diagnostics/play_counts")):
        plays[name][variant] = Plays(*counts)
    beats: dict[str, dict[str, Heartbeats]] = {name: {} for name in known}
    if batch.log.playback.seconds and batch.log.playback.reporting.form != "play":
        for name, variant, means in batch.rows(query_sql("diagnostics/heartbeats")):
            beats[name][variant] = Heartbeats(*means)
    can_tell = {"click", "watch"} <= linked_events(batch.log.filled)
    return {
        name: replace(
            known[name],
            plays=plays[name],
            heartbeats=beats[name],
            automatic=_automatic(plays[name]) if can_tell else {},
        )
        for name in known
    }


def _automatic(plays: Mapping[str, Plays]) -> dict[str, float]:
    if not any(each.automatic >= max(MANY_PLAYS, MANY_SHARE * each.total) for each in plays.values()):
        return {}
    return {variant: plays[variant].automatic / plays[variant].total for variant in sorted(plays)}


def with_watch_guardrails(metrics: Sequence[Metric], diagnostics: Diagnostics) -> list[Metric]:
    """Long CTR cannot see a play with no click. Where those are many, it is no guardrail.

    In a log with no watch time, the long plays take its place, if it had one: with few chosen plays it saw little.
    """
    if not diagnostics.automatic:
        return list(metrics)
    has_seconds = any(metric.name == WATCH_TIME for metric in metrics)
    stands_in = not has_seconds and min(diagnostics.automatic.values()) < 1 - MANY_SHARE
    changed: dict[str, tuple[Role, ...]] = {LONG_CTR: (), LONG_PLAYS: ("guardrail",) if stands_in else ()}
    return [replace(m, role=changed[m.name]) if m.name in changed and not m.custom else m for m in metrics]
