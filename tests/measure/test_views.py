"""The files in sql/ hold the real metrics and run as they stand, and experiments do not disturb each other."""

import duckdb
import pandas as pd
import pytest
from tests.default_views import filled_views

from abkit.measure.views import VIEWS
from benchmarks.shop import day, shop
from tests.released.pins import differences
from tests.support import ROOT, analyze, cli, metrics


def test_committed_views_list_the_default_metrics():
    """If not, run python -m tests.default_views."""
    assert [path.name for path, text in filled_views().items() if path.read_text() != text] == []


def test_committed_views_give_the_reported_numbers(simulated, expected):
    simulated.to_parquet("log.parquet")
    cli("sql", "log.parquet", "--query", "COPY events TO 'events.parquet'")
    connection = duckdb.connect()
    connection.execute("CREATE TABLE events AS FROM 'events.parquet'")
    for name in VIEWS:
        connection.execute(f"CREATE TABLE {name} AS {(ROOT / 'sql' / f'{name}.sql').read_text()}")
    found = connection.sql("FROM variant_metrics WHERE variant = 'treatment'").df().iloc[0, 3:].to_dict()
    assert len(found) == 13 and found == pytest.approx({name: metrics(expected)[name]["value"] for name in found})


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
