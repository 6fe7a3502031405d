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
    stopping, tests, found = stopping_of(summary), math.comb(len(design.variants), 2), []
    for place, against in enumerate(design.variants[:-1]):
        pairs = pairs_of(summary, metric, against=against)
        for variant in design.variants[place + 1 :]:
            arms, fields = best_arms(*pairs[variant]), {}
            if (plain := plain_comparison(*arms, design.alpha)) and plain.p_value is not None:
                fields = reading_fields(*arms, (against, variant), design.alpha, tests, stopping)
            found.append(PairComparison(metric=metric.name, variant=variant, against=against, **fields))
    return found


def rank(
    summary: Summary, comparisons: Sequence[PairComparison], decisions: list[Decision]
) -> tuple[Best | None, list[Decision]]:
    """A variant that must not be shipped is no contender, and beats none."""
    metric, control = summary.metric(summary.roles.primary), summary.design.control
    if not comparisons or not metric or metric.good == "neither" or any(d.verdict == "invalid" for d in decisions):
        return None, decisions
    eligible = [control, *(d.variant for d in decisions if d.verdict != "do_not_ship")]
    shipped = [d.variant for d in decisions if d.verdict == "ship"]
    beaten_by: dict[str, list[str]] = {variant: [] for variant in eligible} | {control: [*shipped]}
    for own in comparisons:
        if own.significant and own.variant in eligible and own.against in eligible:
            won = ((own.difference or 0) > 0) == (metric.good == "up")
            beaten_by[own.against if won else own.variant].append(own.variant if won else own.against)
    contenders = [variant for variant in eligible if not beaten_by[variant]]

    def ranked(decision: Decision) -> Decision:
        if decision.verdict != "ship":
            return decision
        if better := [variant for variant in beaten_by[decision.variant] if variant in shipped]:
            reason = f"It beats the control, but {metric.label} is clearly better in {listing(better)}."
            step = f"Launch {' or '.join(v for v in shipped if not {*beaten_by[v]} & {*shipped})} instead."
            return replace(
                decision, beaten=True, label=NOT_THE_BEST, reason=f"{reason} {decision.reason}", next_step=step
            )
        if rivals := [variant for variant in contenders if variant != decision.variant]:
            return replace(decision, reason=f"{decision.reason} It is too close to call against {listing(rivals)}.")
        return decision

    return Best(contenders[0] if len(contenders) == 1 else None, contenders), [*map(ranked, decisions)]
