"""What was released keeps working. The stored files never change.

Those in format_1/ come from commit b869025 or before, and those in version_0_4/ from commit 43f2c59.
"""

import gzip
import inspect
import json
import shutil
import tomllib
from pathlib import Path

import duckdb
import msgspec
import pandas as pd
import pytest

import abkit
from abkit.cli import main
from abkit.config.settings import Config
from abkit.report.tables import TABLES
from abkit.report.tidy import COLUMNS
from abkit.results.state import intact_files, read_state
from tests.released.pins import HERE, RUNS, keys_of, pin_path, pin_text, run
from tests.support import ROOT, analyze, cli, cli_json, leaves

STORED, LATER = HERE / "format_1", HERE / "version_0_4"
SURFACE, LATER_SURFACE = (json.loads((folder / "surface.json").read_text()) for folder in (STORED, LATER))
# Each JSON key, under the first run that gives it.
KEYS = json.loads((LATER / "keys.json").read_text())
# These hold rows only where a custom metric needs them.
OFTEN_EMPTY = ("credited_impressions", "marked_events")


def unpack(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(gzip.decompress(source.read_bytes()))
    return target


@pytest.mark.parametrize("name", RUNS)
def test_run_has_its_released_keys_and_pinned_numbers(name):
    result = run(name)
    assert set(KEYS.get(name, ())) - keys_of(result, RUNS[name][0].split()[0]) == set()
    assert pin_text(name, result).splitlines() == pin_path(name).read_text().splitlines()


def test_every_released_json_key_is_sought_in_a_run():
    sought = {key for name in RUNS for key in KEYS.get(name, ())}
    assert KEYS.keys() <= RUNS.keys() and set(SURFACE["keys"]) - sought == set()


@pytest.mark.parametrize(
    ("key", "factor", "moved"), [("baseline", 1 + 1e-8, False), ("baseline", 1 + 1e-5, True), ("users", 2, True)]
)
def test_a_pin_notices_more_than_rounding(key, factor, moved):
    result = run("sample_plan")
    changed = result | {key: result[key] * factor}
    assert (pin_text("sample_plan", changed) != pin_path("sample_plan").read_text()) == moved


def test_released_flags_and_python_names_remain():
    for name, flags in SURFACE["flags"].items():
        assert set(flags) <= {flag for option in main.commands[name].params for flag in option.opts}
    assert set(SURFACE["names"]) <= set(abkit.__all__) and set(SURFACE["methods"]) <= set(dir(abkit.Result))
    assert set(SURFACE["arguments"]) <= set(inspect.signature(abkit.analyze).parameters)
    assert list(COLUMNS[: len(SURFACE["export"])]) == SURFACE["export"]


def test_later_flags_python_names_and_columns_remain():
    for name, flags in LATER_SURFACE["flags"].items():
        assert set(flags) <= {flag for option in main.commands[name].params for flag in option.opts}
    assert set(LATER_SURFACE["names"]) <= set(abkit.__all__)
    for name, methods in LATER_SURFACE["methods"].items():
        assert set(methods) <= set(dir(getattr(abkit, name)))
    for name, arguments in LATER_SURFACE["arguments"].items():
        assert set(arguments) <= set(inspect.signature(getattr(abkit, name)).parameters)
    assert list(COLUMNS[: len(LATER_SURFACE["export"])]) == LATER_SURFACE["export"]
    for name, columns in LATER_SURFACE["tables"].items():
        assert TABLES[name][0].split()[: len(columns)] == columns


def settings_of(kind, section=""):
    """The keys of abkit.toml, without the names that a user chooses, as in metrics.where."""
    if isinstance(kind, msgspec.inspect.StructType):
        fields = {section + field.encode_name: field.type for field in kind.fields}
        return {*fields, *(key for name, inner in fields.items() for key in settings_of(inner, f"{name}."))}
    inner = [*getattr(kind, "types", ()), getattr(kind, "value_type", None), getattr(kind, "item_type", None)]
    return {key for option in inner if option is not None for key in settings_of(option, section)}


def test_released_settings_remain():
    assert set(LATER_SURFACE["settings"]) - settings_of(msgspec.inspect.type_info(Config)) == set()


@pytest.mark.slow
def test_documented_views_keep_their_columns():
    cli("analyze", ROOT / "sample_logs", "--db", "kept.duckdb")
    with duckdb.connect("kept.duckdb") as connection:
        for view, columns in [*SURFACE["views"].items(), *LATER_SURFACE["views"].items()]:
            assert set(columns) - set(connection.sql(f"FROM {view}").columns) == set(), view
            assert view in OFTEN_EMPTY or connection.sql(f"FROM {view} LIMIT 1").fetchall(), view


def test_stored_result_opens():
    reason = json.loads((STORED / "result.json").read_text())["experiments"][0]["decisions"][0]["reason"]
    assert reason in cli("report", STORED / "result.json").stdout and Path("reports/report.html").exists()


@pytest.mark.parametrize("name", ["init.toml", "full.toml"])
@pytest.mark.slow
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


def test_stored_history_notices_that_its_rows_are_gone():
    weeks = [
        unpack(path, Path("history", path.name.partition(".")[0], "result.json"))
        for path in sorted((STORED / "history").glob("*.gz"))
    ]
    before = [week.read_bytes() for week in weeks]
    rows = pd.read_csv(STORED / "two_experiments/events.csv.gz", dtype=str)
    rows[rows.timestamp >= "2026-01-08"].to_csv("later.csv", index=False)
    run = cli("weekly", "later.csv", "--out", "history")
    assert run.stdout.count("kept, because") == 2
    assert [week.read_bytes() for week in weeks] == before
    for experiment in abkit.load("history/2026-W04/result.json").experiments:
        assert experiment.checks[-1].name == "lost_rows"


def lost(stored, opened):
    """The values of the one that the other lacks, or has changed."""
    now = leaves(opened)
    return {path: value for path, value in leaves(stored).items() if now.get(path, "(absent)") != value}


@pytest.mark.parametrize("path", sorted((LATER / "results").iterdir()), ids=lambda path: path.name)
def test_later_result_of_each_kind_opens_whole(path):
    path = unpack(path, Path("result.json")) if path.suffix == ".gz" else path
    result = abkit.load(path)
    assert lost(json.loads(path.read_text()), json.loads(result.to_json())) == {}
    assert repr(result) and result.to_html() and len(result.to_frame()) > 0


def test_later_config_opens_whole():
    Path("sample_history").symlink_to(ROOT / "sample_history")
    result = analyze(ROOT / "sample_logs", config=LATER / "new_keys.toml")
    written = json.loads(json.dumps(tomllib.loads((LATER / "new_keys.toml").read_text()), default=str))
    assert lost(written, result["settings"]) == {"/format": 1}
    assert {"top_ctr", "items_clicked", "checkout"} <= {row["name"] for row in result["experiments"][0]["metrics"]}


def test_later_init_file_changes_nothing():
    assert analyze(LATER / "logs", config=LATER / "init.toml")["experiments"] == analyze(LATER / "logs")["experiments"]


def test_later_database_answers_queries_and_takes_a_rerun():
    database = unpack(LATER / "kept.duckdb.gz", Path("kept.duckdb"))
    for view in LATER_SURFACE["views"]:
        assert cli("sql", "--db", database, "--query", f"FROM {view}").exit_code == 0, view
    query = "SELECT variant, users, ctr FROM variant_metrics ORDER BY ALL"
    before = cli("sql", "--db", database, "--query", query).stdout
    assert before.count("\n") == 3
    assert analyze(LATER / "logs", db=database) == analyze(LATER / "logs")
    assert cli("sql", "--db", database, "--query", query).stdout == before


def test_later_history_opens_whole_and_grows():
    week = unpack(LATER / "history/2026-W02/result.json.gz", Path("history/2026-W02/result.json"))
    shutil.copy(LATER / "history/.state.json", "history")
    assert lost(json.loads(week.read_text()), json.loads(abkit.load(week).to_json())) == {}
    shutil.copytree(LATER / "logs", "logs")
    assert "2026-W02/result.json" in intact_files(Path("history"), read_state(Path("history")))
    assert "2026-W03: written" in cli("weekly", "logs", "--out", "history").stdout
    assert all(name in Path("history/index.html").read_text() for name in ("2026-W02", "2026-W03"))
