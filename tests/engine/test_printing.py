"""Every name in the SQL that is printed for Snowflake and BigQuery resolves by that dialect's rules."""

import pytest
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.schema import MappingSchema

import abkit
from tests.players import write_awkward_feed
from tests.support import cli

OWN = {"metrics": {"order": {"type": "count", "where": "event = 'click' AND Position = 1"}}}


def resolved(text, dialect, columns):
    """The views' columns, from a table `events` that was made with bare names."""
    schema, views = MappingSchema(dialect=dialect), {}
    schema.add_table("shop.events" if dialect == "bigquery" else "events", dict.fromkeys(columns, "text"))
    for statement in sqlglot.parse(text, read=dialect):
        query = statement.expression if isinstance(statement, exp.Create) else statement
        for scope in traverse_scope(query) if dialect == "bigquery" else ():
            # There, a name that a table has too means that table's whole row.
            bare = {column.name.lower() for column in scope.columns if not column.table}
            assert bare.isdisjoint(map(str.lower, scope.selected_sources))
            assert all(table.db == "shop" for table in scope.sources.values() if isinstance(table, exp.Table))
        query = qualify(query, dialect=dialect, schema=schema)
        if isinstance(statement, exp.Create):
            names = [exp.to_identifier(name, quoted=True).sql(dialect) for name in query.named_selects]
            schema.add_table(statement.this, dict.fromkeys(names, "text"))
            views[statement.this.name.lower()] = [name.lower() for name in query.named_selects]
    return views


@pytest.fixture(scope="module")
def printed(simulated, tmp_path_factory):
    feed = tmp_path_factory.mktemp("feed")
    logs = {"shop": (simulated, OWN), "video": (feed, write_awkward_feed(feed))}

    def for_dialect(dialect, kind):
        log, config = logs[kind]
        columns = abkit.query("FROM events LIMIT 0", log, config=config).columns
        return abkit.sql_text(log, dialect=dialect, dataset="shop", config=config), columns

    return for_dialect


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
@pytest.mark.parametrize("kind", ["shop", pytest.param("video", marks=pytest.mark.slow)])
def test_every_name_resolves(printed, dialect, kind):
    text, columns = printed(dialect, kind)
    text += abkit.sql_text(metric="ctr", dialect=dialect, dataset="shop")
    assert "has not been run" in text and "ctr" in resolved(text, dialect, columns)["variant_metrics"]


def test_quoted_name_in_small_letters_would_not_resolve_in_snowflake():
    with pytest.raises(sqlglot.errors.OptimizeError):
        resolved('CREATE VIEW a AS SELECT n AS shown FROM events; SELECT "shown" FROM a', "snowflake", ["n"])


def test_dataset_can_be_named():
    assert (
        "FROM `my project`.user_facts" in cli("sql", "ctr", "--dialect", "bigquery", "--dataset", "my project").stdout
    )
