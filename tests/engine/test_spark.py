"""Real local Spark gives DuckDB's result."""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from abkit.engine.spark import GUESSED_BROADCAST, MAX_BROADCAST_ROWS, open_spark
from abkit.simulate.designs import DESIGNS, settings_text, simulate_design
from abkit.simulate.events import Scenario
from benchmarks import faults
from benchmarks.shop import shop
from benchmarks.store import FUNNEL, store
from tests.engine.sparks import assert_same, needs_spark
from tests.events import test_vendors as vendors
from tests.events.vendor_rows import ga4_item, mixpanel_row, snowplow_product, snowplow_row
from tests.players import write_awkward_feed
from tests.support import START, analyze, crowded_log, refusal, write

pytestmark = pytest.mark.slow


@needs_spark
def test_spark_dataframe_with_wide_rows(session):
    rows = [
        (f"2026-01-05T00:00:{n:02}+02:00", f"u{n % 8}", "ab"[n % 2], f"i{n % 5}", int(n % 3 == 0)) for n in range(40)
    ]
    columns = ["ts", "user_id", "variant", "item_id", "click"]
    assert_same(analyze(session.createDataFrame(rows, columns)), analyze(pd.DataFrame(rows, columns=columns)))
    assert session.catalog.listTables() == []


@needs_spark
def test_breakdowns_sessions_funnels_and_slices(session):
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
def test_viewings_and_creators(session, tmp_path):
    config = write_awkward_feed(tmp_path)
    assert_same(analyze(tmp_path, engine="spark", config=config), analyze(tmp_path, config=config))


@needs_spark
def test_credit_on_a_crowded_log_with_two_experiments(session):
    rows = crowded_log(1)
    second = rows[rows.event == "assignment"].assign(hour=30, experiment="second")
    rows = pd.concat([rows.assign(experiment=rows.variant.where(rows.variant.isna(), "first")), second])
    rows["timestamp"] = (START + pd.to_timedelta(rows.pop("hour"), unit="h")).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    rows.to_parquet("log.parquet", index=False)
    assert_same(analyze("log.parquet", engine="spark"), analyze("log.parquet"))


def simulated_design(design):
    rows, script = simulate_design(design, Scenario(users=300, days=8, pre_days=1))
    return rows.astype({"timestamp": "datetime64[us]"}), tomllib.loads(settings_text(script))


@needs_spark
def test_every_design_of_single_users_side_by_side(session):
    plans = {}
    for design in sorted(DESIGNS.keys() - {"clusters", "switchback"}):
        rows, config = simulated_design(design)
        own = {name: f"{design} " + rows[name].astype("string") for name in ("user_id", "experiment", "order_id")}
        rows.assign(**own).to_parquet(write(Path("logs")) / f"part-{len(plans)}.parquet", index=False)
        for name in rows.experiment.dropna().unique():
            plans[f"{design} {name}"] = config.get("experiment", {}) | config.get("experiments", {}).get(name, {})
    plans["trigger ranker_v2"] |= {"design": "holdout", "exclude_days": ["2026-01-07"], "entry_end": "2026-01-11"}
    results = [analyze("logs", config={"experiments": plans}, engine=engine) for engine in ("spark", "duckdb")]
    assert len(results[0]["experiments"]) == 12
    assert_same(*results)


@needs_spark
@pytest.mark.parametrize("design", ["clusters", "switchback"])
def test_designs_with_larger_units(design, session):
    rows, config = simulated_design(design)
    assert_same(analyze(rows, config=config, engine="spark"), analyze(rows, config=config))


@needs_spark
def test_every_vendors_export(session):
    tests = [{"experiment": "snowplow", "variant": arm} for arm in vendors.ARMS.values()]
    shown = [snowplow_product(item, place) for place, item in enumerate("wxyz", 1)]
    exports = {
        "segment": [*vendors.segment_entries(), *vendors.segment_browsing(), *vendors.segment_video()],
        "ga4": [*vendors.ga4_entries(), vendors.ga4_purchase(2, 9.5, "USD", 9.5, [ga4_item("x"), ga4_item("y")])],
        "posthog": [*(vendors.flag_call(0, *pair, "hog") for pair in vendors.ARMS.items()), *vendors.SIGN_INS["chain"]],
        "mixpanel": [*vendors.mixpanel_entries(), mixpanel_row(5, "b", "buy", "ann", revenue=3)],
        "amplitude": vendors.amplitude_sales((5, "revenue_amount"), (5, "verified_revenue"), (9, "revenue_amount")),
        "snowplow": [
            snowplow_row(1, user, "list_view", "enriched", [test], product=shown)
            for user, test in zip("st", tests, strict=True)
        ],
    }
    for name, rows in exports.items():
        vendors.save(rows, f"{name}.json")
    columns = ["id", "anonymous_id", "received_at", "timestamp", "event", "order_id", "revenue"]
    order = [("m1", "a", "2026-01-05T09:00:05Z", "2026-01-05T09:00:00Z", "order_completed", "o9", 12.125)]
    config = {"events": {"purchase": ["purchase", "buy", "order_completed", "revenue_amount"]}}
    frames = session.createDataFrame(order, columns), pd.DataFrame(order, columns=columns)
    results = [analyze(["logs", frame], config=config) for frame in frames]
    assert len(results[0]["files"]) == 7 and results[0]["rows"]["set_aside"]
    assert_same(*results)


@needs_spark
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"log_csv": "who,what\n1,2\n"}, "no user"),
        ({"log_json": '{"user_id": 1}\n{"user_id":'}, "cut off"),
        ({"log_csv": 'user_id,variant\n1,a\n2,"b\n3,c\n"d\n'}, "never closed"),
    ],
)
def test_fault_that_a_worker_finds_is_a_message(files, cause, session):
    assert cause in refusal("analyze", write(Path("logs"), **files), "--engine", "spark")


@needs_spark
def test_only_a_table_that_was_counted_as_small_is_broadcast(session, request):
    """Spark would guess both tables to be tiny."""
    request.addfinalizer(lambda: session.conf.set(GUESSED_BROADCAST, "-1"))
    session.conf.set(GUESSED_BROADCAST, "10MB")
    with open_spark(None, None, session) as engine:
        plans = {}
        for rows in (10, MAX_BROADCAST_ROWS + 1):
            engine.table("events", f"SELECT explode(sequence(1, {rows})) AS n")
            engine.view("joined", "SELECT * FROM events AS a JOIN events AS b USING (n)")
            plans[rows] = engine.frames["joined"]._jdf.queryExecution().executedPlan().toString()
    assert ["Broadcast" in plan for plan in plans.values()] == [True, False]
    assert session.conf.get(GUESSED_BROADCAST) == "10MB"


@needs_spark
def test_unknown_table_and_second_master_are_refused(session):
    assert "no such table" in refusal("analyze", "--engine", "spark", "--set", "input.tables=shop.events")
    assert "already runs" in refusal("analyze", "--master", "spark://127.0.0.1:9", "--set", "input.tables=events")


def test_missing_spark_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    assert ".[spark]" in refusal("analyze", write(tmp_path, log_csv="user_id\n"), "--engine", "spark")


@needs_spark
def test_doubts(session):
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
