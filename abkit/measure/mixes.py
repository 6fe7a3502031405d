"""The breakdowns that need no setting: by duration and price, whose mix can fake a gain, and by how a play began."""

from collections.abc import Mapping
from dataclasses import replace

from abkit.measure.bands import Bands, tenths
from abkit.measure.batch import Batch
from abkit.measure.levels import DURATION, Levels, in_bands
from abkit.metrics.features import item_prices
from abkit.model.metric import REVENUE_PER_IMPRESSION, Metric
from abkit.model.summary import NO_VALUE, Summary
from abkit.results.analysis import START

# Where only watches give durations, an item has one because it was watched. That is harmless from this share on.
KNOWN_SHARE = 0.95


def _metrics(summaries: Mapping[str, Summary]) -> list[Metric]:
    """Those of the experiments whose breakdowns are not turned off."""
    wanted = [summary for summary in summaries.values() if summary.design.plan.breakdowns != ()]
    return [metric for summary in wanted for metric in summary.metrics]


def flattering_levels(batch: Batch, summaries: Mapping[str, Summary]) -> list[Levels]:
    metrics = _metrics(summaries)
    columns = _by_duration(batch, metrics) if batch.log.playback.duration else []
    has_revenue = any(metric.name == REVENUE_PER_IMPRESSION and not metric.custom for metric in metrics)
    if has_revenue and (prices := item_prices(batch.engine, batch.log)):
        shown = f"shown JOIN ({prices}) AS prices USING (item_key)"
        levels = _of_items("price", "item_price", f"({prices}) AS prices", tenths(batch.engine, "item_price", shown))
        columns.append(replace(levels, only=(REVENUE_PER_IMPRESSION,)))
    return [replace(column, flatters=True) for column in columns if column.only and len(column.labels) > 2]


def _by_duration(batch: Batch, metrics: list[Metric]) -> list[Levels]:
    bands = tenths(batch.engine, "duration", "credited_plays", " s")
    of_plays = tuple({metric.name: None for metric in metrics if metric.by_play})
    columns = [replace(in_bands(DURATION, "duration", bands), of_plays=True, only=of_plays)]
    of_impressions = tuple({m.name: None for m in metrics if m.by_impression and "watch" in m.needs})
    if of_impressions and bands[0] and _impressions_have_durations(batch):
        columns.insert(0, replace(_of_items(DURATION, "item_duration", "item_durations", bands), only=of_impressions))
    return columns


def _impressions_have_durations(batch: Batch) -> bool:
    [(shown, known, listed)] = batch.engine.rows(
        "SELECT count(*), count(item_duration), count(CASE WHEN is_listed THEN 1 END)"
        " FROM shown LEFT JOIN item_durations USING (item_key)"
    )
    return bool(known and (known >= KNOWN_SHARE * shown or listed >= KNOWN_SHARE * known))


def _of_items(name: str, value: str, items: str, bands: Bands) -> Levels:
    levels = in_bands(name, value, bands)
    query = f"SELECT item_key, {levels.code} AS item_level FROM {items}"
    return replace(levels, code=f"coalesce(item_level, {len(levels.labels) - 1})", items=query)


def start_levels(summaries: Mapping[str, Summary]) -> list[Levels]:
    with_autoplay = {name: summary for name, summary in summaries.items() if summary.diagnostics.automatic}
    only = tuple({metric.name: None for metric in _metrics(with_autoplay) if metric.by_play})
    code = "CASE WHEN clicked THEN 0 ELSE 1 END"
    return [Levels(START, ("chosen", "automatic", NO_VALUE), code, of_plays=True, only=only)] if only else []
