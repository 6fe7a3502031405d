"""Whether a trigger picks the same users in every variant, and all whom the variant affects."""

from collections import Counter
from collections.abc import Sequence

from abkit.analysis.checks.status import p_text, status
from abkit.analysis.effects.estimates import guarded_arms, plain_comparison
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.errors import listing
from abkit.model.metric import Fact, Metric, Term
from abkit.model.summary import TRIGGERED, Slice, Summary
from abkit.results.analysis import Check, MetricRow

OTHERS = Slice("triggered", level=0)


def _differs(everyone: Summary, metric: Metric, part: Slice) -> float | None:
    pairs = [guarded_arms(*arms) for arms in pairs_of(everyone, metric, part).values()]
    tests = [plain_comparison(*arms, everyone.design.alpha) for arms in pairs]
    p_values = [test.p_value for test in tests if test and test.p_value is not None]
    return min(1.0, min(p_values) * len(p_values)) if p_values else None


def others_differ(everyone: Summary, metric: Metric) -> float | None:
    """The p-value, corrected for the variants, that the variant made no difference to those who never triggered."""
    return _differs(everyone, metric, OTHERS)


def trigger_balance(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    design, reach = summary.design, summary.diagnostics.reach_by_phase.values()
    if not design.plan.trigger:
        return None
    users, triggered = Counter[str](), Counter[str]()
    for phase in reach:
        users, triggered = users + phase.users, triggered + phase.triggered
    if not design.window.triggered:
        lacking = listing(variant for variant in design.variants if not triggered[variant])
        return Check("trigger_balance", "fail", f"No user of {lacking} has the trigger. The numbers are for everyone.")
    if not summary.everyone:
        return None
    share = Metric(TRIGGERED, numerator=Term("", Fact("", "user_totals"), any=True))
    p_value = _differs(summary.everyone, share, Slice())
    shares = listing(f"{triggered[variant] / users[variant]:.1%} of {variant}" for variant in design.variants)
    message = f"The variants trigger alike: {shares}."
    if p_value is not None and status(p_value) != "pass":
        message = f"The variants trigger differently: {shares} ({p_text(p_value)}). That biases the comparison."
    return Check("trigger_balance", status(p_value), message, p_value)


def untriggered_users(summary: Summary, _: Sequence[MetricRow]) -> Check | None:
    everyone = summary.everyone if summary.design.window.triggered else None
    metric = everyone.metric(summary.roles.primary) if everyone else None
    if not everyone or not metric or (p_value := others_differ(everyone, metric)) is None:
        return None
    message = f"Users who never triggered have the same {metric.label} in every variant."
    if status(p_value) != "pass":
        message = (
            f"{metric.label} differs between variants also among users who never triggered ({p_text(p_value)}). The"
            " trigger may miss users whom the variant affects, so read the effect on everyone too."
        )
    return Check("untriggered_users", status(p_value, "warn"), message, p_value)
