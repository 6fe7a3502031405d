"""What was released keeps working. The files in format_1/ come from commit b869025 or before, and never change."""

import gzip
import inspect
import json
import shutil
from pathlib import Path

import duckdb
import pytest

import abkit
from abkit.cli import main
from abkit.report.tidy import COLUMNS
from tests.released.pins import HERE, RUNS, differences, key_of, pinned, run
from tests.support import ROOT, analyze, cli, cli_json, leaves

STORED = HERE / "format_1"
SURFACE = json.loads((STORED / "surface.json").read_text())


def unpack(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(gzip.decompress(source.read_bytes()))
    return target


@pytest.mark.parametrize("name", RUNS)
def test_result_is_the_pinned_one(name):
    assert differences(pinned(name), run(name)) == {}


def test_released_json_keys_remain():
    keys = {f"{RUNS[name][0].split()[0]}{key_of(path)}" for name in RUNS for path in leaves(pinned(name))}
    assert set(SURFACE["keys"]) - keys == set()


def test_released_flags_and_python_names_remain():
    for name, flags in SURFACE["flags"].items():
        assert set(flags) <= {flag for option in main.commands[name].params for flag in option.opts}
    assert set(SURFACE["names"]) <= set(abkit.__all__) and set(SURFACE["methods"]) <= set(dir(abkit.Result))
    assert set(SURFACE["arguments"]) <= set(inspect.signature(abkit.analyze).parameters)
    assert list(COLUMNS[: len(SURFACE["export"])]) == SURFACE["export"]


def test_documented_views_keep_their_columns():
    cli("analyze", ROOT / "sample_logs", "--db", "kept.duckdb")
    with duckdb.connect("kept.duckdb") as connection:
        for view, columns in SURFACE["views"].items():
            assert set(columns) - set(connection.sql(f"FROM {view}").columns) == set(), view
            assert connection.sql(f"FROM {view} LIMIT 1").fetchall(), view


def test_stored_result_opens():
    reason = json.loads((STORED / "result.json").read_text())["experiments"][0]["decisions"][0]["reason"]
    assert reason in cli("report", STORED / "result.json").stdout and Path("reports/report.html").exists()


@pytest.mark.parametrize("name", ["init.toml", "full.toml"])
def test_stored_config_opens(name):
    assert analyze(ROOT / "sample_logs", config=STORED / name)["experiments"][0]["name"] == "ranker_v2"


def test_stored_database_answers_queries_and_takes_a_rerun(tmp_path):
    database = unpack(STORED / "kept.duckdb.gz", tmp_path / "kept.duckdb")
    query = "SELECT experiment, variant, users, ctr FROM variant_metrics ORDER BY ALL"
    before = cli("sql", "--db", database, "--query", query).stdout
    assert before.count("\n") == 5
    assert analyze(STORED / "two_experiments", db=database) == analyze(STORED / "two_experiments")
    assert cli("sql", "--db", database, "--query", query).stdout == before


def test_stored_history_opens_and_grows(tmp_path):
    for path in (STORED / "history").glob("*.gz"):
        unpack(path, tmp_path / "history" / path.name.partition(".")[0] / "result.json")
    assert {pair["experiments"] for pair in cli_json("agreement", "history")["proxies"]} == {2}
    shutil.copytree(STORED / "two_experiments", "two_experiments")
    assert "2026-W04: written" in cli("weekly", "two_experiments", "--out", "history").stdout
    assert all(week in Path("history/index.html").read_text() for week in ("2026-W02", "2026-W03", "2026-W04"))
