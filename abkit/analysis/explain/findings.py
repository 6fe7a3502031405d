"""The few sentences that say why a metric moved, each only where a corrected test supports it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from abkit.analysis.effects.shifts import shifts
from abkit.analysis.effects.variant_pairs import cautious_p_of, pairs_of
from abkit.analysis.explain.claims import Claim, harms, lead_metric
from abkit.analysis.explain.mixes import flattered_gains, mixes, wanted_breakdowns
from abkit.errors import listing
from abkit.model.metric import REVENUE_PER_USER, Metric
from abkit.model.summary import NO_VALUE, Slice, Summary
from abkit.results.analysis import (
    ROLES,
    Decision,
    Effect,
    Experiment,
    Explanation,
    Funnel,
    Level,
    MetricRow,
    Revenue,
    Segment,
    SegmentEffect,
)

MAX_FINDINGS = 4
# The chance of any finding where nothing changed. It is below one in twenty, since tests this far out are approximate.
ALPHA = 0.04
# Fewer units than this in a variant make no finding on a segment.
MIN_UNITS = 50


def funnels(summary: Summary, rows: Sequence[MetricRow]) -> list[Funnel]:
    tested = []
    for name in dict.fromkeys(metric.step_of for metric in summary.metrics if metric.step_of):
        steps = [metric.name for metric in summary.metrics if metric.step_of == name]
        for variant in summary.design.treatments:
            p_values = {row.name: _p(row) for row in rows if row.variant == variant}
            moved = [step for step in steps if p_values[step] <= summary.design.alpha / len(steps)]
            tested.append(Funnel(name, variant, steps, moved))
    return tested


def with_findings(summary: Summary, result: Experiment) -> Experiment:
    """The sources of claims share alpha equally, as do the claims of one source (Bonferroni)."""
    valid = [decision for decision in result.decisions if decision.verdict != "invalid"]
    claims = [
        (source, decision.variant, claim)
        for source in SOURCES
        for decision in valid
        for claim in source(summary, result, decision)
        if claim.p_value is not None
    ]
    sizes = Counter(source for source, _, _ in claims)
    clear = []
    for source, variant, claim in claims:
        p_value = (claim.p_value or 0) * sizes[source] * len(sizes)
        if claim.text and p_value <= min(ALPHA, summary.design.alpha):
            about = claim.kind, variant, claim.subject
            clear.append(Explanation(*about, claim.text, p_value, claim.caution, claim.metric))
    clear.sort(key=lambda finding: (_weight(summary, finding), float(f"{finding.adjusted_p_value:.4g}"), finding.text))
    kept = {
        decision.variant: _fewest(summary, [finding for finding in clear if finding.variant == decision.variant])
        for decision in valid
    }
    findings = [finding for findings in kept.values() for finding in findings]
    return replace(
        result,
        findings=findings,
        breakdowns=wanted_breakdowns(summary, result.breakdowns, findings),
        decisions=[_cautioned(decision, kept.get(decision.variant, [])) for decision in result.decisions],
    )


def _weight(summary: Summary, finding: Explanation) -> tuple[bool, int]:
    """Cautions come first, and then the primary metric, the guardrails and the rest."""
    return not finding.caution, ROLES.index(summary.roles.of(finding.metric or ""))


def _fewest(summary: Summary, findings: Sequence[Explanation]) -> list[Explanation]:
    """Every caution. Of the rest, one for each subject, and every kind before a second of any."""
    cautions = _distinct([finding for finding in findings if finding.caution])
    warned_of = {finding.subject for finding in cautions}
    by_subject: dict[str, Explanation] = {}
    for finding in (finding for finding in findings if finding.subject not in warned_of):
        by_subject.setdefault(finding.subject, finding)
    seen = Counter[str]()
    turns = {}
    for subject, finding in by_subject.items():
        turns[subject] = seen[finding.kind]
        seen[finding.kind] += 1
    rest = sorted(by_subject.values(), key=lambda finding: (_weight(summary, finding), turns[finding.subject]))
    return cautions + rest[: max(MAX_FINDINGS - len(cautions), 0)]


def _distinct(cautions: Sequence[Explanation]) -> list[Explanation]:
    """Each harmed segment is news, but a reversal that shows in two ways is one reversal."""
    first: dict[str, Explanation] = {}
    for caution in cautions:
        first.setdefault(caution.text if caution.kind == "harmed_segment" else caution.subject, caution)
    return [*first.values()]


def _cautioned(decision: Decision, findings: Sequence[Explanation]) -> Decision:
    if not (cautions := [finding.text for finding in findings if finding.caution]):
        return decision
    step = "Weigh the caution first." if decision.verdict == "ship" and not decision.beaten else ""
    return replace(decision.adding("Caution:", *cautions), next_step=f"{step} {decision.next_step}".strip())


def _p(effect: Effect) -> float:
    return _or_one(effect.p_value)


def _or_one(p_value: float | None) -> float:
    return 1.0 if p_value is None else p_value


def _named(levels: Sequence[Level | SegmentEffect]) -> str:
    return listing((f"{level.level} ({level.lift:+.1%})" for level in levels), 4)


def _levels(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    lead = lead_metric(summary)
    for breakdown in result.breakdowns:
        metric = summary.metric(breakdown.metric)
        if metric and breakdown.variant == decision.variant and (metric is lead or metric.unit == "money"):
            text = _where(metric, breakdown.name, breakdown.levels, summary.design.alpha)
            yield Claim("level", breakdown.name, breakdown.heterogeneity_p_value, text, metric=metric.name)


def _where(metric: Metric, column: str, levels: Sequence[Level | SegmentEffect], alpha: float) -> str | None:
    tested = sorted((level for level in levels if level.lift is not None and level.p_value is not None), key=_p)
    clear = [level for level in tested if _p(level) <= alpha / len(tested)]
    if not clear:
        return None
    rose = [level for level in clear if (level.lift or 0) > 0]
    fell = [level for level in clear if (level.lift or 0) < 0]
    where = f"where {column} is"
    if rose and fell:
        return f"{metric.label} rose {where} {_named(rose)}, but fell where it is {_named(fell)}."
    moved = f"{metric.label} {'rose' if rose else 'fell'}"
    if len(clear) < len(tested):
        return f"{moved} {where} {_named(clear)}, with no clear change elsewhere."
    by_size = sorted(tested, key=lambda level: abs(level.lift or 0))
    return f"{moved} most {where} {_named(by_size[-1:])}, and least where it is {_named(by_size[:1])}."


def _funnels(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    rows = {row.name: row for row in result.metrics if row.variant == decision.variant}
    for funnel in (funnel for funnel in result.funnels if funnel.variant == decision.variant):
        moved = [
            f"step {funnel.steps.index(name) + 1} ({metric.step}) went from"
            f" {rows[name].control_value:.1%} to {rows[name].value:.1%}"
            for name in funnel.moved
            if (metric := summary.metric(name))
        ]
        rest = "; no other step clearly changed" if len(moved) < len(funnel.steps) else ""
        text = f"In the funnel {funnel.name}, {' and '.join(moved)}{rest}." if moved else None
        yield Claim(
            "funnel",
            funnel.name,
            min(_p(rows[name]) for name in funnel.steps) * len(funnel.steps),
            text,
            metric=funnel.name,
        )


def _of_users(summary: Summary, result: Experiment, variant: str) -> Iterator[tuple[Metric, Segment]]:
    """Only a column that was known at entry tells who was affected. Any other may be an outcome."""
    deciding = {metric.name: metric for metric in summary.roles.deciding(summary.metrics)}
    for segment in (segment for segment in result.segments if segment.variant == variant):
        metric, column = deciding.get(segment.metric), summary.diagnostics.segments.get(segment.name)
        if not metric or not column or column.undated:
            continue
        valued = sum(users.total() for level, users in column.users.items() if level != NO_VALUE)
        of_users = column.checks_split or column.band or summary.diagnostics.segments_named
        if of_users and column.known >= 0.95 * valued:
            yield metric, segment


def _segments(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    for metric, segment in _of_users(summary, result, decision.variant):
        if metric.name == summary.roles.primary:
            text = _where(metric, segment.name, segment.levels, summary.design.alpha)
            yield Claim("segment", segment.name, segment.heterogeneity_p_value, text, metric=metric.name)


def _harmed_segments(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    """Without a Ship, all users may be harmed alike. A segment is then named only if the segments also differ."""
    for metric, segment in _of_users(summary, result, decision.variant):
        if decision.verdict != "ship" and metric.name == summary.roles.primary:
            # Its own finding says where it rose, as well as where it fell.
            continue
        for level in segment.levels:
            if min(level.users, level.control_users) < MIN_UNITS or level.lift is None or level.level == NO_VALUE:
                continue
            pairs = pairs_of(summary, metric, Slice("segment", segment.name, level.level))
            p_value = _or_one(cautious_p_of(pairs[decision.variant])) / 2
            if decision.verdict != "ship":
                p_value = max(p_value, _or_one(segment.heterogeneity_p_value))
            beyond = abs(level.lift) > summary.roles.margins.get(metric.name, 0) and harms(metric, level.lift)
            text = f"{metric.label} is clearly worse where {segment.name} is {level.level} ({level.lift:+.1%})."
            yield Claim("harmed_segment", segment.name, p_value, text if beyond else None, True, metric.name)


def _times(summary: Summary, _: Experiment, decision: Decision) -> Iterator[Claim]:
    for metric in summary.roles.deciding(summary.metrics) if not summary.design.holdout else ():
        for shift in shifts(summary, metric.name, decision.variant):
            facts = f"{shift.first:+.1%} {shift.periods[0]} and {shift.last:+.1%} {shift.periods[1]}."
            if shift.reverses(summary.design.alpha):
                text = f"The lift in {metric.label} reverses: it is {facts}"
                yield Claim("reversal", metric.name, shift.p_value, text, True, metric.name)
            else:
                verb = "fades" if abs(shift.last) < abs(shift.first) else "grows"
                text = f"The lift in {metric.label} {verb}: it is {facts}"
                is_gone = verb == "fades" and not shift.is_clear_later(summary.design.alpha)
                is_the_reason = decision.verdict == "ship" and metric.name == summary.roles.primary
                yield Claim("fading", metric.name, shift.p_value, text, is_gone and is_the_reason, metric.name)


def _revenue(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    """A sentence with two parts is as sure as the less sure of them."""
    p_values = {
        part.public_name: _or_one(cautious_p_of(pairs_of(summary, part)[decision.variant]))
        for part in summary.parts.all
    }
    for revenue in result.revenue:
        if revenue.variant != decision.variant:
            continue
        text = _factors_text(revenue, summary.design.alpha)
        yield Claim("revenue", "revenue per user", p_values[REVENUE_PER_USER], text, metric=REVENUE_PER_USER)
        if revenue.sources:
            attributed, organic, _ = revenue.sources
            p_value = max(p_values[attributed.name], p_values[organic.name])
            yield Claim("revenue", "organic revenue", p_value, _sources_text(revenue))


def _factors_text(revenue: Revenue, alpha: float) -> str | None:
    large = [factor for factor in revenue.factors if (factor.share or 0) > 0.2]
    clear = [factor for factor in large if _p(factor) <= alpha / len(revenue.factors)]
    if not clear:
        return None
    clear.sort(key=lambda factor: -(factor.share or 0))
    shares = " and ".join(
        f"{factor.label} ({factor.lift:+.1%}) explains {factor.share:.0%} of that" for factor in clear
    )
    against = min(revenue.factors, key=lambda factor: factor.share or 0)
    if (against.share or 0) < -0.2:
        shares += f", and {against.label} ({against.lift:+.1%}) takes back {-(against.share or 0):.0%}"
    return f"Revenue per user changed by {revenue.lift:+.1%} (unadjusted). {shares[0].upper()}{shares[1:]}."


def _sources_text(revenue: Revenue) -> str | None:
    _, organic, _ = revenue.sources
    if revenue.new_share is None or not revenue.new_share_interval or (organic.lift or 0) >= 0:
        return None
    low, high = revenue.new_share_interval
    return (
        f"Recommendations take sales from elsewhere: attributed revenue rose and organic revenue fell"
        f" ({organic.lift:+.1%}), so {revenue.new_share:.0%} of the attributed gain is new"
        f" (interval {low:.0%} to {high:.0%})."
    )


SOURCES: tuple[Callable[[Summary, Experiment, Decision], Iterator[Claim]], ...] = (
    _levels,
    mixes,
    flattered_gains,
    _funnels,
    _segments,
    _harmed_segments,
    _times,
    _revenue,
)
