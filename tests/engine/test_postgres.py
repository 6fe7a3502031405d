"""The SQL printed for PostgreSQL runs there as printed, and gives the report's numbers."""

import io
import subprocess

import pandas as pd
import pytest

from tests.players import write_awkward_feed
from tests.servers import postgres_server, postgres_url
from tests.support import analyze, cli, metrics

TYPES = dict.fromkeys(("time_us", "position", "slot", "maker_since_us"), "BIGINT")
TYPES |= dict.fromkeys(("watch_pct", "revenue", "logged_seconds", "item_seconds"), "FLOAT8")


@pytest.fixture
def psql():
    def run(text):
        words = ["psql", postgres_url(port), "-q", "--csv", "-v", "ON_ERROR_STOP=1"]
        done = subprocess.run(words, input=f"SET statement_timeout = '60s';\n{text}", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with postgres_server() as port:
        yield run


def treatment_metrics(psql, logs, printed):
    rows = cli("sql", logs, "--query", "FROM events").stdout
    columns = ", ".join(f'"{name}" {TYPES.get(name, "TEXT")}' for name in rows.partition("\n")[0].split(","))
    psql(f"CREATE TABLE events ({columns});\nCOPY events FROM STDIN CSV HEADER;\n{rows}\\.\n")
    psql(printed)
    found = pd.read_csv(io.StringIO(psql("SELECT * FROM variant_metrics WHERE variant = 'treatment'")))
    return dict(found.iloc[0, 3:].dropna())


def test_printed_sql_gives_the_reported_numbers(psql, simulated, expected):
    simulated.to_parquet("log.parquet")
    found = treatment_metrics(psql, "log.parquet", cli("sql", "--dialect", "postgres").stdout)
    assert len(found) == 15 and found == pytest.approx({name: metrics(expected)[name]["value"] for name in found})


@pytest.mark.slow
def test_printed_sql_for_a_video_feed_gives_the_reported_numbers(psql, tmp_path):
    write_awkward_feed(tmp_path)
    found = treatment_metrics(psql, tmp_path, cli("sql", tmp_path, "--dialect", "postgres").stdout)
    reported = metrics(analyze(tmp_path))
    assert {"watch_time_per_user", "relative_watch_time", "small_creator_share"} < found.keys()
    assert found == pytest.approx({name: reported[name]["value"] for name in found})
