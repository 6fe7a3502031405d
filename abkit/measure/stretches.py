"""Metrics in each week alone, and in all the days after the first week."""

from collections.abc import Mapping

from abkit.clock import NEVER, day_start
from abkit.engine.files import query_sql
from abkit.engine.sums import decimal, float_sum
from abkit.measure.batch import Batch, Cells, Metrics, distinct, no_cells, only
from abkit.measure.products import Sides, level_sums
from abkit.metrics.variables import term_of
from abkit.model.summary import WEEK, WITHOUT_FIRST_WEEK, Slice, Summary
from abkit.quoting import identifier

# The `first_day` of the stretch without the first week.
LATER = -1


def stretch_cells(batch: Batch, summaries: Mapping[str, Summary], wanted: Metrics) -> Cells:
    """A user counts in every stretch during which they were in the experiment, active or not."""
    chosen = {name: summary for name, summary in summaries.items() if _has_stretches(summary)}
    metrics = {name: [metric for metric in wanted[name] if metric.by_day] for name in chosen}
    facts = [*dict.fromkeys(term.fact for metric in distinct(metrics) for term in metric.terms)]
    if not facts:
        return no_cells()
    stretches = [
        (arm, *stretch) for arm, (name, _) in batch.arms.items() if name in chosen for stretch in _bounds(chosen[name])
    ]
    variables: dict[str, str] = {}
    sides, in_floats = {}, batch.in_floats(metrics)
    for metric in distinct(metrics):
        values = [*(term_of(term, f"sum_{facts.index(term.fact)}") for term in metric.terms), "1"][:2]
        x, y = (variables.setdefault(sql, f"v{len(variables)}") for sql in values)
        sides[metric.name] = Sides(x, y, metric.name in in_floats)
    query = query_sql(
        "metrics/user_stretches",
        stretches=stretches,
        origin=batch.by_arm({name: summary.first_day for name, summary in chosen.items()}),
        days=batch.by_arm({name: summary.stretch_days for name, summary in chosen.items()}),
        sums=", ".join(f"{float_sum(identifier(fact.name), fact.whole)} AS sum_{n}" for n, fact in enumerate(facts)),
        by_entry=any(summary.design.units_are_slots or summary.design.row_units for summary in chosen.values()),
        variables=variables,
        clustered=batch.clustered,
        decimal=decimal,
        later=LATER,
        week=WEEK,
    )
    cells = no_cells()
    for name, sums in level_sums(batch, f"(\n{query}\n) AS units", sides).items():
        for (metric_name, variant, phase, day), own in sorted(sums.items()):
            part = WITHOUT_FIRST_WEEK if day == LATER else Slice("stretch", level=day)
            batch.add(cells, name, (metric_name, part._replace(phase=phase), variant), own.moments)
    return only(cells, metrics)


def _has_stretches(summary: Summary) -> bool:
    design = summary.design
    return design.timed and not design.per_user and (summary.days > WEEK or design.holdout)


def _bounds(summary: Summary) -> list[tuple[int, int, int]]:
    """Each stretch's `first_day`, and the times at which it starts and ends."""
    zone, days = summary.design.time_zone, summary.stretch_days
    firsts = range(summary.first_day, summary.last_day + 1, days)
    bounds = [(first, day_start(first, zone), day_start(first + days, zone)) for first in firsts]
    return bounds + ([(LATER, day_start(summary.first_day + WEEK, zone), NEVER)] if summary.days > WEEK else [])
