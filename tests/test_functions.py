"""Each function gives from frames what its command gives from files."""

import json
import pkgutil
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest

import abkit
from abkit.cli import main
from tests.released.pins import differences
from tests.support import ROOT, cli, cli_json

LOGS, HISTORY = ROOT / "sample_logs", ROOT / "sample_history/history.csv"
OFFLINE = {path.stem: pd.read_csv(path) for path in (LOGS / "offline").iterdir()}
RENAMED = {
    "report": "load",
    "offline": "evaluate_offline",
    "init": "init_config",
    "sql": "sql_text",
    "simulate": "simulate_logs",
}


def plain(result):
    return json.loads(result.to_json())


def test_every_command_has_a_function_that_no_module_shadows():
    assert all(callable(getattr(abkit, RENAMED.get(name, name))) for name in main.commands)
    assert {module.name for module in pkgutil.iter_modules(abkit.__path__)} & {*abkit.__all__} == set()


@pytest.mark.slow
def test_relation_items_and_offline_frames_give_the_result_of_the_folder():
    events = duckdb.connect().sql(f"FROM '{LOGS}/events.csv.gz'")
    result = abkit.analyze({"events": events, "items": pl.read_csv(LOGS / "items.csv"), "offline": OFFLINE})
    assert differences(plain(result)["experiments"], cli_json("analyze", LOGS)["experiments"]) == {}
    named = abkit.analyze({"events": LOGS / "events.csv.gz", "items": LOGS / "items.csv", "offline": LOGS / "offline"})
    assert differences(plain(named)["experiments"], plain(result)["experiments"]) == {}
    assert result.experiment().offline and "category" in {own.name for own in result.experiment().breakdowns}


def test_result_is_saved_loaded_and_read_as_objects_and_frames(simulated):
    result = abkit.analyze(simulated, primary="conversion")
    assert result.experiment().primary == "conversion"
    result.save("r.json")
    again = abkit.load("r.json")
    assert again.experiments == result.experiments and again.to_html() == result.to_html()
    found, card = again.experiment("ranker_v2"), again.to_frame("scorecard")
    assert list(card.lift.dropna()) == [row.reading.lift for row in found.metrics if row.reading.lift is not None]
    assert list(card.value / card.control_value - 1) == pytest.approx(list(card.lift), nan_ok=True)
    assert list(again.to_frame("checks").check) == [own.name for own in found.checks]
    assert list(again.to_frame("decisions").label) == [own.label for own in found.decisions]
    last = again.to_frame("days").groupby("metric").reading_lift.last()
    assert dict(last) == pytest.approx(dict(card.set_index("metric").lift[last.index]))
    assert {"conversion", "take_rate", "sessions_per_user"} <= {*last.index}
    again.save("r.xlsx")
    assert pd.read_excel("r.xlsx", "scorecard").lift[0] == pytest.approx(card.lift[0])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda log: abkit.meta(pd.read_csv(HISTORY)), ["meta", HISTORY]),
        (lambda log: abkit.agreement(pl.read_csv(HISTORY), predict="5%"), ["agreement", HISTORY, "--predict", 0.05]),
        (
            lambda log: abkit.evaluate_offline(
                OFFLINE | {"items": pd.read_csv(LOGS / "items.csv")}, k=10, history=pd.read_csv(HISTORY)
            ),
            ["offline", LOGS, "--history", HISTORY],
        ),
        (lambda log: abkit.plan(log, lift=0.05), ["plan", "log.parquet", "--lift", "5%"]),
        (lambda log: abkit.plan(baseline=0.1, users=9000), ["plan", "--baseline", 0.1, "--users", 9000]),
        (lambda log: abkit.calibrate(log, splits=20), ["calibrate", "log.parquet", "--splits", 20]),
        (lambda log: abkit.interleaving(log), ["interleaving", "log.parquet"]),
        (
            lambda log: abkit.counterfactual(log, pd.read_csv("policy.csv")),
            ["counterfactual", "log.parquet", "--policy", "policy.csv"],
        ),
    ],
)
@pytest.mark.slow
def test_function_gives_what_its_command_does(simulated, call, words):
    log = simulated.assign(
        propensity=0.1, team=["control", "new"] * (len(simulated) // 2) + ["new"] * (len(simulated) % 2)
    )
    log.to_parquet("log.parquet")
    items = log.item_id.dropna().unique()
    pd.DataFrame({"item_id": items, "probability": 1 / len(items)}).to_csv("policy.csv", index=False)
    found = call(log)
    assert differences(plain(found), cli_json(*words)) == {} and len(found.to_frame()) > 0
    found.save("saved.json")
    assert repr(abkit.load("saved.json")) == repr(found)


def test_weekly_query_and_a_history_of_results(simulated):
    done = abkit.weekly(simulated, "weeks")
    assert list(done.results) == ["2026-W02", "2026-W03"] and len(done.changes) == 2
    last = abkit.load(done.results["2026-W03"])
    [ctr] = [own for own in abkit.meta([last]).effects if own.metric == "ctr"]
    assert ctr.lift == pytest.approx(last.experiment().metrics[0].reading.lift)
    assert abkit.query("SELECT sum(users) AS n FROM variant_metrics", simulated).n[0] == 300
    assert abkit.sql_text(metric="ctr").strip() == cli("sql", "ctr").stdout.strip()


def test_simulated_files_are_those_of_the_command():
    cli("simulate", "a", "--users", 50, "--format", "csv")
    folder = abkit.simulate_logs("b", users=50, format="csv")
    assert (folder / "events.csv").read_text() == Path("a/events.csv").read_text() and abkit.init_config(
        folder
    ).exists()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: abkit.plan(baseline=0.1, lift=0.05, power=80), "power"),
        (lambda: abkit.evaluate_offline(OFFLINE["truth"]), "dictionary"),
        (lambda: abkit.evaluate_offline(OFFLINE | {"truth": pd.DataFrame({"a": [1]})}), "^offline.truth: "),
        (lambda: abkit.agreement(HISTORY, proxies="ctr"), "pairs"),
        (lambda: abkit.meta(HISTORY, primary="clicks", config={}), "no online metric clicks"),
        (lambda: abkit.meta(42), "expected a path"),
        (lambda: abkit.load("none.json"), "cannot read"),
    ],
)
def test_bad_argument_is_an_input_error(call, cause):
    with pytest.raises(abkit.InputError, match=cause):
        call()
