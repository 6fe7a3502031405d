"""The seven headline metrics as an analyst would write them in pandas, with statsmodels for the tests."""

import json
import sys
from pathlib import Path

import pandas as pd

DAY = pd.Timedelta(days=1)
RATIOS = {
    "ctr": ("clicked", "impressions"),
    "long_ctr": ("long", "impressions"),
    "take_rate": ("taken", "impressions"),
    "conversion": ("bought", "one"),
    "revenue_per_user": ("revenue", "one"),
    "retention_d1": ("back_1", "closed_1"),
    "retention_d7": ("back_7", "closed_7"),
}


def per_user(events):
    last = events.timestamp[events.event != "refund"].max()
    users = (
        events[events.event == "assignment"]
        .groupby("user_id")
        .agg(entered=("timestamp", "min"), variant=("variant", "first"))
    )
    ordered = events[events.event == "purchase"].groupby("order_id").timestamp.min()
    refunds = events[events.event == "refund"]
    events = events.assign(timestamp=refunds.order_id.map(ordered).reindex(events.index).fillna(events.timestamp))
    events = events.join(users.entered, on="user_id")
    events = events[events.timestamp >= events.entered]
    shown = events.loc[events.event == "impression", ["user_id", "item_id", "timestamp"]].sort_values("timestamp")
    responses = events.loc[
        events.event.isin(["click", "watch"]), ["user_id", "item_id", "timestamp", "event", "watch_pct"]
    ]
    credited = pd.merge_asof(
        responses.sort_values("timestamp"),
        shown.assign(impression=range(len(shown))),
        on="timestamp",
        by=["user_id", "item_id"],
        tolerance=DAY,
    )
    outcomes = (
        credited.assign(clicked=credited.event == "click")
        .groupby(["user_id", "impression"])[["clicked", "watch_pct"]]
        .max()
    )
    outcomes = outcomes.assign(long=outcomes.clicked & (outcomes.watch_pct >= 50), taken=outcomes.watch_pct > 0)
    users = users.join(outcomes.groupby("user_id")[["clicked", "long", "taken"]].sum())
    users["impressions"] = shown.groupby("user_id").size()
    sales = events[events.event.isin(["purchase", "refund"])]
    users["revenue"] = sales.revenue.where(sales.event == "purchase", -sales.revenue).groupby(sales.user_id).sum()
    users["bought"] = users.index.isin(sales.user_id[sales.event == "purchase"])
    age = (events.timestamp - events.entered) // DAY
    for day in (1, 7):
        users[f"closed_{day}"] = users.entered + (day + 1) * DAY <= last
        users[f"back_{day}"] = users.index.isin(events.user_id[age == day]) & users[f"closed_{day}"]
    return users.drop(columns=["entered", "variant"]).fillna(0).astype(float).assign(one=1.0, variant=users.variant)


def main(folder):
    from statsmodels.stats.weightstats import ttest_ind

    columns = ["timestamp", "user_id", "event", "variant", "item_id", "watch_pct", "revenue", "order_id"]
    events = pd.concat(
        pd.read_parquet(path, columns=columns)
        if path.suffix == ".parquet"
        else pd.read_csv(path, usecols=columns, engine="pyarrow")
        for path in sorted(Path(folder).glob("events*"))
    ).reset_index(drop=True)
    users, found = per_user(events), {}
    for name, (top, bottom) in RATIOS.items():
        arms = [arm[arm[bottom] > 0] for _, arm in users.groupby("variant")]
        ratios = [arm[top].sum() / arm[bottom].sum() for arm in arms]
        linear = [r + (arm[top] - r * arm[bottom]) / arm[bottom].mean() for arm, r in zip(arms, ratios, strict=True)]
        found[name] = [*ratios, ttest_ind(*linear, usevar="unequal")[1]]
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
