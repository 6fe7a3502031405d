"""Whether the users are comparable: before entry, across variants, and in their weight on the result."""

from collections.abc import Sequence

import numpy as np

from abkit.analysis.checks.status import p_text, status
from abkit.analysis.effects.variant_pairs import cells_of
from abkit.errors import listing
from abkit.model.moments import Estimate, Moments
from abkit.model.summary import ALL, CROSSOVERS, Summary
from abkit.results.analysis import Check, MetricRow, Status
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
        return Check(
            "crossover",
            "pass",
            f"No user was seen in two variants{' of one phase' * bool(summary.design.window.reentry)}.",
        )
    share = mixed / (mixed + sum(summary.assigned.users.values()))
    message = f"Users seen in two variants or units, and excluded: {mixed:,} ({share:.1%})."
    return Check("crossover", "fail" if share > MAX_CROSSOVER else "warn", message)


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
    message = f"Taken for no variant, and set aside: {named}. To analyse one, list it in experiment.variants."
    return Check("other_variants", "warn", message)


def uneven_blanks(summary: Summary) -> dict[str, list[float]]:
    """The columns that are empty more often in one variant, with each variant's share of empty cells."""
    found, users = {}, list(summary.users.values())
    for metric in (metric for metric in summary.metrics if metric.skips_empty and not summary.design.clustered):
        filled = [own.n if (own := summary.cells.get((metric.name, ALL, v))) else 0 for v in summary.users]
        blank = [total - n for total, n in zip(users, filled, strict=True)]
        if sum(blank) and status(independence([filled, blank])) == "fail":
            found[metric.name] = [n / total for n, total in zip(blank, users, strict=True)]
    return found


def empty_cells(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    uneven = [
        f"{name} ({' against '.join(f'{s:.0%}' for s in shares)})" for name, shares in uneven_blanks(summary).items()
    ]
    message = f"Empty more often in one variant, so the users left to compare differ: {listing(uneven, 5)}."
    return Check("empty_cells", "warn", message) if uneven else None


def bots(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    if not (found := summary.diagnostics.bots):
        return None
    if not found.users:
        return Check("bots", "pass", "No user behaves like a bot.")
    message = (
        f"Users who have over {found.limit:,} events, or click nearly everything: {found.users:,}, with"
        f" {found.share_of_events:.1%} of all events. They are kept; users.exclude_where removes bots."
    )
    return Check("bots", "warn", message)


def pre_period_balance(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    """Compare the variants' covariates, which the variant cannot have moved."""
    design, tests = summary.design, []
    for metric in summary.ranked[:BALANCED_METRICS]:
        for variant in design.treatments:
            control, arm = cells_of(summary, metric.name, ALL, (design.control, variant))
            if control and arm and min(control.n, arm.n) >= BALANCED_UNITS:
                # The split checks see to the segments that are covariates by default.
                names = [f"the history of {metric.label}"] * (len(control.sums) - 2 - len(summary.covariates))
                names += [own.column if own.named else "" for own in summary.covariates]
                found = [(compare(_mean(control, n), _mean(arm, n), design.alpha), x) for n, x in enumerate(names, 2)]
                tests += [(test.p_value, name, variant) for test, name in found if name and test.p_value is not None]
    if not tests:
        return None
    smallest, label, variant = min(tests)
    p_value = min(1.0, smallest * len({p for p, _, _ in tests}))
    message = "The variants were alike before entry."
    if status(p_value) != "pass":
        message = f"{variant} already differed from the control before entry, in {label} ({p_text(p_value)})."
    return Check("pre_period_balance", status(p_value), message, p_value)


def _mean(moments: Moments, place: int) -> Estimate:
    return Estimate(float(moments.means[place]), moments.variance_of(np.eye(len(moments.sums))[place]), moments.n - 1)


def heavy_tails(summary: Summary, _: Sequence[MetricRow]) -> Check:
    labels, unit = {metric.name: metric.label for metric in summary.ranked}, summary.design.unit
    tails = sorted(summary.diagnostics.tails, key=lambda t: (list(labels).index(t.metric), t.variant))
    carried = {t.metric: t for t in sorted(tails, key=lambda t: t.top_share) if t.top_share > TOP_SHARE}
    skewed = list(dict.fromkeys(labels[t.metric] for t in tails if abs(t.skew) > SKEW and t.metric not in carried))
    findings = [
        f"One {unit} gives {t.top_share:.0%} of the variance of {labels[t.metric]} in {t.variant}."
        for t in carried.values()
    ][-3:]
    if skewed:
        findings.append(f"{listing(skewed, 5)}: too skewed for this many {unit}s.")
    found: Status = "warn" if findings else "pass"
    advice = " Such intervals may mislead; statistics.winsorize caps outliers."
    return Check(
        "heavy_tails", found, " ".join(findings) + advice if findings else f"No result rests on a few {unit}s."
    )
