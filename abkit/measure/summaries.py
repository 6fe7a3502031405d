"""Ask everything that inference will need, and hand it over as one summary for each experiment."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from abkit.config.settings import Config
from abkit.engine.files import query_sql
from abkit.measure import activity, days, items, periods, segments, totals
from abkit.measure.batch import Batch, Cells, distinct, no_cells, only
from abkit.measure.blocks import block_sums
from abkit.measure.breakdowns import with_breakdowns
from abkit.measure.build import Built
from abkit.measure.builtin import linked_events
from abkit.measure.covariates import find_covariates
from abkit.measure.cuts import all_cuts
from abkit.measure.parts import parts_of
from abkit.measure.quantiles import measure_quantiles, quantile_sql
from abkit.measure.residuals import measure_residuals
from abkit.measure.served import served_cells
from abkit.measure.units import likely_units
from abkit.measure.variables import ratio_sql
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
    found, named = segments.find_segments(batch, config), config.users.segments is not None
    units = {name: sum(day.total() for day in known[name].units_by_day.values()) for name in batch.designs}
    covariates, cuts = find_covariates(batch, config, found, units)
    known = {
        name: replace(known[name], segments=found[name], segments_named=named, cuts=tuple(cuts[name]))
        for name in batch.designs
    }
    return replace(batch, covariates=covariates), known


def _has_history(batch: Batch, found: Iterable[Mapping[str, Counter[str]]]) -> bool:
    """What comes before an entry into a slot is no history: the variant may have caused it."""
    return not batch.log.switchback and any(events["history"].total() for events in found)


def measure_totals(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics]) -> Summaries:
    """Each metric over all users. `known` has the diagnostics that were found on the way here."""
    counted = totals.count_events(batch, built.metrics)
    needs = {n: {m: totals.unmet_need(m, counted[n], built.unmet[n]) for m in built.metrics} for n in batch.designs}
    usable = {name: [metric for metric, need in own.items() if not need] for name, own in needs.items()}
    usable = totals.winsorised(batch, usable, config.statistics.winsorize)
    requests = totals.overall_requests(batch, usable, _has_history(batch, (own.events for own in counted.values())))
    cells = only(batch.cells(requests), usable)
    phases = {
        name: Summary(design, (), Roles(None), {}, known[name]).main_phase for name, design in batch.designs.items()
    }
    quantiles, summaries = measure_quantiles(batch, usable, phases), {}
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
            blocks=block_sums(batch, design, {m: own for m, own in requests.items() if m in valued}),
            covariates=tuple(batch.covariates.get(name, ())),
        )
    return summaries


def measure_everyone(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics]) -> Summaries:
    """All the assigned users, from their assignment on, and apart by whether they triggered."""
    found = measure_totals(batch, config, built, known)
    ratios = {name: [metric for metric in own.metrics if metric.is_ratio] for name, own in found.items()}
    requests = {metric.name: batch.variables(ratios, metric.name) for metric in distinct(ratios)}
    cells = batch.cells(requests, "CASE WHEN has_trigger THEN 1 ELSE 0 END", partial(Slice, "triggered", ""))
    for name, own in batch.cells({TRIGGERED: ["CASE WHEN has_trigger THEN 1 ELSE 0 END", "1"]}).items():
        cells[name] |= own
    return {name: replace(own, metrics=tuple(ratios[name])) for name, own in _with_cells(found, cells).items()}


def measure(batch: Batch, config: Config, built: Built, known: dict[str, Diagnostics]) -> Summaries:
    batch, known = with_covariates(batch, config, known)
    found = measure_totals(batch, config, built, known)
    has_history = _has_history(batch, (own.diagnostics.events for own in found.values()))
    found = _with_parts(batch, found, has_history)
    found = with_breakdowns(batch, found, built.breakdowns)
    found = _diagnosed(batch, config, found, has_history)
    found = _sliced(batch, config, found, has_history)
    controls = _controls(batch, config, built)
    found = {name: _with_diagnostics(own, controls=controls) for name, own in found.items()}
    found = _with_lists(batch, config, found)
    for name, summary in found.items():
        found[name] = _with_diagnostics(summary, cuts=all_cuts(summary, batch.log, config, built))
    return {name: replace(own, queries={m.name: _query(own, m) for m in own.metrics}) for name, own in found.items()}


def _with_parts(batch: Batch, found: Summaries, has_history: bool) -> Summaries:
    """Only the amounts are adjusted by CUPED: the other parts must add or multiply up."""
    if batch.log.per_user:
        return found
    parts = {name: parts_of(own.metrics, "refund" in batch.log.filled) for name, own in found.items()}
    wanted = {name: own.all for name, own in parts.items()}
    requests = {metric.name: batch.variables(wanted, metric.name) for metric in distinct(wanted)}
    requests |= totals.overall_requests(batch, {name: own.amounts for name, own in parts.items()}, has_history)
    return {
        name: replace(own, parts=parts[name], blocks=own.blocks | block_sums(batch, own.design, requests))
        for name, own in _with_cells(found, only(batch.cells(requests), wanted)).items()
    }


def _controls(batch: Batch, config: Config, built: Built) -> dict[str, str]:
    variants: dict[str, list[str]] = {}
    for name, variant in batch.arms.values():
        variants.setdefault(name, []).append(variant)
    found = {name: config.plan(name).control or usual_control(own) or own[0] for name, own in variants.items()}
    found |= {name: design.control for name, design in batch.designs.items()}
    return {name: control for name, control in found.items() if not built.timeline.windows[name].phases[1:]}


def _diagnosed(batch: Batch, config: Config, found: Summaries, has_history: bool) -> Summaries:
    log, ratios = batch.log, {name: [m for m in own.ranked if m.is_ratio] for name, own in found.items()}
    residuals = measure_residuals(batch, ratios, {name: own.cells for name, own in found.items()}, has_history)
    parts: dict[str, dict[str, Any]] = {
        "likely_unit": likely_units(batch, config, {name: own.users for name, own in found.items()}),
        "tails": {name: own.tails for name, own in residuals.items()},
        "residual_products": {name: own.products for name, own in residuals.items()},
    }
    if batch.population().clustered:
        parts["users_without_unit"] = dict(batch.engine.rows(query_sql("diagnostics/users_without_unit")))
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


def _sliced(batch: Batch, config: Config, found: Summaries, has_history: bool) -> Summaries:
    deciding = {name: [m for m in own.roles.deciding(own.metrics) if m.is_ratio] for name, own in found.items()}
    primaries = {name: [m for m in deciding[name] if m.name == own.roles.primary] for name, own in found.items()}
    found = {name: periods.with_periods(own) for name, own in found.items()}
    columns = {name: own.diagnostics.segments for name, own in found.items()}
    found = _with_cells(found, segments.segment_cells(batch, deciding, columns))
    found = _with_cells(found, segments.overlap_cells(batch, primaries))
    found = _with_cells(found, periods.period_cells(batch, found))
    for own in list(found.values()):
        found = _with_cells(found, periods.stretch_cells(batch, own))
    if not batch.log.timed:
        return found
    return _with_cells(found, days.day_cells(batch, deciding, config.statistics.cuped, has_history))


def _with_lists(batch: Batch, config: Config, found: Summaries) -> Summaries:
    """Add what was bought and what was served."""
    shown = batch.log.filled.get("impression")
    kinds = ["bought"] if any(metric.spread for own in found.values() for metric in own.metrics) else []
    kinds += ["shown"] if shown and shown["position"] and shown["item_id"] else []
    phases = {name: own.main_phase for name, own in found.items()}
    sizes = {
        name: min(own.phases.get(phases[name], own).units.get(variant, 0) for variant in own.design.variants)
        for name, own in found.items()
    }
    samples = items.sample_items(batch, kinds, sizes, phases, batch.log.items.count)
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
    name, phased = summary.design.name, bool(summary.phases)
    users = f"experiment = {literal(name)}" + (f" AND entry_phase = {summary.main_phase}" if phased else "")
    if metric.spread:
        return items.sales_sql(users, summary.samples["bought"])
    return quantile_sql(metric, users) if metric.quantile else ratio_sql(metric, name, phased)
