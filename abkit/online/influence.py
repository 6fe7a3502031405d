"""Each user's pull on each metric: whether a few users carry it, and how two metrics' errors move together."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from abkit.online.measure import Measured
from abkit.online.trial import Trial
from abkit.quoting import case, literal
from abkit.results.analysis import ErrorCorrelation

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
    # The correlations are those of the readings, so they take out of each pull what CUPED does.
    adjusted = [_adjusted(trial, m, pull) for m, pull in zip(usable[:MAX_CORRELATED], pulls, strict=False)]
    pairs = list(itertools.combinations_with_replacement(range(len(adjusted)), 2))
    columns = [f"sum(v{n} * v{n}), sum(v{n} * v{n} * v{n}), max(v{n} * v{n})" for n in range(len(usable))]
    columns += [f"sum(v{len(usable) + a} * v{len(usable) + b})" for a, b in pairs]
    pulls += adjusted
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
        products = dict(zip(pairs, both[3 * len(usable) :], strict=True))
        for (a, b), product in products.items():
            if a < b and min(products[a, a], products[b, b]) > 1e-24:
                value = round(product / math.sqrt(products[a, a] * products[b, b]), 4)
                correlations.append(ErrorCorrelation(variant, (usable[a].name, usable[b].name), value))
    return tails, correlations


def _adjusted(trial: Trial, measured: Measured, pull: str) -> str:
    moments = {variant: arm.moments for variant, arm in measured.arms.items() if arm.moments}
    # A cluster's covariates cannot be centred user by user, so its plain pull stands in.
    if measured.slopes is None or not measured.metric or trial.population.clustered:
        return pull
    covariates = measured.metric.variables(measured.metric.covariates(trial.log.per_user))[2:]
    explained = " + ".join(f"{literal(float(s))} * {sql}" for s, sql in zip(measured.slopes, covariates, strict=True))
    centre = case("variant", {v: literal(float(measured.slopes @ m.means[2:])) for v, m in moments.items()}, "NULL")
    scale = case("variant", {v: literal(m.n * (m.ratio or 1.0)) for v, m in moments.items()}, "NULL")
    return f"{pull} - coalesce(({explained} - {centre}) / {scale}, 0)"
