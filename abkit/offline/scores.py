"""Turn per-user scores into each model's value, and paired comparisons with the control."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from abkit.engine.duck import DuckEngine
from abkit.engine.moments import Population, query_moments
from abkit.model.moments import Estimate, Moments
from abkit.quoting import literal
from abkit.results.analysis import Good, OfflineRow, OfflineValue
from abkit.schema.directions import offline_direction, stated_direction
from abkit.stats.compare import floored, interval, paired

# The metrics that can be negative.
SIGNED = ("mcc", "pearson", "spearman", "kendall", "trust_score")
# Two values that differ by less than this share are one, summed in another order.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Score:
    """SQL over a table with a row per variant and user. {t} prefixes its columns. A null leaves the user out."""

    numerator: str
    denominator: str = "1"
    nullable: bool = False
    root: bool = False

    def variables(self, *prefixes: str) -> list[str]:
        sides = [side.format(t=prefix) for prefix in prefixes for side in (self.numerator, self.denominator)]
        known = " AND ".join(f"({side}) IS NOT NULL" for side in sides[::2])
        return [f"CASE WHEN {known} THEN {side} END" for side in sides] if self.nullable else sides


@dataclass
class Scoreboard:
    engine: DuckEngine
    control: str
    alpha: float
    good: Mapping[str, Good]
    by_request: bool = False
    values: list[OfflineValue] = field(default_factory=list)
    comparisons: list[OfflineRow] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add_value(self, name: str, variant: str, estimate: Estimate, users: int | None) -> None:
        bounds = interval(estimate, self.alpha) if estimate.df and estimate.variance else None
        self.values.append(OfflineValue(name, variant, estimate.value, bounds, users))

    def add_comparison(self, name: str, variant: str, control: Estimate, other: Estimate, variance: float) -> None:
        """`variance` is that of the difference."""
        if max(abs(other.value - control.value), math.sqrt(max(variance, 0))) < ROUNDING * abs(control.value):
            other, variance = control, 0.0
        tested = paired(control, other, variance, self.alpha)
        test = asdict(tested if name.startswith(SIGNED) else floored(tested))
        good = stated_direction(name, self.good) or offline_direction(name)
        row: dict[str, Any] = {"control_value": control.value, "value": other.value, "good": good}
        self.comparisons.append(OfflineRow(name=name, variant=variant, **row, **test))

    def add_scores(self, query: str, scores: Mapping[str, Score]) -> None:
        """Score the rows of `query`, which has variant and user_id. Comparisons use the users that both models have."""
        self._add(f"SELECT * RENAME (user_id AS list_id), user_id AS unit_id FROM ({query})", scores, False)

    def add_list_scores(self, query: str, scores: Mapping[str, Score]) -> None:
        """As `add_scores`, for rows with a list_id. Each list counts once, and intervals are by user."""
        rows = f"SELECT *, list_id AS unit_id FROM ({query})"
        if self.by_request:
            owners = "LEFT JOIN list_users USING (list_id)"
            rows = f"SELECT lists.*, coalesce(user_id, list_id) AS unit_id FROM ({query}) AS lists {owners}"
        self._add(rows, scores, self.by_request)

    def _add(self, rows: str, scores: Mapping[str, Score], clustered: bool) -> None:
        self.engine.table("list_scores", f"{rows} ORDER BY list_id, variant")
        requests = {name: score.variables("") for name, score in scores.items()}
        by_model = query_moments(self.engine, Population("list_scores", clustered), requests)
        for name, score in scores.items():
            for (variant, _), moments in sorted(by_model[name].items()):
                if moments.ratio is not None:
                    self.add_value(name, variant, _estimate(moments, 0, score), moments.n)
        if all(variant == self.control for cells in by_model.values() for variant, _ in cells):
            return
        requests = {name: score.variables("control_", "") for name, score in scores.items()}
        pairs = query_moments(self.engine, Population(self.beside_control(), clustered), requests)
        for name, score in scores.items():
            for (variant, _), moments in sorted(pairs[name].items()):
                self._compare(name, variant, moments, score)

    def beside_control(self) -> str:
        """The rows that were last scored, each with the control's for the same list, whose columns begin control_."""
        keys = ("variant", "list_id", "unit_id")
        columns = [name for name, *_ in self.engine.rows("DESCRIBE list_scores") if name not in keys]
        control = f"SELECT list_id, {', '.join(f'{column} AS control_{column}' for column in columns)} FROM list_scores"
        return (
            f"(FROM list_scores WHERE variant <> {literal(self.control)}) AS other"
            f" JOIN ({control} WHERE variant = {literal(self.control)}) AS control USING (list_id)"
        )

    def _compare(self, name: str, variant: str, moments: Moments, score: Score) -> None:
        """The `moments` are of the control's numerator and denominator, then the variant's."""
        if moments.sums[1] and moments.sums[3]:
            control, other = (_estimate(moments, side, score) for side in (0, 2))
            slopes = [moments.gradient(side) * _slope(moments, side, score) for side in (0, 2)]
            self.add_comparison(name, variant, control, other, moments.variance_of(slopes[1] - slopes[0]))


def _slope(moments: Moments, side: int, score: Score) -> float:
    ratio = moments.sums[side] / moments.sums[side + 1]
    return 0.5 / math.sqrt(ratio) if score.root and ratio else 1.0


def _estimate(moments: Moments, side: int, score: Score) -> Estimate:
    finish: Callable[[float], float] = math.sqrt if score.root else float
    variance = moments.variance_of(moments.gradient(side) * _slope(moments, side, score))
    return Estimate(finish(moments.sums[side] / moments.sums[side + 1]), variance, moments.n - 1)
