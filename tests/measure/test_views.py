"""The printed views give the reported numbers, and experiments do not disturb each other."""

import duckdb
import pandas as pd
import pytest

from benchmarks.shop import day, shop
from tests.released.pins import differences
from tests.support import analyze, cli, metrics


def test_printed_views_give_the_reported_numbers_and_follow_a_growing_table(simulated, expected):
    simulated[simulated.timestamp < simulated.timestamp.max() - pd.Timedelta(days=9)].to_parquet("early.parquet")
    simulated.to_parquet("log.parquet")
    cli("sql", "log.parquet", "--query", "COPY events TO 'events.parquet'")
    for printed in (cli("sql").stdout, cli("sql", "early.parquet").stdout):
        connection = duckdb.connect()
        connection.execute("CREATE TABLE events AS FROM 'events.parquet'")
        connection.execute(printed.replace("CREATE VIEW", "CREATE TABLE"))
        values = connection.sql("FROM variant_metrics WHERE variant = 'treatment'").df().iloc[0]
        names = ["ctr", "long_ctr", "revenue_per_user", "retention_d1", "retention_d7", "sessions_per_user"]
        assert values[names].tolist() == pytest.approx([metrics(expected)[name]["value"] for name in names])


def test_each_experiment_of_a_log_gets_its_own_settings_and_the_result_that_it_has_alone():
    logs = {
        name: shop(seed, 500, pre_days=3, buy=0.4)
        .assign(experiment=name, user_id=lambda f: f.experiment + f.user_id)
        .drop(columns="order_id")
        for seed, name in enumerate(["one", "two"])
    }
    own = {
        "one": {"start": day(2), "end": day(9)},
        "two": {"primary": "revenue_per_user", "control": "test", "end": day(11)},
    }
    shared = {"statistics": {"winsorize": {"revenue_per_user": 0.8}}}
    both = analyze(pd.concat(logs.values()).drop(columns=["n", "treated"]), config=shared | {"experiments": own})
    assert [(e["first_day"], e["primary"], e["control"]) for e in both["experiments"]] == [
        (day(2), "ctr", "control"),
        (day(0), "revenue_per_user", "test"),
    ]
    for found in both["experiments"]:
        name = found["name"]
        alone = analyze(logs[name].drop(columns=["n", "treated"]), config=shared | {"experiment": own[name]})
        assert differences(alone["experiments"][0], found) == {}


def test_quantile_says_why_it_has_no_segments(simulated):
    config = {
        "metrics": {"p50": {"type": "quantile", "quantile": 0.5, "value": "watch_pct"}},
        "experiment": {"primary": "p50"},
    }
    assert any(
        "No segments or days are shown for p50" in text
        for text in analyze(simulated, config=config)["experiments"][0]["notices"]
    )


def test_printed_views_leave_out_the_rows_of_an_experiment_that_comes_later(simulated, expected):
    simulated.to_parquet("log.parquet")
    cli("sql", "log.parquet", "--query", "COPY events TO 'events.parquet'")
    connection = duckdb.connect()
    connection.execute("CREATE TABLE events AS FROM 'events.parquet'")
    connection.execute(cli("sql", "log.parquet").stdout)
    later = "SELECT * REPLACE ('later' AS experiment, NULL AS order_id) FROM events WHERE event = 'purchase'"
    connection.execute(f"INSERT INTO events {later}")
    [(revenue,)] = connection.sql("SELECT revenue_per_user FROM variant_metrics WHERE variant = 'treatment'").fetchall()
    assert revenue == pytest.approx(metrics(expected)["revenue_per_user"]["value"])


def test_an_excluded_id_is_cleaned_as_those_of_the_log_are():
    users = pd.DataFrame({"user_id": range(8), "variant": ["control", "test"] * 4, "converted": [0, 1, 1, 0] * 2})
    [experiment] = analyze(users, config={"users": {"exclude": ["2.0", " 3"]}})["experiments"]
    assert experiment["excluded_users"] == {"user filtered out": 2}
