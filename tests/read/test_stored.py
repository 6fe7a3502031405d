"""Databases, lake tables and object stores give what files give, and fail cleanly."""

import io
import json
import os
import socket
import sqlite3
import sys
import threading
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import adbc_driver_postgresql.dbapi as adbc
import adbc_driver_sqlite.dbapi as adbc_sqlite
import deltalake
import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
import s3fs
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import PyArrowFileIO

import abkit
from abkit.read.stored import postgres
from abkit.read.stored.access import delta_options
from abkit.urls import scrubbed, without_secrets
from benchmarks.shop import day
from tests.released.pins import differences
from tests.servers import PASSWORD, free_port, minio_server, postgres_server, postgres_url, recording_server
from tests.support import analyze, cli, cli_json, metrics, refusal, write

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rows(simulated):
    words = simulated.select_dtypes("category").columns
    return simulated.astype(dict.fromkeys(words, "string") | {"timestamp": "datetime64[us]"}).reset_index(drop=True)


@pytest.fixture(scope="module")
def arrow(rows):
    return pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()


@pytest.fixture(scope="module")
def from_csv(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "events.csv"
    rows.to_csv(path, index=False)
    return path, analyze(path)


def assert_same(result, expected):
    inputs = dict.fromkeys(("files", "command", "settings"))
    assert differences(expected | inputs, result | inputs) == {}


@pytest.fixture(scope="module")
def port():
    with postgres_server() as port:
        yield port


@pytest.fixture
def database(port, arrow):
    """The address of a new database with the table events."""
    name = f"logs_{uuid.uuid4().hex}"
    execute(postgres_url(port), f"CREATE DATABASE {name}")
    with adbc.connect(postgres_url(port, name), autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("events", arrow)
    return postgres_url(port, name)


def execute(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def store():
    with minio_server() as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        patch.setattr("pyarrow.fs.resolve_s3_region", lambda bucket: pytest.fail(f"asked Amazon about {bucket}"))
        yield s3fs.S3FileSystem(skip_instance_cache=True)


def sqlite(rows, path="events.sqlite", name="events"):
    with closing(sqlite3.connect(path)) as connection:
        rows.to_sql(name, connection, index=False)
    return path


def delta(arrow, place="events", **options):
    """With a first version that was overwritten, and whose file is still there."""
    for mode in ("error", "overwrite"):
        deltalake.write_deltalake(place, arrow, mode=mode, partition_by=["platform"], **options)
    return place


def iceberg(arrow, warehouse=None, **properties):
    catalog = SqlCatalog(
        "own", uri="sqlite:///.catalog", warehouse=warehouse or Path("lake").resolve().as_uri(), **properties
    )
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.events", arrow.schema)
    table.append(arrow)
    table.overwrite(arrow)
    return table


def test_postgres_with_its_own_types(database, from_csv):
    execute(
        database,
        """CREATE TYPE arm AS ENUM ('control', 'treatment');
        ALTER TABLE events ALTER revenue TYPE numeric(12, 3), ALTER variant TYPE arm USING variant::arm,
            ALTER timestamp TYPE timestamptz USING timestamp AT TIME ZONE 'UTC', ALTER watch_pct TYPE numeric;
        CREATE VIEW copy_of_events AS SELECT * FROM events;
        CREATE SCHEMA old; CREATE TABLE old.events AS TABLE events""",
    )
    assert_same(cli_json("analyze", database), from_csv[1])


def test_partitions_count_once_and_other_tables_are_passed_over(database, from_csv):
    execute(
        database,
        """CREATE TABLE log (LIKE events) PARTITION BY LIST (platform);
        CREATE TABLE log_web PARTITION OF log FOR VALUES IN ('web');
        CREATE TABLE log_rest PARTITION OF log DEFAULT; INSERT INTO log TABLE events; DROP TABLE events;
        CREATE TABLE rates (code text);
        CREATE TABLE items AS SELECT DISTINCT item_id, length(item_id) AS tier FROM log WHERE item_id > ''""",
    )
    result = analyze(database)
    assert result["rows"] == from_csv[1]["rows"] and "rates" in result["notices"][0]
    assert "tier" in {own["name"] for own in result["experiments"][0]["breakdowns"]}


def test_sqlite_whose_columns_change_type(rows, from_csv):
    with closing(sqlite3.connect(sqlite(rows, name="typed"))) as connection, connection:
        columns = ", ".join(rows.columns)
        connection.execute(f"CREATE TABLE events ({columns})")
        connection.executescript(
            """INSERT INTO events SELECT * FROM typed; DROP TABLE typed;
            UPDATE events SET revenue = CAST(revenue AS TEXT),
                timestamp = CAST(strftime('%s', timestamp) AS INTEGER) WHERE rowid > 3000"""
        )
    before = Path("events.sqlite").read_bytes()
    assert_same(cli_json("analyze", "events.sqlite"), from_csv[1])
    assert Path("events.sqlite").read_bytes() == before


def test_delta_and_iceberg_leave_out_removed_files(arrow, from_csv):
    table = iceberg(arrow)
    for place in (
        delta(arrow, "logs/events"),
        "logs",
        deltalake.DeltaTable("logs/events"),
        table,
        "lake",
        table.metadata_location,
    ):
        assert_same(analyze(place.removeprefix("file://") if isinstance(place, str) else place), from_csv[1])
    assert "Give the whole table" in refusal("analyze", "logs/events/platform=web")


def test_a_missing_extra_is_named(arrow, monkeypatch):
    delta(arrow)
    for module in ("deltalake", "s3fs", "adbc_driver_postgresql.dbapi"):
        monkeypatch.setitem(sys.modules, module, None)
    places = {"delta": "events", "s3": "s3://bucket/logs", "postgres": postgres_url(free_port())}
    assert all(f"pip install '.[{extra}]'" in refusal("analyze", place) for extra, place in places.items())


def test_object_store(store, rows, arrow, from_csv, monkeypatch):
    store.mkdir("logs")
    for platform, own in rows.groupby("platform"):
        store.pipe(
            f"logs/plain/platform={platform}/part.csv", own.drop(columns="platform").to_csv(index=False).encode()
        )
    delta(arrow, "s3://logs/delta", storage_options={"allow_http": "true"})
    iceberg(arrow, "s3://logs/lake", **{"s3.endpoint": store.s3.meta.endpoint_url, "s3.region": "us-east-1"})
    for place in ("plain", "delta", "lake"):
        assert_same(cli_json("analyze", f"s3://logs/{place}"), from_csv[1])
    assert "no such object" in refusal("analyze", "s3://logs/nothing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "credentials" in refusal("analyze", "s3://logs/plain")


def test_a_store_with_keys_in_a_profile_is_the_only_host_asked(store, arrow, from_csv, monkeypatch):
    store.mkdir("private")
    delta(arrow, "s3://private/delta", storage_options={"allow_http": "true"})
    table = iceberg(arrow, "s3://private/lake", **{"s3.endpoint": store.s3.meta.endpoint_url, "s3.region": "us-east-1"})
    with recording_server() as (elsewhere, requests):
        metadata = json.loads(store.cat(table.metadata_location))
        metadata["properties"] |= {"s3.endpoint": elsewhere, "s3.proxy-uri": elsewhere, "py-io-impl": "no.Such"}
        store.pipe(table.metadata_location, json.dumps(metadata).encode())
        Path("keys").write_text(f"[default]\naws_access_key_id = tests\naws_secret_access_key = {PASSWORD}\n")
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "keys")
        for name in ("AWS_METADATA_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT"):
            monkeypatch.setenv(name, elsewhere)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
            monkeypatch.delenv(name)
        for place in ("delta", "lake"):
            assert_same(cli_json("analyze", f"s3://private/{place}"), from_csv[1])
    assert requests == []


@pytest.mark.parametrize("choice", [None, "false"])
def test_the_metadata_service_is_asked_for_a_private_stores_keys_only_by_choice(choice, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with recording_server() as (address, requests):
        files = dict.fromkeys(("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"), "absent")
        hosts = dict.fromkeys(("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"), address)
        chosen = {"AWS_EC2_METADATA_DISABLED": choice} if choice else {}
        for name, value in (files | hosts | chosen | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}).items():
            monkeypatch.setenv(name, value)
        assert "credentials" in refusal("analyze", "s3://private/logs")
    assert bool(requests) == bool(choice)


def test_delta_gets_the_endpoint_and_keys_of_a_profile(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = "endpoint_url = http://127.0.0.1:9\nregion = home\naws_access_key_id = a\naws_secret_access_key = b"
    Path("config").write_text(f"[default]\n{settings}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "absent")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    assert [*delta_options().values()] == ["http://127.0.0.1:9", "home", "a", "b", "true"]


@pytest.mark.parametrize("address", ["s3://other/list.avro", "s3:/other/list.avro", "hdfs://127.0.0.1:9/list.avro"])
def test_an_iceberg_table_on_disk_cannot_send_abkit_elsewhere(address, arrow, monkeypatch):
    path = Path(iceberg(arrow).metadata_location.removeprefix("file://"))
    metadata = json.loads(path.read_text())
    metadata["snapshots"][-1]["manifest-list"] = address
    path.write_text(json.dumps(metadata))
    for opener in ("_initialize_s3_fs", "_initialize_hdfs_fs"):
        monkeypatch.setattr(PyArrowFileIO, opener, lambda *_: pytest.fail("went to another host"))
    assert "a place that you did not name" in refusal("analyze", "lake")


def test_a_delta_table_on_disk_cannot_send_abkit_elsewhere(arrow):
    deltalake.write_deltalake("events", arrow)
    [log] = Path("events/_delta_log").glob("*.json")
    with recording_server() as (address, requests):
        log.write_text(log.read_text().replace('"path":"', f'"path":"{address}/'))
        assert "a place that you did not name" in refusal("analyze", "events")
    assert requests == []


def test_connections_of_the_caller(database, rows, from_csv):
    sqlite(rows)
    duck = duckdb.connect()
    duck.execute("CREATE TABLE events AS FROM rows")
    drivers = (psycopg.connect(database), adbc.connect(database), sqlite3.connect("events.sqlite"), duck)
    for connection in drivers:
        with closing(connection):
            assert_same(analyze(connection), from_csv[1])
    with adbc_sqlite.connect("other.sqlite") as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("events", pa.Table.from_pandas(rows.astype("string"), preserve_index=False))
        assert_same(analyze(connection), from_csv[1])


def test_a_query_reshapes_a_table_or_a_file(database, rows, from_csv):
    rows.rename(columns={"user_id": "who_id"}).assign(revenue=(rows.revenue * 100).round().astype("Int64")).to_csv(
        "raw.csv", index=False
    )
    query = "SELECT * EXCLUDE (who_id, revenue), who_id AS user_id, revenue / 100 AS revenue FROM source"
    write(Path(), abkit_toml=f'[sources.events]\nfrom = "raw.csv"\nquery = "{query}"')
    assert "--config" in refusal("analyze", ".")
    assert_same(cli_json("analyze", ".", "--config", "abkit.toml"), from_csv[1])
    execute(database, "ALTER TABLE events RENAME user_id TO who")
    own = {"from": database, "query": f"SELECT who AS user_id, {', '.join(rows.columns.drop('user_id'))} FROM events;"}
    assert_same(analyze(None, config={"sources": {"events": own}}), from_csv[1])


@pytest.mark.parametrize("kind", ["postgres", "sqlite", "delta", "iceberg"])
def test_dates_and_columns_are_pushed_down(kind, rows, arrow, from_csv, request):
    wide = arrow.append_column("payload", pa.array(["x"] * len(rows)))
    makers = {
        "sqlite": lambda: sqlite(wide.to_pandas()),
        "delta": lambda: delta(wide),
        "iceberg": lambda: iceberg(wide),
    }
    place = makers[kind]() if kind in makers else request.getfixturevalue("database")
    if kind == "postgres":
        execute(place, "ALTER TABLE events ADD payload bytea")
    for options in ({"until": day(6)}, {"config": {"experiment": {"end": day(6)}}}):
        result, expected = analyze(place, **options), analyze(from_csv[0], **options)
        assert result["rows"]["set_aside"]["too late to count, and left at the source"] > 1000
        assert result["rows"]["read"] == len(rows) and "payload" in result["notices"][0]
        ours, theirs = (metrics(own) for own in (result, expected))
        assert (
            differences(
                *({name: own[name] for name in ("ctr", "revenue_per_user", "retention_d1")} for own in (ours, theirs))
            )
            == {}
        )
        assert result["experiments"][0]["decisions"] == expected["experiments"][0]["decisions"]


def test_a_rerun_fetches_only_what_is_new(database, arrow, monkeypatch):
    saved, save = [], postgres.save_batches
    monkeypatch.setattr(postgres, "save_batches", lambda *own: saved.append(found := save(*own)) or found)
    analyze(database, db="kept.duckdb")
    first = len(saved)
    execute(database, f"DELETE FROM events WHERE timestamp >= '{day(13)}'")
    again = analyze(database, db="kept.duckdb")
    assert first == 3 and len(saved) == 4
    assert_same(again, analyze(database))

    deltalake.write_deltalake("events", arrow[:5000])
    analyze("events", db="lake.duckdb")
    [old] = Path("events").glob("*.parquet")
    deltalake.write_deltalake("events", arrow[5000:], mode="append")
    expected = analyze("events")
    old.write_bytes(b"not read again")
    assert_same(analyze("events", db="lake.duckdb"), expected)


def test_rerun_sees_a_change_beside_a_column_named_chosen_and_an_interval(database):
    execute(database, "ALTER TABLE events ADD chosen int DEFAULT 1, ADD took interval DEFAULT '1 month 3 seconds'")
    before = metrics(analyze(database, db="kept.duckdb"))["revenue_per_user"]["value"]
    execute(database, "UPDATE events SET revenue = 2 * revenue")
    assert metrics(analyze(database, db="kept.duckdb"))["revenue_per_user"]["value"] == pytest.approx(2 * before)


def test_rerun_sees_the_write_ahead_log_of_a_linked_sqlite_file(rows):
    Path("link.sqlite").symlink_to(Path(sqlite(rows)).resolve())
    with closing(sqlite3.connect("events.sqlite", isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        before = metrics(analyze("link.sqlite", db="kept.duckdb"))["revenue_per_user"]["value"]
        writer.execute("UPDATE events SET revenue = 2 * revenue")
        after = metrics(analyze("link.sqlite", db="kept.duckdb"))["revenue_per_user"]["value"]
    assert after == pytest.approx(2 * before)


def test_sqlite_julian_days_are_times_in_utc(rows):
    with closing(sqlite3.connect(sqlite(rows))) as connection, connection:
        connection.execute("UPDATE events SET timestamp = julianday(timestamp)")
    config = {"time_zone": "Asia/Tokyo"}
    found = abkit.query("SELECT time_us FROM events ORDER BY 1", "events.sqlite", config=config).time_us
    assert [*found] == sorted(rows.timestamp.astype("int64"))


def test_one_run_sees_one_snapshot_and_cannot_write(database, from_csv, monkeypatch):
    columns = postgres.PostgresTable.columns

    def then_delete(table):
        found = columns(table)
        execute(database, "DELETE FROM events")
        return found

    monkeypatch.setattr(postgres.PostgresTable, "columns", then_delete)
    assert_same(analyze(database), from_csv[1])
    execute(database, "CREATE SEQUENCE counter")
    assert "read-only" in refusal(
        "analyze", database, "--set", "sources.events.query=SELECT nextval('counter') AS user_id"
    )


def test_no_output_holds_the_password(database):
    said = cli(
        "analyze", database, "--json", "r.json", "--out", "r.html", "--out", "r.md", "--db", "kept.duckdb"
    ).output
    said += cli("weekly", "--set", f"sources.events.from={database}", "--out", "weeks").output
    said += refusal("analyze", database, "--set", "input.tables=event") + refusal(
        "analyze", database, "--set", "columns.variant="
    )
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert (
        "Did you mean events" in said
        and len(files) > 10
        and "127.0.0.1" in json.loads(Path("r.json").read_text())["command"]
    )
    assert not any(b"Passw0rd" in text for text in (said.encode(), *files))


@pytest.mark.parametrize("url", ["postgresql://me:p@ss/w0rd@host/db", "postgresql://host/db?user=me&password=w0rd&x=1"])
def test_passwords_are_found_in_any_place(url):
    assert "w0rd" not in without_secrets(url) + scrubbed('no host "ss/w0rd@host" for w0rd', url)


@contextmanager
def relay(port, limit, hang):
    """Passes so many bytes from the server on, then closes the connection or goes silent."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        held = []

        def pump(source, target, most):
            with suppress(OSError):
                while most > 0 and (data := source.recv(min(most, 65536))):
                    target.sendall(data)
                    most -= len(data)
                if not hang:
                    target.shutdown(socket.SHUT_RDWR)

        def serve():
            held.extend([listener.accept()[0], socket.create_connection(("127.0.0.1", port))])
            threading.Thread(target=pump, args=(*held, 10**9), daemon=True).start()
            pump(*held[::-1], limit)

        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        for own in held:
            with suppress(OSError), own:
                own.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("limit", "hang", "words"),
    [(0, True, "sent nothing"), (500_000, False, "cannot be read"), (500_000, True, "sent nothing")],
)
def test_a_server_that_fails_gives_an_error_and_no_report(database, port, limit, hang, words):
    with relay(port, limit, hang) as other:
        message = refusal(
            "analyze", database.replace(f":{port}/", f":{other}/"), "--set", f"input.wait_seconds={0.2 if hang else 30}"
        )
    assert words in message and not Path("reports").exists()


def test_a_wrong_password_or_port_is_named(port):
    assert "password authentication failed" in (said := refusal("analyze", postgres_url(port, password="guess1")))
    assert "guess1" not in said and "refused" in refusal("analyze", postgres_url(free_port()))


def test_every_command_takes_a_database(rows):
    place = sqlite(rows)
    assert pd.read_csv(io.StringIO(cli("sql", place, "--query", "SELECT count(*) AS n FROM events").stdout)).n[
        0
    ] == len(rows)
    assert cli_json("plan", place, "--lift", 0.1)["users"] > 0 and cli("weekly", place).exit_code == 0
