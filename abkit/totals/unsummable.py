"""Refuse totals whose rows must not be added up: those from before the test, and counts of each outcome's users."""

from collections import defaultdict
from collections.abc import Sequence

from abkit.config.settings import Config
from abkit.errors import InputError, listing, setting
from abkit.schema.total_columns import Layout
from abkit.schema.total_names import is_before_test
from abkit.totals.cells import Cells


def _values_by_variant(rows: Sequence[Cells], name: str) -> list[set[object]]:
    values = defaultdict(set)
    for row in rows:
        values[row.get("experiment"), row["variant"]].add(row.get(f"x_{name}"))
    return [*values.values()]


def refuse_earlier_period(
    rows: Sequence[Cells], words: Sequence[str], trusted: Sequence[str], config: Config, where: str
) -> None:
    """`words` are the columns of text, and the `trusted` ones are segments by the settings."""
    is_dated = "day" in rows[0]
    tested = [row for row in rows if not (is_dated and config.plan(row.get("experiment") or "experiment").start)]
    for name in (name for name in words if name not in trusted):
        several = [levels for levels in _values_by_variant(tested, name) if len(levels - {None}) > 1]
        if earlier := sorted({str(level) for levels in several for level in levels if is_before_test(str(level))}):
            start = f", or add the test's first day, as {setting('experiment.start', 'DATE')}" if is_dated else ""
            raise InputError(
                f"{where}: rows whose {name} is {listing(earlier)} seem to be from before the test, and would be added"
                f" to its own. Remove them{start}. If they are other users of the test, add"
                f" {setting('users.segments', ','.join([*trusted, name]))}."
            )


def refuse_frequencies(rows: Sequence[Cells], keys: Sequence[object], layout: Layout, where: str) -> None:
    """In a frequency table, 0 and 1 tell apart the rows that have the same labels, which are their `keys`."""
    if len({*keys}) == len(rows):
        return
    coded = [name for name in layout.sums if all({0, 1} <= values for values in _values_by_variant(rows, name))]
    cells = {(key, *(row.get(f"x_{name}") for name in coded)) for key, row in zip(keys, rows, strict=True)}
    if coded and len(cells) == len(rows):
        name, base = coded[0], layout.base
        raise InputError(
            f"{where}: each row counts the {base} with one value of {name}, so {name} is no total. Give each variant"
            f" one row, with the sum of {base}, and as {name} the sum of {name} times {base}. If {name} is a segment,"
            f" add {setting('users.segments', name)}."
        )
