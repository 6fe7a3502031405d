"""The levels of a column: its values, or bands of them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from abkit.clock import day_name
from abkit.engine.base import Engine
from abkit.engine.expressions import column_sql
from abkit.measure.bands import Bands, banded, quartiles
from abkit.measure.levels import OTHER, POSITIONS
from abkit.measure.segments import MAX_UNBANDED
from abkit.measure.slices.column import Column
from abkit.model.summary import NO_VALUE
from abkit.names import natural_order
from abkit.quoting import literal
from abkit.schema import traits

MAX_LEVELS = 40


@dataclass(frozen=True)
class Grouping:
    """`code` is SQL for a level's place among the `labels`. Each level has the filter that selects it."""

    column: Column
    labels: tuple[str, ...]
    conditions: tuple[str, ...]
    code: str


def grouping_of(engine: Engine, column: Column, relation: str, weight: str = "count(*)") -> Grouping:
    """By the values in a relation. Of too many words, the commonest by `weight` are kept."""
    value = column.sql
    if column.kind == "date":
        value = f"datediff('day', DATE '1970-01-01', CAST({column.sql} AS DATE))"
    if column.bands:
        return _in_bands(column, value, column.bands)
    query = f"SELECT {value} FROM {relation} WHERE {value} IS NOT NULL GROUP BY 1 ORDER BY {weight} DESC, 1"
    values = [row[0] for row in engine.rows(f"{query} LIMIT {MAX_LEVELS + 1}")]
    is_measure = column.kind in ("integer", "number") and not traits.is_id(column.name)
    if column.name == "position" and len(values) > MAX_LEVELS:
        return _in_bands(column, value, POSITIONS)
    if column.name != "position" and is_measure and len(values) > MAX_UNBANDED:
        return _in_bands(column, value, quartiles(engine, f"CAST({value} AS DOUBLE)", relation))
    if column.kind == "date" and len(values) > MAX_LEVELS:
        return _in_bands(column, value, _quarters(engine, value, relation))
    return _by_value(column, value, values)


def _quarters(engine: Engine, day: str, relation: str) -> Bands:
    cuts = ", ".join(f"quantile_cont({day}, {share})" for share in (0.25, 0.5, 0.75))
    [quantiles] = engine.rows(f"SELECT {cuts} FROM {relation}")
    edges = sorted({int(cut) + 1 for cut in quantiles})
    middle = [f"{day_name(first)} to {day_name(end - 1)}" for first, end in itertools.pairwise(edges)]
    return edges, (f"before {day_name(edges[0])}", *middle, f"from {day_name(edges[-1])}")


def _label(column: Column, value: Any) -> str:
    if column.kind == "date":
        return day_name(int(value))
    if column.kind == "boolean":
        return str(bool(value)).lower()
    return str(value) if column.kind == "text" else str(value).removesuffix(".0")


def _written(column: Column, value: Any) -> str:
    label = _label(column, value)
    return literal(label) if column.kind in ("text", "date") else label


def _in_bands(column: Column, value: str, bands: Bands) -> Grouping:
    edges, labels = bands
    name = column_sql(column.name)
    above = ["", *(f"{name} >= {_written(column, edge)}" for edge in edges)]
    below = [*(f"{name} < {_written(column, edge)}" for edge in edges), ""]
    conditions = [" AND ".join(filter(None, ends)) or f"{name} IS NOT NULL" for ends in zip(above, below, strict=True)]
    code = banded(value, edges, range(len(labels)), len(labels))
    return Grouping(column, (*labels, NO_VALUE), (*conditions, f"{name} IS NULL"), code)


def _by_value(column: Column, value: str, commonest: Sequence[Any]) -> Grouping:
    has_others = len(commonest) > MAX_LEVELS
    kept = commonest[: MAX_LEVELS - 1] if has_others else commonest
    kept = sorted(kept, key=natural_order) if column.kind == "text" else sorted(kept)
    name = column_sql(column.name)
    compared = f"CAST({name} AS DATE)" if column.kind == "date" and column.name != "entry_date" else name
    written = [_written(column, one) for one in kept]
    labels = [_label(column, one) for one in kept]
    conditions = [f"{compared} = {one}" for one in written]
    if has_others:
        labels.append(OTHER)
        conditions.append(f"{compared} NOT IN ({', '.join(written)})")
    whens = "".join(f" WHEN {value} = {literal(one)} THEN {place}" for place, one in enumerate(kept))
    code = f"CASE WHEN {value} IS NULL THEN {len(labels)}{whens} ELSE {len(kept)} END"
    return Grouping(column, (*labels, NO_VALUE), (*conditions, f"{name} IS NULL"), code)


def crossed_code(groupings: Sequence[Grouping], codes: Sequence[str]) -> str:
    """SQL for one number that stands for a level of each grouping, given SQL for each one's code."""
    sql = "0"
    for grouping, code in zip(groupings, codes, strict=True):
        sql = f"({sql}) * {len(grouping.labels)} + {code}"
    return f"CAST({sql} AS INTEGER)"


def levels_at(groupings: Sequence[Grouping], crossed: int) -> dict[str, int]:
    """Each column's code in such a number."""
    codes = {}
    for grouping in reversed(groupings):
        crossed, codes[grouping.column.name] = divmod(crossed, len(grouping.labels))
    return codes
