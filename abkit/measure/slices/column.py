"""A column that a question may name, and the experiment that the question is about."""

from dataclasses import dataclass
from typing import Literal

from abkit.config.settings import Config
from abkit.measure.bands import Bands
from abkit.measure.batch import Batch
from abkit.measure.build import Built
from abkit.model.summary import Summary
from abkit.quoting import literal

Kind = Literal["text", "boolean", "integer", "number", "date"]


@dataclass(frozen=True)
class Column:
    """`sql` reads a row of `user_facts` and what `join` adds to it, an impression, or a row of `slice_items`.

    For a column of impressions that `shown` lacks, `logged` is its SQL over `user_events`. For one of items, `listed`
    is the column that `sql` reads. The `note` is for the reader.
    """

    name: str
    of: Literal["users", "impressions", "items"]
    kind: Kind
    sql: str
    join: str = ""
    logged: str = ""
    listed: str = ""
    bands: Bands | None = None
    note: str = ""


@dataclass(frozen=True)
class Whole:
    """An experiment as it was measured, while its views are still in the engine. The `batch` has it alone."""

    batch: Batch
    config: Config
    built: Built
    summary: Summary

    def users(self, *columns: Column) -> str:
        """A relation with its users, and these columns of theirs."""
        joins = " ".join(dict.fromkeys(column.join for column in columns))
        return f"(SELECT * FROM user_facts {joins} WHERE experiment = {literal(self.summary.design.name)}) AS users"
