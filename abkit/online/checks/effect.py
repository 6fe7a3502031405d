"""Whether the effect is what it seems: lasting, independent of other experiments, and more than clicks."""

from collections.abc import Sequence

from abkit.analysis.guardrails import direction
from abkit.clock import DAY
from abkit.engine.moments import Population, query_moments
from abkit.errors import listing
from abkit.online.checks import p_text, status
from abkit.online.measure import Measured
from abkit.online.metric import Metric
from abkit.online.segments import compare_levels
from abkit.online.trial import Trial
from abkit.quoting import identifier, literal
from abkit.results.analysis import Check, MetricRow
from abkit.stats.heterogeneity import lift_change

QUALITY = ("long_ctr", "revenue_per_user", "retention_d")
MIN_OVERLAP = 120


def novelty(trial: Trial, metric: Metric, days: int) -> Check | None:
    """Compare the lift in users' first days with their lift later, among those followed long enough for both."""
    early = min(7, days // 3)
    if not metric.by_day or not early or trial.log.row_units or trial.log.per_user or not trial.window.entries_known:
        return None
    periods = {"early": f"event_age BETWEEN 0 AND {early - 1}", "late": f"event_age >= {early}"}
    sums, variables = [], []
    for period, when in periods.items():
        for side, term in enumerate(metric.terms):
            sums.append(f"sum(CASE WHEN {when} THEN {identifier(term.fact.name)} END) AS {period}_{side}")
            variables.append(term.of(f"{period}_{side}"))
        if not metric.denominator:
            variables.append("1")
    trial.engine.cache(
        "user_periods",
        f"""SELECT * FROM (
            SELECT participant, variant, unit_id FROM user_facts
            WHERE {trial.own} AND followed_us >= {(early + 1) * DAY}
        ) AS followed
        LEFT JOIN (SELECT participant, {", ".join(sums)} FROM user_days GROUP BY 1) AS periods USING (participant)
        ORDER BY participant""",
    )
    cells = query_moments(trial.engine, Population("user_periods", trial.population.clustered), {"": variables})[""]
    changes = [
        (change[2], change[0], change[1], variant)
        for variant in trial.treatments
        if {(trial.control, ""), (variant, "")} <= cells.keys()
        and (change := lift_change(cells[trial.control, ""], cells[variant, ""]))
    ]
    if not changes:
        return None
    smallest, first, later, variant = min(changes)
    p_value = min(1.0, smallest * len(changes))
    message = f"The lift in {metric.label} holds steady as users get used to the change."
    if status(p_value) != "pass":
        message = (
            f"The lift of {variant} in {metric.label} is {first:+.1%} in a user's first {early} days and {later:+.1%}"
            f" later ({p_text(p_value)}). The later one is the better guide."
        )
    return Check("novelty", status(p_value, "warn"), message, p_value)


def interaction(trial: Trial, metric: Metric) -> Check | None:
    """Treat each concurrent experiment's variants as segments of this one."""
    if len(trial.log.experiments) < 2:
        return None
    others = f"SELECT user_id, experiment AS other, variant AS other_variant FROM participants WHERE NOT {trial.own}"
    overlaps = trial.engine.rows(f"""
        SELECT other FROM {trial.population.relation} JOIN ({others}) AS others USING (user_id)
        GROUP BY other HAVING count(*) >= {MIN_OVERLAP}
    """)
    tests = []
    for (other,) in sorted(overlaps):
        relation = (
            f"{trial.population.relation} JOIN ({others} AND experiment = {literal(other)}) AS others USING (user_id)"
        )
        population = Population(relation, trial.population.clustered)
        cells = query_moments(trial.engine, population, {"": metric.variables()}, "other_variant")[""]
        levels = sorted({level for _, level in cells})
        found = [compare_levels(trial, metric, cells, levels, variant)[1] for variant in trial.treatments]
        tests += [(p, other) for p in found if p is not None]
    if not tests:
        return None
    smallest, other = min(tests)
    p_value = float(f"{min(1.0, smallest * len(tests)):.6g}")
    message = "The effect does not depend on users' variants in other experiments."
    if status(p_value) != "pass":
        message = f"The effect on {metric.label} depends on the user's variant in {other} ({p_text(p_value)})."
    return Check("interaction", status(p_value, "warn"), message, p_value)


def clicks_without_value(rows: Sequence[MetricRow], metrics: dict[str, Measured]) -> Check | None:
    for clicks in (row for row in rows if row.name == "ctr" and direction(row, "up") > 0):
        fell = [
            metrics[row.name].label
            for row in rows
            if row.variant == clicks.variant and row.name.startswith(QUALITY) and direction(row, "up") < 0
        ]
        if fell:
            message = (
                f"In {clicks.variant}, clicks rose while {listing(fell)} fell. It may attract clicks that disappoint."
            )
            return Check("clicks_without_value", "warn", message)
    return None
