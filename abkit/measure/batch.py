"""The experiments that are measured together, and the means to ask about all of them in one query."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from abkit.config.settings import MAX_PHASES
from abkit.engine.base import Engine, Row
from abkit.engine.files import query_sql
from abkit.engine.moments import Population, query_moments
from abkit.engine.sums import DECIMAL_AMOUNTS
from abkit.events.prepare import Log
from abkit.metrics.variables import history, variables
from abkit.model.design import Design
from abkit.model.metric import Metric
from abkit.model.moments import Moments
from abkit.model.summary import ALL, Covariate, Leak, Slice
from abkit.quoting import case, identifier, literal, literals

# By experiment, then by metric, slice and variant.
Cells = dict[str, dict[tuple[str, Slice, str], Moments]]
# By experiment.
Metrics = Mapping[str, Sequence[Metric]]

ARM_AND_PHASE = f"arm * {MAX_PHASES} + entry_phase"


def no_cells() -> Cells:
    return defaultdict(dict)


@dataclass(frozen=True)
class Groups:
    """A way to split users. `level` is SQL over `user_facts` and what `join` adds. A null level counts nowhere."""

    level: str = "''"
    slice_of: Callable[[Any], Slice] = lambda _: ALL
    join: str = ""


EVERYONE = Groups()


@dataclass(frozen=True)
class Batch:
    """`has_history` tells whether any user has events before entry. Only users who meet `where` count.

    `predictions` has each metric's column in the table `cuped_predictions`, if there is one. For a slice, `facts`,
    `draws` and `days` name what stands in for the views of all users, and only events that meet `during` count.
    """

    engine: Engine
    log: Log
    designs: Mapping[str, Design]
    arms: Mapping[int, tuple[str, str]]
    covariates: Mapping[str, Sequence[Covariate]] = field(default_factory=dict)
    has_history: bool = False
    leaks: Mapping[str, Sequence[Leak]] = field(default_factory=dict)
    predictions: Mapping[str, str] = field(default_factory=dict)
    where: str = "true"
    facts: str = "user_facts"
    draws: str = "user_draws"
    days: str = "user_days"
    during: str = "true"
    # The query behind each scratch table that several questions may share.
    made: dict[str, str] = field(default_factory=dict)
    # The largest value of each amount that has been asked about.
    largest: dict[str, float] = field(default_factory=dict)

    @property
    def users(self) -> str:
        """The rows of `user_facts` that count."""
        users = f"{self.facts} JOIN cuped_predictions USING (participant)" if self.predictions else self.facts
        return f"(SELECT * FROM {users} WHERE {self.where}) AS user_facts"

    @property
    def clustered(self) -> bool:
        return "unit" in self.log.stored

    def sql(self, file: str, **values: object) -> str:
        """A query of sql/, over this batch's users."""
        return query_sql(file, user_facts=self.facts, user_draws=self.draws, user_days=self.days, **values)

    def make(self, name: str, sql: str) -> None:
        if self.made.get(name) != sql:
            self.engine.scratch_table(name, sql)
            self.made[name] = sql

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

    def population(self, relation: str) -> Population:
        return Population(relation, self.clustered, "arm")

    def variables(self, metrics: Metrics, adjusted: bool = False) -> dict[str, list[str]]:
        """SQL for each ratio's numerator and denominator and, if it is `adjusted`, for its covariates."""
        return {
            metric.name: variables(metric, self.adjusters(metric) if adjusted else (), self._caps(metrics, metric))
            for metric in distinct(metrics)
            if metric.is_ratio
        }

    def in_floats(self, metrics: Metrics) -> set[str]:
        """The metrics whose products are summed as floats: whole numbers, and amounts that no decimal would hold."""
        amounts = self.variables(metrics)
        fractions = {m.name: amounts[m.name] for m in distinct(metrics) if not all(term.is_whole for term in m.terms)}
        if unknown := [sql for sql in dict.fromkeys(chain(*fractions.values())) if sql not in self.largest]:
            sizes = ", ".join(f"coalesce(max(abs(CAST({sql} AS DOUBLE))), 0)" for sql in unknown)
            self.largest.update(zip(unknown, self.engine.rows(f"SELECT {sizes} FROM {self.users}")[0], strict=True))
        low, high = DECIMAL_AMOUNTS
        fitting = {
            name for name in fractions if all(low <= (self.largest[sql] or 1) <= high for sql in fractions[name])
        }
        return amounts.keys() - fitting

    def _caps(self, metrics: Metrics, metric: Metric) -> list[str]:
        """Each experiment winsorises at its own users' quantiles."""
        caps = {name: same.caps for name in metrics for same in metrics[name] if same.name == metric.name and same.caps}
        sides = range(len(metric.terms) if caps else 0)
        return [self.by_arm({name: caps[name][side] for name in caps}) for side in sides]

    def adjusters(self, metric: Metric) -> list[str]:
        """What is known of a user at entry: their past in the metric, its prediction, and the covariates."""
        has_past = self.has_history or self.log.per_user
        past = history(metric, self.log.per_user, partial(self.past, for_itself=True)) if has_past else []
        prediction = [self.predictions[metric.name]] if self.predictions else []
        return [*past, *prediction, *self.covariate_sql]

    def past(self, column: str, for_itself: bool = False) -> str:
        """SQL for a column about the time before entry. It is empty in the experiments whose outcomes it gives away.

        A log's pasts come from the same rows, so one that leaks takes the rest along.
        """

        def rules_out(leak: Leak) -> bool:
            return not self.log.per_user or (leak.column == column and (leak.to_itself or not for_itself))

        leaking = [name for name, leaks in self.leaks.items() if any(map(rules_out, leaks))]
        sql = identifier(column)
        return f"CASE WHEN experiment NOT IN ({literals(leaking)}) THEN {sql} END" if leaking else sql

    @property
    def covariate_sql(self) -> list[str]:
        listed = []
        for covariates in zip(*self.covariates.values(), strict=True):
            by_name = {name: covariate.sql for name, covariate in zip(self.covariates, covariates, strict=True)}
            is_shared = len({*by_name.values()}) == 1
            listed.append(covariates[0].sql if is_shared else case("experiment", by_name, "0"))
        return listed

    def cells(self, requests: Mapping[str, Sequence[str]], by: Groups = EVERYONE, relation: str = "") -> Cells:
        """The moments of each request's variables in each group: of each phase, and pooled.

        `relation` has a row for each user and group, if `user_facts` does not.
        """
        cells = no_cells()
        population = Population(f"{relation or self.users} {by.join}", self.clustered, ARM_AND_PHASE)
        for name, by_group in query_moments(self.engine, population, requests, by.level).items():
            for (group, level), moments in sorted(by_group.items(), key=lambda item: item[0][0]):
                arm, phase = divmod(group, MAX_PHASES)
                experiment, variant = self.arms[arm]
                if experiment in self.designs and level is not None:
                    self.add(cells, experiment, (name, by.slice_of(level)._replace(phase=phase), variant), moments)
        return cells

    def add(self, cells: Cells, experiment: str, key: tuple[str, Slice, str], moments: Moments) -> None:
        """Add one phase's cell to the pooled one, and keep it too if there are several."""
        metric, part, variant = key
        held, pooled = cells[experiment], (metric, part._replace(phase=None), variant)
        held[pooled] = held[pooled] + moments if pooled in held else moments
        if self.designs[experiment].window.phases:
            held[key] = moments


def only(cells: Cells, metrics: Metrics) -> Cells:
    """The cells of each experiment's own metrics."""
    kept = no_cells()
    for experiment in cells:
        names = {metric.name for metric in metrics.get(experiment, ())}
        kept[experiment] = {key: moments for key, moments in cells[experiment].items() if key[0] in names}
    return kept


def merged(*parts: Cells) -> Cells:
    cells = no_cells()
    for part in parts:
        for experiment in part:
            cells[experiment] |= part[experiment]
    return cells


def distinct(metrics: Metrics) -> list[Metric]:
    """Each metric once, whichever experiments have it."""
    return list({metric.name: metric for listed in metrics.values() for metric in listed}.values())
