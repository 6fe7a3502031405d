"""From the summary of an experiment to its result."""

import math

from msgspec.structs import replace

from abkit.analysis import needs
from abkit.analysis.checks import run_checks
from abkit.analysis.effects.estimates import plain_fields, spread_arms
from abkit.analysis.effects.holdout import holdout_of
from abkit.analysis.effects.readings import metric_rows
from abkit.analysis.effects.segments import segment_effects
from abkit.analysis.effects.series import effects_over_time
from abkit.analysis.effects.stopping import Stopping, stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.analysis.explain.breakdowns import breakdowns
from abkit.analysis.explain.curves import describe
from abkit.analysis.explain.findings import funnels, with_findings
from abkit.analysis.explain.impact import impacts
from abkit.analysis.explain.notices import notices
from abkit.analysis.explain.revenue import revenue_of
from abkit.analysis.verdict.best_variant import all_pairs, rank
from abkit.analysis.verdict.dilution import held_by_everyone, trigger_of
from abkit.analysis.verdict.factorial import factorials, with_interactions
from abkit.analysis.verdict.outlook import with_outlook
from abkit.analysis.verdict.questions import undermining_questions, unsettled_questions, waiting_metrics
from abkit.analysis.verdict.remedies import next_steps
from abkit.analysis.verdict.rules import Evidence, decide, open_questions
from abkit.choices import own_key
from abkit.clock import day_name, time_name
from abkit.model.metric import Metric
from abkit.model.summary import Summary
from abkit.results.analysis import Definition, ErrorCorrelation, Experiment, Good, OfflineRow, Phase, Variant

SERVED_SPREAD: dict[str, Good] = {"coverage": "up", "entropy": "up", "gini": "down"}


def analyse(summary: Summary) -> Experiment:
    design, rows = summary.design, metric_rows(summary)
    checks, questions = run_checks(summary, rows), undermining_questions(summary)
    if questions:
        # Tests that take the unit and the entry times as given cannot condemn an experiment while those are in doubt.
        checks = [replace(c, status="warn") if c.status == "fail" and c.p_value is not None else c for c in checks]
    definitions = {metric.name: _definition(summary, metric) for metric in summary.metrics}
    evidence = Evidence(
        summary.roles,
        definitions,
        design.running,
        checks,
        needs.left_out(summary),
        design.plan.minimum_effect,
        questions,
        waiting_metrics(summary),
        unsettled_questions(summary),
        next_steps(summary),
        own_key(design.name, "primary", design.alone),
    )
    by_variant = {v: {row.name: row for row in rows if row.variant == v} for v in design.treatments}
    decisions = [with_outlook(summary, decide(v, own, evidence), own, evidence) for v, own in by_variant.items()]
    comparisons, tables, trigger = all_pairs(summary), factorials(summary), trigger_of(summary)
    decisions = with_interactions(summary, [held_by_everyone(own, trigger, evidence) for own in decisions], tables)
    best, decisions = rank(summary, comparisons, decisions)
    # A failed check outranks the questions, whose answers may yet mend it.
    waiting = [decision.variant for decision in decisions if decision.verdict == "invalid"]
    asked = [question for variant in waiting for question in open_questions(by_variant[variant], evidence)]
    result = Experiment(
        name=design.name,
        control=design.control,
        variants=_variants(summary),
        metrics=rows,
        checks=checks,
        decisions=decisions,
        primary=summary.roles.primary,
        method=stopping_of(summary).method,
        running=design.running,
        first_day=day_name(summary.first_day) if design.timed else None,
        last_day=day_name(summary.last_day) if design.timed else None,
        excluded_users=summary.diagnostics.excluded,
        definitions=list(definitions.values()),
        left_out=dict(evidence.left_out),
        segments=segment_effects(summary),
        series=effects_over_time(summary),
        curves=describe(summary),
        served=_served(summary),
        error_correlations=_error_correlations(summary),
        notices=notices(summary),
        rows_by_day=summary.diagnostics.rows_by_day,
        unit=design.unit,
        counted_by_phase=bool(design.window.reentry),
        best=best,
        comparisons=comparisons,
        phases=_phases(summary),
        trigger=trigger,
        factorials=tables,
        holdout=holdout_of(summary),
        breakdowns=breakdowns(summary),
        revenue=revenue_of(summary),
        funnels=funnels(summary, rows),
        impact=impacts(summary, rows, [own.variant for own in decisions if own.verdict != "invalid"]),
        questions=list(dict.fromkeys(asked)),
    )
    return with_findings(summary, result)


def bare_result(summary: Summary) -> Experiment:
    """Only the checks and the estimates, each tested once at its end, as a history needs them."""
    design, timed = summary.design, summary.design.timed
    rows = metric_rows(summary, Stopping([summary.users]))
    return Experiment(
        name=design.name,
        control=design.control,
        variants=_variants(summary),
        metrics=rows,
        checks=run_checks(summary, rows),
        decisions=[],
        primary=summary.roles.primary,
        first_day=day_name(summary.first_day) if timed else None,
        last_day=day_name(summary.last_day) if timed else None,
        definitions=[_definition(summary, metric) for metric in summary.metrics],
    )


def _variants(summary: Summary) -> list[Variant]:
    return [Variant(v, n, summary.units[v] if summary.design.clustered else None) for v, n in summary.users.items()]


def _phases(summary: Summary) -> list[Phase]:
    design = summary.design
    return [
        Phase(
            time_name(design.window.phases[number].start_us, design.time_zone),
            sum(own.users.values()),
            _variants(own),
            own.design.split,
            metric_rows(own, Stopping([own.users])) if own.design.control == design.control else [],
        )
        for number, own in summary.phases.items()
    ]


def _definition(summary: Summary, metric: Metric) -> Definition:
    text, sides = metric.text, [*(term.label for term in metric.terms), "users"] if metric.is_ratio else [None, None]
    if metric.caps:
        limits = " and ".join(f"{cap:,.6g} {term.label}" for cap, term in zip(metric.caps, metric.terms, strict=True))
        share = summary.design.statistics.winsorize[metric.name]
        text += f" Winsorised at the {share:g} quantile: a user counts for at most {limits}."
    if metric.spread:
        sample = summary.samples["bought"]
        text += (
            f" It is measured on {sample.units:,} users of each variant, drawn at random, and a catalogue of"
            f" {sample.catalogue:,} items."
        )
    role, query = summary.roles.of(metric.name), summary.queries.get(metric.name, "")
    return Definition(
        metric.name, metric.label, text, metric.unit, metric.good, role, sides[0], sides[1], query, bool(metric.caps)
    )


def _served(summary: Summary) -> list[OfflineRow]:
    design = summary.design
    found = [(Metric(name), pairs_of(summary, Metric(name))) for name in summary.served]
    for name, good in SERVED_SPREAD.items() if "shown" in summary.samples else ():
        arms = spread_arms(summary.samples["shown"], name, design.variants)
        found.append((Metric(f"served_{name}", good=good), {v: (arms[design.control], arms[v]) for v in arms}))
    return [
        OfflineRow(name=m.name, variant=v, good=m.good, **plain_fields(*pairs[v], design.alpha))
        for m, pairs in found
        for v in design.treatments
    ]


def _error_correlations(summary: Summary) -> list[ErrorCorrelation]:
    products, found = summary.diagnostics.residual_products, []
    for variant in summary.design.treatments if products else ():
        both = {pair: value + products[variant][pair] for pair, value in products[summary.design.control].items()}
        found += [
            ErrorCorrelation(variant, (a, b), round(value / math.sqrt(both[a, a] * both[b, b]), 4))
            for (a, b), value in both.items()
            if a != b and min(both[a, a], both[b, b]) > 1e-24
        ]
    return found
