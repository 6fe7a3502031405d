"""Ask everything that inference will need, and hand it over as one summary for each experiment."""

from dataclasses import replace
from typing import Any

from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.measure import activity, days, items, segments, totals
from abkit.measure.batch import Batch, Cells, no_cells
from abkit.measure.build import Built
from abkit.measure.builtin import linked_events
from abkit.measure.quantiles import measure_quantiles, quantile_sql
from abkit.measure.residuals import measure_residuals
from abkit.measure.served import served_cells
from abkit.measure.units import likely_units
from abkit.measure.variables import ratio_sql
from abkit.model.metric import Metric
from abkit.model.roles import assign_roles
from abkit.model.summary import Diagnostics, Summary

Summaries = dict[str, Summary]


def measure_totals(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics]) -> Summaries:
    """Each metric over all users. `known` has the diagnostics that were found on the way here."""
    counted = totals.count_events(batch, built.metrics)
    needs = {n: {m: totals.unmet_need(m, counted[n], built.unmet[n]) for m in built.metrics} for n in batch.designs}
    usable = {name: [metric for metric, need in own.items() if not need] for name, own in needs.items()}
    usable = totals.winsorised(batch, usable, config.statistics.winsorize)
    cells = totals.overall_cells(batch, usable, any(own.events["history"].total() for own in counted.values()))
    quantiles, summaries = measure_quantiles(batch, usable), {}
    for name, design in batch.designs.items():
        valued = {key[0] for key in cells[name]} | {key[0] for key in quantiles[name]}
        metrics = tuple(metric for metric in usable[name] if metric.spread or metric.name in valued)
        unmet = {metric: need for metric, need in needs[name].items() if need and not metric.spread}
        unmet |= {m: "follow_up" if m.follow_us else "value" for m in usable[name] if m not in metrics}
        unmet |= {metric: need for metric, need in needs[name].items() if need and metric.spread}
        summaries[name] = Summary(
            design,
            metrics,
            assign_roles(design.plan, built.metrics, valued, design.per_user),
            cells[name],
            replace(known[name], events=dict(counted[name].events), reached=dict(counted[name].reached)),
            quantiles[name],
            unmet=unmet,
        )
    return summaries


def measure(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics], listed_items: int) -> Summaries:
    found = measure_totals(batch, config, built, known)
    found = _diagnosed(batch, config, found)
    found = _sliced(batch, config, found)
    found = _with_lists(batch, config, found, listed_items)
    return {name: replace(own, queries={m.name: _query(own, m) for m in own.metrics}) for name, own in found.items()}


def _diagnosed(batch: Batch, config: Config, found: Summaries) -> Summaries:
    log, ratios = batch.log, {name: [m for m in own.ranked if m.is_ratio] for name, own in found.items()}
    residuals = measure_residuals(batch, ratios, {name: own.cells for name, own in found.items()})
    parts: dict[str, dict[str, Any]] = {
        "segments": segments.find_segments(batch, config),
        "segments_named": dict.fromkeys(found, config.users.segments is not None),
        "likely_unit": likely_units(batch, config, {name: own.users for name, own in found.items()}),
        "tails": {name: own.tails for name, own in residuals.items()},
        "residual_products": {name: own.products for name, own in residuals.items()},
    }
    if batch.population().clustered:
        parts["users_without_unit"] = dict(batch.engine.rows(query_sql("users_without_unit")))
    if not log.per_user:
        parts |= {"bots": activity.find_bots(batch), "points": activity.picture_points(batch)}
        parts["unassigned"] = activity.unassigned_ids(batch, {n: own.diagnostics for n, own in found.items()})
    if not log.per_user and log.timed:
        parts |= {"active": activity.active_users(batch), "early_entries": activity.early_entries(batch)}
        if guessed := [name for name, design in batch.designs.items() if not design.window.entries_known]:
            parts["unused_times"] = dict.fromkeys(guessed, activity.unused_times(batch, config))
    return {
        name: _with_diagnostics(own, **{key: part[name] for key, part in parts.items() if name in part})
        for name, own in found.items()
    }


def _with_diagnostics(summary: Summary, **parts: Any) -> Summary:
    return replace(summary, diagnostics=replace(summary.diagnostics, **parts))


def _with_cells(found: Summaries, cells: Cells) -> Summaries:
    return {name: replace(own, cells=own.cells | cells[name]) for name, own in found.items()}


def _sliced(batch: Batch, config: Config, found: Summaries) -> Summaries:
    watched = {name: [m for m in own.roles.watched(own.metrics) if m.is_ratio] for name, own in found.items()}
    primaries = {name: [m for m in watched[name] if m.name == own.roles.primary] for name, own in found.items()}
    early = {name: min(7, own.days // 3) for name, own in found.items() if own.design.follows_users}
    found = {name: _with_diagnostics(own, early_days=early.get(name, 0)) for name, own in found.items()}
    columns = {name: own.diagnostics.segments for name, own in found.items()}
    found = _with_cells(found, segments.segment_cells(batch, watched, columns))
    found = _with_cells(found, segments.overlap_cells(batch, primaries))
    found = _with_cells(found, days.period_cells(batch, primaries, early))
    if not batch.log.timed or batch.population().clustered:
        return found
    adjusts = config.statistics.cuped and (batch.log.per_user or any(own.total("history") for own in found.values()))
    return _with_cells(found, days.day_cells(batch, watched, adjusts))


def _with_lists(batch: Batch, config: Config, found: Summaries, listed_items: int) -> Summaries:
    """Add what was bought and what was served."""
    shown = batch.log.filled.get("impression")
    kinds = ["bought"] if any(metric.spread for own in found.values() for metric in own.metrics) else []
    kinds += ["shown"] if shown and shown["position"] and shown["item_id"] else []
    samples = items.sample_items(
        batch, kinds, {name: min(own.units.values()) for name, own in found.items()}, listed_items
    )
    served = no_cells()
    if shown and shown["position"] and "click" in linked_events(batch.log.filled):
        positions = {name: {at for _, at in own.diagnostics.points["shown_positions"]} for name, own in found.items()}
        served = served_cells(
            batch, config.offline.k, {name: int(0 not in own or len(own) < 2) for name, own in positions.items()}
        )
    return {
        name: replace(own, samples=samples[name], served=tuple(dict.fromkeys(key[0] for key in served[name])))
        for name, own in _with_cells(found, served).items()
    }


def _query(summary: Summary, metric: Metric) -> str:
    name = summary.design.name
    if metric.spread:
        return items.sales_sql(name, summary.samples["bought"])
    return quantile_sql(metric, name) if metric.quantile else ratio_sql(metric, name)
