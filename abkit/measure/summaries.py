"""Ask everything that inference will need, and hand it over as one summary for each experiment."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.measure import activity, items, pasts, periods, segments
from abkit.measure.batch import Batch, Cells, Groups, merged, no_cells, only
from abkit.measure.blocks import block_sums
from abkit.measure.breakdowns import with_breakdowns
from abkit.measure.build import Built
from abkit.measure.covariates import find_covariates
from abkit.measure.cuts import all_cuts
from abkit.measure.days import Days
from abkit.measure.doubts import with_doubts
from abkit.measure.doubts.rows import RowSources
from abkit.measure.leaks import find_leaks
from abkit.measure.mixes import flattering_levels, start_levels
from abkit.measure.moments import moments
from abkit.measure.plays import with_plays, with_watch_guardrails
from abkit.measure.predictions import with_predictions
from abkit.measure.quantiles import measure_quantiles, quantile_sql
from abkit.measure.residuals import measure_residuals
from abkit.measure.served import served_cells
from abkit.measure.stretches import stretch_cells
from abkit.measure.units import likely_units
from abkit.measure.usable import count_events, own_plan, unmet_needs, why_no_value, winsorised, with_nothing_to_divide
from abkit.metrics.builtin import linked_events
from abkit.metrics.parts import parts_of
from abkit.metrics.variables import ratio_sql
from abkit.model.metric import Metric
from abkit.model.roles import Roles
from abkit.model.summary import TRIGGERED, Diagnostics, Slice, Summary
from abkit.quoting import literal
from abkit.schema.controls import usual_control
from abkit.schema.deciding import assign_roles

Summaries = dict[str, Summary]


def with_covariates(
    batch: Batch, config: Config, known: dict[str, Diagnostics]
) -> tuple[Batch, dict[str, Diagnostics]]:
    """The batch with its covariates, and the diagnostics with the segments that those come from."""
    columns, are_named = segments.find_segments(batch, config), config.users.segments is not None
    units = {name: sum(day.total() for day in known[name].units_by_day.values()) for name in batch.designs}
    covariates, cuts = find_covariates(batch, config, columns, units)
    known = {
        name: replace(known[name], segments=columns[name], segments_named=are_named, cuts=tuple(cuts[name]))
        for name in batch.designs
    }
    return replace(batch, covariates=covariates), known


def measure_scorecard(
    batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics]
) -> tuple[Batch, Summaries]:
    """Each metric over all users, and the batch with all that CUPED adjusts for.

    `known` has the diagnostics that were found on the way here.
    """
    counts = count_events(batch, built.metrics)
    # What comes before an entry into a slot is no history: the variant may have caused it.
    has_history = any(counted.events["history"].total() for counted in counts.values())
    batch = replace(batch, has_history=has_history and batch.log.follows_people)
    leaks = find_leaks(batch, built.metrics) if config.statistics.cuped else {}
    batch = replace(batch, leaks=leaks)
    known = {
        name: replace(
            known[name], events=dict(counted.events), reached=dict(counted.reached), leaks=leaks.get(name, ())
        )
        for name, counted in counts.items()
    }
    known = with_plays(batch, known)
    plans = {name: own_plan(config, name, design.plan, built.metrics) for name, design in batch.designs.items()}
    needs = {name: unmet_needs(built.metrics, name, plans[name], counts[name], built.unmet[name]) for name in plans}
    usable = {name: [metric for metric, need in needs[name].items() if not need] for name in needs}
    usable = winsorised(batch, usable, config.statistics.winsorize)
    adjusted = {name: [*metrics, *parts_of(metrics, has_refunds=False).amounts] for name, metrics in usable.items()}
    batch = with_predictions(batch, config, built.metrics, adjusted, known)
    cells = moments(batch, usable, adjusted=True)
    phases = {
        name: Summary(design, (), Roles(None), {}, known[name]).main_phase for name, design in batch.designs.items()
    }
    quantiles = measure_quantiles(batch, usable, phases)
    variables = batch.variables(usable, adjusted=True)
    summaries = {}
    for name, design in batch.designs.items():
        valued = {key[0] for key in cells[name]} | {key[0] for key in quantiles[name]}
        valued -= with_nothing_to_divide(usable[name], cells[name])
        metrics = tuple(metric for metric in usable[name] if metric.spread or metric.name in valued)
        unmet = {metric: need for metric, need in needs[name].items() if need and not metric.spread}
        unmet |= {metric: why_no_value(metric) for metric in usable[name] if metric not in metrics}
        unmet |= {metric: need for metric, need in needs[name].items() if need and metric.spread}
        summaries[name] = Summary(
            design,
            metrics,
            assign_roles(plans[name], with_watch_guardrails(built.metrics, known[name]), valued, design.per_user),
            cells[name],
            known[name],
            quantiles[name],
            unmet=unmet,
            blocks=block_sums(batch, design, {metric: variables[metric] for metric in variables if metric in valued}),
            covariates=tuple(batch.covariates.get(name, ())),
            predicted=bool(batch.predictions),
        )
    return batch, summaries


def measure_everyone(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics]) -> Summaries:
    """All the assigned users, from their assignment on, and apart by whether they triggered."""
    batch, summaries = measure_scorecard(batch, config, built, known)
    ratios = {name: [metric for metric in summary.metrics if metric.is_ratio] for name, summary in summaries.items()}
    triggered = "CASE WHEN has_trigger THEN 1 ELSE 0 END"
    summaries = _with_cells(
        summaries,
        moments(batch, ratios, by=Groups(triggered, partial(Slice, "triggered", ""))),
        batch.cells({TRIGGERED: [triggered, "1"]}),
    )
    return {name: replace(summary, metrics=tuple(ratios[name])) for name, summary in summaries.items()}


def measure(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics], rows: RowSources) -> Summaries:
    batch, known = with_covariates(batch, config, known)
    batch, summaries = measure_scorecard(batch, config, built, known)
    summaries = _with_parts(batch, summaries)
    columns = [*built.breakdowns, *flattering_levels(batch, summaries), *start_levels(summaries)]
    summaries = with_breakdowns(batch, summaries, columns)
    summaries = _diagnosed(batch, config, summaries)
    summaries = with_doubts(batch, summaries, rows)
    summaries = _sliced(batch, config, built, summaries)
    summaries = _with_lists(batch, config, summaries)
    controls = _controls(batch, config, built)
    return {
        name: replace(
            _with_diagnostics(summary, controls=controls, cuts=all_cuts(summary, batch.log, config, built)),
            queries={metric.name: _query(summary, metric) for metric in summary.metrics},
        )
        for name, summary in summaries.items()
    }


def _with_parts(batch: Batch, summaries: Summaries) -> Summaries:
    """Only the amounts are adjusted by CUPED: the other parts must add or multiply up."""
    if batch.log.per_user:
        return summaries
    parts = {name: parts_of(summary.metrics, "refund" in batch.log.filled) for name, summary in summaries.items()}
    wanted = {name: parts[name].all for name in parts}
    amounts = {name: parts[name].amounts for name in parts}
    variables = batch.variables(wanted) | batch.variables(amounts, adjusted=True)
    summaries = _with_cells(summaries, only(batch.cells(variables), wanted))
    return {
        name: replace(summary, parts=parts[name], blocks=summary.blocks | block_sums(batch, summary.design, variables))
        for name, summary in summaries.items()
    }


def _controls(batch: Batch, config: Config, built: Built) -> dict[str, str]:
    variants: dict[str, list[str]] = {}
    for name, variant in batch.arms.values():
        variants.setdefault(name, []).append(variant)
    controls = {name: config.plan(name).control or usual_control(seen) or seen[0] for name, seen in variants.items()}
    controls |= {name: design.control for name, design in batch.designs.items()}
    return {name: control for name, control in controls.items() if not built.timeline.windows[name].phases[1:]}


def _diagnosed(batch: Batch, config: Config, summaries: Summaries) -> Summaries:
    log = batch.log
    ratios = {name: [metric for metric in summary.ranked if metric.is_ratio] for name, summary in summaries.items()}
    residuals = measure_residuals(batch, ratios, {name: summaries[name].cells for name in summaries})
    parts: dict[str, dict[str, Any]] = {
        "likely_unit": likely_units(batch, config, {name: summaries[name].users for name in summaries}),
        "tails": {name: residuals[name].tails for name in residuals},
        "residual_products": {name: residuals[name].products for name in residuals},
    }
    if batch.clustered:
        parts["users_without_unit"] = dict(batch.engine.rows(query_sql("diagnostics/users_without_unit")))
    if not log.per_user:
        known = {name: summary.diagnostics for name, summary in summaries.items()}
        parts |= {"bots": activity.find_bots(batch, known), "points": activity.picture_points(batch)}
        parts["unassigned"] = activity.unassigned_ids(batch, known)
    if not log.per_user and log.timed:
        parts |= {"active": activity.active_users(batch), "early_entries": activity.early_entries(batch)}
        if guessed := [name for name, design in batch.designs.items() if not design.window.entries_known]:
            parts["unused_times"] = dict.fromkeys(guessed, activity.unused_times(batch, config))
    return {
        name: _with_diagnostics(summary, **{key: part[name] for key, part in parts.items() if name in part})
        for name, summary in summaries.items()
    }


def _with_diagnostics(summary: Summary, **parts: Any) -> Summary:
    return replace(summary, diagnostics=replace(summary.diagnostics, **parts))


def _with_cells(summaries: Summaries, *parts: Cells) -> Summaries:
    cells = merged(*parts)
    return {name: replace(summary, cells=summary.cells | cells[name]) for name, summary in summaries.items()}


def _sliced(batch: Batch, config: Config, built: Built, summaries: Summaries) -> Summaries:
    ratios, primaries = {}, {}
    for name, summary in summaries.items():
        ratios[name] = [metric for metric in summary.ranked if metric.is_ratio]
        primaries[name] = [metric for metric in ratios[name] if metric.name == summary.roles.primary]
    with_pasts = pasts.with_known_pasts(batch, built, {name: summaries[name].diagnostics for name in summaries})
    summaries = {
        name: _with_diagnostics(periods.with_periods(summary), knows_pasts=name in with_pasts)
        for name, summary in summaries.items()
    }
    return _with_cells(
        summaries,
        segments.segment_cells(batch, ratios, {name: summaries[name].diagnostics.segments for name in summaries}),
        pasts.newness_cells(batch, {name: ratios[name] for name in with_pasts}),
        segments.overlap_cells(batch, primaries),
        periods.period_cells(batch, summaries),
        stretch_cells(batch, summaries, ratios),
        moments(batch, ratios, by=Days(), adjusted=config.statistics.cuped) if batch.log.timed else no_cells(),
    )


def _with_lists(batch: Batch, config: Config, summaries: Summaries) -> Summaries:
    """Add what was bought and what was served."""
    shown = batch.log.filled.get("impression", Counter())
    kinds = sorted({metric.sample for summary in summaries.values() for metric in summary.metrics if metric.spread})
    kinds += ["shown"] if shown["position"] and shown["item_id"] else []
    phases = {name: summary.main_phase for name, summary in summaries.items()}
    sizes = {name: summary.smallest_variant for name, summary in summaries.items()}
    samples = items.sample_items(batch, items.catalogue_sizes(batch, kinds), sizes, phases)
    served = no_cells()
    if shown["position"] and "click" in linked_events(batch.log.filled):
        tops = {name: _top_position(summary) for name, summary in summaries.items()}
        served = served_cells(batch, config.offline.k, tops)
    return {
        name: replace(summary, samples=samples[name], served=tuple(dict.fromkeys(key[0] for key in served[name])))
        for name, summary in _with_cells(summaries, served).items()
    }


def _top_position(summary: Summary) -> int:
    """Lists count from 0 if some impressions have that position, and some another."""
    positions = {position for _, position in summary.diagnostics.points["shown_positions"]}
    return 0 if 0 in positions and len(positions) > 1 else 1


def _query(summary: Summary, metric: Metric) -> str:
    name, phased = summary.design.name, bool(summary.phases)
    users = f"experiment = {literal(name)}" + (f" AND entry_phase = {summary.main_phase}" if phased else "")
    if metric.spread:
        return items.counts_sql(metric.sample, users, summary.samples[metric.sample])
    return quantile_sql(metric, users) if metric.quantile else ratio_sql(metric, name, phased)
