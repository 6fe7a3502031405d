"""How sales, or impressions, spread over the catalogue.

These measures depend on the number of users, so each variant is cut to a random sample as large as the smallest.
"""

from collections.abc import Callable
from dataclasses import dataclass

from abkit.engine.histograms import GROUPS, Spread, query_spreads
from abkit.online.measure import Arm, Measured
from abkit.online.trial import Trial
from abkit.results.analysis import Curve, Good, Totals, Unit
from abkit.stats import concentration
from abkit.stats.concentration import Histogram

METHOD = "Jackknife over groups of users, on samples of equal size"


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    text: str
    unit: Unit
    good: Good
    of: Callable[[Histogram, int], float]


SALES = (
    Measure(
        "sales_gini",
        "Gini of sales",
        "How unevenly purchases fall on the catalogue: 0 if all items sell alike, near 1 if one item has them all.",
        "number",
        "down",
        concentration.gini,
    ),
    Measure(
        "catalogue_coverage",
        "Catalogue coverage",
        "Items bought at least once, divided by the items in the catalogue.",
        "rate",
        "up",
        concentration.coverage,
    ),
    Measure(
        "long_tail_share",
        "Long-tail share",
        "The share of purchases outside the variant's best-selling fifth of the catalogue.",
        "rate",
        "up",
        concentration.long_tail_share,
    ),
)


@dataclass(frozen=True)
class Sample:
    units: int
    catalogue: int
    spreads: dict[str, Spread]
    sql: str


def sample_items(trial: Trial, occurrences: str, catalogue: int) -> Sample:
    """`occurrences` has a row, with participant and item_key, for each time that an item counts."""
    units = min(trial.units.values())
    groups = min(GROUPS, units)
    sql = f"""SELECT variant, CAST(draw % {groups} AS INTEGER) AS user_group, item_key, count(*) AS n
FROM ({occurrences}) AS occurrences
JOIN user_draws USING (participant)
WHERE draw <= {units} AND {trial.own}
GROUP BY 1, 2, 3"""
    return Sample(units, catalogue, query_spreads(trial.engine, sql, "item_key", groups), sql)


def measure_spread(trial: Trial, measure: Measure, sample: Sample) -> Measured:
    arms = {variant: Arm(None, Totals(sample.units)) for variant in trial.users}
    for variant, spread in sample.spreads.items():
        value, estimate = measure.of(spread.whole, sample.catalogue), None
        if sample.units >= GROUPS and all(map(concentration.volume, spread.without)):
            estimate = concentration.jackknife(value, [measure.of(part, sample.catalogue) for part in spread.without])
        arms[variant] = Arm(value, Totals(sample.units), estimate)
    text = (
        f"{measure.text} It is measured on {sample.units:,} users of each variant, drawn at random, and a catalogue"
        f" of {sample.catalogue:,} items."
    )
    sql = (
        "-- The counts that the measure is computed from.\n"
        f"SELECT variant, item_id, sum(n) AS n FROM (\n{sample.sql}\n) AS drawn\n"
        "JOIN item_keys USING (item_key) GROUP BY 1, 2"
    )
    return Measured(measure.name, measure.label, text, measure.unit, measure.good, sql, arms, method=METHOD)


def lorenz_curve(trial: Trial, sample: Sample) -> Curve:
    shares = [step / 50 for step in range(51)]
    spreads = {variant: sample.spreads[variant].whole for variant in trial.users if variant in sample.spreads}
    values = {variant: concentration.lorenz(whole, sample.catalogue, shares) for variant, whole in spreads.items()}
    return Curve("lorenz", [*shares], {variant: [*curve] for variant, curve in values.items()})
