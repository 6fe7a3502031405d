"""Where the rows are kept: a --db file, or scratch space under a memory limit. Neither changes the result."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import duckdb
import pytest

import abkit.commands.workspace
import abkit.events.load
import abkit.events.survey
from abkit.output import write_files
from tests.support import analyze, cli, metrics, refusal, write

pytestmark = pytest.mark.slow


def test_database_follows_new_changed_and_removed_files(simulated, tmp_path, monkeypatch):
    logs = write(tmp_path / "logs")
    for number in range(3):
        simulated.iloc[number::4].to_csv(logs / f"day{number}.csv", index=False)
    analyze(logs, db="kept.duckdb")
    simulated.iloc[3::4].to_csv(logs / "day3.csv", index=False)
    simulated.iloc[1::8].to_csv(logs / "day1.csv", index=False)
    (logs / "day2.csv").unlink()
    fresh, opened, real = analyze(logs), [], abkit.events.survey.open_file
    monkeypatch.setattr(
        abkit.events.survey, "open_file", lambda path, *rest: opened.append(path.name) or real(path, *rest)
    )
    assert analyze(logs, db="kept.duckdb") == fresh and opened == ["day1.csv", "day3.csv"]
    with duckdb.connect("kept.duckdb") as connection:
        [(ctr,)] = connection.execute("SELECT ctr FROM variant_metrics WHERE variant = 'control'").fetchall()
    assert ctr == metrics(fresh)["ctr"]["control_value"]


@pytest.mark.parametrize("delay", [0, 0.15, 0.5])
def test_killed_run_leaves_the_database_usable(delay, simulated, expected, tmp_path):
    simulated.to_csv("log.csv", index=False)
    run = subprocess.Popen([sys.executable, "-m", "abkit", "analyze", "log.csv", "--db", "kept.duckdb"])
    while run.poll() is None and not (tmp_path / "kept.duckdb.wal").exists():
        time.sleep(0.005)
    time.sleep(delay)
    run.kill()
    run.wait()
    assert analyze("log.csv", db="kept.duckdb")["experiments"] == expected["experiments"]


def test_someone_elses_database_is_left_alone(tmp_path):
    with duckdb.connect("mine.duckdb") as connection:
        connection.execute("CREATE TABLE events AS SELECT 1")
    assert "did not write" in refusal("analyze", write(tmp_path / "logs", log_csv="user_id\n"), "--db", "mine.duckdb")


def test_every_view_in_the_database_has_the_rows_that_the_run_had(simulated):
    simulated.to_parquet("log.parquet")
    for view in ("shown", "outcomes", "user_days"):
        query = f"FROM {view} ORDER BY ALL"
        live = cli("sql", "log.parquet", "--db", "kept.duckdb", "--query", query)
        assert live.stdout.count("\n") > 100
        assert cli("sql", "--db", "kept.duckdb", "--query", query).stdout == live.stdout


@pytest.mark.parametrize("db", [None, "kept.duckdb"])
def test_tables_too_large_for_memory_go_to_disk_and_leave_nothing(db, simulated, expected, tmp_path, monkeypatch):
    simulated.to_parquet("log.parquet")
    scratch, on_disk, prepare = write(tmp_path / "scratch"), [], abkit.commands.workspace.prepare
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(abkit.commands.workspace, "expected_bytes", lambda path: 10**12)
    monkeypatch.setattr(
        abkit.commands.workspace, "prepare", lambda *given: on_disk.extend(scratch.rglob("*.duckdb")) or prepare(*given)
    )
    assert analyze("log.parquet", memory_limit="500MB", db=db)["experiments"] == expected["experiments"]
    assert len(on_disk) == 1 and not any(scratch.iterdir())
    monkeypatch.setattr(abkit.commands.workspace, "expected_bytes", lambda path: 0)
    # With a question of its own, so that the kept result is not the answer.
    assert analyze("log.parquet", db=db, control="control")["experiments"] == expected["experiments"]


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_metrics_segments_and_weeks_never_go_back_to_the_files(name, simulated, tmp_path, monkeypatch):
    logs = write(tmp_path / "logs", abkit_toml="[metrics.top]\ntype = 'count'\nwhere = 'position = 1'")
    (simulated.to_csv if name.endswith("csv") else simulated.to_parquet)(logs / name, index=False)
    prepare = abkit.commands.workspace.prepare
    monkeypatch.setattr(abkit.commands.workspace, "prepare", lambda *given: (logs / name).unlink() or prepare(*given))
    assert cli("weekly", logs).stdout.count("written") == 2


def test_run_stopped_during_a_query_leaves_no_scratch_files(tmp_path, monkeypatch):
    def stopped_while_busy(engine, *_):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGTERM)).start()
        for _ in range(1000):
            engine.rows("SELECT sum(hash(range)) FROM range(50000000)")

    scratch = write(tmp_path / "scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(abkit.commands.workspace, "prepare", stopped_while_busy)
    result = cli("analyze", write(tmp_path / "logs", log_csv="user_id,variant\na,a\n"))
    assert result.stderr.strip() == "Aborted!" and not any(scratch.iterdir())


def test_parquet_read_in_place_gives_the_result_of_a_copy(simulated, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(abkit.events.load, "LINKED_BYTES", 0)
    untidy = simulated.astype({"user_id": object, "platform": object})
    untidy.loc[::3, "user_id"] += " "
    untidy.loc[::5, "platform"] += " "
    untidy.iloc[::2].reindex([*range(len(untidy))]).to_parquet(tmp_path / "a.parquet", index=False)
    untidy.iloc[1::2].to_csv(tmp_path / "b.csv", index=False)
    assert analyze(tmp_path)["experiments"] == expected["experiments"]
    prepare = abkit.commands.workspace.prepare
    monkeypatch.setattr(
        abkit.commands.workspace, "prepare", lambda *given: (tmp_path / "a.parquet").unlink() or prepare(*given)
    )
    assert "changed while it was read" in refusal("analyze", tmp_path)


def test_database_suits_older_clients_and_keeps_no_working_tables(simulated):
    analyze(simulated, db="kept.duckdb")
    with duckdb.connect("kept.duckdb") as connection:
        [(tags,)] = connection.execute("SELECT tags FROM duckdb_databases() WHERE database_name = 'kept'").fetchall()
        tables = {name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
    assert tags["storage_version"].startswith("v1.2")
    store = {"abkit_format", "abkit_sources", "abkit_result", "raw_events"}
    assert tables == store | {
        "contexts",
        "user_spellings",
        "item_spellings",
        "user_ids",
        "item_ids",
        "entries",
        "arms",
        "participants",
        "user_facts",
    }


def test_database_that_cannot_grow_is_a_clear_error(simulated):
    resource = pytest.importorskip("resource")
    simulated.to_csv("log.csv", index=False)
    command = [sys.executable, "-m", "abkit", "analyze", "log.csv", "--db", "kept.duckdb"]
    run = subprocess.run(
        command,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 2 and "Free disk space" in run.stderr and "Traceback" not in run.stderr


def test_draft_of_a_killed_run_is_removed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        gone.wait()
    abandoned, busy = (tmp_path / f".abkit-{pid}-0.tmp" for pid in (gone.pid, os.getppid()))
    abandoned.touch()
    busy.touch()
    write_files({tmp_path / "report.html": "text"})
    assert not abandoned.exists() and busy.exists()
