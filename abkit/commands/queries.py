"""`abkit sql`: print the views, or query them."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar

import duckdb

from abkit.commands.analysing import Request
from abkit.commands.analysis import run
from abkit.commands.guarding import guarding
from abkit.commands.inputs import ConfigSource, find_config, gather
from abkit.commands.workspace import Purpose, Runtime, open_logs
from abkit.config.settings import Definitions
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, suggestion
from abkit.events.sources import holds_user_sql
from abkit.measure.build import default_views
from abkit.measure.views import CACHED, KEPT
from abkit.metrics.builtin import builtin_metrics
from abkit.metrics.variables import ratio_sql
from abkit.output import CannotWrite
from abkit.progress import progress

if TYPE_CHECKING:
    from abkit.engine.printing import Target

T = TypeVar("T")


def _has_logs(logs: object, source: ConfigSource) -> bool:
    inputs = gather(logs)
    return bool(inputs.paths or inputs.others or find_config(source, ()).sources)


def views_sql(logs: object, source: ConfigSource, dialect: str, dataset: str) -> str:
    """Statements that create every view over a table named `events`."""
    queries = default_views()
    if _has_logs(logs, source):
        with (
            progress(2) as step,
            open_logs(gather(logs), find_config(source, gather(logs).paths), Runtime(), step, Purpose()) as space,
        ):
            queries = space.view_queries()
    target = _target(dialect, dataset)
    return _header(dialect) + "\n".join(_create(name, target, sql) for name, sql in queries.items())


def _create(name: str, target: "Target", sql: str) -> str:
    """PostgreSQL guesses one row for a deep view, and then joins by nested loops. Kept rows give it true counts."""
    sql = target.query(sql)
    if target.dialect == "postgres" and name in (*KEPT, *CACHED, "user_keys", "item_keys", "log_span", "settings"):
        return f"CREATE MATERIALIZED VIEW {name} AS\n{sql};\nANALYZE {name};\n"
    return f"CREATE VIEW {target.name(name)} AS\n{sql};\n"


def metric_sql(name: str, logs: object, source: ConfigSource, dialect: str, dataset: str) -> str:
    if _has_logs(logs, source):
        analysis = run(logs, source, Request(), Runtime())
        known = [(entry.name, entry.sql) for experiment in analysis.experiments for entry in experiment.definitions]
        for experiment in analysis.experiments:
            if name in experiment.left_out and name not in dict(known):
                raise InputError(f"{name} is left out of {experiment.name}. {experiment.left_out[name]}")
    else:
        known = [(m.name, ratio_sql(m, None)) for m in builtin_metrics(Definitions()) if m.is_ratio]
    if name not in dict(known):
        raise InputError(
            f"{name}: no such metric, file or folder. {suggestion(name, dict(known))} Add LOGS for your own metrics."
        )
    target = _target(dialect, dataset)
    return _header(dialect) + "\n".join(f"{target.query(sql)};\n" for metric, sql in known if metric == name)


def _header(dialect: str) -> str:
    if dialect in ("duckdb", "spark", "postgres"):
        return ""
    return f"-- Translated for {dialect} by SQLGlot. It has not been run there.\n"


def _target(dialect: str, dataset: str) -> "Target":
    # It imports the SQL parser, which is slow to load.
    from abkit.engine.printing import Target

    return Target(dialect, dataset)


def run_query(
    query: str, logs: object, source: ConfigSource, db: Path | None, read: Callable[[duckdb.DuckDBPyConnection], T]
) -> T:
    """`read` takes the rows from the cursor."""
    if not _has_logs(logs, source):
        if not db or not db.is_file():
            raise InputError("--query needs LOGS, or a --db file that abkit analyze wrote.")
        with open_duckdb(db) as engine:
            if holds_user_sql(engine):
                engine.confine()
            return _run(engine.connection, query, read)
    with (
        guarding(logs, source, [(db, "database")]),
        progress(3) as step,
        open_logs(
            gather(logs), find_config(source, gather(logs).paths), Runtime(db=db), step, Purpose(query=query)
        ) as space,
    ):
        step("Building the views")
        space.build()
        return _run(space.engine.reader.connection, query, read)


def write_rows(out: TextIO, cursor: duckdb.DuckDBPyConnection) -> None:
    from abkit.report.tidy import as_text_cell

    writer = csv.writer(out, lineterminator="\n")
    try:
        writer.writerow(column[0] for column in cursor.description or ())
        while rows := cursor.fetchmany(10_000):
            writer.writerows(map(as_text_cell, row) for row in rows)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CannotWrite(f"Cannot write the rows ({error.strerror}). Send the output to another place.") from None


def _run(connection: duckdb.DuckDBPyConnection, query: str, read: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
    try:
        connection.execute("RESET disabled_optimizers")
        connection.begin()
        return read(connection.execute(query))
    except duckdb.Error as error:
        raise InputError(f"--query: {error}\nabkit sql prints the views and their columns.") from None
