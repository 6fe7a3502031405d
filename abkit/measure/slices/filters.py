"""A question's filter, checked and parted into conditions on users and on rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from abkit.engine.base import Engine
from abkit.engine.expressions import all_of, filter_conditions, mentions, substituted
from abkit.errors import InputError
from abkit.measure.slices.column import TYPES, Column
from abkit.measure.slices.columns import Columns


@dataclass(frozen=True)
class Condition:
    """`written` is in the user's names, and `sql` in the engine's."""

    written: str
    sql: str
    columns: tuple[Column, ...]

    @property
    def of_users(self) -> bool:
        return all(column.of == "users" for column in self.columns)


def read_filter(where: str | None, columns: Columns) -> list[Condition]:
    conditions = []
    for written in filter_conditions(where) if where and where.strip() else ():
        named = {name.lower(): columns.named(name) for name in sorted(mentions(written).columns)}
        if not named:
            raise InputError(f"The filter {written} names no column. Write one such as platform = 'ios'.")
        if len({column.of == "users" for column in named.values()}) > 1:
            raise InputError(
                f"The filter {written} is about users and about what they were shown at once. Write a condition for"
                " each, and join the two with AND."
            )
        _try(columns.whole.batch.engine, written, named)
        sql = substituted(written, {name: column.sql for name, column in named.items()})
        conditions.append(Condition(written, f"CAST(({sql}) AS BOOLEAN)", tuple(named.values())))
    return conditions


def _try(engine: Engine, written: str, named: Mapping[str, Column]) -> None:
    """On no rows. This is also where an engine refuses the functions that it does not allow."""
    trial = substituted(written, {name: f"CAST(NULL AS {TYPES[column.kind]})" for name, column in named.items()})
    if fault := engine.refusal(written) or engine.fault(f"SELECT CAST(({trial}) AS BOOLEAN) WHERE false"):
        raise not_running(fault)


def not_running(cause: str) -> InputError:
    return InputError(f"The filter does not run ({cause[:300]}). Correct it.")


def joined(conditions: Sequence[Condition]) -> str:
    return " AND ".join(condition.sql for condition in conditions) or "true"


def as_written(conditions: Sequence[Condition]) -> str:
    return all_of([condition.written for condition in conditions])


def columns_in(conditions: Sequence[Condition]) -> list[Column]:
    return [column for condition in conditions for column in condition.columns]
