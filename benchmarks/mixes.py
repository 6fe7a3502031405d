"""How often a gain is called mere mix, when it is and when it is not: python -m benchmarks.mixes [SEEDS]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import abkit
from abkit.simulate.events import START, Scenario
from abkit.simulate.video import catalogue, simulate_video

USERS = 2000


def video_log(folder, seed, kind):
    """In a "deeper" win the same videos are watched a third longer, and in a "better" one more often."""
    rows = simulate_video(
        Scenario(users=USERS, days=10, pre_days=3, lift=0.2 * (kind == "better"), seed=seed), kind == "shorter"
    )
    items = catalogue(seed).table
    if kind == "deeper":
        keys = ["user_id", "item_id", (rows.timestamp - pd.to_timedelta(rows.watch_time_s, unit="s"))]
        is_last = rows.watch_time_s == rows.groupby(keys, observed=True).watch_time_s.transform("max")
        rows = rows[is_last | (rows.event != "watch")]
        longest = rows.item_id.astype(str).map(items.set_index("item_id").duration_s)
        longer = np.minimum(rows.watch_time_s * 4 / 3, longest)
        rows = rows.assign(watch_time_s=longer.where(rows.variant == "treatment", rows.watch_time_s))
    rows.to_parquet(folder / "events.parquet", index=False)
    items.to_csv(folder / "items.csv", index=False)


def shop_log(folder, seed, kind):
    """A "dearer" ranker shows items that cost more and sell as often. A "selling" one sells the same items more."""
    rng = np.random.default_rng(seed)
    price = rng.lognormal(3, 0.7, 500).round(2)
    user = np.repeat(np.arange(USERS), 1 + rng.poisson(rng.gamma(3, 10, USERS)))
    treated = user % 2 == 1
    usual, dear = (rng.choice(500, len(user), p=weights / weights.sum()) for weights in (price**0, price**0.7))
    item = np.where(treated & (kind == "dearer"), dear, usual)
    shown = pd.DataFrame({"user_id": user, "variant": np.where(treated, "treatment", "control"), "item_id": item})
    shown["timestamp"] = START + rng.integers(10 * 86_400, size=len(user)).astype("timedelta64[s]")
    chance = 0.08 * rng.beta(4, 4, USERS)[user] * (1 + 0.4 * treated * (kind == "selling"))
    is_bought = rng.random(len(user)) < chance
    bought = shown[is_bought].assign(event="purchase", revenue=price[item[is_bought]])
    pd.concat([shown.assign(event="impression"), bought]).to_parquet(folder / "events.parquet", index=False)
    pd.DataFrame({"item_id": range(500), "price": price}).to_csv(folder / "items.csv", index=False)


KINDS = {"shorter": video_log, "better": video_log, "deeper": video_log, "dearer": shop_log, "selling": shop_log}


def caution(kind, seed):
    """The verdict's reason, if it has a caution about the mix."""
    with tempfile.TemporaryDirectory() as name:
        KINDS[kind](Path(name), seed, kind)
        [experiment] = abkit.analyze(name).experiments
    is_flagged = any(finding.caution and finding.kind == "mix" for finding in experiment.findings)
    return experiment.decisions[0].reason if is_flagged else None


def main():
    seeds = int(sys.argv[1]) if sys.argv[1:] else 40
    for kind in KINDS:
        print(f"{kind}: flagged in {sum(bool(caution(kind, seed)) for seed in range(seeds))} of {seeds}", flush=True)


if __name__ == "__main__":
    main()
