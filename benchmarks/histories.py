"""Shrinkage, combinations and intervals, on real and simulated histories: python -m benchmarks.histories [NAME ...]"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import abkit
from abkit.commands.history import load_history
from abkit.config.settings import Config
from abkit.history.combinations import learn
from abkit.history.lifts import History, Lift
from abkit.history.meta import observed, summarise
from abkit.stats import beliefs, shrinkage
from benchmarks import study

DATA = Path(__file__).parents[2] / "shared" / "data"


def history_of(table):
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(Path(folder, "totals.parquet"), index=False)
        return load_history(Path(folder), Config()).lifts["online"]


def predict(lifts, later):
    """Squared errors of raw, normally shrunk and shrunk log ratios against `later` ones, and the coverage of those."""
    (arms, seen), (others, then) = observed(lifts), observed(later)
    belief = shrinkage.pooled(shrinkage.posteriors(seen, shrinkage.fit(seen)))
    ours, theirs = np.intersect1d([*map(str, arms)], [*map(str, others)], return_indices=True)[1:]
    noise, spread = seen.shared + seen.unshared, max(seen.values.var() - (seen.shared + seen.unshared).mean(), 0)
    normal = seen.values.mean() + (seen.values - seen.values.mean()) * spread / (spread + noise)
    guesses = seen.values, normal, (belief.weights * belief.means).sum(axis=1)
    errors = [np.mean((own[ours] - then.values[theirs]) ** 2) for own in guesses]
    wider = belief.variances[ours] + (then.shared + then.unshared)[theirs, None]
    place = beliefs.below(
        replace(belief, weights=belief.weights[ours], means=belief.means[ours], variances=wider), then.values[theirs]
    )
    return 1 - errors[1] / errors[0], 1 - errors[2] / errors[0], np.mean(abs(place - 0.5) < 0.475), len(ours)


def upworthy(tests=None):
    arms = pd.read_parquet(DATA / "upworthy" / "upworthy_clean.parquet")[:tests].rename(
        columns={"clickability_test_id": "experiment"}
    )
    shown = arms.impressions // 2
    clicks = np.random.default_rng(0).hypergeometric(arms.clicks, arms.impressions - arms.clicks, shown)
    halves = (shown, clicks), (arms.impressions - shown, arms.clicks - clicks)
    return predict(*(history_of(arms[["experiment"]].assign(impressions=n, clicks=x))["ctr"] for n, x in halves))


def faulty_period():
    """The shares of tests that fail the sample-ratio check, inside the weeks that the archive reports and outside."""
    arms = pd.read_parquet(DATA / "upworthy" / "upworthy_clean.parquet")
    weeks = arms.groupby("clickability_test_id").test_week.first()
    found = json.loads(abkit.analyze(arms).to_json())["experiments"]
    failed = pd.Series({own["name"]: own["checks"][0]["status"] == "fail" for own in found})
    faulty = weeks.between(201325, 201401)
    return failed[faulty].mean(), failed[~faulty].mean()


def asos():
    """By metric. The rest of an experiment is its last snapshot less the halfway one, with the last one's variances."""
    rows, keys = (
        pd.read_csv(DATA / "asos" / "asos_digital_experiments_dataset.csv"),
        ["experiment_id", "variant_id", "metric_id"],
    )
    rows = rows.query("count_c > 0").sort_values("time_since_start")
    early = rows[rows.time_since_start <= rows.groupby("experiment_id").time_since_start.transform("max") / 2]
    half, last = (own.groupby(keys).tail(1).set_index(keys).drop(columns="time_since_start") for own in (early, rows))
    rest = last.loc[half.index].copy()
    for side in "ct":
        count, mean = f"count_{side}", f"mean_{side}"
        total, rest[count] = rest[count] * rest[mean] - half[count] * half[mean], rest[count] - half[count]
        rest[mean] = total / rest[count]
    first, second = history_of(half.reset_index()), history_of(rest.query("count_c > 0 and count_t > 0").reset_index())
    return {name: predict(first[name], second[name]) for name in sorted(first)}


def past(rng, experiments, spread, df=100):
    """True log ratios have Student's t, and clicks are Poisson. A quarter of the experiments have two variants."""
    history, truths = History({}), {}
    for number in range(experiments):
        expected = 2 / rng.uniform(0.01, 0.04) ** 2
        control = rng.poisson(expected)
        for variant in "bc"[: 1 + (rng.random() < 0.25)]:
            arm = f"e{number}", variant
            truths[arm] = np.expm1(spread * rng.standard_t(df) * np.sqrt(1 - 2 / df))
            clicks = rng.poisson(expected * (1 + truths[arm]))
            history.add("online", "ctr", arm, (control, clicks), np.sqrt(control + clicks))
    return history, truths


def recovery(runs, experiments, df):
    """Means: the spread found for a true 3%; the true, raw and shrunk sums of what won; the two coverages."""
    found = []
    for seed in range(runs):
        history, truths = past(np.random.default_rng(seed), experiments, 0.03, df)
        meta = summarise(history, "ctr")
        [metric], spans = (
            meta.metrics,
            [(own.shrunk_interval, truths[own.experiment, own.variant]) for own in meta.effects],
        )
        true_sum = sum(truths[own.experiment, own.variant] for own in meta.effects if own.shipped)
        low, high = metric.shipped_shrunk_interval
        covered = np.mean([span[0] <= truth <= span[1] for span, truth in spans])
        found.append(
            (
                metric.true_lift_sd,
                true_sum,
                metric.shipped_lift,
                metric.shipped_shrunk_lift,
                covered,
                low <= true_sum <= high,
            )
        )
    return np.mean(found, axis=0)


def recommends(seed, useful, useless=20, experiments=60):
    """Whether a combination is recommended, where the true lift is the sum of so many `useful` offline ones."""
    rng, history = np.random.default_rng(seed), History({})
    for number, lifts in enumerate(rng.normal(0, 0.03, (experiments, useful + useless))):
        arm, online = (
            (f"e{number}", "b"),
            lifts[:useful].sum() / max(useful, 1) ** 0.5 + rng.normal(0, 0.015 if useful else 0.03),
        )
        history.lifts["online"]["ctr"][arm] = Lift(online + rng.normal(0, 0.01), 0.01)
        for n, lift in enumerate(lifts):
            history.lifts["offline"][f"m{n}"][arm] = Lift(lift, None)
    return learn(history, "offline", sorted(history.lifts["offline"]), "ctr", 0.0).combination.recommended


def main(names):
    if "real" in names:
        print(
            "| data | less error, one normal prior | less error, abkit | coverage | variants |\n|---|---|---|---|---|"
        )
        for name, (normal, ours, covered, count) in ({"Upworthy": upworthy()} | asos()).items():
            print(f"| {name} | {normal:.1%} | {ours:.1%} | {covered:.1%} | {count:,} |", flush=True)
        print("Tests that fail the split, in the faulty weeks and outside:", np.round(faulty_period(), 4))
    for experiments, df in ((15, 100), (80, 100), (80, 4)) if "simulated" in names else ():
        print(
            f"{experiments} experiments, {df} df: spread, sums, coverages",
            recovery(200, experiments, df).round(4),
            flush=True,
        )
    for useful in (0, 1, 3) if "simulated" in names else ():
        print(
            f"Recommended, with {useful} useful metrics:",
            np.mean([recommends(seed, useful) for seed in range(200)]),
            flush=True,
        )
    for experiments in (15, 30, 60) if "intervals" in names else ():
        covered = [study.agreement(400, experiments, correlation)[2] for correlation in (0, 0.4, 0.7, 0.9)]
        print(f"Coverage of the correlation, {experiments} experiments:", np.round(covered, 3), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["real", "simulated", "intervals"])
