"""The last analysis that was made from a --db file, kept in that file."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from abkit.engine.duck import DuckEngine
from abkit.events.sources import check_store, transaction
from abkit.events.store_migration import CATALOGUE, drop_left_overs, in_file
from abkit.quoting import literal
from abkit.results.analysis import Analysis
from abkit.results.state import fingerprint

# The comment on the views of the run whose result is kept. Replacing a view clears its comment.
CURRENT = "Made by abkit analyze."
# What reads the clock although DuckDB's list of functions does not say so: SQL's keywords, a macro, and `age`.
CLOCK = r"\b(current_(date|time|timestamp)|localtime|localtimestamp)\b|\b(age|ago)\s*\("


def recall_result(engine: DuckEngine, path: Path, inputs: str) -> Analysis | None:
    """The result for this fingerprint of the `inputs`, if the file is still as that run left it."""
    if "abkit_result" not in engine.earlier:
        return None
    check_store(engine, path)
    query = "SELECT result FROM abkit_result WHERE inputs = ? AND contents = ?"
    kept = engine.connection.execute(query, [inputs, _contents(engine)]).fetchone()
    return msgspec.msgpack.decode(kept[0], type=Analysis) if kept else None


def keep_result(engine: DuckEngine, inputs: str, analysis: Analysis) -> None:
    """As MessagePack, because JSON has no infinite numbers. Opening the store for the next run forgets it."""
    with transaction(engine):
        drop_left_overs(engine)
        for name, kind, _, _ in engine.rows(CATALOGUE):
            if kind == "VIEW" and name not in engine.earlier:
                engine.rows(f"COMMENT ON VIEW {in_file(engine, name)} IS {literal(CURRENT)}")
        row = [inputs, _contents(engine), msgspec.msgpack.encode(analysis)]
        engine.connection.execute("INSERT INTO abkit_result VALUES (?, ?, ?)", row)


def is_repeatable(engine: DuckEngine, expressions: Sequence[str]) -> bool:
    """Whether the user's SQL gives the same from the same rows, as it does not with now() or random()."""
    if not expressions:
        return True
    sql = " ".join(expressions).lower()
    called = set(re.findall(r'(\w+)"?\s*\(', sql))
    changing = engine.rows("SELECT function_name FROM duckdb_functions() WHERE stability <> 'CONSISTENT'")
    return not re.search(CLOCK, sql) and called.isdisjoint(name for (name,) in changing)


def _contents(engine: DuckEngine) -> str:
    """A fingerprint that notices what other programs do to the file's views and sources, an earlier abkit too."""
    # Not of the views' SQL, which DuckDB spells differently once it has stored it.
    entries = [(name, kind, comment) for name, kind, _, comment in engine.rows(CATALOGUE)]
    return fingerprint(entries, engine.rows("SELECT description FROM abkit_sources ORDER BY id"))
