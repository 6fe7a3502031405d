"""Each unit's residual in each metric: whether a few carry it, and how two metrics' errors move together."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from abkit.engine.files import query_sql
from abkit.engine.weights import weights_query
from abkit.measure.batch import Batch, Cells, Metrics
from abkit.model.design import Design
from abkit.model.moments import Moments
from abkit.model.summary import ALL, Tail
from abkit.stats.cuped import cuped
from abkit.stats.ratio import ratio_estimate

# Products grow with the square of this, so only the first metrics get them.
MAX_CORRELATED = 12


@dataclass(frozen=True)
class Residuals:
    tails: list[Tail] = field(default_factory=list)
    products: dict[str, dict[tuple[str, str], float]] = field(default_factory=dict)


def _fits(design: Design, moments: list[Moments]) -> list[list[float]]:
    """For each variant: the weights of x and y in a unit's residual, then a constant and the weights of the covariates
    in the part of it that CUPED explains. Both are shares of the metric's value."""
    fit = cuped(moments) if design.statistics.cuped else None
    weights = []
    for arm in moments:
        x, y = arm.sums[:2]
        slopes = fit[1] * y / (arm.n * x) if fit else 0 * arm.sums[2:]
        weights.append([float(value) for value in (1 / x, -1 / y, -slopes @ arm.means[2:], *slopes)])
    return weights


def measure_residuals(batch: Batch, ranked: Metrics, cells: Cells) -> dict[str, Residuals]:
    """`ranked` has each experiment's ratio metrics, the deciding ones first."""
    fits: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(dict)
    usable: dict[str, list[str]] = defaultdict(list)
    for name, design in batch.designs.items():
        for metric in ranked[name]:
            moments = [cell for v in design.variants if (cell := cells[name].get((metric.name, ALL, v)))]
            if len(moments) == len(design.variants) and all(ratio_estimate(cell) and cell.ratio for cell in moments):
                usable[name].append(metric.name)
                for variant, weights in zip(design.variants, _fits(design, moments), strict=True):
                    fits[name, variant][metric.name] = weights
    sizes = {name: len(weights) for by_metric in fits.values() for name, weights in by_metric.items()}
    pairs = {
        name: list(itertools.combinations_with_replacement(names[:MAX_CORRELATED], 2)) for name, names in usable.items()
    }
    products = sorted({tuple(sorted(pair)) for of_experiment in pairs.values() for pair in of_experiment})
    residuals: dict[str, Residuals] = defaultdict(Residuals)
    for arm, *row in batch.engine.ordered_rows(_query(batch, ranked, fits, sizes, products)) if fits else ():
        name, variant = batch.arms[arm]
        powers = {metric: row[3 * n : 3 * n + 3] for n, metric in enumerate(sizes)}
        sums = dict(zip(products, row[3 * len(sizes) :], strict=True))
        residuals[name].products[variant] = {pair: sums[tuple(sorted(pair))] for pair in pairs[name]}
        for metric in (metric for metric in ranked[name] if metric.name in usable[name] and not metric.binary):
            square, cube, top = powers[metric.name]
            estimate = ratio_estimate(cells[name][metric.name, ALL, variant])
            if estimate and estimate.variance:
                residuals[name].tails.append(Tail(metric.name, variant, round(top / square, 12), cube / square**1.5))
    return residuals


def _query(
    batch: Batch,
    ranked: Metrics,
    fits: dict[tuple[str, str], dict[str, list[float]]],
    sizes: dict[str, int],
    products: list[tuple[str, ...]],
) -> str:
    number = {name: n for n, name in enumerate(sizes)}
    variables = batch.variables(ranked, adjusted=True)
    of_metric = {name: variables[name] for name in sizes}
    place = {sql: f"v{n}" for n, sql in enumerate(dict.fromkeys(itertools.chain(*of_metric.values())))}
    plain = []
    for name, n in number.items():
        x, y, *past = (place[sql] for sql in of_metric[name])
        explained = " + ".join([f"w{n}_2", *(f"w{n}_{k} * {value}" for k, value in enumerate(past, 3))])
        plain += [f"coalesce(w{n}_0 * {x} + w{n}_1 * {y}, 0) AS r{n}", f"coalesce({explained}, 0) AS e{n}"]
    names = [f"w{number[name]}_{k}" for name, size in sizes.items() for k in range(size)]
    weights: dict[tuple[int, ...], list[float]] = {
        (arm,): [weight for name, size in sizes.items() for weight in fits[key].get(name, [0.0] * size)]
        for arm, key in batch.arms.items()
        if key in fits
    }
    sums = [f"sum(r{n} * r{n}), sum(r{n} * r{n} * r{n}), max(r{n} * r{n})" for n in number.values()]
    return query_sql(
        "metrics/residuals",
        fits=weights_query(["arm"], names, weights),
        units=batch.population(batch.users).values(list(place)),
        plain=", ".join(plain),
        adjusted=", ".join(f"r{n} - e{n} AS a{n}" for n in number.values()),
        sums=", ".join(sums + [f"sum(a{number[a]} * a{number[b]})" for a, b in products]),
    )
