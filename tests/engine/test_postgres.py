"""The SQL printed for PostgreSQL runs there as printed, and gives the report's numbers."""

import io
import subprocess

import pandas as pd
import pytest

from tests.servers import postgres_server, postgres_url
from tests.support import cli, metrics

TYPES = dict.fromkeys(("time_us", "position", "slot"), "BIGINT") | dict.fromkeys(("watch_pct", "revenue"), "FLOAT8")


@pytest.fixture
def psql():
    def run(text):
        words = ["psql", postgres_url(port), "-q", "--csv", "-v", "ON_ERROR_STOP=1"]
        done = subprocess.run(words, input=f"SET statement_timeout = '60s';\n{text}", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with postgres_server() as port:
        yield run


def test_printed_sql_gives_the_reported_numbers(psql, simulated, expected):
    simulated.to_parquet("log.parquet")
    rows = cli("sql", "log.parquet", "--query", "FROM events").stdout
    columns = ", ".join(f'"{name}" {TYPES.get(name, "TEXT")}' for name in rows.partition("\n")[0].split(","))
    psql(f"CREATE TABLE events ({columns});\nCOPY events FROM STDIN CSV HEADER;\n{rows}\\.\n")
    psql(cli("sql", "--dialect", "postgres").stdout)
    found = pd.read_csv(io.StringIO(psql("SELECT * FROM variant_metrics WHERE variant = 'treatment'"))).iloc[0, 3:]
    assert len(found) == 15 and dict(found) == pytest.approx(
        {name: metrics(expected)[name]["value"] for name in found.index}
    )
