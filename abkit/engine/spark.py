"""The Spark engine. It reads Parquet and DataFrames itself; DuckDB stages other formats as Parquet."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from abkit.engine.base import Engine, Row
from abkit.engine.dialects import PREFIX, for_spark, unknown_functions
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.engine.scan import Scan
from abkit.errors import InputError
from abkit.quoting import literal

ZONE = "spark.sql.session.timeZone"
SETTINGS = {
    ZONE: "UTC",
    # ANSI mode would raise on x / 0 where DuckDB gives a value that abkit discards.
    "spark.sql.ansi.enabled": "false",
    # A date that does not parse is null, not an error about what older versions of Spark made of it.
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    # Inferring filters is slow over views this deep, and Spark's optimiser fails at it over some unions.
    "spark.sql.constraintPropagation.enabled": "false",
}


class SparkEngine(Engine):
    def __init__(self, session: Any, reader: DuckEngine) -> None:
        self.session, self.reader = session, reader
        self.scratch = reader.scratch
        self.frames: dict[str, Any] = {}

    def _frame(self, sql: str) -> Any:
        return self.session.sql(for_spark(sql, self.frames))

    def _name(self, name: str, frame: Any) -> None:
        self.frames[name] = frame
        frame.createOrReplaceTempView(PREFIX + name)

    def rows(self, sql: str) -> list[Row]:
        return [tuple(row) for row in self._frame(sql).collect()]

    def view(self, name: str, sql: str) -> None:
        self._name(name, self._frame(sql))

    def table(self, name: str, sql: str) -> None:
        self._name(name, self._frame(sql).localCheckpoint())

    def table_from_file(self, name: str, path: Path) -> None:
        self._name(name, self.session.read.parquet(_pattern(path)))

    def append(self, name: str, rows: Scan, select: str) -> None:
        from pyspark.sql.functions import lit

        if rows.frame is not None or self._reads(rows):
            frames = [self.session.read.parquet(_pattern(path)) for path in rows.paths] or [rows.frame]
            parts = [frame.withColumn("abkit_file", lit(index)) for index, frame in enumerate(frames)]
            self._name("scanned", reduce(lambda a, b: a.unionByName(b), parts))
            added = self._frame(select).localCheckpoint()
        else:
            staged = self.scratch / f"{uuid.uuid4().hex}.parquet"
            self.reader.rows(f"COPY ({rows.query(select)}) TO {literal(str(staged))}")
            added = self.session.read.parquet(str(staged))
        before = self.frames.get(name)
        self._name(name, added if before is None else before.unionByName(added, allowMissingColumns=True))

    def _reads(self, rows: Scan) -> bool:
        """Spark has no nanosecond timestamps, and skips files whose names begin with an underscore."""
        if rows.source != "read_parquet" or any(path.name[0] in "_." for path in rows.paths):
            return False
        schema = f"parquet_schema({rows.patterns})"
        unread = "logical_type LIKE '%NANOS=NanoSeconds%' OR logical_type LIKE 'Null%' OR logical_type LIKE 'UUID%'"
        return not self.reader.rows(f"SELECT 1 FROM {schema} WHERE {unread}")

    def discard(self, name: str) -> None:
        self.frames.pop(name)
        self.session.catalog.dropTempView(PREFIX + name)

    def unload(self, name: str) -> None:
        self.discard(name)

    def set_zone(self, zone: str) -> None:
        self.session.conf.set(ZONE, zone)
        self.reader.set_zone(zone)

    def confine(self) -> None:
        """Spark's SQL can call into Java, so `fault` passes only the functions that DuckDB has."""
        self.reader.confine()

    def fault(self, sql: str) -> str | None:
        from pyspark.errors import PySparkException

        known = {name for (name,) in self.reader.rows("SELECT DISTINCT function_name FROM duckdb_functions()")}
        if unknown := unknown_functions(sql) - known:
            return f"no function {min(unknown)}"
        try:
            self.rows(sql)
        except PySparkException as error:
            return str(error).splitlines()[0]
        return None


def _pattern(path: Path) -> str:
    return "".join("\\" + character if character in "\\*?[]{}" else character for character in str(path.resolve()))


def _session(master: str | None, memory_limit: str | None) -> Any:
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            "--engine spark needs PySpark and Java 17. In abkit's folder, run: pip install '.[spark]'"
        ) from None
    if master and master.startswith("sc://"):
        return SparkSession.builder.remote(master).getOrCreate()
    if not master and (active := SparkSession.getActiveSession()):
        return active
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        raise InputError("--engine spark needs Java 17. Install it (openjdk-17-jre-headless), or correct JAVA_HOME.")
    builder = SparkSession.builder.appName("abkit").master(master or "local[*]")
    options = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    if not master or master.startswith("local"):
        options["spark.sql.shuffle.partitions"] = str(2 * (os.cpu_count() or 1))
        options["spark.driver.memory"] = (memory_limit or "4g").lower().replace("i", "").replace(" ", "")
    try:
        return builder.config(map=options).getOrCreate()
    except Exception as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"Spark did not start ({cause}). Check --master, and that Java is 17 or later.") from None


@contextmanager
def open_spark(master: str | None, memory_limit: str | None, session: Any = None) -> Iterator[SparkEngine]:
    """Use the session, and leave its settings and tables as they were."""
    session = session or _session(master, memory_limit)
    before = {name: session.conf.get(name) for name in SETTINGS}
    with open_duckdb(memory_limit=memory_limit) as reader:
        engine = SparkEngine(session, reader)
        try:
            for name, value in SETTINGS.items():
                session.conf.set(name, value)
            yield engine
        finally:
            for name in engine.frames:
                session.catalog.dropTempView(PREFIX + name)
            for name, value in before.items():
                session.conf.set(name, value)
