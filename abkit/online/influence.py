"""Each user's pull on each metric: whether a few users carry it, and how two metrics' errors move together."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from abkit.online.measure import Measured
from abkit.online.trial import Trial
from abkit.quoting import case, literal
from abkit.result import ErrorCorrelation

# Correlations grow with the square of this, so only the first metrics get them.
MAX_CORRELATED = 12


@dataclass(frozen=True)
class Tail:
    """`top_share` is the part of a variant's variance that one user gives; `skew` is that of the variant's mean."""

    label: str
    variant: str
    top_share: float
    skew: float


def influence(trial: Trial, measured: Sequence[Measured]) -> tuple[list[Tail], list[ErrorCorrelation]]:
    usable = [m for m in measured if m.metric and all(arm.estimate and arm.value for arm in m.arms.values())]
    if not usable:
        return [], []
    pulls = []
    for m in usable:
        assert m.metric
        x, y = m.metric.variables()
        ratio = case("variant", {v: literal(arm.value) for v, arm in m.arms.items()}, "NULL")
        scale = case("variant", {v: literal(arm.totals.numerator) for v, arm in m.arms.items()}, "NULL")
        pulls.append(f"coalesce(({x} - {ratio} * {y}) / {scale}, 0)")
    pairs = list(itertools.combinations(range(min(len(usable), MAX_CORRELATED)), 2))
    columns = [f"sum(v{n} * v{n}), sum(v{n} * v{n} * v{n}), max(v{n} * v{n})" for n in range(len(usable))]
    columns += [f"sum(v{a} * v{b})" for a, b in pairs]
    sql = f"SELECT variant, {', '.join(columns)} FROM ({trial.population.values(pulls)}) AS pulls GROUP BY variant"
    sums = {row[0]: row[1:] for row in trial.engine.ordered_rows(sql)}

    tails = []
    for n, m in enumerate(usable):
        for variant, arm in m.arms.items():
            square, cube, top = sums[variant][3 * n : 3 * n + 3]
            if m.metric and not m.metric.binary and arm.estimate and arm.estimate.variance:
                tails.append(Tail(m.label, variant, top / square, cube / square**1.5))
    correlations = []
    for variant in trial.treatments:
        both = [a + b for a, b in zip(sums[trial.control], sums[variant], strict=True)]
        for (a, b), product in zip(pairs, both[3 * len(usable) :], strict=True):
            if min(both[3 * a], both[3 * b]) > 1e-24:
                value = round(product / math.sqrt(both[3 * a] * both[3 * b]), 4)
                correlations.append(ErrorCorrelation(variant, (usable[a].name, usable[b].name), value))
    return tails, correlations
