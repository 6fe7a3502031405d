"""A --db file of an earlier release answers as before until a run replaces its views, whatever stops that run."""

import gzip
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from abkit.engine.duck import open_duckdb
from abkit.events.sources import open_store
from abkit.events.store_migration import CATALOGUE, LEFT_OVER
from tests.support import ROOT, analyze, cli, refusal, write

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/released"
LOGS = {"format_1": RELEASED / "format_1/two_experiments", "version_0_4": RELEASED / "version_0_4/logs"}
DATABASE = Path("kept.duckdb")
# Killed after the migration's statements, and before or after they are committed.
KILLED = """
import os, signal, sys
from pathlib import Path
from abkit.engine.duck import open_duckdb
from abkit.events import sources

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

if sys.argv[1] == "before":
    sources.drop_left_overs = die
with open_duckdb(Path("kept.duckdb")) as engine:
    sources.open_store(engine, Path("kept.duckdb"))
    die()
"""


@pytest.fixture(params=LOGS)
def release(request):
    """Its --db file, in a folder that has none of the files that it was made from."""
    DATABASE.write_bytes(gzip.decompress((RELEASED / request.param / "kept.duckdb.gz").read_bytes()))
    return request.param


def rows(sql):
    with duckdb.connect(DATABASE) as connection:
        return connection.execute(sql).fetchall()


def comments():
    return {name: comment for name, _, _, comment in rows(CATALOGUE)}


def answers():
    queries = [
        "SELECT experiment, variant, users, ctr FROM variant_metrics ORDER BY ALL",
        "SELECT count(*) FROM events",
    ]
    runs = [cli("sql", "--db", DATABASE, "--query", query) for query in queries]
    assert [run.exit_code for run in runs] == [0, 0]
    return [run.stdout for run in runs]


def open_for_a_run():
    with open_duckdb(DATABASE) as engine:
        return open_store(engine, DATABASE)


def test_migration_keeps_every_row_and_view_without_the_source_files(release):
    before, names = answers(), comments().keys()
    for _ in range(2):
        [source] = open_for_a_run()
        assert not Path(source.file).exists()
    assert answers() == before
    assert comments().keys() == {*names, "abkit_result"}
    lasting = {name for name, comment in comments().items() if comment != LEFT_OVER}
    assert lasting == {"abkit_format", "abkit_sources", "abkit_result", "raw_events"}


def test_run_that_is_refused_loses_nothing(release):
    before = answers()
    assert "no such file" in refusal("analyze", "logs", "--db", DATABASE)
    assert refusal("analyze", write(Path("logs"), a_csv="colour\nred\n"), "--db", DATABASE)
    assert answers() == before


@pytest.mark.parametrize("moment", ["before", "after"])
def test_killed_migration_leaves_the_file_usable(release, moment, monkeypatch):
    before = answers()
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert subprocess.run([sys.executable, "-c", KILLED, moment]).returncode == -signal.SIGKILL
    assert answers() == before
    assert ("abkit_result" in comments()) == (moment == "after")
    assert len(open_for_a_run()) == 1
    assert answers() == before


def test_run_leaves_what_a_new_file_would_hold(release):
    assert analyze(LOGS[release], db=DATABASE) == analyze(LOGS[release], db="new.duckdb")
    migrated = comments()
    shutil.move("new.duckdb", DATABASE)
    assert migrated == comments()


def test_left_overs_stay_while_a_view_reads_them():
    DATABASE.write_bytes(gzip.decompress((RELEASED / "format_1/kept.duckdb.gz").read_bytes()))
    rows("CREATE TABLE notes AS SELECT 1; CREATE VIEW mine AS FROM Valid_Rows")
    before = rows("SELECT count(*) FROM mine")
    open_for_a_run()
    rows("CREATE OR REPLACE VIEW variant_metrics AS SELECT 1")
    open_for_a_run()
    assert {name for name, comment in comments().items() if comment == LEFT_OVER} == {"valid_rows", "parsed_rows"}
    assert rows("SELECT count(*) FROM mine") == before
    assert rows("FROM notes") == [(1,)]


def test_run_names_the_files_whose_rows_it_drops(release, caplog):
    [source] = open_for_a_run()
    logs = write(Path("other"), a_csv="user_id,variant,clicks\na,control,1\nb,test,2\n")
    analyze(logs, db=DATABASE)
    assert f"drops the rows of {source.file}" in caplog.text
    caplog.clear()
    write(logs, a_csv="user_id,variant,clicks\na,control,1\nb,test,3\n")
    analyze(logs, db=DATABASE)
    assert caplog.text == ""


def test_file_of_a_later_format_is_refused_and_left_alone(release):
    rows("UPDATE abkit_format SET format = 2")
    before = comments()
    assert "Upgrade abkit" in refusal("analyze", LOGS[release], "--db", DATABASE)
    assert comments() == before
