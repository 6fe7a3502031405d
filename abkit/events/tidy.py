"""Clean the ids and extra columns that need it: stray spaces, `12.0` for `12`, and words for nothing."""

from collections.abc import Collection, Mapping

from abkit.engine.base import Engine
from abkit.engine.files import query_sql, unpivoted
from abkit.events.projection import IDS
from abkit.quoting import case, identifier, literal
from abkit.read import values
from abkit.read.table import Column

# With more untidy spellings than this, a column is cleaned by rule and not by list.
MAX_LISTED = 10
RECURRING = ("user_id", "device_id", "unit", "item_id")


def tidy(engine: Engine, stored: Collection[str]) -> None:
    """Make the view `tidy_events` of all that was loaded."""
    relation, cleaned = engine.loaded("raw_events"), {}
    tests = {name: values.may_be_untidy(name, values.NO_ID, whole=True) for name in IDS if name in stored}
    tests |= {name: values.may_be_untidy(identifier(name)) for name in sorted(stored) if name.startswith("x_")}
    suspects = _suspects(engine, relation, tests)
    for name in (name for name in suspects if name in IDS):
        rule, spans = values.label(Column(name)), {"rows": relation, "column": name, "most": MAX_LISTED + 1}
        changes = engine.rows(query_sql("untidy_values", test=tests[name], cleaned=rule, **spans))
        listed = {before: literal(after) for before, after in sorted(changes)}
        cleaned[name] = rule if len(changes) > MAX_LISTED else case(name, listed, name)
    if extras := [name for name in suspects if name not in IDS]:
        spans = {"test": values.may_be_untidy("cell"), "cleaned": values.text(Column("cell"))}
        for place, only_empty in engine.rows(
            query_sql("untidy_columns", rows=relation, **spans, **unpivoted(map(identifier, extras)))
        ):
            column = identifier(name := extras[int(place[1:])])
            cleaned[name] = f"nullif({column}, '')" if only_empty else values.text(Column(column))
    columns = ", ".join(f"{cleaned.get(name, identifier(name))} AS {identifier(name)}" for name in sorted(stored))
    engine.view("tidy_events", f"SELECT source, {columns} FROM {relation}")


def _suspects(engine: Engine, relation: str, tests: Mapping[str, str]) -> list[str]:
    """The columns of which some value meets its test."""
    found = []
    for name in (name for name in tests if name in IDS):
        # Grouping ids that recur costs less than testing each row.
        rows = f"SELECT {name} FROM {relation} WHERE {name} IS NOT NULL{' GROUP BY 1' if name in RECURRING else ''}"
        found += [name] if engine.rows(f"SELECT bool_or({tests[name]}) FROM ({rows}) AS ids")[0][0] else []
    if extras := [name for name in tests if name not in IDS]:
        [flags] = engine.rows(f"SELECT {', '.join(f'bool_or({tests[name]})' for name in extras)} FROM {relation}")
        found += [name for name, flag in zip(extras, flags, strict=True) if flag]
    return found
