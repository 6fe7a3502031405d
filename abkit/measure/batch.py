"""The experiments that are measured together, and the means to ask about all of them in one query."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from abkit.config.settings import MAX_PHASES
from abkit.engine.base import Engine, Row
from abkit.engine.moments import Population, query_moments
from abkit.events.prepare import Log
from abkit.measure.variables import history, variables
from abkit.model.design import Design
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.model.summary import ALL, Covariate, Slice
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
    covariates: Mapping[str, Sequence[Covariate]] = field(default_factory=dict)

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

    def adjusters(self, metric: Metric, has_history: bool) -> list[str]:
        """What is known of a user before entry."""
        found = history(metric, self.log.per_user) if has_history or self.log.per_user else []
        for covariates in zip(*self.covariates.values(), strict=True):
            own = {name: covariate.sql for name, covariate in zip(self.covariates, covariates, strict=True)}
            found.append(covariates[0].sql if len({*own.values()}) == 1 else case("experiment", own, "0"))
        return found

    def cells(
        self,
        requests: Mapping[str, Sequence[str]],
        by: str = "''",
        part: Callable[[Any], Slice] = lambda _: ALL,
        relation: str = "user_facts",
    ) -> Cells:
        """The moments of each request in the slice that `part` makes of each level: of each phase, and pooled."""
        cells, population = no_cells(), replace(self.population(relation), group=f"arm * {MAX_PHASES} + entry_phase")
        for name, found in query_moments(self.engine, population, requests, by).items():
            for (group, level), moments in sorted(found.items(), key=lambda item: item[0][0]):
                arm, phase = divmod(group, MAX_PHASES)
                experiment, variant = self.arms[arm]
                if experiment in self.designs and level is not None:
                    self.add(cells, experiment, (name, part(level)._replace(phase=phase), variant), moments)
        return cells

    def add(self, cells: Cells, experiment: str, key: tuple[str, Slice, str], moments: Moments) -> None:
        """Add one phase's cell to the pooled one, and keep it too if there are several."""
        own, pooled = cells[experiment], (key[0], key[1]._replace(phase=None), key[2])
        own[pooled] = own[pooled] + moments if pooled in own else moments
        if self.designs[experiment].window.phases:
            own[key] = moments


def only(cells: Cells, metrics: Metrics) -> Cells:
    """The cells of each experiment's own metrics."""
    kept = no_cells()
    for experiment, own in cells.items():
        names = {metric.name for metric in metrics.get(experiment, ())}
        kept[experiment] = {key: moments for key, moments in own.items() if key[0] in names}
    return kept


def distinct(metrics: Metrics) -> list[Metric]:
    """Each metric once, whichever experiments have it."""
    return list({metric.name: metric for own in metrics.values() for metric in own}.values())


def has(metrics: Metrics, experiment: str, name: str) -> bool:
    return any(metric.name == name for metric in metrics.get(experiment, ()))
