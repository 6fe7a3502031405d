"""Each design as a summary of simulated users, with no engine, so that thousands of runs are quick."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from abkit.analysis.experiment import analyse
from abkit.config.settings import Experiment
from abkit.config.settings import Phase as StatedPhase
from abkit.model.design import Design, Phase, Window
from abkit.model.metric import Fact, Metric, Term
from abkit.model.moments import Moments
from abkit.model.roles import Roles
from abkit.model.summary import ALL, TRIGGERED, Covariate, Diagnostics, Entries, Reach, Slice, Summary

METRIC = Metric("m", "m", numerator=Term("m", Fact("m", "actions")))
NAMES = ("control", "b", "c", "d")


def summary(values, arm, phase=None, block=None, users=None, slices=None, **design):
    """`values` has a row for each unit: the numerator, the denominator and any covariates."""
    variants, staged = NAMES[: arm.max() + 1], phase is not None
    phase, users = phase if staged else np.zeros(len(arm), int), np.ones(len(arm), int) if users is None else users
    parts = {ALL: phase >= 0} | {Slice(phase=n): phase == n for n in range(phase.max() + 1) if staged} | (slices or {})
    cells = {
        ("m", part, name): Moments.of(values[inside & (arm == n)])
        for part, inside in parts.items()
        for n, name in enumerate(variants)
    }

    def entries(inside):
        counts = (np.bincount(arm[inside], weights[inside]) for weights in (users, np.ones(len(arm))))
        return Entries(*({0: Counter(dict(zip(variants, map(int, own), strict=True)))} for own in counts))

    by_phase = {n: entries(phase == n) for n in range(phase.max() + 1)}
    found = Diagnostics(*vars(entries(phase >= 0)).values(), entries_by_phase=by_phase)
    if staged:
        design["plan"] = Experiment(
            phases=tuple(StatedPhase(str(one.start_us), one.split) for one in design["window"].phases)
        )
    blocks = {}
    if block is not None:
        blocks["m"] = np.zeros((block.max() + 1, phase.max() + 1, len(variants), 1 + values.shape[1]))
        np.add.at(blocks["m"], (block, phase, arm), np.c_[np.ones(len(arm)), values])
    return Summary(
        Design("test", variants, per_user=True, **design), (METRIC,), Roles("m"), cells, found, blocks=blocks
    )


def converts(rng, chance):
    return np.c_[rng.random(len(chance)) < chance, np.ones(len(chance))]


def two_phases(**more):
    splits = ({"control": 95, "b": 5}, {"control": 50, "b": 50})
    return Window(phases=tuple(Phase(n, split) for n, split in enumerate(splits)), **more)


def ramp(rng, lift):
    phase = np.repeat([0, 1], 10_000)
    arm = (rng.random(len(phase)) < np.array([0.05, 0.5])[phase]).astype(int)
    return summary(converts(rng, np.array([0.2, 0.1])[phase] * (1 + lift * arm)), arm, phase, window=two_phases())


def bucket_ramp(rng, lift):
    user, phase = np.tile(np.arange(4000), 2), np.repeat([0, 1], 4000)
    arm = (rng.random(4000)[user] < np.array([0.05, 0.5])[phase]).astype(int)
    counts = rng.poisson(rng.gamma(1, 3, 4000)[user] * np.array([2, 1])[phase] * (1 + lift * arm))
    return summary(np.c_[counts, np.ones(8000)], arm, phase, user % 1000, window=two_phases(reentry="exposed"))


def window(rng, lift):
    """An entry window, an excluded day, a restart and a rollout only choose the rows, and leave one plain split."""
    arm = rng.integers(2, size=10_000)
    return summary(converts(rng, 0.1 * (1 + lift * arm)), arm, window=Window(restarted=True))


def trigger(rng, lift):
    arm, reaches = rng.integers(2, size=20_000), rng.random(20_000) < 0.1
    values, plan = converts(rng, 0.2 * (1 + lift * arm * reaches)), Experiment(trigger="reaches")
    everyone = summary(values, arm, slices={Slice("triggered", level=n): reaches == n for n in (0, 1)})
    for n, name in enumerate(everyone.design.variants):
        everyone.cells[TRIGGERED, ALL, name] = Moments.of(np.c_[reaches, np.ones(len(arm))][arm == n])
    own = summary(values[reaches], arm[reaches], plan=plan, window=Window(triggered=True))
    own.diagnostics.reach_by_phase[0] = Reach(Counter(everyone.users), Counter(everyone.users), Counter(own.users))
    return replace(own, everyone=everyone)


def many_arms(rng, lift):
    arm = rng.integers(4, size=24_000)
    return summary(converts(rng, 0.1 * (1 + lift * np.array([0, 16 / 30, 1, 28 / 30])[arm])), arm)


def factorial(rng, lift):
    """Each alone gives the lift, and both give three fifths of it."""
    arm, other = rng.integers(2, size=(2, 20_000))
    values = converts(rng, 0.1 * (1 + lift * np.where(arm & other, 0.6, arm | other)))
    found = summary(values, arm, slices={Slice("overlap", "other", NAMES[n]): other == n for n in (0, 1)})
    found.diagnostics.controls["other"] = "control"
    return found


def holdout(rng, lift):
    """Half of the lift is there in the first week, and all of it in the second."""
    arm, level = (rng.random(40_000) < 0.95).astype(int), rng.gamma(2, 1, 40_000)
    weeks = [np.c_[rng.poisson(level * (1 + lift * share * arm)), np.ones(len(arm))] for share in (0.5, 1)]
    found = summary(
        weeks[0] + weeks[1] * [1, 0],
        arm,
        plan=Experiment(design="holdout"),
        holdout=True,
        split={"control": 5, "b": 95},
    )
    for day, values in zip((0, 7), weeks, strict=True):
        found.cells.update({("m", Slice("stretch", level=day), NAMES[n]): Moments.of(values[arm == n]) for n in (0, 1)})
    return found


def clusters(count, spread):
    def make(rng, lift):
        arm, size = np.arange(count) % 2, 2 + rng.lognormal(4, spread, count).astype(int)
        values = np.c_[rng.binomial(size, rng.beta(16, 64, count) * (1 + lift * arm)), size].astype(float)
        return summary(values, arm, block=np.arange(count) // 2, users=size, clustered=True)

    return make


def switchback(alternating):
    def make(rng, lift):
        """4 regions by 168 slots, whose demand drifts together and by itself."""
        drift = lfilter([0.06], [1, -0.8], rng.normal(size=(5, 208)))[:, 40:]
        turns = (np.arange(168) // 3 + rng.integers(2)) % 2
        arm = (np.tile(turns, (4, 1)) if alternating else rng.integers(2, size=(4, 168))).ravel()
        size = 1 + rng.poisson(40, len(arm))
        values = np.c_[rng.binomial(size, 0.2 * np.exp(drift[0] + drift[1:]).ravel() * (1 + lift * arm)), size]
        plan = Experiment(design="switchback")
        return summary(
            values.astype(float), arm, block=np.tile(np.arange(168), 4), users=size, clustered=True, plan=plan
        )

    return make


def covariates(rng, lift):
    arm, country = rng.integers(2, size=6000), rng.choice(3, 6000, p=[0.5, 0.3, 0.2])
    values = np.c_[converts(rng, np.array([0.03, 0.1, 0.5])[country] * (1 + lift * arm)), country == 1, country == 2]
    return replace(summary(values, arm), covariates=(Covariate("country", ""),) * 2)


def verdict(result):
    row = result.metrics[0].reading
    return row.lift, row.lift_interval, 1


def diluted(result):
    row = result.trigger.overall[0].reading
    return row.lift, row.lift_interval, 0.1


def best_arm(result):
    """The plain interval, since the verdict's is widened for the number of variants."""
    return result.metrics[1].lift, result.metrics[1].lift_interval, 1


def interaction(result):
    found = result.factorials[0].interaction
    return found.lift, found.lift_interval, -1.4


def last_period(result):
    found = result.holdout.periods[-1]
    return found.lift, found.lift_interval, 1


def ships(result):
    return any(decision.verdict == "ship" for decision in result.decisions)


@dataclass(frozen=True)
class Case:
    """`estimate` gives a result's lift, its interval, and its truth as a multiple of `lift`.

    `claims` is the finding that is false with no effect, and is wanted with one.
    """

    name: str
    make: object
    lift: float
    estimate: object = verdict
    claims: object = ships


CASES = [
    Case("Ramp of new users: 5%, then 50%", ramp, 0.2),
    Case("Ramp of buckets, the same users", bucket_ramp, 0.1),
    Case("Entry window, outage, restart, rollout", window, 0.2),
    Case("Trigger: the 10% who reach it", trigger, 0.3),
    Case("Trigger: everyone", trigger, 0.3, diluted, lambda r: (diluted(r)[1] or [0])[0] > 0),
    Case("Four arms: any Ship", many_arms, 0.3, best_arm),
    Case(
        "Four arms: the worst is no contender",
        many_arms,
        0.3,
        best_arm,
        lambda r: r.best and "b" not in r.best.contenders,
    ),
    Case("Factorial: both is worse than one", factorial, 0.5, interaction, lambda r: r.factorials[0].both_is_worse),
    Case("Holdout of 5%: the last period", holdout, 0.08, last_period),
    Case("12 equal clusters", clusters(12, 0), 0.6),
    Case("12 unequal clusters", clusters(12, 1), 0.6),
    Case("40 unequal clusters", clusters(40, 1), 0.3),
    Case("Switchback, random slots", switchback(False), 0.08),
    Case("Switchback, regions in step", switchback(True), 0.08),
    Case("A covariate, no history", covariates, 0.15),
]


def rates(number, runs):
    """Bias in points of lift, coverage, false claims, and power."""
    case, rng = CASES[number], np.random.default_rng(number)
    null, real = ([analyse(case.make(rng, lift)) for _ in range(runs)] for lift in (0, case.lift))
    found = [(lift, bounds, share * case.lift) for lift, bounds, share in map(case.estimate, real)]
    return (
        np.mean([lift - truth for lift, _, truth in found]),
        np.mean([not bounds or bounds[0] <= truth <= bounds[1] for _, bounds, truth in found]),
        *(np.mean([bool(case.claims(result)) for result in results]) for results in (null, real)),
    )
