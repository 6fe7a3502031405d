"""Replay against the truth, on simulated rankers: python -m benchmarks.replay [coverage] [misfit] [groups] [speed]

Each run draws a new pair of rankers, and a log that the first of them served. The second is replayed, and its NDCG
taken from the same clicks. A pair is well-powered if its true lift is 2.8 of the replay's standard errors.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import abkit
from abkit.model.moments import Moments
from abkit.simulate.rankers import Feed, simulate_feed
from abkit.stats.heterogeneity import trend
from abkit.stats.ratio import ratio_estimate

ONE_RANKER = Feed(users=4000, treated=0, decay=0.5, fold=0.6)
TWO_RANKERS = Feed(users=8000, items=60, slant=1.5)
# What each log offers for attention, and whether it has the ranker's own scores.
LOGS = {
    "Attention is set": (ONE_RANKER, False),
    "A fifth of the traffic is in a random order": (replace(ONE_RANKER, shuffled=0.2), False),
    "The ranker's scores": (ONE_RANKER, True),
    "Scores, of the best 6 of 20 items": (replace(ONE_RANKER, pool=20), True),
    "Two rankers, and no scores": (TWO_RANKERS, False),
}
MISFITS = {
    "Two rankers, and attention drops at a fold": (replace(TWO_RANKERS, decay=0.5, fold=0.6), False),
    "The candidate also chooses its 6 of 20 items": (replace(ONE_RANKER, pool=20, chooses=True), True),
    "3 in 10 leave after a click": (replace(ONE_RANKER, stops=0.3), True),
    "A cascade: all leave after a click": (replace(ONE_RANKER, stops=1, decay=0, fold=1), True),
    "The same cascade, with random traffic": (replace(ONE_RANKER, stops=1, decay=0, fold=1, shuffled=0.2), False),
}


def one_run(feed, has_scores, seed, is_set=False):
    """The true lift, the replayed row or None if it is refused, and the lift in NDCG."""
    noise = np.random.default_rng(seed).uniform(0.3, 2.0, 2)
    feed = replace(feed, seed=seed, noise=tuple(noise))
    served = simulate_feed(feed)
    log = served.log[served.log.event.isin(["impression", "click"])].drop(
        columns=["watch_pct", "watch_seconds", "revenue"]
    )
    config = {"replay": {"examination": feed.attention.tolist()}} if is_set else {}
    try:
        [row] = abkit.replay(log if has_scores else log.drop(columns="score"), served.candidate, config=config).metrics
    except abkit.InputError:
        return served.lift, None, None
    return served.lift, row, ndcg_lift(log, served.candidate)


def ndcg_lift(log, candidate):
    """Of the candidate's order against the logged one, with the clicks as relevance."""
    keys = ["request_id", "item_id"]
    clicks = log.loc[log.event == "click", keys].assign(clicked=True)
    shown = log[(log.event == "impression") & ~log.get("is_random", pd.Series(False, log.index)).fillna(False)]
    rows = shown[[*keys, "position"]].merge(candidate).merge(clicks, how="left")
    rows["new"] = rows.groupby("request_id", observed=True).score.rank(ascending=False)
    rows = rows[rows.clicked.notna()]
    ideal = (1 / np.log2(1 + rows.groupby("request_id", observed=True).position.rank())).groupby(
        rows.request_id, observed=True
    )
    old, new = (
        (1 / np.log2(1 + rows[name].astype(float)) / ideal.transform("sum")).sum() for name in ("position", "new")
    )
    return new / old - 1


def table(logs, runs):
    print("| The log | Runs | Refused | Covers | Mean error | Well-powered | Replay's sign | NDCG's sign |")
    print("|---|---|---|---|---|---|---|---|")
    for number, (title, (feed, has_scores)) in enumerate(logs.items()):
        seeds = range(1000 * number, 1000 * number + runs)
        done = [run for seed in seeds if (run := one_run(feed, has_scores, seed, "is set" in title))[1]]
        truth, lift, error, low, high, ndcg = np.array(
            [(true, row.lift, row.standard_error, *row.lift_interval, ndcg) for true, row, ndcg in done]
        ).T
        powered = abs(truth) >= 2.8 * error
        signs = [f"{np.mean((estimate * truth > 0)[powered]):.0%}" for estimate in (lift, ndcg)]
        covers = np.mean((low <= truth) & (truth <= high))
        cells = [
            title,
            runs,
            runs - len(done),
            f"{covers:.1%}",
            f"{100 * np.mean(lift - truth):+.2f}",
            powered.sum(),
            *signs,
        ]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def group_test_fires(seed, slope, users=4000):
    """Whether it finds a trend. Users with a greater offline gain click more in both variants, whatever the `slope`."""
    rng = np.random.default_rng(seed)
    gain, treated = rng.normal(0, 1, users), rng.random(users) < 0.5
    shown = 1 + rng.poisson(10 * rng.lognormal(0, 0.8, users))
    chance = rng.beta(2, 20, users) * np.exp(0.2 * gain) * np.where(treated, 1.1 * np.exp(slope * gain), 1)
    rows = np.column_stack([rng.binomial(shown, np.minimum(chance, 1)), shown]).astype(float)
    band = pd.qcut(gain, 5, labels=False)
    pairs = [
        [ratio_estimate(Moments.of(rows[(band == n) & (treated == arm)])) for arm in (False, True)] for n in range(5)
    ]
    return trend([gain[band == n].mean() for n in range(5)], pairs)[1] <= 0.05


def speed(users=335_000):
    """About 10 million impressions, all of which the candidate ranks."""
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, users, 67_000):
            served = simulate_feed(Feed(users=67_000), first)
            shown = served.log.loc[served.log.event == "impression", ["request_id", "item_id"]]
            Path(folder, "logs").mkdir(exist_ok=True)
            served.log.to_parquet(Path(folder, "logs", f"events_{first}.parquet"), index=False)
            served.log.assign(variant="control").to_parquet(Path(folder, f"one_{first}.parquet"), index=False)
            shown.assign(score=np.random.default_rng(first).random(len(shown))).to_parquet(
                Path(folder, f"c_{first}.parquet")
            )
        candidate = Path(folder, "candidate.parquet")
        pd.concat(map(pd.read_parquet, Path(folder).glob("c_*"))).to_parquet(candidate, index=False)
        commands = {
            "analyze": ["analyze", Path(folder, "logs"), "--out", Path(folder, "report.html")],
            "analyze, with its scores ignored": [
                *("analyze", Path(folder, "logs"), "--out", Path(folder, "report.html"), "--set", "columns.score=")
            ],
            "replay, of all as one variant": ["replay", *Path(folder).glob("one_*"), "--candidate", candidate],
        }
        for title, words in commands.items():
            before, started = sum(os.times()[2:4]), time.monotonic()
            subprocess.run([sys.executable, "-m", "abkit", *words], check=True, capture_output=True)
            print(
                f"{title}: {time.monotonic() - started:.1f} s, {sum(os.times()[2:4]) - before:.1f} s of CPU", flush=True
            )


def main(names, runs=200):
    if "coverage" in names:
        table(LOGS, runs)
    if "misfit" in names:
        table(MISFITS, runs // 4)
    for slope in (0, 0.1) if "groups" in names else ():
        print(f"Group test, slope {slope}: {np.mean([group_test_fires(seed, slope) for seed in range(10_000)]):.1%}")
    if "speed" in names:
        speed()


if __name__ == "__main__":
    main(sys.argv[1:] or ["coverage", "misfit", "groups", "speed"])
