"""No output replaces an input or goes through a link, and a found abkit.toml stays in its folder."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import abkit
from abkit.commands.inputs import ConfigFlags, find_config
from abkit.output import write_files
from abkit.report.recognise import kind_written
from tests.support import ROOT, cli, refusal, write

LOG = "timestamp,user_id,event,variant,item_id\n" + "".join(
    f"2026-01-05,u{n},{event},{'control' if n % 2 else 'test'},a\n"
    for n in range(20)
    for event in ["impression", "click"][: 1 + (n % 3 == 0)]
)
METRICS = "variant,metric,value\ncontrol,ndcg@10,0.1\ntest,ndcg@10,0.2\n"


@pytest.fixture(autouse=True)
def logs(tmp_path):
    write(tmp_path / "logs", log_csv=LOG, items_csv="item_id,genre\na,jazz\n", abkit_toml="format = 1\n")
    write(tmp_path / "logs/offline", metrics_csv=METRICS)
    return Path("logs")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.parametrize(
    "command",
    [
        "analyze logs --out logs/log.csv",
        "analyze logs --out logs/items.csv",
        "analyze logs --out logs/offline/metrics.csv",
        "analyze logs --out logs/notes.md",
        "analyze logs --out logs/index.html",
        "analyze logs --out logs/_old/log.csv",
        "analyze logs --out logs/reports/log.csv",
        "analyze logs --out logs/skipped/log.csv --set input.ignore=skipped/*",
        "analyze logs --out linked/log.csv",
        "analyze logs --db logs/items.csv",
        "analyze logs --json logs/abkit.toml",
        "analyze logs/log.csv --json logs/abkit.toml",
        "analyze logs --config given.toml --json given.toml",
        "analyze logs --set statistics.history=past --out past/history.csv",
        "analyze --set sources.events.from=raw.csv --out raw.csv",
        "weekly logs --db logs/items.csv",
        "weekly logs --out logs",
        "sql logs --query FROM(events) --db logs/items.csv",
        "plan logs --lift 0.1 --json logs/log.csv",
        "plan --baseline 0.1 --set statistics.history=past --json past/history.csv",
        "calibrate logs --json logs/items.csv",
        "interleaving logs --json logs/log.csv",
        "counterfactual logs --policy raw.csv --json raw.csv",
        "offline logs/offline --json logs/items.csv",
        "offline logs/offline --json logs/abkit.toml",
        "offline logs --history past --json past/history.csv",
        "meta past --config given.toml --json given.toml",
        "meta past --json past/result.json",
        "agreement past --out past/history.csv",
        "report past/result.html --out past/result.html",
    ],
)
def test_no_output_replaces_an_input(command, logs):
    write(logs, notes_md="# Mine", index_html="<!doctype html><title>Mine</title>")
    for folder in ("logs/_old", "logs/reports", "logs/skipped", "linked"):
        write(Path(folder), log_csv=LOG)
    Path("logs/_linked").symlink_to("../linked")
    write(Path(), given_toml="format = 1\n", raw_csv=LOG)
    shutil.copytree(ROOT / "sample_history", "past")
    for name in ("result.json", "result.html"):
        shutil.copy(ROOT / "tests/released/format_1/result.json", f"past/{name}")
    before = contents()
    assert "is an input" in refusal(*command.split())
    assert contents() == before


def test_python_results_are_not_saved_over_their_inputs(logs):
    shutil.copy("logs/items.csv", "catalogue.csv")
    result = abkit.analyze({"events": logs / "log.csv", "items": "catalogue.csv"})
    offline = abkit.evaluate_offline(logs)
    before = contents()
    for attempt in (
        lambda: result.save("catalogue.csv"),
        lambda: result.to_json("logs/log.csv"),
        lambda: result.to_html("logs/abkit.toml"),
        lambda: offline.to_json("logs/offline/metrics.csv"),
        lambda: abkit.analyze(logs, db="logs/items.csv"),
        lambda: abkit.query("FROM events", logs, db="logs/items.csv"),
    ):
        with pytest.raises(abkit.InputError, match="is an input"):
            attempt()
    assert contents() == before


def test_two_outputs_cannot_share_a_name():
    assert "two purposes" in refusal("meta", ROOT / "sample_history", "--out", "a.html", "--json", "./a.html")


def test_earlier_output_among_the_logs_is_written_again():
    kinds = {"r.html": "page", "r.md": "markdown", "r.csv": "table", "r.days.csv": "table", "r.xlsx": "workbook"}
    outs = [word for name in kinds for word in ("--out", f"logs/reports/{name}")]
    for _ in range(2):
        assert cli("analyze", "logs", *outs, "--json", "logs/r.json", "--db", "logs/kept.duckdb").exit_code == 0
        assert cli("offline", "logs", "--json", "logs/reports/offline.json").exit_code == 0
    assert {name: kind_written(Path("logs/reports", name)) for name in kinds} == kinds


def test_a_weekly_history_among_the_logs_is_made_again():
    assert cli("weekly", "logs", "--out", "logs/weeks").exit_code == 0
    Path("logs/weeks/index.html").write_text("damaged")
    assert cli("weekly", "logs", "--out", "logs/weeks").exit_code == 0
    Path("logs/weeks/.state.json").unlink()
    assert cli("weekly", "logs", "--out", "logs/weeks").exit_code == 0
    assert kind_written(Path("logs/weeks/index.html")) == "page"


def test_a_weekly_history_does_not_hide_logs():
    write(Path("logs/january"), more_csv=LOG.replace(",u", ",v"))
    assert "logs/january/more.csv" in refusal("weekly", "logs", "--out", "logs/january")


@pytest.mark.parametrize("dangling", [False, True])
@pytest.mark.parametrize(
    ("command", "link"),
    [
        ("analyze logs", "reports/report.html"),
        ("analyze logs --json r.json", "r.json"),
        ("analyze logs --db kept.duckdb", "kept.duckdb"),
        ("analyze logs --db kept.duckdb", "kept.duckdb.wal"),
        ("weekly logs", "reports/index.html"),
        ("weekly logs", "reports/.state.json"),
        ("weekly logs", "reports/.lock"),
    ],
)
def test_no_output_goes_through_a_link(command, link, dangling, tmp_path):
    if not dangling:
        Path("elsewhere").write_text("mine")
    Path("reports").mkdir()
    Path(link).symlink_to(tmp_path / "elsewhere")
    before = contents()
    assert f"{link}: is a symbolic link" in refusal(*command.split())
    assert contents() == before


@pytest.mark.parametrize("link", ["2026-W02", "experiments"])
def test_weekly_does_not_follow_a_linked_folder_of_its_own(link, tmp_path):
    Path("elsewhere").mkdir()
    Path("reports").mkdir()
    Path("reports", link).symlink_to(tmp_path / "elsewhere")
    assert "is a symbolic link" in refusal("weekly", "logs") and not os.listdir("elsewhere")


def test_init_does_not_go_through_a_link():
    Path("logs/abkit.toml").unlink()
    Path("logs/abkit.toml").symlink_to("../elsewhere")
    assert "is a symbolic link" in refusal("init", "logs") and not Path("elsewhere").exists()


def test_a_folder_that_the_user_names_may_be_a_link():
    Path("disk").mkdir()
    Path("reports").symlink_to("disk")
    assert cli("weekly", "logs").exit_code == 0 and Path("disk/index.html").exists()


def test_standard_output_and_pipes_are_written():
    words = [sys.executable, "-m", "abkit", "plan", "--baseline", "0.1", "--lift", "0.1", "--json", "/dev/stdout"]
    assert subprocess.check_output(words, cwd=ROOT).startswith(b'{\n "format"')
    with open("redirected", "ab") as file:
        subprocess.check_call(words, cwd=ROOT, stdout=file)
    assert Path("redirected").read_text().startswith('{\n "format"')
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        write_files({Path("pipe"): "text"})
        assert pipe.read() == "text"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_rewritten_file_keeps_its_mode(mode):
    path = write(Path(), r_md="old") / "r.md"
    path.chmod(mode)
    write_files({path: "new"})
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


@pytest.mark.parametrize("history", ["../secret.csv", "{here}/secret.csv", "link.md", "past", "../absent.csv"])
def test_a_found_config_cannot_point_out_of_its_folder(history, logs, tmp_path):
    write(Path(), secret_csv="hunter2,swordfish\n1,2\n")
    Path("logs/link.md").symlink_to("../secret.csv")
    Path("logs/past").mkdir()
    Path("logs/past/sheet.csv").symlink_to("../../secret.csv")
    write(logs, abkit_toml=f"[statistics]\nhistory = '{history.format(here=tmp_path)}'")
    message = refusal("analyze", "logs")
    assert "--config logs/abkit.toml" in message and "hunter2" not in message


def test_a_history_is_anywhere_that_the_user_names(logs):
    def history(written, flags=None):
        write(logs, abkit_toml=f"[statistics]\nhistory = '{written}'")
        return find_config(flags, [logs]).statistics.history

    Path("past").mkdir()
    assert history("past") == "logs/past"
    assert history("../past", ConfigFlags(logs / "abkit.toml")) == "logs/../past"
    assert history("../past", ConfigFlags(overrides=("statistics.history=../past",))) == "../past"
