"""A standalone master with two workers gives DuckDB's result, directly and through Spark Connect."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import s3fs

from benchmarks.cluster import kill, spark_cluster
from tests.engine.sparks import SMALL, assert_same, needs_spark
from tests.servers import minio_server
from tests.support import analyze, write

pytestmark = [pytest.mark.slow, needs_spark]

SETTINGS = 'time_zone = "Asia/Kolkata"\n[metrics.p50]\ntype = "quantile"\nquantile = 0.5\nvalue = "watch_pct"'
# This process cannot open a log, so that none of its rows can pass through it.
BLIND_DRIVER = """
from abkit.cli import main
from abkit.events import survey
from abkit.read.stored.objects import StoredObject
survey.open_file = StoredObject.open = None
main()
"""
SAVE_TABLES = """
import sys
from pyspark.sql import SparkSession
session = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
for name in ("events", "orders"):
    session.read.parquet(f"{sys.argv[2]}/{name}.parquet").write.saveAsTable(name)
"""


def start(cluster, script, *words):
    environment = cluster.environment | {"TZ": "America/Los_Angeles"}
    command = [sys.executable, "-c", script, *map(str, words)]
    with Path("said.txt").open("w") as said:
        process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=said)
    cluster.processes.callback(kill, process)
    return process


def result_of(process):
    printed, _ = process.communicate(timeout=900)
    assert process.returncode == 0, Path("said.txt").read_text()[-3000:]
    return json.loads(printed or "{}")


def write_three_formats(rows):
    folder = write(Path("logs/dt=1"))
    rows.iloc[::3].astype({"timestamp": "datetime64[ns]"}).to_parquet(folder / "a.parquet", index=False)
    repeated = rows[rows.event.isin(["purchase", "watch"])].groupby("event", observed=True).head(3)
    european = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M:%S"}
    text = pd.concat([rows.iloc[1::3], repeated]).to_csv(index=False, **european)
    write(folder, b_csv=f"Export\n{text}too;few\n{text.splitlines()[-1]}\n")
    nested = rows.iloc[2::3].assign(properties=lambda own: [{"platform": name} for name in own.pop("platform")])
    nested.to_json(folder / "c.jsonl.gz", orient="records", lines=True, date_format="iso", date_unit="s")
    (folder / "c (1).jsonl.gz").write_bytes((folder / "c.jsonl.gz").read_bytes())


def test_catalogue_through_connect_and_then_a_store_with_a_worker_killed_halfway(simulated, monkeypatch):
    write(Path(), abkit_toml=SETTINGS)
    flags = "--config", "abkit.toml", "--json", "-"
    quick = SMALL | {"spark.shuffle.io.maxRetries": 0}
    with minio_server() as store, spark_cluster(environment=store, settings=quick) as cluster:
        rows = simulated.astype({"timestamp": "datetime64[us]"})
        rows = rows.assign(user_id=10_000_000 + pd.factorize(rows.user_id)[0])
        rows[rows.event != "purchase"].to_parquet(write(Path("tables")) / "events.parquet", index=False)
        rows[rows.event == "purchase"].astype({"user_id": float}).to_parquet("tables/orders.parquet", index=False)
        with cluster.connect_server() as address:
            result_of(start(cluster, SAVE_TABLES, address, Path("tables").resolve()))
            tables = "--set", "input.tables=events,default.orders"
            found = result_of(start(cluster, BLIND_DRIVER, "analyze", "--master", address, *tables, *flags))
            jobs = cluster.jobs()
        assert_same(found, analyze("tables", config="abkit.toml"))

        for name, value in store.items():
            monkeypatch.setenv(name, value)
        write_three_formats(simulated)
        files = s3fs.S3FileSystem(skip_instance_cache=True)
        files.mkdir("shop")
        files.put("logs", "shop/logs", recursive=True)
        for log in (cluster.folder / "events").iterdir():
            log.unlink()
        run = start(cluster, BLIND_DRIVER, "analyze", "s3://shop/logs", "--master", cluster.master, *flags)
        while run.poll() is None and cluster.jobs() < jobs / 2:
            time.sleep(2)
        kill(cluster.workers[0])
        found, events = result_of(run), cluster.events()
        assert_same(found, analyze("s3://shop/logs", config="abkit.toml"))
    assert any(event["Event"] == "SparkListenerExecutorRemoved" for event in events)
    assert {event["Task Info"]["Executor ID"] for event in events if "Task Metrics" in event} == {"0", "1"}
