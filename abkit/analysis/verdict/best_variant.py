"""Which of several variants is the best."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from abkit.analysis.effects.estimates import best_arms, plain_comparison
from abkit.analysis.effects.readings import reading_fields
from abkit.analysis.effects.stopping import stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.errors import listing
from abkit.model.summary import Summary
from abkit.results.analysis import NOT_THE_BEST, Best, Decision, PairComparison


def all_pairs(summary: Summary) -> list[PairComparison]:
    """The primary metric in each pair of variants. The pairs share alpha equally (Bonferroni), also over the days."""
    design, metric = summary.design, summary.metric(summary.roles.primary)
    if not metric or len(design.variants) < 3:
        return []
    stopping = stopping_of(summary).of(metric)
    tests = math.comb(len(design.variants), 2)
    comparisons = []
    for place, against in enumerate(design.variants[:-1]):
        pairs = pairs_of(summary, metric, against=against)
        for variant in design.variants[place + 1 :]:
            arms = best_arms(*pairs[variant])
            fields = {}
            if (plain := plain_comparison(*arms, design.alpha)) and plain.p_value is not None:
                fields = reading_fields(*arms, (against, variant), design.alpha, tests, stopping)
            comparisons.append(PairComparison(metric=metric.name, variant=variant, against=against, **fields))
    return comparisons


def rank(
    summary: Summary, comparisons: Sequence[PairComparison], decisions: list[Decision]
) -> tuple[Best | None, list[Decision]]:
    """A variant that must not be shipped is no contender, and beats none."""
    metric, control = summary.metric(summary.roles.primary), summary.design.control
    if (
        not comparisons
        or not metric
        or metric.good == "neither"
        or any(decision.verdict == "invalid" for decision in decisions)
    ):
        return None, decisions
    eligible = [control, *(decision.variant for decision in decisions if decision.verdict != "do_not_ship")]
    shipped = [decision.variant for decision in decisions if decision.verdict == "ship"]
    beaten_by: dict[str, list[str]] = {variant: [] for variant in eligible} | {control: [*shipped]}
    for comparison in comparisons:
        if comparison.significant and comparison.variant in eligible and comparison.against in eligible:
            won = ((comparison.difference or 0) > 0) == (metric.good == "up")
            winner, loser = (
                (comparison.variant, comparison.against) if won else (comparison.against, comparison.variant)
            )
            beaten_by[loser].append(winner)
    contenders = [variant for variant in eligible if not beaten_by[variant]]

    def ranked(decision: Decision) -> Decision:
        if decision.verdict != "ship":
            return decision
        if better := [variant for variant in beaten_by[decision.variant] if variant in shipped]:
            reason = f"It beats the control, but {metric.label} is clearly better in {listing(better)}."
            return replace(decision, beaten=True, label=NOT_THE_BEST, reason=f"{reason} {decision.reason}")
        if rivals := [variant for variant in contenders if variant != decision.variant]:
            return decision.adding(f"It is too close to call against {listing(rivals)}.")
        return decision

    return Best(contenders[0] if len(contenders) == 1 else None, contenders), [*map(ranked, decisions)]
