"""The views as another database would have them written. Each has rules of its own for names."""

from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from abkit.engine.dialects import parse


@dataclass(frozen=True)
class Target:
    """`dataset` holds `events` and the views, where the `dialect` needs one."""

    dialect: str
    dataset: str

    def query(self, sql: str) -> str:
        return sql.strip() if self.dialect == "duckdb" else self._written(parse(sql))

    def name(self, view: str) -> str:
        return self._written(exp.select("1").from_(exp.table_(view))).rpartition("FROM ")[2]

    def _written(self, tree: exp.Expr) -> str:
        if self.dialect == "postgres":
            _without_ignored_nulls(tree)
        if self.dialect == "snowflake":
            _in_capitals(tree)
        if self.dialect == "bigquery":
            _in_dataset(tree, self.dataset)
        return tree.sql(self.dialect, pretty=True)


def _without_ignored_nulls(tree: exp.Expr) -> None:
    """PostgreSQL's lag cannot skip nulls, so the last value is taken from a list of those before the row."""
    for skipping in list(tree.find_all(exp.IgnoreNulls)):
        window = skipping.find_ancestor(exp.Window)
        assert window
        value, before = skipping.this.this, f"({window.alias} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
        listed = f"array_agg({value}) FILTER (WHERE {value} IS NOT NULL) OVER {before}"
        window.replace(exp.Var(this=f"({listed})[count({value}) OVER {before}]"))


def _in_capitals(tree: exp.Expr) -> None:
    """Snowflake stores a bare name in capitals, and takes a quoted one as it is. Quotes also free reserved words."""
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.name.upper())
        name.set("quoted", True)


def _in_dataset(tree: exp.Expr, dataset: str) -> None:
    """A view of BigQuery names each table with its dataset. A name that a table and a column share means the table."""
    for scope in traverse_scope(tree):
        bare = {column.name.lower() for column in scope.columns if not column.table}
        for table in (source for source in scope.sources.values() if isinstance(source, exp.Table)):
            table.set("db", exp.to_identifier(dataset))
        for name, (node, _) in scope.selected_sources.items():
            if name.lower() in bare:
                aliased = node if isinstance(node, exp.Table | exp.Subquery) else node.parent
                assert aliased
                aliased.set("alias", exp.TableAlias(this=exp.to_identifier(f"{name}_rows")))
                for column in scope.source_columns(name):
                    column.set("table", exp.to_identifier(f"{name}_rows"))
