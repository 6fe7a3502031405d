"""The seven headline metrics as a lazy Polars pipeline, with tea-tasting for the tests."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import polars as pl
import tea_tasting as tt

c, DAY = pl.col, timedelta(days=1)
files = sorted(Path(sys.argv[1]).glob("events*"))
types = {"timestamp": pl.Datetime("us"), "watch_pct": pl.Float64, "revenue": pl.Float64, "order_id": pl.String}
log = pl.scan_parquet(files) if files[0].suffix == ".parquet" else pl.scan_csv(files, schema_overrides=types)
log = log.select("timestamp", "user_id", "event", "variant", "item_id", "watch_pct", "revenue", "order_id")
if files[0].suffix == ".csv":
    log = log.collect().lazy()  # Parse once; the steps below would each scan the text again.

users = log.filter(c.event == "assignment").group_by("user_id").agg(c.variant.first(), entered=c.timestamp.min())
orders = log.filter(c.event == "purchase").group_by("order_id").agg(ordered=c.timestamp.min())
events = log.join(orders, on="order_id", how="left").with_columns(timestamp=pl.coalesce("ordered", "timestamp"))
events = events.drop("variant", "order_id", "ordered").join(users.drop("variant"), on="user_id")
events = events.filter(c.timestamp >= c.entered)
shown = events.filter(c.event == "impression").select("user_id", "item_id", "timestamp", shown=c.timestamp)
responses = events.filter(c.event.is_in(["click", "watch"])).sort("timestamp")
outcomes = (
    responses.join_asof(
        shown.sort("timestamp"), on="timestamp", by=["user_id", "item_id"], tolerance=DAY, check_sortedness=False
    )
    .drop_nulls("shown")
    .group_by("user_id", "item_id", "shown")
    .agg(c.watch_pct.max(), clicked=(c.event == "click").any())
    .group_by("user_id")
    .agg(c.clicked.sum(), long=(c.clicked & (c.watch_pct >= 50)).sum(), taken=(c.watch_pct > 0).sum())
)
age = (c.timestamp - c.entered).dt.total_days()
totals = events.group_by("user_id").agg(
    impressions=(c.event == "impression").sum(),
    bought=(c.event == "purchase").any().cast(pl.Int32),
    revenue=pl.when(c.event == "refund").then(-c.revenue).otherwise(c.revenue).sum(),
    **{f"back_{day}": (age == day).any().cast(pl.Int32) for day in (1, 7)},
)
table = users.join(totals, on="user_id").join(outcomes, on="user_id", how="left").fill_null(0)
table = table.join(log.filter(c.event != "refund").select(last=c.timestamp.max()), how="cross").collect()

ratios = {"ctr": "clicked", "long_ctr": "long", "take_rate": "taken"}
tests = {name: tt.RatioOfMeans(top, "impressions") for name, top in ratios.items()}
results = dict(tt.Experiment(tests, conversion=tt.Mean("bought"), revenue_per_user=tt.Mean("revenue")).analyze(table))
for day in (1, 7):
    closed = table.filter(c.entered + (day + 1) * DAY <= c.last)
    results |= tt.Experiment({f"retention_d{day}": tt.Mean(f"back_{day}")}).analyze(closed)
print(json.dumps({name: [found.control, found.treatment, found.pvalue] for name, found in results.items()}))
