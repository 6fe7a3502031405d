"""Plain moments from sums of products, which come out the same on any number of threads."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from abkit.engine.sums import decimal
from abkit.measure.batch import Batch
from abkit.model.moments import Moments


class Sides(NamedTuple):
    """The columns of a numerator and a denominator. Unless they are `in_floats`, sums are taken as decimals."""

    x: str
    y: str
    in_floats: bool


class Sums(NamedTuple):
    """Over units: of a numerator x and a denominator y, of their products, the units with a y, and all of them."""

    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0
    contributors: float = 0.0
    units: float = 0.0

    @property
    def moments(self) -> Moments:
        products = np.array([[self.xx, self.xy], [self.xy, self.yy]])
        return Moments.from_products(int(self.units), int(self.contributors), np.array([self.x, self.y]), products)


def level_sums(
    batch: Batch, relation: str, sides: Mapping[str, Sides]
) -> dict[str, dict[tuple[str, str, int, int], Sums]]:
    """By experiment, then by metric, variant, phase and level. The relation has a row for each unit and level."""
    aggregates: dict[str, int] = {}
    places = {}
    for metric, (x, y, in_floats) in sides.items():
        products = [f"CAST({a} AS DOUBLE) * CAST({b} AS DOUBLE)" for a, b in ((x, x), (x, y), (y, y))]
        added = [x, y, *products] if in_floats else [decimal(f"nullif({sql}, 0)") for sql in (x, y, *products)]
        wanted = [*(f"sum({sql})" for sql in added), f"count(nullif({y}, 0))", "count(*)"]
        places[metric] = [aggregates.setdefault(sql, len(aggregates)) for sql in wanted]
    sums: dict[str, dict[tuple[str, str, int, int], Sums]] = defaultdict(dict)
    query = f"SELECT arm, entry_phase, level, {', '.join(aggregates)} FROM {relation} GROUP BY 1, 2, 3"
    for name, variant, (phase, level, *row) in batch.rows(query):
        for metric, numbers in places.items():
            sums[name][metric, variant, phase, level] = Sums(*(float(row[n] or 0) for n in numbers))
    return sums
