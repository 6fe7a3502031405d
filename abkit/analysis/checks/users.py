"""Whether the users are comparable: before entry, across variants, and in their weight on the result."""

from collections.abc import Iterator, Sequence

import numpy as np

from abkit.analysis.checks.status import BROKEN_SHARE, p_text, status
from abkit.analysis.effects.variant_pairs import cells_of
from abkit.errors import listing
from abkit.model.metric import Metric
from abkit.model.moments import Estimate, Moments
from abkit.model.summary import ALL, CROSSED, CROSSOVERS, Summary
from abkit.results.analysis import Check, MetricRow
from abkit.stats.compare import compare
from abkit.stats.counts import independence

MAX_CROSSOVER = 0.05
TOP_SHARE, SKEW = 0.4, 0.3
# The covariates of this many metrics are compared, in variants with this many units.
BALANCED_METRICS, BALANCED_UNITS = 5, 30


def crossover(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if not summary.design.users_keep_variant:
        return None
    mixed = sum(summary.diagnostics.excluded.get(reason, 0) for reason in CROSSOVERS)
    if not mixed:
        if summary.design.settled.crossovers == "keep":
            return Check("crossover", "pass", "Any user who was seen in two variants counts in their first.")
        within = " of one phase" if summary.design.window.reentry else ""
        return Check("crossover", "pass", f"No user was seen in two variants{within}.")
    share = mixed / (mixed + sum(summary.assigned.users.values()))
    message = f"Users seen in two variants or units, and excluded: {mixed:,} ({share:.1%})."
    window = summary.design.window
    only_users = mixed == summary.diagnostics.excluded.get(CROSSED)
    is_weighed = summary.weighs_rows and only_users and not (window.likely_restart_us or window.likely_phases)
    return Check("crossover", "fail" if share > (BROKEN_SHARE if is_weighed else MAX_CROSSOVER) else "warn", message)


def units(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if not (alone := summary.diagnostics.users_without_unit):
        return None
    message = (
        f"{alone:,} of {sum(summary.users.values()):,} users have no unit, and count as units of their own."
        " If they belong to one, intervals are wrong: give every user's unit, in the assignments for example."
    )
    return Check("units", "warn", message)


def other_variants(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    labels, plan = summary.design.window.set_aside, summary.design.plan
    if not labels:
        return None
    named = listing(f"{label} ({users:,} users)" for label, users in labels.items())
    if plan.variants or all(plan.split.get(label) == 0 for label in labels):
        return Check("other_variants", "pass", f"Set aside, as the settings say: {named}.")
    message = (
        f"These do not look like variants, and are set aside: {named}. To analyse one, list it in experiment.variants."
    )
    return Check("other_variants", "warn", message)


def uneven_blanks(summary: Summary) -> dict[str, list[float]]:
    """The columns that are empty more often in one variant, with each variant's share of empty cells."""
    if summary.design.clustered:
        return {}
    users = list(summary.users.values())
    uneven = {}
    for metric in (metric for metric in summary.metrics if metric.skips_empty):
        cells = [summary.cells.get((metric.name, ALL, variant)) for variant in summary.users]
        filled = [cell.n if cell else 0 for cell in cells]
        blank = [total - count for total, count in zip(users, filled, strict=True)]
        if sum(blank) and status(independence([filled, blank])) == "fail":
            uneven[metric.name] = [count / total for count, total in zip(blank, users, strict=True)]
    return uneven


def empty_cells(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    uneven = [
        f"{name} ({' against '.join(f'{share:.0%}' for share in shares)})"
        for name, shares in uneven_blanks(summary).items()
    ]
    message = f"Empty more often in one variant, so the users left to compare differ: {listing(uneven, 5)}."
    return Check("empty_cells", "warn", message) if uneven else None


def bots(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if not (suspects := summary.diagnostics.bots):
        return None
    if not suspects.users:
        return Check("bots", "pass", "No user behaves like a bot.")
    message = (
        f"Users who have far too many of an event, or many impressions and an unusual CTR: {suspects.users:,},"
        f" with {suspects.share_of_events:.1%} of all events. They are kept."
    )
    return Check("bots", "warn", message)


def pre_period_balance(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """Compare the variants' covariates, which the variant cannot have moved."""
    tests = [
        (p_value, label, variant)
        for metric in summary.ranked[:BALANCED_METRICS]
        for variant in summary.design.treatments
        for p_value, label in _covariate_tests(summary, metric, variant)
    ]
    if not tests:
        return None
    smallest, label, variant = min(tests)
    # A covariate that several metrics share is one test.
    distinct = len({p_value for p_value, _, _ in tests})
    p_value = min(1.0, smallest * distinct)
    message = "The variants were alike before entry."
    if status(p_value) != "pass":
        message = f"{variant} already differed from the control before entry, in {label} ({p_text(p_value)})."
    return Check("pre_period_balance", status(p_value), message, p_value)


def _covariate_tests(summary: Summary, metric: Metric, variant: str) -> Iterator[tuple[float, str]]:
    if not (control := summary.cells.get((metric.name, ALL, summary.design.control))):
        return
    histories = len(control.sums) - 2 - len(summary.covariates) - summary.predicted
    labels = [f"the history of {metric.label}"] * histories
    labels += [f"CUPED's prediction of {metric.label}, which draws on every metric's history"] * summary.predicted
    # The split checks see to the segments that are covariates by default.
    labels += [covariate.column if covariate.named else "" for covariate in summary.covariates]
    for place, label in enumerate(labels, 2):
        if label and (p_value := covariate_p_value(summary, metric, variant, place)) is not None:
            yield p_value, label


def covariate_p_value(summary: Summary, metric: Metric, variant: str, place: int) -> float | None:
    """Of the difference from the control in the metric's variable at that `place`."""
    design = summary.design
    control, arm = cells_of(summary, metric.name, ALL, (design.control, variant))
    if not control or not arm or min(control.n, arm.n) < BALANCED_UNITS:
        return None
    return compare(_mean(control, place), _mean(arm, place), design.alpha).p_value


def _mean(moments: Moments, place: int) -> Estimate:
    return Estimate(float(moments.means[place]), moments.variance_of(np.eye(len(moments.sums))[place]), moments.n - 1)


def heavy_tails(summary: Summary, _: Sequence[MetricRow]) -> Check:
    unit = summary.design.unit
    labels = {metric.name: metric.label for metric in summary.ranked}
    tails = sorted(summary.diagnostics.tails, key=lambda tail: (list(labels).index(tail.metric), tail.variant))
    by_top_share = sorted(tails, key=lambda tail: tail.top_share)
    carried = {tail.metric: tail for tail in by_top_share if tail.top_share > TOP_SHARE}
    skewed = [labels[tail.metric] for tail in tails if abs(tail.skew) > SKEW and tail.metric not in carried]
    findings = [
        f"One {unit} gives {tail.top_share:.0%} of the variance of {labels[tail.metric]} in {tail.variant}."
        for tail in list(carried.values())[-3:]
    ]
    if skewed:
        findings.append(f"{listing(dict.fromkeys(skewed), 5)}: too skewed for this many {unit}s.")
    if not findings:
        return Check("heavy_tails", "pass", f"No result rests on a few {unit}s.")
    advice = "Such intervals may mislead; statistics.winsorize caps outliers."
    return Check("heavy_tails", "warn", " ".join([*findings, advice]))
