"""Columns of text in which every cell must be a number or empty, and the one rule for percentages.

1. A cell with a sign is in hundredths: `5%` is 0.05.
2. So is a bare number under a heading that says percent.
3. If no bare number under such a heading is above 1, and the column may hold fractions, its unit is in doubt.
4. So is that of a column under any other heading that has both signs and bare numbers, unless its cells stand alone.

Zero is the same in either unit, and is no evidence of one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from abkit.errors import InputError
from abkit.quoting import identifier
from abkit.read import numbers
from abkit.read.numbers import Rows, Spelling

Unit = Literal["plain", "percent", "mixed", "percent or fraction"]


@dataclass(frozen=True)
class NumberColumn:
    """`cell` is the column's name in the relation, and `heading` its name in messages.

    A column `may_be_fractions` if it holds a rate, or comes from a workbook, which stores 5% as 0.05.
    Cells `stand_alone` in a long table, where the next row may be of another metric or model.
    """

    cell: str
    heading: str
    says_percent: bool = False
    may_be_fractions: bool = False
    stand_alone: bool = False


@dataclass(frozen=True)
class Numbers:
    """`sql` gives fractions for percentages. `largest` is the size of the largest bare number, where it tells."""

    sql: str
    unit: Unit
    largest: float = 0

    @property
    def in_doubt(self) -> bool:
        return self.unit in ("mixed", "percent or fraction")


def unit_of(column: NumberColumn, has_signs: bool, largest_bare: float) -> Unit:
    if column.says_percent:
        return "percent or fraction" if column.may_be_fractions and 0 < largest_bare <= 1 else "percent"
    if has_signs and largest_bare:
        return "plain" if column.stand_alone else "mixed"
    return "percent" if has_signs else "plain"


def read_numbers(
    rows: Rows,
    relation: str,
    columns: Sequence[NumberColumn],
    decimal: str | None,
    where: str,
    surveyed: Mapping[str, Spelling] | None = None,
) -> dict[str, Numbers]:
    """By cell. `decimal` is the user's setting, and `surveyed` spares a second survey of these cells."""
    spellings = surveyed or numbers.survey(rows, relation, [column.cell for column in columns])
    mark = numbers.decimal_mark({column.heading: spellings[column.cell] for column in columns}, decimal, where)
    return {column.cell: _read(rows, relation, column, spellings[column.cell], mark, where) for column in columns}


def _read(rows: Rows, relation: str, column: NumberColumn, spelling: Spelling, mark: str, where: str) -> Numbers:
    cell = identifier(column.cell)
    number = numbers.number(cell, mark if spelling.unusual else None)
    if spelling.bad:
        [(odd,)] = rows(f"SELECT min({cell}) FROM {relation} WHERE {number} IS NULL AND NOT {numbers.is_empty(cell)}")
        raise InputError(f"{where}: {column.heading} holds '{odd[:60]}', which is not a number. Correct it.")
    if not spelling.unusual and not column.says_percent:
        return Numbers(number, "plain")
    signed = f"contains({cell}, '%')"
    [(signs, largest)] = rows(f"""
        SELECT count(*) FILTER ({signed}), coalesce(max(abs({number})) FILTER (NOT {signed}), 0)
        FROM {relation} WHERE {number} <> 0
    """)
    scale = "100" if column.says_percent else f"CASE WHEN {signed} THEN 100 ELSE 1 END"
    return Numbers(f"{number} / {scale}", unit_of(column, signs > 0, largest), largest)


def refuse_doubt(column: NumberColumn, read: Numbers, where: str) -> None:
    if read.unit == "mixed":
        raise InputError(f"{where}: {column.heading} mixes percentages and plain numbers. Write them alike.")
    if read.unit == "percent or fraction":
        raise InputError(
            f"{where}: {column.heading} holds {read.largest:g} at most, so its cells may be percentages, or fractions"
            " formatted as percent. Add % to each value if 0.5 means 0.5%, or remove it from the headings if 0.5"
            " means 50%."
        )
