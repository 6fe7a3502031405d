"""A folder gives the same rows on disk and in an object store, also where a log says which of its files count."""

import json
import sys
import uuid
from pathlib import Path
from urllib.parse import quote

import deltalake
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import s3fs
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import BucketTransform, DayTransform
from pyiceberg.typedef import Record

import abkit
from tests.servers import minio_server
from tests.support import START, analyze, refusal, write

pytestmark = pytest.mark.slow


def orders(*amounts):
    """An order for each amount, a day apart."""
    times = (START + pd.to_timedelta(amounts, unit="D")).astype("datetime64[us]")
    rows = {"timestamp": times, "user_id": [f"u{n}" for n in amounts], "event": "purchase", "revenue": amounts}
    return pd.DataFrame(rows).assign(variant=["ab"[n % 2] for n in amounts])


def arrow(*amounts):
    return pa.Table.from_pandas(orders(*amounts)).replace_schema_metadata()


def amounts(place):
    return abkit.query("SELECT revenue FROM events ORDER BY 1", place).revenue.tolist()


@pytest.fixture(scope="module")
def store():
    with minio_server() as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        files = s3fs.S3FileSystem(skip_instance_cache=True)
        files.mkdir("places")
        yield files


@pytest.fixture(params=["on disk", "in a store"])
def placed(request):
    """Gives the address of a path in the folder logs, as that is now."""

    def address(inside=""):
        if request.param == "on disk":
            return f"logs/{inside}"
        folder = f"places/{uuid.uuid4().hex}/logs"
        files = [path for path in Path("logs").rglob("*") if path.is_file()]
        request.getfixturevalue("store").pipe({f"{folder}/{p.relative_to('logs')}": p.read_bytes() for p in files})
        return f"s3://{folder}/{inside}"

    write(Path("logs"))
    return address


def test_hudi_table_and_any_part_of_it_are_refused(placed):
    write(Path("logs/.hoodie"), hoodie_properties="hoodie.table.name=events")
    for version in ("20260105", "20260106"):
        orders(1, 2).to_parquet(write(Path("logs/dt=1")) / f"f1_0-1-1_{version}.parquet")
    assert all("Hudi" in refusal("analyze", placed(inside)) for inside in ("", "dt=1"))


def test_part_of_a_delta_table_is_refused(placed):
    for mode in ("error", "overwrite"):
        deltalake.write_deltalake("logs", arrow(1, 2), mode=mode, partition_by=["event"])
    file = next(Path("logs").rglob("*.parquet")).relative_to("logs")
    assert all("Give the whole table" in refusal("analyze", placed(inside)) for inside in (file.parent, file))
    assert amounts(placed()) == [1, 2]


def test_copies_own_results_and_hidden_folders_do_not_count(placed):
    for name, rows in {"a": orders(1, 2), "a (1)": orders(1, 2), "b": orders(3, 4), ".old/c": orders(5, 6)}.items():
        rows.to_csv(write(Path("logs", name).parent) / f"{Path(name).name}.csv", index=False)
    abkit.analyze("logs").save("result.json")
    Path("result.json").rename("logs/result.json")
    said = " ".join(analyze(place := placed())["notices"])
    assert amounts(place) == [1, 2, 3, 4] and "counts once" in said and "Hidden folders" in said


def test_two_variants_with_the_same_totals_both_count(placed):
    totals = "users,conversions\n1000,100\n"
    write(Path("logs"), control_csv=totals, treatment_csv=totals)
    [row] = analyze(placed())["experiments"][0]["metrics"]
    assert (row["control_value"], row["value"]) == (0.1, 0.1)


def test_only_the_files_that_a_spark_stream_committed_count(placed):
    def batch(*numbers):
        entry = {"size": 1, "isDir": False, "modificationTime": 1, "blockReplication": 1, "blockSize": 1}
        paths = [quote(f"file:///else where/dt=1/part-{number} x.parquet", "/:=") for number in numbers]
        return "\n".join(["v1", *(json.dumps({"path": path, **entry, "action": "add"}) for path in paths)])

    for number in range(1, 6):
        orders(number).to_parquet(write(Path("logs/dt=1")) / f"part-{number} x.parquet")
    log = write(Path("logs/_spark_metadata"), **{"8": batch(5), "9_compact": batch(1, 2), "10": batch(3)})
    (log / ".11.tmp").write_text(batch(4))
    assert amounts(placed()) == amounts(placed("dt=1")) == [1, 2, 3]
    assert "did not commit" in " ".join(analyze(placed())["notices"])
    (log / "10").rename(log / "11")
    assert "lacks batch 10" in refusal("analyze", placed())


@pytest.fixture
def catalog():
    catalog = SqlCatalog("own", uri="sqlite:///.catalog", warehouse=Path("lake").resolve().as_uri())
    catalog.create_namespace("shop")
    return catalog


def metadata_of(table):
    return Path(table.metadata_location.removeprefix("file://"))


@pytest.mark.parametrize("hint", ["1", "1\n", "9"])
def test_iceberg_version_hint_is_only_a_hint(catalog, hint):
    table = catalog.create_table("shop.events", arrow(1).schema)
    for version in (1, 2):
        table.append(arrow(version))
        metadata_of(table).with_name(f"v{version}.metadata.json").write_bytes(metadata_of(table).read_bytes())
    for file in Path("lake").rglob("0*.metadata.json"):
        file.unlink()
    metadata_of(table).with_name("version-hint.text").write_text(hint)
    assert amounts("lake") == [1, 2]


@pytest.mark.parametrize("expired", [False, True])
def test_iceberg_table_that_was_dropped_and_made_again_is_the_new_one(catalog, expired):
    dropped = catalog.create_table("shop.events", arrow(1).schema)
    for amount in (1, 2, 3):
        dropped.append(arrow(amount))
    for file in Path("lake").rglob("0000[01]-*.metadata.json") if expired else ():
        file.unlink()
    catalog.drop_table("shop.events")
    catalog.create_table("shop.events", arrow(1).schema).append(arrow(7, 8))
    assert amounts("lake") == [7, 8]


def test_iceberg_partitions_by_day_and_bucket(catalog, monkeypatch):
    table = catalog.create_table("shop.events", arrow(1).schema)
    with table.update_spec() as spec:
        spec.add_field("timestamp", DayTransform()).add_field("user_id", BucketTransform(4))
    table.append(arrow(1, 2, 3, 4, 9))
    table.delete("revenue = 3")
    # Only the writer needs this.
    monkeypatch.setitem(sys.modules, "pyiceberg_core", None)
    early = abkit.analyze("lake", until="2026-01-09").experiment()
    assert amounts("lake") == [1, 2, 4, 9] and sum(variant.users for variant in early.variants) == 2


def with_delete_file(table, content, rows, **fields):
    """Commit a delete file, as engines that merge on read do. pyiceberg writes none."""
    path = Path("lake/shop/events/data/deletes.parquet").resolve()
    pq.write_table(rows, path)
    sizes = {"record_count": len(rows), "file_size_in_bytes": path.stat().st_size}
    own = {"content": content, "file_path": path.as_uri(), "file_format": manifest.FileFormat.PARQUET, **sizes}
    deletes = manifest.DataFile.from_args(partition=Record(), **own, **fields)
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(deletes)


def test_iceberg_delete_files_are_applied_or_refused(catalog, monkeypatch):
    table = catalog.create_table("shop.events", arrow(1).schema)
    table.append(arrow(1, 2, 3))
    [task] = table.scan().plan_files()
    monkeypatch.setattr(manifest.ManifestWriterV2, "content", lambda _: manifest.ManifestContent.DELETES)
    places = pa.table({"file_path": [task.file.file_path], "pos": [1]})
    with_delete_file(table, manifest.DataFileContent.POSITION_DELETES, places)
    assert amounts("lake") == [1, 3]
    with_delete_file(table, manifest.DataFileContent.EQUALITY_DELETES, pa.table({"user_id": ["u1"]}), equality_ids=[2])
    assert "equality deletes" in refusal("analyze", "lake")
