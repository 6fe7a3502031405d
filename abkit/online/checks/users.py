"""Whether the users are comparable: before entry, across variants, and in their weight on the result."""

from collections.abc import Sequence

import numpy as np

from abkit.errors import listing
from abkit.online.checks import p_text, status
from abkit.online.influence import Tail
from abkit.online.measure import Measured
from abkit.online.trial import Trial
from abkit.results.analysis import Check, Status
from abkit.stats.compare import compare
from abkit.stats.moments import Estimate, Moments

MAX_CROSSOVER = 0.05
BOT_EVENTS, BOT_FACTOR = 200, 20
CLICKER_IMPRESSIONS, CLICKER_SHARE = 100, 0.9
TOP_SHARE, SKEW = 0.4, 0.3


def crossover(trial: Trial) -> Check:
    mixed = sum(count for reason, count in trial.excluded.items() if " in two " in reason)
    if not mixed:
        return Check("crossover", "pass", "No user was seen in two variants.")
    share = mixed / (mixed + sum(trial.users.values()))
    message = f"Users seen in two variants or units, and excluded: {mixed:,} ({share:.1%})."
    return Check("crossover", "fail" if share > MAX_CROSSOVER else "warn", message)


def other_variants(trial: Trial) -> Check | None:
    if not (labels := trial.window.set_aside):
        return None
    named = listing(f"{label} ({users:,} users)" for label, users in labels.items())
    if trial.plan.variants or all(trial.plan.split.get(label) == 0 for label in labels):
        return Check("other_variants", "pass", f"Set aside, as the settings say: {named}.")
    message = f"Taken for no variant, and set aside: {named}. To analyse one, list it in experiment.variants."
    return Check("other_variants", "warn", message)


def bots(trial: Trial) -> Check:
    relation = trial.population.relation
    [(usual,)] = trial.engine.rows(f"SELECT quantile_cont(coalesce(all_events, 0), 0.9) FROM {relation}")
    limit = max(BOT_EVENTS, round(BOT_FACTOR * usual))
    odd = f"all_events > {limit} OR (impressions >= {CLICKER_IMPRESSIONS} AND clicks >= {CLICKER_SHARE} * impressions)"
    [(count, events, everyone)] = trial.engine.rows(
        f"SELECT count(CASE WHEN {odd} THEN 1 END), sum(CASE WHEN {odd} THEN all_events END),"
        f" sum(all_events) FROM {relation}"
    )
    if not count:
        return Check("bots", "pass", "No user behaves like a bot.")
    message = (
        f"Users who have over {limit:,} events, or click nearly everything: {count:,}, with {events / everyone:.1%} of"
        " all events. They are kept; users.exclude_where removes bots."
    )
    return Check("bots", "warn", message)


def pre_period(trial: Trial, measured: Sequence[Measured]) -> Check | None:
    """Compare the variants' covariates, which the variant cannot have moved."""
    tests = []
    for metric in measured:
        control = metric.arms[trial.control].moments
        for variant in trial.treatments:
            arm = metric.arms[variant].moments
            for place in range(2, len(control.sums) if control and arm and min(control.n, arm.n) >= 30 else 0):
                assert control and arm
                p_value = compare(_mean(control, place), _mean(arm, place), trial.alpha).p_value
                tests += [(p_value, metric.label, variant)] if p_value is not None else []
    if not tests:
        return None
    smallest, label, variant = min(tests)
    p_value = min(1.0, smallest * len({p for p, _, _ in tests}))
    message = "The variants were alike before entry."
    if status(p_value) != "pass":
        message = (
            f"{variant} already differed from the control before entry, in the history of {label} ({p_text(p_value)})."
        )
    return Check("pre_period_balance", status(p_value), message, p_value)


def _mean(moments: Moments, place: int) -> Estimate:
    return Estimate(float(moments.means[place]), moments.variance_of(np.eye(len(moments.sums))[place]), moments.n - 1)


def heavy_tails(tails: Sequence[Tail]) -> Check:
    carried = {t.label: t for t in sorted(tails, key=lambda t: t.top_share) if t.top_share > TOP_SHARE}
    skewed = list(dict.fromkeys(t.label for t in tails if abs(t.skew) > SKEW and t.label not in carried))
    findings = [
        f"One user gives {t.top_share:.0%} of the variance of {t.label} in {t.variant}." for t in carried.values()
    ][-3:]
    if skewed:
        findings.append(f"{listing(skewed, 5)}: too skewed for this many users.")
    found: Status = "warn" if findings else "pass"
    advice = " Such intervals may mislead; statistics.winsorize caps outliers."
    return Check("heavy_tails", found, " ".join(findings) + advice if findings else "No result rests on a few users.")
