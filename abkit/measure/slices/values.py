"""The values that a column really has, to choose from and to catch a misspelt one."""

from collections.abc import Sequence

from abkit.engine.expressions import compared_texts
from abkit.errors import suggestion
from abkit.measure.levels import OTHER
from abkit.measure.slices.column import Column, Whole
from abkit.measure.slices.columns import Columns
from abkit.measure.slices.filters import Condition, columns_in, joined
from abkit.measure.slices.groupings import Grouping, grouping_of
from abkit.measure.slices.rows import describe_rows, row_grouping
from abkit.model.summary import NO_VALUE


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
        """A sentence for each text that is compared with a column which never has it."""
        sentences = []
        for name, text in (pair for condition in conditions for pair in compared_texts(condition.written)):
            column = self.columns.named(name)
            labels = self.of(column).labels if column.kind == "text" else (OTHER,)
            if OTHER not in labels and text not in labels[:-1]:
                known = [label for label in labels if label != NO_VALUE]
                alike = [label for label in known if label.casefold() == text.strip().casefold()]
                advice = f"Did you mean {alike[0]}?" if alike else suggestion(text, known)
                sentences.append(f"{column.name} is never '{text}'. {advice}")
        return sentences
