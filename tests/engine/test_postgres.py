"""The SQL printed for PostgreSQL runs there as printed, and gives the report's numbers."""

import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from tests.support import cli, metrics

TYPES = dict.fromkeys(("time_us", "position", "slot"), "BIGINT") | dict.fromkeys(("watch_pct", "revenue"), "FLOAT8")


@pytest.fixture
def psql():
    """A server of its own, on a socket in a temporary folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())

        def run(program, *words, text=None):
            done = subprocess.run(
                [programs / program, *words], user=user, cwd=folder, input=text, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        run("initdb", "--no-sync", "-D", "data")
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {folder} -h '' -c statement_timeout=60s", "start")
        try:
            yield lambda text: run("psql", "-h", folder, "-q", "--csv", "-v", "ON_ERROR_STOP=1", "postgres", text=text)
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def test_printed_sql_gives_the_reported_numbers(psql, simulated, expected):
    simulated.to_parquet("log.parquet")
    rows = cli("sql", "log.parquet", "--query", "FROM events").stdout
    columns = ", ".join(f'"{name}" {TYPES.get(name, "TEXT")}' for name in rows.partition("\n")[0].split(","))
    psql(f"CREATE TABLE events ({columns});\nCOPY events FROM STDIN CSV HEADER;\n{rows}\\.\n")
    psql(cli("sql", "--dialect", "postgres").stdout)
    found = pd.read_csv(io.StringIO(psql("SELECT * FROM variant_metrics WHERE variant = 'treatment'"))).iloc[0, 3:]
    assert len(found) == 13 and dict(found) == pytest.approx(
        {name: metrics(expected)[name]["value"] for name in found.index}
    )
