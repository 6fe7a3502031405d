"""The values that a column really has, to choose from and to catch a misspelt one."""

from collections.abc import Sequence

from abkit.engine.expressions import compared_texts
from abkit.errors import InputError, suggestion
from abkit.measure.levels import OTHER
from abkit.measure.slices.column import Column, Whole
from abkit.measure.slices.columns import Columns
from abkit.measure.slices.filters import Condition, columns_in, joined
from abkit.measure.slices.groupings import Grouping, grouping_of
from abkit.measure.slices.rows import describe_rows, row_grouping


def grouping_within(whole: Whole, column: Column, conditions: Sequence[Condition]) -> Grouping:
    """A column's levels among what a filter lets through."""
    if column.of != "users":
        of_rows = [condition for condition in conditions if not condition.of_users]
        return row_grouping(whole, column, of_rows)
    of_users = [condition for condition in conditions if condition.of_users]
    users = f"(FROM {whole.users(column, *columns_in(of_users))} WHERE {joined(of_users)}) AS chosen"
    return grouping_of(whole.batch.engine, column, users)


class Values:
    """Each column's levels in the whole experiment, found once."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._known: dict[Column, Grouping] = {}

    def of(self, column: Column) -> Grouping:
        if column not in self._known:
            describe_rows(self.columns.whole, [column])
            self._known[column] = grouping_within(self.columns.whole, column, ())
        return self._known[column]

    def misspelt(self, conditions: Sequence[Condition]) -> list[str]:
        """A sentence for each text that is compared with a column which never has it, or also spells it otherwise."""
        sentences = []
        compared = [pair for condition in conditions for pair in compared_texts(condition.written)]
        for name, text in compared:
            column = self.columns.named(name)
            if column.kind == "boolean" and text.lower() not in ("true", "false"):
                raise InputError(f"{column.name} is true or false. Write {column.name}, or NOT {column.name}.")
            if column.kind != "text":
                continue
            known = self.of(column).labels[:-1]
            alike = [label for label in known if label.casefold() == text.strip().casefold() and label != text]
            if text not in known and (alike or OTHER not in known):
                advice = f"Did you mean {alike[0]}?" if alike else suggestion(text, known)
                sentences.append(f"{column.name} is never '{text}'. {advice}")
            elif unnamed := [label for label in alike if (name, label) not in compared]:
                sentences.append(
                    f"{column.name} also has '{unnamed[0]}', which is another value than '{text}'. For both, compare"
                    f" lower({column.name}) with '{text.lower()}'."
                )
        return sentences
