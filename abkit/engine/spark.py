"""The Spark engine. Its workers read the files with DuckDB, so that a file means the same on either engine."""

import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlglot import exp

from abkit.engine.base import Answer, Cluster, Item, Row
from abkit.engine.dialects import PREFIX, for_spark, numbered_freely, parse
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.engine.portable import unportable
from abkit.engine.ranks import spread_ranks
from abkit.engine.scan import Scan
from abkit.engine.spark_sessions import spark_session
from abkit.errors import InputError, NotUnderstood
from abkit.quoting import literal

ZONE = "spark.sql.session.timeZone"
GUESSED_BROADCAST = "spark.sql.autoBroadcastJoinThreshold"
MEASURED_BROADCAST = "spark.sql.adaptive.autoBroadcastJoinThreshold"
SETTINGS = {
    ZONE: "UTC",
    # Spark guesses a table's size from its plan, and takes the events for as small as the list of files that they came
    # from. It would then gather them all in the driver. So only a table whose size was measured is broadcast.
    GUESSED_BROADCAST: "-1",
    # ANSI mode would raise on x / 0 where DuckDB gives a value that abkit discards.
    "spark.sql.ansi.enabled": "false",
    # A date that does not parse is null, not an error about what older versions of Spark made of it.
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    # Inferring filters is slow over views this deep, and Spark's optimiser fails at it over some unions.
    "spark.sql.constraintPropagation.enabled": "false",
}
# Rows that only this process can read are sent to a cluster up to this size, in Parquet.
MAX_SENT_BYTES = 200_000_000
# A table of up to this many rows is copied to every worker, which spares a shuffle of all that is joined to it.
MAX_BROADCAST_ROWS = 10_000


class SparkEngine(Cluster):
    def __init__(self, session: Any, reader: DuckEngine, broadcasts: bool) -> None:
        self.session, self.reader, self.broadcasts = session, reader, broadcasts
        self.scratch = reader.scratch
        self.frames: dict[str, Any] = {}
        self.is_local = "connect" not in type(session).__module__ and session.conf.get("spark.master")[:5] == "local"

    def _frame(self, tree: exp.Expr) -> Any:
        return self.session.sql(for_spark(spread_ranks(numbered_freely(tree), self._in_ranges), self.frames))

    def _in_ranges(self, query: exp.Expr, keys: Sequence[str]) -> str:
        from pyspark.sql.functions import asc_nulls_last, spark_partition_id

        name = f"ranges_{uuid.uuid4().hex}"
        ranges = self.session.sql(for_spark(query, self.frames)).repartitionByRange(*map(asc_nulls_last, keys))
        self._name(name, self._kept(ranges.withColumn("abkit_range", spark_partition_id())))
        return name

    def _name(self, name: str, frame: Any) -> None:
        self.frames[name] = frame
        frame.createOrReplaceTempView(PREFIX + name)

    def _kept(self, frame: Any) -> Any:
        """Its rows, without the plan that made them. They outlast a worker, in a folder or on a second worker."""
        from pyspark import StorageLevel

        if self.is_local:
            return frame.localCheckpoint()
        if self.session.conf.get("spark.checkpoint.dir", None):
            return frame.checkpoint()
        return frame.localCheckpoint(storageLevel=StorageLevel.MEMORY_AND_DISK_2)

    def rows(self, sql: str) -> list[Row]:
        return [tuple(row) for row in self._frame(parse(sql)).collect()]

    def view(self, name: str, sql: str) -> None:
        tree = parse(sql)
        is_written_out = not tree.find(exp.Table)
        frame = self._frame(tree)
        self._name(name, self._broadcast_if_small(frame) if is_written_out else frame)

    def _broadcast_if_small(self, frame: Any) -> Any:
        return frame.hint("broadcast") if self.broadcasts and frame.count() <= MAX_BROADCAST_ROWS else frame

    def table(self, name: str, sql: str) -> None:
        tree = parse(sql)
        if not tree.args.get("limit"):
            # Spark keeps no order in a table, and would sort it for nothing.
            tree.set("order", None)
        self._name(name, self._broadcast_if_small(self._kept(self._frame(tree))))

    def table_from_file(self, name: str, path: Path) -> None:
        self._name(name, self._broadcast_if_small(self._sent(path)))

    def _sent(self, path: Path) -> Any:
        import pyarrow.parquet as pq

        if self.is_local:
            return self.session.read.parquet(_pattern(path))
        if path.stat().st_size > MAX_SENT_BYTES:
            raise InputError(
                "Rows from a database, a lake table's folder or a frame other than Spark's pass through this machine,"
                f" and these are over {MAX_SENT_BYTES // 10**6} MB. Give files, or name a table of Spark's catalogue in"
                " input.tables."
            )
        return self._kept(self.session.createDataFrame(pq.read_table(path)))

    def append(self, name: str, rows: Scan, select: str) -> None:
        from pyspark.sql.functions import lit

        if rows.frame is not None:
            self._name("scanned", rows.frame.withColumn("abkit_file", lit(0)))
            return self._add(name, self._kept(self._frame(parse(select))))
        staged = self.scratch / f"{uuid.uuid4().hex}.parquet"
        self.reader.rows(f"COPY ({rows.query(select)}) TO {literal(str(staged))}")
        self._add(name, self._sent(staged))

    def _add(self, name: str, added: Any) -> None:
        before = self.frames.get(name)
        self._name(name, added if before is None else before.unionByName(added, allowMissingColumns=True))

    def each(self, function: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        from abkit.engine.workers import answers_in, on_workers, only_answer

        return answers_in(on_workers(self.session, partial(only_answer, function), items, ())) if items else []

    def append_each(
        self, name: str, read: Callable[[Item], Iterator[Any]], items: Sequence[Item], schema: Any
    ) -> list[Any]:
        from abkit.engine.workers import answers_in, on_workers, rows_in

        frame = self._kept(on_workers(self.session, read, items, schema))
        self._add(name, rows_in(frame))
        return answers_in(frame)

    def discard(self, name: str) -> None:
        self.frames.pop(name)
        self.session.catalog.dropTempView(PREFIX + name)

    def unload(self, name: str) -> None:
        self.discard(name)

    def set_zone(self, zone: str) -> None:
        self.session.conf.set(ZONE, zone)
        self.reader.set_zone(zone)

    def confine(self) -> None:
        """Spark's SQL can call into Java, but `refusal` passes only the functions that it knows."""
        self.reader.confine()

    def refusal(self, expression: str) -> str | None:
        return unportable(expression)

    def fault(self, sql: str) -> str | None:
        from pyspark.errors import AnalysisException

        try:
            self.rows(sql)
        except AnalysisException as error:
            return str(error).splitlines()[0]
        return None


def _pattern(path: Path) -> str:
    return "".join("\\" + character if character in "\\*?[]{}" else character for character in str(path.resolve()))


@contextmanager
def open_spark(master: str | None, memory_limit: str | None, session: Any = None) -> Iterator[SparkEngine]:
    """Use the session, and leave its settings and tables as they were."""
    session = session or spark_session(master, memory_limit)
    with _as_messages(), ExitStack() as undo:
        broadcast_limit = session.conf.get(MEASURED_BROADCAST, None) or session.conf.get(GUESSED_BROADCAST)
        for name, value in (SETTINGS | {MEASURED_BROADCAST: broadcast_limit}).items():
            if (before := session.conf.get(name, None)) is None:
                undo.callback(session.conf.unset, name)
            else:
                undo.callback(session.conf.set, name, before)
            session.conf.set(name, value)
        reader = undo.enter_context(open_duckdb(memory_limit=memory_limit))
        engine = SparkEngine(session, reader, broadcasts=not broadcast_limit.startswith("-"))
        undo.callback(lambda: [*map(engine.discard, [*engine.frames])])
        yield engine


@contextmanager
def _as_messages() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    from abkit.engine.workers import NO_ABKIT

    try:
        with warnings.catch_warnings():
            # abkit hands Spark no frame of pandas.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            yield
    except NotUnderstood as refusal:
        # A closer look, for further advice, would read all the logs on this machine.
        raise InputError(str(refusal)) from None
    except (PySparkException, Py4JError) as error:
        if NO_ABKIT in str(error) or "Cannot run program" in str(error):
            raise InputError(NO_ABKIT) from None
        cause = " ".join(" ".join(str(error).strip().splitlines()[:2]).split())[:400]
        raise InputError(f"Spark failed ({cause}). Check --master, and the logs of its workers.") from error
