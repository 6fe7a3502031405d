"""The few sentences that say why a metric moved, each only where a corrected test supports it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from abkit.analysis.effects.shifts import shifts
from abkit.analysis.effects.variant_pairs import Pair, pairs_of
from abkit.errors import listing
from abkit.model.metric import REVENUE_PER_USER, Metric
from abkit.model.summary import NO_VALUE, Slice, Summary
from abkit.results.analysis import (
    Breakdown,
    Decision,
    Effect,
    Experiment,
    Explanation,
    FindingKind,
    Funnel,
    Level,
    MetricRow,
    SegmentEffect,
)
from abkit.stats.compare import cautious_p

MAX_FINDINGS = 4
# The chance of any finding where nothing changed. It is below one in twenty, since tests this far out are approximate.
ALPHA = 0.04
# Fewer units than this in a variant make no finding on a segment.
MIN_UNITS = 50


@dataclass(frozen=True)
class Claim:
    """A test, and what to say if it is clear. With no `text`, it only counts towards the correction."""

    kind: FindingKind
    subject: str
    p_value: float | None
    text: str | None
    caution: bool = False


def funnels(summary: Summary, rows: Sequence[MetricRow]) -> list[Funnel]:
    found = []
    for name in dict.fromkeys(metric.step_of for metric in summary.metrics if metric.step_of):
        steps = [metric.name for metric in summary.metrics if metric.step_of == name]
        for variant in summary.design.treatments:
            tests = {row.name: _p(row) for row in rows if row.variant == variant and row.name in steps}
            found.append(
                Funnel(name, variant, steps, [s for s in steps if tests[s] <= summary.design.alpha / len(steps)])
            )
    return found


def with_findings(summary: Summary, result: Experiment) -> Experiment:
    """The sources of claims share alpha equally, as do the claims of one source (Bonferroni)."""
    valid = [decision for decision in result.decisions if decision.verdict != "invalid"]
    claims = [
        (place, decision.variant, claim)
        for place, source in enumerate(SOURCES)
        for decision in valid
        for claim in source(summary, result, decision)
        if claim.p_value is not None
    ]
    sizes = Counter(place for place, _, _ in claims)
    clear = [
        Explanation(claim.kind, variant, claim.subject, claim.text, p_value, claim.caution)
        for place, variant, claim in claims
        if claim.text
        and (p_value := (claim.p_value or 0) * sizes[place] * len(sizes)) <= min(ALPHA, summary.design.alpha)
    ]
    clear.sort(key=lambda own: (not own.caution, float(f"{own.adjusted_p_value:.4g}"), own.text))
    kept = {decision.variant: _fewest([own for own in clear if own.variant == decision.variant]) for decision in valid}
    return replace(
        result,
        findings=[own for found in kept.values() for own in found],
        decisions=[_cautioned(decision, kept.get(decision.variant, [])) for decision in result.decisions],
    )


def _fewest(found: Sequence[Explanation]) -> list[Explanation]:
    """One for each subject, and every kind before a second of any."""
    by_subject = {own.subject: own for own in reversed(found)}
    single = [own for own in found if by_subject[own.subject] is own]
    repeats = [[other.kind for other in single[:n]].count(own.kind) for n, own in enumerate(single)]
    return [own for _, own in sorted(zip(repeats, single, strict=True), key=lambda pair: pair[0])][:MAX_FINDINGS]


def _cautioned(decision: Decision, found: Sequence[Explanation]) -> Decision:
    if not (cautions := [own.text for own in found if own.caution]):
        return decision
    step = "Weigh that caution first." if decision.verdict == "ship" else ""
    reason = " ".join(["Caution:", *cautions, decision.reason])
    return replace(decision, reason=reason, next_step=f"{step} {decision.next_step}".strip())


def _p(effect: Effect) -> float:
    return _or_one(effect.p_value)


def _or_one(p_value: float | None) -> float:
    return 1.0 if p_value is None else p_value


def _cautious(pair: Pair) -> float | None:
    control, arm = pair
    if not control.estimate or not arm.estimate or min(control.totals.users, arm.totals.users) < 2:
        return None
    return cautious_p(control.estimate, arm.estimate, (control.totals.users, arm.totals.users))


def _harms(metric: Metric, change: float | None) -> bool:
    return metric.good != "neither" and (change or 0) * (1 if metric.good == "up" else -1) < 0


def _named(levels: Sequence[Level | SegmentEffect]) -> str:
    return listing((f"{own.level} ({own.lift:+.1%})" for own in levels), 4)


def _lead(summary: Summary) -> Metric | None:
    return next((metric for metric in summary.ranked if metric.by_impression), None)


def _levels(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    lead = _lead(summary)
    for found in result.breakdowns:
        metric = summary.metric(found.metric)
        if metric and found.variant == decision.variant and (metric is lead or metric.unit == "money"):
            text = _where(metric, found.name, found.levels, summary.design.alpha)
            yield Claim("level", found.name, found.heterogeneity_p_value, text)


def _where(metric: Metric, column: str, levels: Sequence[Level | SegmentEffect], alpha: float) -> str | None:
    tested = sorted((own for own in levels if own.lift is not None and own.p_value is not None), key=_p)
    clear = [own for own in tested if _p(own) <= alpha / len(tested)]
    rose, fell = ([own for own in clear if sign * (own.lift or 0) > 0] for sign in (1, -1))
    start, verb = f"By {column}, {metric.label}", "rose" if rose else "fell"
    if rose and fell:
        return f"{start} rose in {_named(rose)} but fell in {_named(fell)}."
    if not clear:
        return None
    if len(clear) < len(tested):
        return f"{start} {verb} in {_named(clear)}, with no clear change elsewhere."
    by_size = sorted(tested, key=lambda own: abs(own.lift or 0))
    return f"{start} {verb} most in {_named(by_size[-1:])} and least in {_named(by_size[:1])}."


def _mixes(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    lead = _lead(summary)
    for found in result.breakdowns:
        if lead and (found.metric, found.variant) == (lead.name, decision.variant):
            yield _mix(lead, found, decision, summary.design.alpha, lead.name == summary.roles.primary)


def _mix(metric: Metric, found: Breakdown, decision: Decision, alpha: float, decides: bool) -> Claim:
    if found.mix_p_value is None or abs(found.mix) < abs(found.within) / 4:
        return Claim("mix", found.name, found.mix_p_value, None)

    def points(value: float) -> str:
        return f"{100 * value:+.2f} points" if metric.unit == "rate" else f"{value:+.3g}"

    most = max(found.levels, key=lambda own: (own.share or 0) - (own.control_share or 0))
    text = (
        f"By {found.name}, impressions moved to {most.level} (from {most.control_share:.0%} to {most.share:.0%}), which"
        f" alone changes {metric.label} by {points(found.mix)}, of {points(found.mix + found.within)} in all."
    )
    unclear = found.within_p_value is not None and found.within_p_value > alpha
    nothing = not _harms(metric, found.mix) and (
        _harms(metric, found.within) or (unclear and abs(found.within) < abs(found.mix) / 2)
    )
    if nothing and not unclear:
        text += f" With {found.name} held equal, {metric.label} is clearly worse ({points(found.within)})."
    elif nothing:
        text += f" With {found.name} held equal, nothing is shown to have improved ({points(found.within)})."
    # Showing better items is a ranker's job. Moving them to a better place is not.
    caution = nothing and decides and not found.of_item and decision.verdict == "ship"
    return Claim("mix", f"mix of {found.name}", found.mix_p_value, text, caution)


def _funnels(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    rows = {row.name: row for row in result.metrics if row.variant == decision.variant}
    for funnel in (own for own in result.funnels if own.variant == decision.variant):
        moved = [
            f"step {funnel.steps.index(name) + 1} ({metric.step}) went from"
            f" {rows[name].control_value:.1%} to {rows[name].value:.1%}"
            for name in funnel.moved
            if (metric := summary.metric(name))
        ]
        rest = "; no other step clearly changed" if len(moved) < len(funnel.steps) else ""
        text = f"In the funnel {funnel.name}, {' and '.join(moved)}{rest}." if moved else None
        yield Claim("funnel", funnel.name, min(_p(rows[name]) for name in funnel.steps) * len(funnel.steps), text)


def _segments(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    """Only a column that was known at entry tells who was affected. Any other may be an outcome."""
    for found in (own for own in result.segments if own.variant == decision.variant):
        metric, column = summary.metric(found.metric), summary.diagnostics.segments[found.name]
        valued = sum(users.total() for level, users in column.users.items() if level != NO_VALUE)
        of_users = column.checks_split or column.band or summary.diagnostics.segments_named
        if not metric or not of_users or column.known < 0.95 * valued:
            continue
        if metric.name == summary.roles.primary:
            text = _where(metric, found.name, found.levels, summary.design.alpha)
            yield Claim("segment", found.name, found.heterogeneity_p_value, text)
        for level in found.levels if decision.verdict == "ship" else ():
            if min(level.users, level.control_users) < MIN_UNITS or level.lift is None or level.level == NO_VALUE:
                continue
            p_value = _cautious(pairs_of(summary, metric, Slice("segment", found.name, level.level))[found.variant])
            beyond = abs(level.lift) > summary.roles.margins.get(metric.name, 0) and _harms(metric, level.lift)
            text = f"{metric.label} is clearly worse where {found.name} is {level.level} ({level.lift:+.1%})."
            yield Claim("harmed_segment", found.name, p_value and p_value / 2, text if beyond else None, True)


def _times(summary: Summary, _: Experiment, decision: Decision) -> Iterator[Claim]:
    for metric in summary.roles.deciding(summary.metrics) if not summary.design.holdout else ():
        for shift in shifts(summary, metric.name, decision.variant):
            facts = f"{shift.first:+.1%} {shift.periods[0]} and {shift.last:+.1%} {shift.periods[1]}."
            later = _cautious(shift.later)
            reverses = shift.first * shift.last < 0 and later is not None and later <= summary.design.alpha
            if reverses:
                yield Claim(
                    "reversal", metric.name, shift.p_value, f"The lift in {metric.label} reverses: it is {facts}", True
                )
            else:
                verb = "fades" if abs(shift.last) < abs(shift.first) else "grows"
                yield Claim("fading", metric.name, shift.p_value, f"The lift in {metric.label} {verb}: it is {facts}")


def _revenue(summary: Summary, result: Experiment, decision: Decision) -> Iterator[Claim]:
    """A sentence with two parts is as sure as the less sure of them."""
    tests = {m.public_name: _or_one(_cautious(pairs_of(summary, m)[decision.variant])) for m in summary.parts.all}
    for found in (own for own in result.revenue if own.variant == decision.variant):
        factors = sorted((own for own in found.factors if (own.share or 0) > 0.2), key=lambda own: -(own.share or 0))
        factors = [own for own in factors if _p(own) <= summary.design.alpha / len(found.factors)]
        shares = " and ".join(f"{own.label} ({own.lift:+.1%}) gives {own.share:.0%}" for own in factors)
        against = min(found.factors, key=lambda own: own.share or 0)
        if (against.share or 0) < -0.2:
            shares += f", and {against.label} ({against.lift:+.1%}) takes back {-(against.share or 0):.0%}"
        text = f"Of the change in revenue per user ({found.lift:+.1%}, unadjusted), {shares}." if factors else None
        yield Claim("revenue", "revenue per user", tests[REVENUE_PER_USER], text)
        if found.sources:
            attributed, organic, _ = found.sources
            text = None
            if found.new_share is not None and found.new_share_interval and (organic.lift or 0) < 0:
                low, high = found.new_share_interval
                text = (
                    f"Recommendations take sales from elsewhere: attributed revenue rose and organic revenue fell"
                    f" ({organic.lift:+.1%}), so {found.new_share:.0%} of the attributed gain is new"
                    f" (interval {low:.0%} to {high:.0%})."
                )
            yield Claim("revenue", "organic revenue", max(tests[attributed.name], tests[organic.name]), text)


SOURCES: tuple[Callable[[Summary, Experiment, Decision], Iterator[Claim]], ...] = (
    _levels,
    _mixes,
    _funnels,
    _segments,
    _times,
    _revenue,
)
