"""A column that a question may name, and the experiment that the question is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from abkit.config.settings import Config
from abkit.measure.bands import Bands
from abkit.measure.batch import Batch
from abkit.measure.build import Built
from abkit.model.summary import Summary
from abkit.quoting import literal

Kind = Literal["text", "boolean", "integer", "number", "date"]
TYPES = {"text": "VARCHAR", "boolean": "BOOLEAN", "integer": "BIGINT", "number": "DOUBLE", "date": "DATE"}


@dataclass(frozen=True)
class Column:
    """`sql` reads a row of `user_facts` and what the `joins` add to it, an impression, or a row of `slice_items`.

    For a column of impressions that `shown` lacks, `logged` is its SQL over `user_events`. For one of items, `listed`
    is the column that `sql` reads. The `note` is for the reader, and a column `in_doubt` may be an outcome.
    """

    name: str
    of: Literal["users", "impressions", "items"]
    kind: Kind
    sql: str
    joins: tuple[str, ...] = ()
    logged: str = ""
    listed: str = ""
    bands: Bands | None = None
    note: str = ""
    in_doubt: bool = False


def joins_of(columns: Iterable[Column]) -> str:
    return " ".join(dict.fromkeys(join for column in columns for join in column.joins))


@dataclass(frozen=True)
class Whole:
    """An experiment as it was measured, while its views are still in the engine. The `batch` has it alone."""

    batch: Batch
    config: Config
    built: Built
    summary: Summary

    def users(self, *columns: Column) -> str:
        """A relation with its users, and these columns of theirs."""
        name = literal(self.summary.design.name)
        return f"(SELECT * FROM user_facts {joins_of(columns)} WHERE experiment = {name}) AS users"
