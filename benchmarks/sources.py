"""Time an analysis from PostgreSQL beside a bare read of its rows: python -m benchmarks.sources --help"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import adbc_driver_postgresql.dbapi as adbc
import duckdb

from benchmarks import inputs
from benchmarks.speed import analyze, compare, run
from tests.servers import postgres_server, postgres_url

BARE_READ = """
import sys, adbc_driver_postgresql.dbapi as adbc
with adbc.connect(sys.argv[1]) as connection, connection.cursor() as cursor:
    cursor.execute("SELECT * FROM events")
    print(sum(batch.num_rows for batch in cursor.fetch_record_batch()))
"""


def fill(url, folder):
    rows = duckdb.sql(f"FROM '{folder}/events*.parquet'").to_arrow_reader(200_000)
    with adbc.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("events", rows)
        cursor.executescript("VACUUM events")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--millions", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    folder = inputs.events(arguments.millions, "parquet")
    with postgres_server() as port, tempfile.TemporaryDirectory() as scratch:
        url, limit = postgres_url(port), ["--memory-limit", "1GB"]
        # In another process, since a child's peak memory starts from its parent's.
        run([sys.executable, "-c", f"from benchmarks.sources import fill; fill({url!r}, {str(folder)!r})"])
        commands = {
            "a bare read": [sys.executable, "-c", BARE_READ, url],
            "abkit, PostgreSQL": analyze(Path(scratch), url, *limit),
            "abkit, Parquet": analyze(Path(scratch), folder, *limit),
        }
        print("| run | time | peak memory |\n|---|---|---|")
        rows, fetched, from_files = map(json.loads, compare(commands, arguments.repeats))
    assert rows == fetched["rows"]["read"] and fetched["experiments"] == from_files["experiments"]


if __name__ == "__main__":
    main()
