"""The sections that say why a metric moved."""

from dataclasses import replace

from abkit.errors import listing
from abkit.report import wording as say
from abkit.report.content import Content, Finding, Table
from abkit.report.scorecard import best_first
from abkit.results.analysis import START, Analysis, Breakdown, Experiment, Factor, Funnel, Revenue, Segment

# A gain is called broad if the measured lift goes its way in this share of the groups.
BROAD = 0.75
ATTRIBUTED = {"better": "rose", "worse": "fell", "unclear": "shows no clear change", "untested": "cannot be tested"}


def why(analysis: Analysis, experiment: Experiment) -> Content:
    """Cautions are already in the verdict."""
    findings = []
    for decision in best_first(experiment):
        found = [one.text for one in experiment.findings if one.variant == decision.variant and not one.caution]
        texts = [*filter(None, [_breadth(analysis, experiment, decision.variant)]), *found]
        findings += [Finding("Why", decision.variant, text, "changed") for text in texts]
    return Content(findings)


def _breadth(analysis: Analysis, experiment: Experiment, variant: str) -> str:
    """For a clear gain in the primary metric that no group stands out in."""
    lead = experiment.lead(variant)
    if not lead or lead.name != experiment.primary:
        return ""
    metric = experiment.definition(lead.name)
    if say.tone(lead.reading, metric.good, analysis.alpha, experiment.is_judged(variant)) != "better":
        return ""
    explained = [one for one in experiment.findings if (one.variant, one.metric) == (variant, metric.name)]
    if any(one.kind in ("level", "segment", "harmed_segment", "mix") for one in explained):
        return ""
    splits: list[Breakdown | Segment] = [*experiment.breakdowns, *experiment.segments]
    splits = [split for split in splits if (split.metric, split.variant) == (metric.name, variant)]
    splits = [split for split in splits if split.heterogeneity_p_value is not None]
    if not splits or min(split.heterogeneity_p_value or 0 for split in splits) * len(splits) <= analysis.alpha:
        return ""
    lifts = [level.lift for split in splits for level in split.levels if level.lift is not None]
    gains = sum(lift * (lead.reading.difference or 0) > 0 for lift in lifts)
    columns = listing(dict.fromkeys(say.column_name(split.name) for split in splits), 5)
    counted = f"Split by {columns}, {gains} of the {len(lifts)} groups show a gain"
    if gains < BROAD * len(lifts):
        return f"The data does not show where the gain in {metric.label} comes from. {counted}."
    return f"The gain in {metric.label} looks broad. {counted}, and none clearly differs from the others."


def _breakdown(analysis: Analysis, experiment: Experiment, breakdown: Breakdown, may_fold: bool) -> Table:
    metric = experiment.definition(breakdown.metric)
    judged = experiment.is_judged(breakdown.variant)

    def change(amount: float) -> str:
        return say.difference(round(amount, 7), metric.unit, analysis.currency)

    rows = [
        [
            level.level,
            f"{say.share(level.control_share)} → {say.share(level.share)}" if level.share is not None else "",
            say.value(level.control_value, metric.unit, analysis.currency),
            say.value(level.value, metric.unit, analysis.currency),
            say.lift(level.lift),
            say.lifts(level.lift_interval),
            say.tone(level, metric.good, analysis.alpha, judged),
            change(level.contribution),
        ]
        for level in breakdown.levels
    ]
    blank = [""] * 4
    if breakdown.levels[0].share is not None:
        interval = breakdown.mix_interval
        bounds = say.differences(interval, metric.unit, analysis.currency) if interval else ""
        rows.append(["changed mix", *blank, bounds, "", change(breakdown.mix)])
    rows.append(["in all", *blank, "", "", change(breakdown.mix + breakdown.within)])
    variants = [experiment.control, breakdown.variant]
    header = [breakdown.name, "share", *variants, "lift", "interval", "reading", "contribution"]
    differ = say.lifts_differ(breakdown.heterogeneity_p_value, analysis.alpha, "p")
    title = f"{metric.label} of {breakdown.variant} by {breakdown.name}. {differ}"
    has_harm = any(say.tone(level, metric.good, analysis.alpha) == "worse" for level in breakdown.levels)
    return Table([header, *rows], title, folded=may_fold and not has_harm, variant=breakdown.variant)


def breakdowns(analysis: Analysis, experiment: Experiment) -> Content:
    if not (columns := [breakdown for breakdown in experiment.breakdowns if breakdown.name != START]):
        return Content()
    lead = columns[0].metric
    lead_first = sorted(columns, key=lambda breakdown: breakdown.metric != lead)
    note = (
        "Clicks, watches and orders count on the impression that earned them. Values are unadjusted, and intervals are"
        " fixed-horizon ones that allow for the number of levels. Contributions and mix add up to the difference."
    )
    return Content(
        tables=[_breakdown(analysis, experiment, breakdown, breakdown.metric != lead) for breakdown in lead_first],
        notes=[note],
    )


def _factor(analysis: Analysis, factor: Factor) -> list[str]:
    values = [say.value(value, factor.unit, analysis.currency) for value in (factor.control_value, factor.value)]
    return [factor.label, *values, say.lift(factor.lift), say.lifts(factor.lift_interval)]


def _factors(analysis: Analysis, columns: list[str], factored: Revenue) -> Table:
    header = ["factor", *columns]
    title = f"Revenue per user of {factored.variant} ({say.lift(factored.lift)}) is the product of these."
    if factored.p_value is not None and factored.p_value <= analysis.alpha:
        rows = [[*_factor(analysis, factor), say.share(factor.share)] for factor in factored.factors]
        return Table([[*header, "share of the lift"], *rows], title)
    rows = [_factor(analysis, factor) for factor in factored.factors]
    return Table([header, *rows], f"{title} It shows no clear change, so there is no lift to share out.")


def _sources(analysis: Analysis, columns: list[str], factored: Revenue) -> Table:
    attributed = factored.sources[0]
    tone = say.tone(attributed, "up", analysis.alpha)
    title = f"Attributed revenue of {factored.variant} {ATTRIBUTED[tone]}."
    if tone == "better" and factored.new_share is not None:
        gained = f"{say.share(factored.new_share)} ({say.shares(factored.new_share_interval)})"
        title += f" Total revenue gained {gained} of what attributed revenue did."
    rows = [_factor(analysis, source) for source in factored.sources]
    return Table([["per user, before refunds", *columns], *rows], title)


def _revenue(analysis: Analysis, experiment: Experiment, factored: Revenue) -> list[Table]:
    columns = [experiment.control, factored.variant, "lift", "interval"]
    tables = [_factors(analysis, columns, factored)]
    if factored.sources:
        tables.append(_sources(analysis, columns, factored))
    return [replace(table, variant=factored.variant) for table in tables]


def revenue(analysis: Analysis, experiment: Experiment) -> Content:
    note = "Unadjusted, with fixed-horizon intervals. Orders per click counts all orders, organic ones too."
    tables = [table for factored in experiment.revenue for table in _revenue(analysis, experiment, factored)]
    return Content(tables=tables, notes=[note] if tables else [])


def _funnel(experiment: Experiment, funnel: Funnel) -> Table:
    by_name = {row.name: row for row in experiment.metrics if row.variant == funnel.variant}
    steps = [by_name[name] for name in funnel.steps]
    rows = [
        [
            experiment.definition(step.name).text,
            say.value(step.control_value, "rate"),
            say.value(step.value, "rate"),
            say.lift(step.lift),
            say.lifts(step.lift_interval),
            "moved" if step.name in funnel.moved else "unclear",
        ]
        for step in steps
    ]
    header = ["step", experiment.control, funnel.variant, "lift", "interval", "reading"]
    return Table([header, *rows], f"{funnel.name} of {funnel.variant}", variant=funnel.variant)


def funnels(_: Analysis, experiment: Experiment) -> Content:
    note = (
        "Unadjusted; readings allow for the number of steps. A step's rate is among those who reached the one before,"
        " so a change there can move it too."
    )
    return Content(
        tables=[_funnel(experiment, funnel) for funnel in experiment.funnels],
        notes=[note] if experiment.funnels else [],
    )
