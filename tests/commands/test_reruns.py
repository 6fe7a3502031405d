"""A --db file gives its last result again, unless anything that it depends on has changed."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import abkit
from abkit.commands import reruns
from abkit.engine.duck import open_duckdb
from abkit.events.last_result import is_repeatable
from tests.support import ROOT, analyze, cli, refusal, write

pytestmark = pytest.mark.slow

LOG = "timestamp,user_id,variant,event,item_id\n" + "".join(
    f"2026-01-{5 + n % 9:02} 10:0{minute},u{n},{'control' if n % 2 else 'test'},{event},i{n % 3}\n"
    for n in range(40)
    for minute, event in enumerate(["impression", "click"][: 1 + (n % 3 == 0)])
)
SCORES = "variant,metric,value\ncontrol,auc,0.5\ntest,auc,0.6\n"
PAST = "experiment,variant,kind,metric,control_value,value,standard_error\nold,b,online,ctr,0.1,0.11,0.01\n"
CONFIG = {"statistics": {"history": "past"}}


class LogsOpened(Exception):
    pass


@contextmanager
def logs_kept_shut():
    def refuse(*_):
        raise LogsOpened

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reruns, "open_any", refuse)
        yield


def is_recalled(logs="logs", **options):
    with logs_kept_shut():
        try:
            abkit.analyze(logs, db="kept.duckdb", **{"config": CONFIG} | options)
        except LogsOpened:
            return False
    return True


@pytest.fixture
def kept():
    """A folder with each kind of input, and a --db file that holds its result."""
    write(Path("logs"), a_csv=LOG, copy_csv=LOG, items_csv="item_id,category\ni0,x\ni1,x\ni2,y\n")
    write(Path("logs/offline"), metrics_csv=SCORES)
    write(Path("logs/_drafts"), notes_csv="title,text\na,b\n")
    write(Path("past"), lifts_csv=PAST)
    abkit.analyze("logs", db="kept.duckdb", config=CONFIG)
    assert is_recalled()


def rewrite(name, old, new):
    """With the same size and time of modification."""
    path = Path(name)
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def execute(sql):
    with duckdb.connect("kept.duckdb") as connection:
        connection.execute(sql)


CHANGES = {
    "a new file": lambda: write(Path("logs"), b_csv=LOG.replace(",u1", ",v1")),
    "a changed file": lambda: rewrite("logs/a.csv", "u11,", "u12,"),
    "a renamed file": lambda: Path("logs/a.csv").rename("logs/b.csv"),
    "a changed copy": lambda: rewrite("logs/copy.csv", "u11,", "u12,"),
    "a removed copy": lambda: Path("logs/copy.csv").unlink(),
    "a file of an unknown type": lambda: write(Path("logs"), more_avro=""),
    "a changed file that is set apart": lambda: rewrite("logs/_drafts/notes.csv", "title,text", "user_id,at"),
    "a hidden folder": lambda: write(Path("logs/.old"), a_csv=LOG),
    "changed items": lambda: rewrite("logs/items.csv", "i1,x", "i1,y"),
    "removed items": lambda: Path("logs/items.csv").unlink(),
    "a changed offline file": lambda: rewrite("logs/offline/metrics.csv", "0.6", "0.4"),
    "an offline folder for the experiment": lambda: Path("logs/offline/experiment").mkdir(),
    "a changed history": lambda: rewrite("past/lifts.csv", "0.11", "0.12"),
    "a longer history": lambda: write(Path("past/more"), lifts_csv=PAST.replace("old", "older")),
    "the history's settings": lambda: write(Path("past"), abkit_toml="good.ctr = 'down'"),
    "a weekly run": lambda: cli("weekly", "logs", "--db", "kept.duckdb", "--until", "2026-01-12"),
    "a query of the logs": lambda: cli("sql", "logs", "--db", "kept.duckdb", "--query", "SELECT 1"),
    "a view that another program replaced": lambda: execute("CREATE OR REPLACE VIEW variant_metrics AS SELECT 1"),
    "sources that another program read": lambda: execute("DELETE FROM abkit_sources"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_on_disk_misses(change, kept):
    CHANGES[change]()
    assert not is_recalled()


def test_other_options_settings_and_versions_miss(kept, monkeypatch):
    assert not is_recalled(experiment="experiment")
    assert not is_recalled(control="test")
    assert not is_recalled(until="2026-01-10")
    assert not is_recalled(primary="active_days")
    assert not is_recalled(config=CONFIG | {"users": {"exclude": ["u1"]}})
    assert not is_recalled(engine="spark")
    assert not is_recalled(Path("logs").absolute())
    assert is_recalled()
    monkeypatch.setattr(reruns, "VERSION", "99.0")
    assert not is_recalled()


def test_outputs_and_queries_of_the_file_alone_change_nothing(kept):
    assert cli("sql", "--db", "kept.duckdb", "--query", "FROM variant_metrics").exit_code == 0
    outputs = "--out", "past/report.html", "--json", "logs/result.json"
    with logs_kept_shut():
        assert (
            cli("analyze", "logs", "--db", "kept.duckdb", "--set", "statistics.history=past", *outputs).exit_code == 0
        )
    assert is_recalled(memory_limit="500MB")


def test_run_that_fails_leaves_no_result_for_views_that_it_changed(kept):
    assert "nobody" in refusal("analyze", "logs", "--db", "kept.duckdb", "--control", "nobody")
    assert not is_recalled()


def test_rerun_after_a_change_equals_a_fresh_run_and_is_kept(kept):
    write(Path("logs"), b_csv=LOG.replace(",u1", ",v1"))
    assert analyze("logs", db="kept.duckdb", config=CONFIG) == analyze("logs", config=CONFIG)
    assert is_recalled()


def test_recalled_result_gives_the_outputs_of_a_fresh_run():
    logs = ROOT / "tests/released/version_0_4/logs"
    config = {"metrics": {"top": {"type": "count", "where": "position = 1", "good": "up"}}}
    fresh = abkit.analyze(logs, config=config)
    abkit.analyze(logs, config=config, db="kept.duckdb")
    with logs_kept_shut():
        recalled = abkit.analyze(logs, config=config, db="kept.duckdb")
    assert recalled.experiments == fresh.experiments
    assert recalled.to_json() == fresh.to_json()
    assert recalled.to_html() == fresh.to_html()


@pytest.mark.parametrize("given", ["frame", "items", "offline", "connection", "query"])
def test_input_that_cannot_tell_its_version_always_misses(given):
    write(Path("logs"), a_csv=LOG)
    frame = pd.read_csv("logs/a.csv")
    scores = pd.DataFrame({"variant": ["control", "test"], "metric": "auc", "value": [0.5, 0.6]})
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        frame.to_sql("events", connection, index=False)
        logs, config = {
            "frame": (frame, {}),
            "items": ({"log": "logs", "items": frame[["item_id"]].drop_duplicates()}, {}),
            "offline": ({"log": "logs", "offline": {"metrics": scores}}, {}),
            "connection": (connection, {}),
            "query": (None, {"sources": {"events": {"from": "logs/a.csv", "query": "FROM source"}}}),
        }[given]
        abkit.analyze(logs, db="kept.duckdb", config=config)
        assert not is_recalled(logs, config=config)


def test_database_file_is_recalled_until_it_changes():
    write(Path("logs"), a_csv=LOG)
    with closing(sqlite3.connect("log.sqlite")) as connection:
        pd.read_csv("logs/a.csv").to_sql("events", connection, index=False)
        abkit.analyze("log.sqlite", db="kept.duckdb")
        assert is_recalled("log.sqlite", config={})
        connection.execute("DELETE FROM events WHERE user_id = 'u1'")
        connection.commit()
    assert not is_recalled("log.sqlite", config={})


def test_items_and_offline_files_that_are_named_apart_count():
    write(Path("logs"), a_csv=LOG)
    write(Path("scores"), metrics_csv=SCORES)
    write(Path("."), goods_csv="item_id\ni0\ni1\ni2\n")
    logs = {"log": "logs", "items": "goods.csv", "offline": "scores"}
    for name in ("goods.csv", "scores/metrics.csv"):
        abkit.analyze(logs, db="kept.duckdb")
        assert is_recalled(logs, config={})
        os.replace(shutil.copy2(name, "draft"), name)
        assert not is_recalled(logs, config={})


def test_settings_that_read_the_clock_always_miss():
    write(Path("logs"), a_csv=LOG)
    config = {"users": {"exclude_where": "timestamp > now() + INTERVAL 100 YEAR"}}
    abkit.analyze("logs", db="kept.duckdb", config=config)
    assert not is_recalled(config=config)


def test_sql_is_repeatable_unless_it_reads_the_clock_or_draws_lots():
    changing = ["timestamp > CURRENT_DATE - 3", "RANDOM () < 0.1", "born > today()", "age(born) > INTERVAL 1 DAY"]
    with open_duckdb() as engine:
        assert [sql for sql in changing if is_repeatable(engine, [sql])] == []
        assert is_repeatable(engine, ["age > 18 AND lower(error) = 'now'"])
