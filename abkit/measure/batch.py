"""The experiments that are measured together, and the means to ask about all of them in one query."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from abkit.engine.base import Engine, Row
from abkit.engine.moments import Population, query_moments
from abkit.logs.prepare import Log
from abkit.measure.variables import variables
from abkit.model.design import Design
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.model.summary import Slice
from abkit.quoting import case, literal

# By experiment, then by metric, slice and variant.
Cells = dict[str, dict[tuple[str, Slice, str], Moments]]
# By experiment.
Metrics = Mapping[str, Sequence[Metric]]


def no_cells() -> Cells:
    return defaultdict(dict)


@dataclass(frozen=True)
class Batch:
    engine: Engine
    log: Log
    designs: Mapping[str, Design]
    arms: Mapping[int, tuple[str, str]]

    def rows(self, sql: str) -> Iterator[tuple[str, str, Row]]:
        """The experiment, variant and other cells of each row of a query whose first column is the arm."""
        for arm, *cells in self.engine.rows(sql):
            if self.arms[arm][0] in self.designs:
                yield *self.arms[arm], tuple(cells)

    def by_arm(self, values: Mapping[str, float]) -> str:
        """SQL for a value that depends on the experiment."""
        if len(self.designs) == 1 and len({name for name, _ in self.arms.values()}) == 1:
            return literal(next(iter(values.values()), None))
        return case(
            "arm", {arm: literal(values[name]) for arm, (name, _) in self.arms.items() if name in values}, "NULL"
        )

    def population(self, relation: str = "user_facts") -> Population:
        return Population(relation, "unit" in self.log.stored, "arm")

    def variables(self, metrics: Metrics, name: str, others: Sequence[str] = ()) -> list[str]:
        """A metric's variables, with each experiment's own winsorising caps."""
        own = {experiment: metric for experiment in metrics for metric in metrics[experiment] if metric.name == name}
        capped = {experiment: metric.caps for experiment, metric in own.items() if metric.caps}
        metric = next(iter(own.values()))
        caps = [self.by_arm({e: caps[n] for e, caps in capped.items()}) for n in range(len(metric.terms)) if capped]
        return variables(metric, others, caps)

    def moments(
        self, requests: Mapping[str, Sequence[str]], by: str = "''", relation: str = "user_facts"
    ) -> Iterator[tuple[str, str, Any, str, Moments]]:
        """The experiment, request, level, variant and moments of each cell."""
        for name, cells in query_moments(self.engine, self.population(relation), requests, by).items():
            for (arm, level), moments in cells.items():
                experiment, variant = self.arms[arm]
                if experiment in self.designs:
                    yield experiment, name, level, variant, moments


def distinct(metrics: Metrics) -> list[Metric]:
    """Each metric once, whichever experiments have it."""
    return list({metric.name: metric for own in metrics.values() for metric in own}.values())


def has(metrics: Metrics, experiment: str, name: str) -> bool:
    return any(metric.name == name for metric in metrics.get(experiment, ()))
