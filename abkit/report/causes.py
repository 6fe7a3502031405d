"""The sections that say why a metric moved, and what that is worth."""

from abkit.errors import listing
from abkit.report import wording as say
from abkit.report.content import Content, Finding, Table
from abkit.results.analysis import Analysis, Breakdown, Experiment, Factor, Funnel, Impact, Revenue


def why(_: Analysis, experiment: Experiment) -> Content:
    """Cautions are already in the verdict."""
    return Content(
        [
            Finding("Why", finding.variant, finding.text, "changed")
            for finding in experiment.findings
            if not finding.caution
        ]
    )


def _gain(amount: float, impact: Impact, currency: str | None) -> str:
    text = say.number(abs(float(f"{amount:.3g}")))
    if impact.quantity == "revenue":
        text = say.SYMBOLS[currency] + text if currency in say.SYMBOLS else f"{text} {currency or ''}".strip()
    return ("−" if amount < 0 else "+") + text


def yearly(impact: Impact, currency: str | None) -> str:
    bounds = " to ".join(_gain(end, impact, currency) for end in impact.interval or ()) or "no bounds"
    return f"{_gain(impact.per_year, impact, currency)} {'in ' * (impact.quantity == 'revenue')}{impact.quantity} ({bounds})"


def worth_text(analysis: Analysis, experiment: Experiment, variant: str) -> str | None:
    gains = [yearly(impact, analysis.currency) for impact in experiment.impact if impact.variant == variant]
    return f"A year at full rollout: {'; '.join(gains)}." if gains else None


def worth(analysis: Analysis, experiment: Experiment) -> Content:
    findings = [
        Finding("Worth", variant, text, "unclear")
        for variant in dict.fromkeys(impact.variant for impact in experiment.impact)
        if (text := worth_text(analysis, experiment, variant))
    ]
    by_text: dict[str, dict[str, None]] = {}
    for impact in experiment.impact:
        by_text.setdefault(impact.assumptions, {})[f"{impact.quantity} of {impact.variant}"] = None
    notes = [text if len(by_text) == 1 else f"For {listing(names)}: {text}" for text, names in by_text.items()]
    return Content(findings, notes=notes)


def _breakdown(analysis: Analysis, experiment: Experiment, breakdown: Breakdown, folded: bool) -> Table:
    metric, money = experiment.definition(breakdown.metric), analysis.currency

    def change(amount: float) -> str:
        return say.difference(round(amount, 7), metric.unit, money)

    rows = [
        [
            level.level,
            f"{say.share(level.control_share)} → {say.share(level.share)}" if level.share is not None else "",
            *(say.value(value, metric.unit, money) for value in (level.control_value, level.value)),
            *(
                say.lift(level.lift),
                say.lifts(level.lift_interval),
                say.tone(level, metric.good, analysis.alpha, experiment.is_judged(breakdown.variant)),
            ),
            change(level.contribution),
        ]
        for level in breakdown.levels
    ]
    blank = [""] * 4
    if breakdown.levels[0].share is not None:
        bounds = say.differences(breakdown.mix_interval, metric.unit, money) if breakdown.mix_interval else ""
        rows.append(["changed mix", *blank, bounds, "", change(breakdown.mix)])
    rows.append(["in all", *blank, "", "", change(breakdown.mix + breakdown.within)])
    header = [
        breakdown.name,
        "share",
        experiment.control,
        breakdown.variant,
        "lift",
        "interval",
        "reading",
        "contribution",
    ]
    differ = say.lifts_differ(breakdown.heterogeneity_p_value, analysis.alpha, "p")
    folded = folded and not any(say.tone(level, metric.good, analysis.alpha) == "worse" for level in breakdown.levels)
    return Table([header, *rows], f"{metric.label} of {breakdown.variant} by {breakdown.name}. {differ}", folded=folded)


def breakdowns(analysis: Analysis, experiment: Experiment) -> Content:
    if not experiment.breakdowns:
        return Content()
    lead = experiment.breakdowns[0].metric
    lead_first = sorted(experiment.breakdowns, key=lambda breakdown: breakdown.metric != lead)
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


def _revenue(analysis: Analysis, experiment: Experiment, factored: Revenue) -> list[Table]:
    header, clear = (
        [experiment.control, factored.variant, "lift", "interval"],
        factored.p_value is not None and factored.p_value <= analysis.alpha,
    )
    rows = [[*_factor(analysis, factor), *[say.share(factor.share)] * clear] for factor in factored.factors]
    title = f"Revenue per user of {factored.variant} ({say.lift(factored.lift)}) is the product of these."
    title += "" if clear else " It shows no clear change, so there is no lift to share out."
    tables = [Table([["factor", *header, *["share of the lift"] * clear], *rows], title)]
    if factored.sources:
        title = "Attributed revenue shows no clear gain."
        if factored.new_share is not None:
            title = f"Total revenue gained {say.share(factored.new_share)} ({say.shares(factored.new_share_interval)})"
            title += " of what attributed revenue did."
        tables.append(
            Table(
                [["per user, before refunds", *header], *(_factor(analysis, source) for source in factored.sources)],
                title,
            )
        )
    return tables


def revenue(analysis: Analysis, experiment: Experiment) -> Content:
    note = "Unadjusted, with fixed-horizon intervals. Orders per click counts all orders, organic ones too."
    tables = [table for factored in experiment.revenue for table in _revenue(analysis, experiment, factored)]
    return Content(tables=tables, notes=[note] if tables else [])


def _funnel(experiment: Experiment, funnel: Funnel) -> Table:
    steps = {row.name: row for row in experiment.metrics if row.variant == funnel.variant}
    rows = [
        [
            experiment.definition(name).text,
            *(say.value(value, "rate") for value in (steps[name].control_value, steps[name].value)),
            *(
                say.lift(steps[name].lift),
                say.lifts(steps[name].lift_interval),
                "moved" if name in funnel.moved else "unclear",
            ),
        ]
        for name in funnel.steps
    ]
    return Table([["step", experiment.control, funnel.variant, "lift", "interval", "reading"], *rows], funnel.name)


def funnels(_: Analysis, experiment: Experiment) -> Content:
    note = (
        "Unadjusted; readings allow for the number of steps. A step's rate is among those who reached the one before,"
        " so a change there can move it too."
    )
    return Content(
        tables=[_funnel(experiment, funnel) for funnel in experiment.funnels],
        notes=[note] if experiment.funnels else [],
    )
