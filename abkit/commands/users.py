"""`abkit users`: the one output that holds user ids."""

from collections.abc import Sequence
from pathlib import Path

from abkit.commands.opened import OpenLogs
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError
from abkit.measure.slices.listing import users_query
from abkit.output import write_files
from abkit.quoting import identifier, literal

HOLDS_IDS = "It holds user ids, unlike abkit's other outputs. Share it only as you would share the logs."
FORMATS = {".csv": "FORMAT csv, HEADER", ".parquet": "FORMAT parquet"}
# Text that a spreadsheet would run as a formula. A negative number is none.
FORMULA = r"^([=+@\t\r]|-.*[^0-9.])"
APOSTROPHE_FIRST = r"'\1"


def check_place(out: Path, folders: Sequence[Path]) -> None:
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"{out}: cannot write this format. End the name in .csv or .parquet.")
    if inside := next((folder for folder in folders if out.resolve().is_relative_to(folder.resolve())), None):
        raise InputError(f"{out}: lies in {inside}, so the next run would read it as a log. Write it elsewhere.")


def list_users(logs: OpenLogs, experiment: str | None) -> str:
    """A query for the users of one experiment, or of all. A column that an experiment lacks is empty in its rows."""
    engine = logs.space.engine
    if not isinstance(engine, DuckEngine):
        raise InputError("abkit users runs on DuckDB alone. Give it files, or frames other than Spark's.")
    names = logs.experiments if experiment is None else [experiment]
    for number, name in enumerate(names):
        engine.scratch_table(f"listed_users_{number}", users_query(logs.slicer(name).columns))
    has_phases = any(logs.slicer(name).result.phases for name in names)
    tables = " UNION ALL BY NAME ".join(f"FROM listed_users_{number}" for number in range(len(names)))
    return f"SELECT * FROM ({tables}) ORDER BY experiment, user_id{', phase' * has_phases}"


def write_users(logs: OpenLogs, experiment: str | None, out: Path) -> int:
    """Gives the number of rows."""
    engine, suffix = logs.space.engine.reader, out.suffix.lower()
    query = list_users(logs, experiment)
    draft = engine.scratch / f"users{suffix}"
    query = _as_text_cells(engine, query) if suffix == ".csv" else query
    try:
        [(rows,)] = engine.ordered_rows(f"COPY ({query}) TO {literal(str(draft))} ({FORMATS[suffix]})")
        write_files({out: draft})
    finally:
        draft.unlink(missing_ok=True)
    return int(rows)


def _as_text_cells(engine: DuckEngine, query: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    texts = [identifier(name) for name, kind, *_ in engine.rows(f"DESCRIBE {query}") if kind == "VARCHAR"]
    guarded = (f"regexp_replace({name}, {literal(FORMULA)}, {literal(APOSTROPHE_FIRST)}) AS {name}" for name in texts)
    return f"SELECT * REPLACE ({', '.join(guarded)}) FROM ({query})"
