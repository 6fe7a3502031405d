"""Past experiments' lifts, from whichever source."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from numpy.typing import NDArray

from abkit.errors import InputError, listing, suggestion
from abkit.model.labels import label_of
from abkit.names import key
from abkit.results.analysis import Experiment, Good
from abkit.schema.directions import offline_direction, online_direction, stated_direction
from abkit.stats.compare import critical_value

ALPHA = 0.05
Arm = tuple[str, str]


def experiment_numbers(arms: Sequence[Arm]) -> NDArray[np.int64]:
    """For each variant its experiment, numbered from 0."""
    return np.unique([name for name, _ in arms], return_inverse=True)[1]


@dataclass(frozen=True)
class Lift:
    """`significant` is the experiment's own finding, where it has one. That allows for reruns and for its variants.

    `users` are those of the control and of the variant, and `base` is the control's value. `shared` is the control's
    share of the variance, where the users do not give it.
    """

    value: float
    error: float | None
    significant: bool | None = None
    users: tuple[int, int] | None = None
    base: float | None = None
    shared: float | None = None

    @property
    def control_share(self) -> float:
        """Of the variance. With nothing to go by, the two are taken to be of one size."""
        if self.shared is not None:
            return self.shared
        return self.users[1] / sum(self.users) if self.users else 0.5

    @property
    def interval(self) -> tuple[float, float] | None:
        reach = critical_value(ALPHA, math.inf) * (self.error or 0)
        return (self.value - reach, self.value + reach) if reach else None

    @property
    def is_clear(self) -> bool:
        if self.significant is not None:
            return self.significant
        return abs(self.value) > critical_value(ALPHA, math.inf) * (self.error or math.inf)


@dataclass
class History:
    """Lifts by kind ("offline" or "online"), metric, and (experiment, variant). Names of metrics are in lower case."""

    stated: Mapping[str, Good]
    lifts: dict[str, dict[str, dict[Arm, Lift]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(dict)))
    error_correlations: dict[tuple[Arm, frozenset[str]], float] = field(default_factory=dict)
    stored: dict[tuple[str, str], Good] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The experiments that come from a result or from totals, valid or not.
    results: Mapping[str, Experiment] = field(default_factory=dict)
    # Whether a variant was shipped: by a recorded decision, by a sheet, and if the team had followed its verdict.
    decided: dict[Arm, bool] = field(default_factory=dict)
    marked: dict[Arm, bool] = field(default_factory=dict)
    advised: dict[Arm, bool] = field(default_factory=dict)
    # The experiments that are no launch unless someone says so: those still running, and holdouts.
    no_launch: set[str] = field(default_factory=set)
    # The experiments whose lifts are against an arm that may be no control.
    no_control: set[str] = field(default_factory=set)
    # Where they are known: each experiment's first day, row, days and primary.
    begun: dict[str, float] = field(default_factory=dict)
    listed: dict[str, int] = field(default_factory=dict)
    days: dict[str, int] = field(default_factory=dict)
    primaries: Counter[str] = field(default_factory=Counter)

    def add(
        self,
        kind: str,
        metric: str,
        arm: Arm,
        values: tuple[float, float],
        error: float | None,
        significant: bool | None = None,
        users: tuple[int, int] | None = None,
    ) -> bool:
        control, value = values
        if control > 0:
            self.lifts[kind][metric.lower()][arm] = Lift(
                value / control - 1, error / control if error else None, significant, users, control
            )
        return control > 0

    def outliers(self, metric: str) -> list[Arm]:
        """Online lifts so far from all the others that they may be mistakes."""
        lifts = self.lifts["online"][metric]
        middle = median(lift.value for lift in lifts.values())
        distances = {arm: abs(lift.value - middle) for arm, lift in lifts.items()}
        usual = median(distances.values())
        if not usual or len(lifts) < 8:
            return []
        return [arm for arm, lift in lifts.items() if distances[arm] > 15 * max(usual, (lift.error or 0) / 2)]

    def outlier_notes(self) -> list[str]:
        notes = []
        for metric, lifts in self.lifts["online"].items():
            if lifts and (far := self.outliers(metric)):
                named = listing((f"{name} ({lifts[name, variant].value:+.0%})" for name, variant in far), 4)
                notes.append(
                    f"Far from all other lifts in {label_of(metric)}: {named}."
                    " Such a lift can decide a sum or a correlation, so check it."
                )
        return notes

    def primary(self, wanted: str | None) -> str:
        """The online metric that the settings name, or that decided most often, or else CTR or the commonest."""
        online = self.lifts["online"]
        if not wanted:
            return max(sorted(online), key=lambda name: (self.primaries[name], name == "ctr", len(online[name])))
        if not (metric := self.named("online", wanted)):
            raise InputError(f"The history has no online metric {wanted}. {suggestion(wanted, online)}")
        return metric

    def named(self, kind: str, metric: str) -> str | None:
        """A sheet's `Revenue per user` is a result's revenue_per_user."""
        return next((name for name in self.lifts[kind] if key(name) == key(metric)), None)

    def online_lifts(self, metric: str) -> dict[Arm, Lift]:
        """Under any spelling of its name. Empty if the history lacks it."""
        return self.lifts["online"].get(self.named("online", metric) or "", {})

    def error_correlation(
        self, kind: str, arm: Arm, predictor: str, online: str, assumed: float | None
    ) -> float | None:
        """Only two online metrics have a stored one."""
        stored = self.error_correlations if kind == "online" else {}
        return stored.get((arm, frozenset((predictor, online))), assumed)

    def sign(self, kind: str, metric: str) -> int:
        """1 if more is better, -1 if less is, and else 0."""
        usual = offline_direction(metric) if kind == "offline" else online_direction(metric)
        good = stated_direction(metric, self.stated) or self.stored.get((kind, metric)) or usual
        return {"up": 1, "down": -1, "neither": 0}[good]
