"""What a team's past experiments say together: how large true lifts are, and what each one's really was."""

import math
from collections.abc import Collection, Mapping
from statistics import median
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtr

from abkit.errors import listing, setting
from abkit.history.lifts import ALPHA, Arm, History, Lift, experiment_numbers
from abkit.history.shipping import Shipped, can_be_added, shipped_variants
from abkit.model.labels import label_of
from abkit.model.moments import Vector
from abkit.model.prior import Belief
from abkit.results.findings import Meta, PastEffect, PastMetric
from abkit.schema.strict import label_key
from abkit.stats import beliefs, shrinkage
from abkit.stats.compare import critical_value
from abkit.stats.power import detectable_difference

MIN_TO_SHRINK, MIN_FOR_PRIOR = 5, 10
# If more of the unclear results than this share lack an error, the rest would make true lifts look too large.
MAX_LACKING = 0.2
Z = critical_value(ALPHA, math.inf)


def observed(lifts: Mapping[Arm, Lift]) -> tuple[list[Arm], shrinkage.Observed]:
    """The variants that have an error."""
    arms = sorted(arm for arm, lift in lifts.items() if lift.error and lift.value >= -1)
    shares = [lifts[arm].control_share for arm in arms]
    values, errors = np.array([(lifts[arm].value, lifts[arm].error) for arm in arms], dtype=float).reshape(-1, 2).T
    numbers = experiment_numbers(arms)
    seen = shrinkage.Observed(numbers, *beliefs.log_ratio(values, errors, np.array(shares)))
    return arms, shrinkage.evened(seen) if arms else seen


def _is_selected(lifts: Mapping[Arm, Lift]) -> bool:
    unclear = [lift for lift in lifts.values() if not lift.is_clear]
    return sum(lift.significant is False and not lift.error for lift in unclear) > MAX_LACKING * len(unclear)


def prior_for(history: History, metric: str, without: Collection[str] = ()) -> Belief | None:
    """None with too few experiments, not counting those that it is `without`."""
    left_out = {*map(label_key, without)}
    lifts = history.online_lifts(metric)
    if _is_selected(lifts):
        return None
    _, seen = observed({arm: lift for arm, lift in lifts.items() if label_key(arm[0]) not in left_out})
    return shrinkage.prior_of(seen, shrinkage.fit(seen)) if len(seen.starts) >= MIN_FOR_PRIOR else None


def size_of_test(history: History, metric: str, gain: float) -> dict[str, Any]:
    """For 80% power at a gain: the multiple of the usual test and, if their sizes are known, the users and the days."""
    lifts = history.lifts["online"][metric]
    errors = {arm: lift.error for arm, lift in lifts.items() if lift.error}
    sizes = {arm: lift.users for arm, lift in lifts.items() if lift.error and lift.users}
    needed = (detectable_difference(1, 1 / 4, 0.5, ALPHA, 0.8) / gain) ** 2
    # The variance that one user of an even test would give.
    variances = [errors[arm] ** 2 * 4 * math.prod(users) / sum(users) for arm, users in sizes.items()]
    speeds = [sum(users) / history.days[name] for (name, _), users in sizes.items() if name in history.days]
    users_needed = math.ceil(needed * median(variances)) if variances else None
    return {
        "size": needed * median(errors.values()) ** 2,
        "users_needed": users_needed,
        "days_needed": math.ceil(users_needed / median(speeds)) if users_needed and speeds else None,
    }


def summarise(history: History, primary: str) -> Meta:
    names = sorted(history.lifts["online"], key=lambda name: (name != primary, name))
    shipped = shipped_variants(history, primary)
    adds_up = can_be_added(history, primary, shipped.arms)
    summaries = [_metric(history, name, shipped, adds_up) for name in names]
    notes = [*history.notes]
    if unknown := [name for name in names if not history.sign("online", name)]:
        notes.append(
            f"A rise counts as a win in {listing(unknown)}."
            f" If less is better, add {setting(f'good.{unknown[0]}', 'down')}."
        )
    if few := [metric.name for metric, _ in summaries if metric.true_lift_sd is None]:
        notes.append(
            f"Not shrunk to correct for luck: {listing(map(label_of, few))}."
            f" That takes at least {MIN_TO_SHRINK} experiments with an interval or an exact p-value."
            " Most of the experiments with no clear result need one too."
        )
    for name in (name for name in names if name not in few):
        if lacking := sum(not lift.error for lift in history.lifts["online"][name].values()):
            notes.append(
                f"{lacking:,} lifts in {label_of(name)} have no error, and are not used to learn the true lifts."
                " If they are the unclear ones, the true lifts come out too large."
            )
    if any(metric.true_lift_sd is not None and metric.experiments < shrinkage.MIN_FOR_MEAN for metric, _ in summaries):
        notes.append(f"With fewer than {shrinkage.MIN_FOR_MEAN} experiments, lifts are shrunk towards zero.")
    notes += shipped.notes
    if not adds_up:
        notes.append(
            f"The lifts are not added up: together they would more than double {label_of(primary)}, so these"
            " tests cannot all have changed one product. For a sum, give a history of only those that did."
        )
    return Meta(
        metrics=[metric for metric, _ in summaries],
        effects=[effect for _, effects in summaries for effect in effects],
        notes=notes,
    )


def _metric(history: History, name: str, launches: Shipped, adds_up: bool) -> tuple[PastMetric, list[PastEffect]]:
    lifts = history.lifts["online"][name]
    sign = history.sign("online", name) or 1
    shipped = launches.arms & lifts.keys()
    shipped_lifts = [lifts[arm].value for arm in sorted(shipped)]
    arms, seen = observed(lifts)
    effects = {
        arm: PastEffect(
            experiment=arm[0],
            variant=arm[1],
            metric=name,
            lift=lift.value,
            lift_interval=lift.interval,
            shrunk_lift=None,
            shrunk_interval=None,
            won=lift.is_clear and sign * lift.value > 0,
            shipped=arm in shipped,
            assumed=arm in launches.assumed,
        )
        for arm, lift in sorted(lifts.items())
    }
    wins = sum(effect.won for effect in effects.values())
    metric = PastMetric(
        name=name,
        experiments=len({arm[0] for arm in lifts}),
        variants=len(lifts),
        wins=wins,
        win_rate=wins / len(lifts),
        tested=sum(bool(lift.error) or lift.significant is not None for lift in lifts.values()),
        shipped=len(shipped),
        shipped_lift=sum(shipped_lifts) if adds_up else None,
        shipped_median_lift=median(shipped_lifts) if shipped else None,
        assumed=len(shipped & launches.assumed),
        shipped_without_it=len(launches.arms - shipped),
    )
    if len(seen.starts) < MIN_TO_SHRINK or _is_selected(lifts):
        return metric, [*effects.values()]
    parameters = shrinkage.fit(seen)
    prior = shrinkage.prior_of(seen, parameters)
    posteriors = shrinkage.posteriors(seen, parameters)
    belief = shrinkage.pooled(posteriors)
    gain = beliefs.usual_gain(prior, sign)
    means, variances = beliefs.moments(belief)
    # The mean of a wide belief lies above its middle, and could turn a small loss into a gain.
    shrunk = means if len(seen.starts) >= shrinkage.MIN_FOR_MEAN else beliefs.quantile(belief, 0.5)
    below_zero = beliefs.below(belief, np.zeros(len(arms)))
    lows, highs = (beliefs.quantile(belief, share) for share in (ALPHA / 2, 1 - ALPHA / 2))
    for n, arm in enumerate(arms):
        power = float(ndtr(gain / (lifts[arm].error or math.inf) - Z))
        effects[arm] = replace(
            effects[arm],
            shrunk_lift=float(shrunk[n]),
            shrunk_interval=(float(lows[n]), float(highs[n])),
            chance_of_gain=float(1 - below_zero[n] if sign > 0 else below_zero[n]),
            power=power,
            too_small=power < 0.5 and not lifts[arm].is_clear,
        )
    doubts = [
        1 - effect.chance_of_gain for effect in effects.values() if effect.won and effect.chance_of_gain is not None
    ]
    sizes = size_of_test(history, name, gain) | {
        "false_win_share": sum(doubts) / len(doubts) if doubts else None,
        "real_wins": wins * (1 - sum(doubts) / len(doubts)) if doubts else None,
        "usual_gain": gain,
        "too_small": sum(effect.too_small for effect in effects.values()),
    }
    metric = replace(
        metric,
        true_lift_mean=float(means.mean()),
        true_lift_sd=math.sqrt(means.var() + variances.mean()),
        true_lifts=[float(beliefs.quantile(prior, share)) for share in (0.05, 0.25, 0.5, 0.75, 0.95)],
        shows_effects=prior.shows_effects,
    )
    if prior.shows_effects:
        metric = replace(metric, **sizes)
    if adds_up and shipped <= {*arms}:
        metric = replace(metric, **_summed(posteriors, shrunk, np.array([arm in shipped for arm in arms])))
    return metric, [*effects.values()]


def _summed(posteriors: list[Belief], shrunk: Vector, chosen: Any) -> dict[str, Any]:
    """Given the parameters, experiments are independent. The parameters' own error is common to them all."""
    sums = [[moment[chosen].sum() for moment in beliefs.moments(belief)] for belief in posteriors]
    means, variances = np.array(sums).T
    total = float(shrunk[chosen].sum())
    reach = Z * math.sqrt(variances.mean() + means.var())
    return {"shipped_shrunk_lift": total, "shipped_shrunk_interval": (total - reach, total + reach)}
