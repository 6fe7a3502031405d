"""The design, held by counts: how often a run scans its source, and how many statements it sends."""

import re

import duckdb
import pytest

import abkit.events.load
from tests.support import analyze

MAX_SCANS = 5
# docs/performance.md states this budget.
MAX_STATEMENTS = 222
SOURCES = {"log.parquet": r"read_parquet\(|raw_events_linked", "log.csv": r"read_csv\("}
SETTINGS = {
    "a trigger": {"experiment": {"trigger": "event = 'click'"}},
    "a segment": {"users": {"segments": ["platform"]}},
    "a metric": {"metrics": {"top": {"type": "count", "where": "event = 'click' AND platform = 'ios'"}}},
}


class Recorder:
    def __init__(self, connection, statements):
        self.connection, self.statements = connection, statements

    def execute(self, sql, *values):
        self.statements.append(sql)
        return self.connection.execute(sql, *values)

    def __getattr__(self, name):
        return getattr(self.connection, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()


@pytest.fixture
def statements_of(simulated, monkeypatch):
    """Parquet is read in place, as a large file is."""
    connect, statements = duckdb.connect, []
    monkeypatch.setattr(abkit.events.load, "LINKED_BYTES", 0)
    monkeypatch.setattr(duckdb, "connect", lambda *words, **options: Recorder(connect(*words, **options), statements))
    simulated.to_parquet("log.parquet", index=False)
    simulated.to_csv("log.csv", index=False)

    def run(name, config=None):
        statements.clear()
        analyze(name, config=config or {})
        return [*statements]

    return run


def scans(statements, name):
    """A glance at the first rows is no scan, nor is a statement that reads none."""
    reads_none = r"^(DESCRIBE|DROP|CREATE OR REPLACE VIEW)|WHERE false\)?$"
    glances = r"LIMIT \d{4,5}\)"
    naming = [sql for sql in statements if re.search(SOURCES[name], sql)]
    return [sql for sql in naming if not re.search(f"{reads_none}|{glances}", sql.strip())]


@pytest.mark.parametrize(("name", "most"), [("log.parquet", MAX_SCANS), ("log.csv", 1)])
def test_source_is_scanned_a_few_times_and_no_setting_adds_a_scan(statements_of, name, most):
    plain = statements_of(name)
    assert 1 <= len(scans(plain, name)) <= most
    assert len(plain) <= MAX_STATEMENTS
    for setting, config in SETTINGS.items():
        assert len(scans(statements_of(name, config), name)) == len(scans(plain, name)), setting


def test_no_view_can_reach_the_source_once_it_is_keyed(statements_of):
    """So the scans that name the source are all that there are."""
    statements = statements_of("log.parquet", SETTINGS["a trigger"])
    [dropped] = [n for n, sql in enumerate(statements) if sql.startswith("DROP VIEW IF EXISTS raw_events_linked")]
    views = [sql for sql in statements[:dropped] if re.match(r"CREATE.* VIEW (?!raw_events_linked)", sql)]
    assert not any(re.search(SOURCES["log.parquet"], sql) for sql in [*views, *statements[dropped + 1 :]])
