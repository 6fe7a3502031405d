"""Ask the engine for moments. Requests are merged, so that one query serves every metric."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from abkit.engine.base import Engine
from abkit.model.moments import Moments

Key = TypeVar("Key", bound=Hashable)
Cell = tuple[Any, Any]


@dataclass(frozen=True)
class Population:
    """`relation` has a row per user, with the column `group` and `unit_id`. If `clustered`, units are summed first."""

    relation: str
    clustered: bool = False
    group: str = "variant"

    def values(self, expressions: Sequence[str], by: str = "''") -> str:
        """A query with a row per unit: its group as variant, level, and each expression as v0, v1 ..."""
        cast = [f"CAST({expression} AS DOUBLE)" for expression in expressions]
        listed = ", ".join(f"{f'sum({sql})' if self.clustered else sql} AS v{n}" for n, sql in enumerate(cast))
        grouping = " GROUP BY 1, 2, unit_id" if self.clustered else ""
        return f"SELECT {self.group} AS variant, {by} AS level, {listed} FROM {self.relation}{grouping}"


def query_moments(
    engine: Engine, population: Population, requests: Mapping[Key, Sequence[str]], by: str = "''"
) -> dict[Key, dict[Cell, Moments]]:
    """The moments of each request's variables, by variant and level. A unit whose variables are null is left out."""
    by_request: dict[Key, dict[Cell, Moments]] = defaultdict(dict)
    if not requests:
        return by_request
    expressions = list(dict.fromkeys(itertools.chain(*requests.values())))
    place = {expression: n for n, expression in enumerate(expressions)}
    wanted: dict[str, int] = {}

    def ask(aggregate: str) -> int:
        return wanted.setdefault(aggregate, len(wanted))

    def covariance(a: str, b: str) -> int:
        if "1" in (a, b) and not population.clustered:
            return ask("0")
        return ask("covar_samp(v{}, v{})".format(*sorted((place[a], place[b]))))

    layouts = {
        key: (
            ask(f"count(v{place[variables[0]]})"),
            ask(f"count(nullif(v{place[variables[1]]}, 0))"),
            [ask(f"fsum(v{place[variable]})") for variable in variables],
            [[covariance(a, b) for b in variables] for a in variables],
        )
        for key, variables in requests.items()
    }
    sql = (
        f"SELECT variant, level, {', '.join(wanted)} FROM ({population.values(expressions, by)}) AS units GROUP BY 1, 2"
    )
    for variant, level, *row in engine.ordered_rows(sql):
        values = np.array([value or 0 for value in row], dtype=float)
        for key, (n, contributors, sums, covariances) in layouts.items():
            if values[n]:
                moments = Moments(int(values[n]), int(values[contributors]), values[sums], values[covariances])
                by_request[key][variant, level] = moments
    return by_request
