"""`abkit slice`, logs that stay open, and questions pinned in abkit.toml."""

import gc
import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import abkit
from abkit.commands.pinning import pin
from abkit.config.settings import FollowUp
from tests.support import analyze, cli, cli_json, refusal

PINS = [
    {"where": "platform = 'ios'", "metrics": ["ctr"]},
    {"by": ["position"], "from": "2026-01-13"},
    {"where": "user_id = 'u17'"},
]


@pytest.fixture
def log(simulated):
    simulated.to_parquet("log.parquet", index=False)
    return "log.parquet"


def test_command_function_and_files_agree(log):
    words = [
        "--where",
        "platform <> 'web' OR is_new",
        "--where",
        "position < 4",
        "--by",
        "platform",
        "--to",
        "2026-01-15",
    ]
    printed = cli_json("slice", log, *words, "--out", "s.csv", "--out", "s.html")
    result = abkit.slice(log, [words[1], words[3]], by="platform", to=pd.Timestamp("2026-01-15"))
    assert printed == json.loads(result.to_json())
    assert printed["question"]["where"] == "(platform <> 'web' OR is_new) AND position < 4"
    assert printed["exploratory"] and printed["format"] == 1
    assert list(pd.read_csv("s.csv").platform) == [row["by"]["platform"] for row in printed["metrics"]]
    assert list(pd.read_csv("s.csv").lift.dropna()) == pytest.approx(list(result.to_frame().lift.dropna()))
    assert Path("s.html").read_text() == result.to_html()
    result.save("s.json")
    assert repr(abkit.load("s.json")) == repr(result) and "Exploratory" in repr(result)


def test_several_experiments_need_a_name(simulated):
    names = simulated.user_id.cat.codes.mod(2).map({0: "a", 1: "b"}).where(simulated.variant.notna())
    rows = simulated.assign(experiment=names)
    with abkit.open_logs(rows) as logs:
        with pytest.raises(abkit.InputError, match="--experiment: a, b"):
            logs.slice(by="platform")
        asked = [logs.slice(by="position", experiment=name).to_json() for name in ("a", "b", "a")]
    assert asked[0] == asked[2] != asked[1]
    assert (
        json.loads(asked[1])["metrics"]
        == json.loads(abkit.slice(rows, by="position", experiment="b").to_json())["metrics"]
    )


def test_totals_are_refused():
    pd.DataFrame({"variant": ["control", "b"], "visitors": [900, 900], "conversions": [50, 60]}).to_csv(
        "t.csv", index=False
    )
    assert "holds totals" in refusal("slice", "t.csv", "--by", "platform")
    assert "are not answered" in analyze("t.csv", config={"slices": PINS})["notices"][0]


def test_open_logs_outlive_their_files_and_leave_nothing(log, simulated, tmp_path, monkeypatch):
    monkeypatch.setattr("abkit.events.load.LINKED_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    logs, forgotten = abkit.open_logs(log), abkit.open_logs(log)
    first = logs.slice(by="platform").to_json()
    Path(log).unlink()
    analyze(simulated)
    assert logs.slice(by="platform").to_json() == first
    logs.close()
    del forgotten
    gc.collect()
    assert list(tmp_path.glob("abkit-*")) == []
    with pytest.raises(abkit.InputError, match="closed"):
        logs.slice()


def test_db_file_is_left_as_a_run_leaves_it(log):
    abkit.slice(log, "position = 1", by="is_new", db="kept.duckdb")
    tables = abkit.query("SELECT table_name FROM information_schema.tables", db="kept.duckdb").table_name
    assert not tables.str.startswith("slice").any()
    assert abkit.query("SELECT count(*) AS n FROM user_facts", db="kept.duckdb").n[0] == 300


def test_pins_are_answered_in_every_report_and_change_nothing_else(log, simulated, expected):
    result = abkit.analyze(simulated, config={"slices": PINS})
    [experiment] = json.loads(result.to_json())["experiments"]
    assert experiment | {"slices": []} == expected["experiments"][0]
    assert experiment["slices"][0] == json.loads(abkit.slice(log, "platform = 'ios'", metric="ctr").to_json())
    result.save("r.json")
    for text in (result.to_html(), result.to_markdown(), result.to_text(verbose=True), abkit.load("r.json").to_html()):
        assert "By position, from 2026-01-13" in text and "names users" in text
    assert "u17" not in result.to_json() + result.to_html().partition("<script>")[0]


def test_pin_for_later_days_does_not_stop_an_early_week(log):
    assert cli("weekly", log, "--out", "history", "--set", 'slices=[{by=["platform"], from=2026-01-13}]').exit_code == 0
    early, late = (abkit.load(f"history/2026-W0{week}/result.json").experiment().slices[0] for week in (2, 3))
    assert "No user is within these days" in early.refusal and late.metrics


@pytest.mark.parametrize(
    "before", [None, "# Ours\n[experiment]\nprimary = 'ctr'", "\ufeff# Ours\r\ntime_zone = 'UTC'\r\n"]
)
def test_pinning_adds_lines_once(before):
    path = Path("abkit.toml")
    if before:
        path.write_bytes(before.encode())
    question = FollowUp(where="""city = 'a"\\\n[x]😀'""", by=("is_new",), first="2026-01-02")
    assert pin(question, path) and not pin(question, path)
    text = path.read_bytes().decode()
    assert text.startswith(before or "format = 1")
    assert tomllib.loads(text.removeprefix("\ufeff"))["slices"] == [
        {"where": question.where, "by": ["is_new"], "from": "2026-01-02"}
    ]


def test_pinning_leaves_a_file_that_it_would_break():
    path = Path("abkit.toml")
    path.write_text("slices = []\n")
    with pytest.raises(abkit.InputError, match="by hand"):
        pin(FollowUp(by=("is_new",)), path)
    assert path.read_text() == "slices = []\n"


def test_pin_for_an_experiment_that_is_gone_stops_nothing(simulated):
    result = analyze(simulated, config={"slices": [{"by": ["platform"], "experiment": "last_year"}]})
    assert result["experiments"][0]["slices"] == [] and "asks about last_year" in result["notices"][0]
