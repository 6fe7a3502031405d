"""From the summary of an experiment to its result."""

import dataclasses
import math
from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis import needs
from abkit.analysis.checks import run_checks
from abkit.analysis.effects.estimates import plain_fields, spread_arms
from abkit.analysis.effects.holdout import holdout_of
from abkit.analysis.effects.readings import metric_rows
from abkit.analysis.effects.segments import segment_effects
from abkit.analysis.effects.series import effects_over_time
from abkit.analysis.effects.stopping import Stopping, stopping_of
from abkit.analysis.effects.stretches import stretch_effects
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.analysis.explain.breakdowns import breakdowns
from abkit.analysis.explain.creators import creator_bands
from abkit.analysis.explain.curves import describe
from abkit.analysis.explain.findings import funnels, with_findings
from abkit.analysis.explain.impact import impacts
from abkit.analysis.explain.notices import notices
from abkit.analysis.explain.revenue import revenue_of
from abkit.analysis.verdict.best_variant import all_pairs, rank
from abkit.analysis.verdict.dilution import trigger_of, with_everyone
from abkit.analysis.verdict.doubt_questions import question_of
from abkit.analysis.verdict.doubts import Weighed, weigh_doubts, without_idle_warnings
from abkit.analysis.verdict.factorial import factorials, with_interactions
from abkit.analysis.verdict.outlook import with_outlook
from abkit.analysis.verdict.questions import undermining_questions, unsettled_questions, waiting_metrics
from abkit.analysis.verdict.recommendation import with_one_recommendation
from abkit.analysis.verdict.remedies import next_steps
from abkit.analysis.verdict.reversal import unless_reversed
from abkit.analysis.verdict.rules import Evidence, decide, open_questions
from abkit.choices import own_key
from abkit.clock import day_name, time_name
from abkit.model.metric import Metric
from abkit.model.summary import Summary
from abkit.results.analysis import Check, Definition, ErrorCorrelation, Experiment, Good, OfflineRow, Phase, Variant

SERVED_SPREAD: dict[str, Good] = {"coverage": "up", "entropy": "up", "gini": "down"}


def analyse(summary: Summary) -> Experiment:
    design = summary.design
    rows = metric_rows(summary)
    checks = run_checks(summary, rows)
    questions = undermining_questions(summary)
    if questions:
        checks = [_softened(check) for check in checks]
    definitions = {metric.name: _definition(summary, metric) for metric in summary.metrics}
    evidence = Evidence(
        roles=summary.roles,
        metrics=definitions,
        running=design.running,
        checks=checks,
        left_out=needs.left_out(summary),
        minimum_effect=design.plan.minimum_effect,
        questions=questions,
        waiting=waiting_metrics(summary),
        unsettled=unsettled_questions(summary),
        next_steps=next_steps(summary),
        primary_key=own_key(design.name, "primary", design.alone),
        waits_for_end=design.running and design.plan.looks == "once",
    )
    by_variant = {variant: {row.name: row for row in rows if row.variant == variant} for variant in design.treatments}
    comparisons = all_pairs(summary)
    tables = factorials(summary)
    trigger = trigger_of(summary)
    weighed = weigh_doubts(summary, by_variant, evidence)
    checks = without_idle_warnings(summary, checks, weighed)
    in_doubt = {variant: _in_doubt(evidence, weighed, variant) for variant in design.treatments}
    decisions = [decide(variant, by_variant[variant], in_doubt[variant]) for variant in design.treatments]
    decisions = [with_everyone(decision, trigger, evidence) for decision in decisions]
    decisions = [with_outlook(summary, decision, by_variant[decision.variant], evidence) for decision in decisions]
    decisions = [unless_reversed(summary, decision) for decision in decisions]
    decisions = with_interactions(summary, decisions, tables)
    best, decisions = rank(summary, comparisons, decisions)
    # A failed check outranks the questions, whose answers may yet mend it.
    waiting = [decision.variant for decision in decisions if decision.verdict == "invalid"]
    asked = [question for variant in waiting for question in open_questions(by_variant[variant], in_doubt[variant])]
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
        stretches=stretch_effects(summary),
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
        creators=creator_bands(summary),
        funnels=funnels(summary, rows),
        impact=impacts(summary, rows, [variant for variant in design.treatments if variant not in waiting]),
        questions=list(dict.fromkeys(asked)),
        doubts=[one.doubt for one in weighed],
    )
    return with_findings(summary, with_one_recommendation(result))


def _in_doubt(evidence: Evidence, weighed: Sequence[Weighed], variant: str) -> Evidence:
    mattering = [one for one in weighed if one.doubt.matters and one.doubt.variant == variant]
    questions = [question_of(one.doubted, one.doubt, evidence.metrics) for one in mattering]
    return dataclasses.replace(evidence, unsettled=[*questions, *evidence.unsettled])


def bare_result(summary: Summary) -> Experiment:
    """Only the checks and the estimates, each tested once at its end, as a history needs them.

    In a history, an experiment is over unless its planned end is yet to come.
    """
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
        running=design.running and bool(design.plan.end or design.plan.planned_users),
        first_day=day_name(summary.first_day) if timed else None,
        last_day=day_name(summary.last_day) if timed else None,
        definitions=[_definition(summary, metric) for metric in summary.metrics],
    )


def _variants(summary: Summary) -> list[Variant]:
    units = summary.units if summary.design.clustered else {}
    return [Variant(name, users, units.get(name)) for name, users in summary.users.items()]


def _softened(check: Check) -> Check:
    """Tests that take the unit and the entry times as given cannot condemn an experiment while those are in doubt."""
    is_failed_test = check.status == "fail" and check.p_value is not None
    return replace(check, status="warn") if is_failed_test else check


def _phases(summary: Summary) -> list[Phase]:
    design = summary.design
    return [
        Phase(
            time_name(design.window.phases[number].start_us, design.time_zone),
            sum(phase.users.values()),
            _variants(phase),
            phase.design.split,
            metric_rows(phase, Stopping([phase.users])) if phase.design.control == design.control else [],
        )
        for number, phase in summary.phases.items()
    ]


def _definition(summary: Summary, metric: Metric) -> Definition:
    text = metric.text
    if metric.caps:
        limits = " and ".join(f"{cap:,.6g} {term.label}" for cap, term in zip(metric.caps, metric.terms, strict=True))
        share = summary.design.statistics.winsorize[metric.name]
        text += f" Winsorised at the {share:g} quantile: a user counts for at most {limits}."
    if metric.spread:
        sample = summary.samples[metric.sample]
        size = f"{sample.catalogue:,}"
        among = f"{size} creators" if metric.sample == "exposed" else f"a catalogue of {size} items"
        text += f" It is measured on {sample.units:,} users of each variant, drawn at random, and {among}."
    sides = [*(term.label for term in metric.terms), "users"]
    return Definition(
        name=metric.name,
        label=metric.label,
        text=text,
        unit=metric.unit,
        good=metric.good,
        role=summary.roles.of(metric.name),
        numerator=sides[0] if metric.is_ratio else None,
        denominator=sides[1] if metric.is_ratio else None,
        sql=summary.queries.get(metric.name, ""),
        winsorised=bool(metric.caps),
        describes=metric.describes and summary.roles.of(metric.name) == "secondary",
    )


def _served(summary: Summary) -> list[OfflineRow]:
    design = summary.design
    compared = [(Metric(name), pairs_of(summary, Metric(name))) for name in summary.served]
    if "shown" in summary.samples:
        for name, good in SERVED_SPREAD.items():
            arms = spread_arms(summary.samples["shown"], name, design.variants)
            pairs = {variant: (arms[design.control], arm) for variant, arm in arms.items()}
            compared.append((Metric(f"served_{name}", good=good), pairs))
    return [
        OfflineRow(name=metric.name, variant=variant, good=metric.good, **plain_fields(*pairs[variant], design.alpha))
        for metric, pairs in compared
        for variant in design.treatments
    ]


def _error_correlations(summary: Summary) -> list[ErrorCorrelation]:
    products = summary.diagnostics.residual_products
    if not products:
        return []
    correlations = []
    for variant in summary.design.treatments:
        both = {pair: value + products[variant][pair] for pair, value in products[summary.design.control].items()}
        correlations += [
            ErrorCorrelation(variant, (a, b), round(value / math.sqrt(both[a, a] * both[b, b]), 4))
            for (a, b), value in both.items()
            if a != b and min(both[a, a], both[b, b]) > 1e-24
        ]
    return correlations
