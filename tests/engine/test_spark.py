"""Real local Spark gives DuckDB's result."""

import sys
import tomllib

import numpy as np
import pandas as pd
import pytest

from abkit.simulate.designs import settings_text, simulate_design
from abkit.simulate.events import Scenario
from benchmarks import faults
from benchmarks.shop import shop
from benchmarks.store import FUNNEL, store
from tests.engine.sparks import assert_same, needs_spark
from tests.players import write_awkward_feed
from tests.support import START, analyze, crowded_log, refusal, write

pytestmark = pytest.mark.slow


@needs_spark
def test_spark_dataframe_with_wide_rows():
    from pyspark.sql import SparkSession

    rows = [
        (f"2026-01-05T00:00:{n:02}+02:00", f"u{n % 8}", "ab"[n % 2], f"i{n % 5}", int(n % 3 == 0)) for n in range(40)
    ]
    columns = ["ts", "user_id", "variant", "item_id", "click"]
    session = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
    assert_same(analyze(session.createDataFrame(rows, columns)), analyze(pd.DataFrame(rows, columns=columns)))
    assert session.catalog.listTables() == []


@needs_spark
def test_breakdowns_sessions_funnels_and_slices():
    store(0, 150).to_parquet("log.parquet", index=False)
    top = {"type": "any", "where": "event = 'click' AND position = 1", "per": "impression"}
    config = {"metrics": {"checkout": FUNNEL, "top": top}, "experiment": {"breakdowns": ["surface"]}}
    config["slices"] = [
        {"by": ["entry_date", "surface"], "where": "item_id LIKE '%1%'", "after_days": 1, "metrics": ["ctr"]},
        {"where": "entry_date > '2026-01-05'", "after_days": 1, "metrics": ["checkout", "sessions_per_user"]},
        {"where": "surface = java_method('java.lang.String', 'valueOf', 1)"},
    ]
    results = [analyze("log.parquet", engine=engine, config=config) for engine in ("spark", "duckdb")]
    for result in results:
        *answered, refused = result["experiments"][0]["slices"]
        assert all(one["metrics"] for one in answered) and "does not run" in refused.pop("refusal")
    assert_same(*results)


@needs_spark
def test_viewings_and_creators(tmp_path):
    config = write_awkward_feed(tmp_path)
    assert_same(analyze(tmp_path, engine="spark", config=config), analyze(tmp_path, config=config))


@needs_spark
def test_credit_on_a_crowded_log_with_two_experiments():
    rows = crowded_log(1)
    second = rows[rows.event == "assignment"].assign(hour=30, experiment="second")
    rows = pd.concat([rows.assign(experiment=rows.variant.where(rows.variant.isna(), "first")), second])
    rows["timestamp"] = (START + pd.to_timedelta(rows.pop("hour"), unit="h")).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    rows.to_parquet("log.parquet", index=False)
    assert_same(analyze("log.parquet", engine="spark"), analyze("log.parquet"))


@needs_spark
@pytest.mark.parametrize("design", ["bucket-ramp", "switchback", "trigger"])
def test_designs(design):
    rows, script = simulate_design(design, Scenario(users=600, days=8, pre_days=1))
    config = tomllib.loads(settings_text(script))
    if design == "trigger":
        config["experiment"] |= {"design": "holdout", "exclude_days": ["2026-01-07"], "entry_end": "2026-01-11"}
    rows.astype({"timestamp": "datetime64[us]"}).to_parquet("log.parquet", index=False)
    assert_same(analyze("log.parquet", config=config, engine="spark"), analyze("log.parquet", config=config))


def test_missing_spark_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    assert ".[spark]" in refusal("analyze", write(tmp_path, log_csv="user_id\n"), "--engine", "spark")


@needs_spark
def test_doubts():
    rng = np.random.default_rng(0)
    log = shop(0, 300, days=4, entry_days=2, buy=0.5)
    for fault in faults.FAULTS:
        if "lost" not in fault.plant.__name__:
            log = fault.plant(log, log.treated, fault.sizes[1], rng).reset_index(drop=True)
    log.drop(columns=["n", "treated"]).astype({"timestamp": "datetime64[us]"}).to_parquet("log.parquet", index=False)
    config = {"experiment": {"guardrails": {"revenue_per_user": 0, "retention_d1": 0}}}
    expected = analyze("log.parquet", config=config)
    names = {doubt["name"] for doubt in expected["experiments"][0]["doubts"]}
    assert names >= {"bad_rows", "repeats", "crossovers", "bots", "extremes", "passive"}
    assert_same(analyze("log.parquet", config=config, engine="spark"), expected)
