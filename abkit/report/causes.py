"""The sections that say why a metric moved, and what that is worth."""

from abkit.errors import listing
from abkit.report import wording as say
from abkit.report.content import Content, Finding, Table
from abkit.results.analysis import Analysis, Breakdown, Experiment, Factor, Funnel, Impact, Revenue


def why(_: Analysis, experiment: Experiment) -> Content:
    """Cautions are already in the verdict."""
    return Content([Finding("Why", own.variant, own.text, "changed") for own in experiment.findings if not own.caution])


def _gain(amount: float, own: Impact, currency: str | None) -> str:
    text = say.number(abs(float(f"{amount:.3g}")))
    if own.quantity == "revenue":
        text = say.SYMBOLS[currency] + text if currency in say.SYMBOLS else f"{text} {currency or ''}".strip()
    return ("−" if amount < 0 else "+") + text


def yearly(own: Impact, currency: str | None) -> str:
    bounds = " to ".join(_gain(end, own, currency) for end in own.interval or ()) or "no bounds"
    return f"{_gain(own.per_year, own, currency)} {'in ' * (own.quantity == 'revenue')}{own.quantity} ({bounds})"


def worth_text(analysis: Analysis, experiment: Experiment, variant: str) -> str | None:
    gains = [yearly(own, analysis.currency) for own in experiment.impact if own.variant == variant]
    return f"A year at full rollout: {'; '.join(gains)}." if gains else None


def worth(analysis: Analysis, experiment: Experiment) -> Content:
    findings = [
        Finding("Worth", variant, text, "unclear")
        for variant in dict.fromkeys(own.variant for own in experiment.impact)
        if (text := worth_text(analysis, experiment, variant))
    ]
    by_text: dict[str, dict[str, None]] = {}
    for own in experiment.impact:
        by_text.setdefault(own.assumptions, {})[f"{own.quantity} of {own.variant}"] = None
    notes = [text if len(by_text) == 1 else f"For {listing(names)}: {text}" for text, names in by_text.items()]
    return Content(findings, notes=notes)


def _breakdown(analysis: Analysis, experiment: Experiment, found: Breakdown, folded: bool) -> Table:
    metric, money = experiment.definition(found.metric), analysis.currency

    def change(amount: float) -> str:
        return say.difference(round(amount, 7), metric.unit, money)

    rows = [
        [
            own.level,
            f"{say.share(own.control_share)} → {say.share(own.share)}" if own.share is not None else "",
            *(say.value(value, metric.unit, money) for value in (own.control_value, own.value)),
            *(
                say.lift(own.lift),
                say.lifts(own.lift_interval),
                say.tone(own, metric.good, analysis.alpha, experiment.is_judged(found.variant)),
            ),
            change(own.contribution),
        ]
        for own in found.levels
    ]
    blank = [""] * 4
    if found.levels[0].share is not None:
        bounds = say.differences(found.mix_interval, metric.unit, money) if found.mix_interval else ""
        rows.append(["changed mix", *blank, bounds, "", change(found.mix)])
    rows.append(["in all", *blank, "", "", change(found.mix + found.within)])
    header = [found.name, "share", experiment.control, found.variant, "lift", "interval", "reading", "contribution"]
    differ = say.lifts_differ(found.heterogeneity_p_value, analysis.alpha, "p")
    folded = folded and not any(say.tone(own, metric.good, analysis.alpha) == "worse" for own in found.levels)
    return Table([header, *rows], f"{metric.label} of {found.variant} by {found.name}. {differ}", folded=folded)


def breakdowns(analysis: Analysis, experiment: Experiment) -> Content:
    if not experiment.breakdowns:
        return Content()
    lead = experiment.breakdowns[0].metric
    found = sorted(experiment.breakdowns, key=lambda own: own.metric != lead)
    note = (
        "Clicks, watches and orders count on the impression that earned them. Values are unadjusted, and intervals are"
        " fixed-horizon ones that allow for the number of levels. Contributions and mix add up to the difference."
    )
    return Content(tables=[_breakdown(analysis, experiment, own, own.metric != lead) for own in found], notes=[note])


def _factor(analysis: Analysis, own: Factor) -> list[str]:
    values = [say.value(value, own.unit, analysis.currency) for value in (own.control_value, own.value)]
    return [own.label, *values, say.lift(own.lift), say.lifts(own.lift_interval)]


def _revenue(analysis: Analysis, experiment: Experiment, found: Revenue) -> list[Table]:
    header, clear = (
        [experiment.control, found.variant, "lift", "interval"],
        found.p_value is not None and found.p_value <= analysis.alpha,
    )
    rows = [[*_factor(analysis, own), *[say.share(own.share)] * clear] for own in found.factors]
    title = f"Revenue per user of {found.variant} ({say.lift(found.lift)}) is the product of these."
    title += "" if clear else " It shows no clear change, so there is no lift to share out."
    tables = [Table([["factor", *header, *["share of the lift"] * clear], *rows], title)]
    if found.sources:
        title = "Attributed revenue shows no clear gain."
        if found.new_share is not None:
            title = f"Total revenue gained {say.share(found.new_share)} ({say.shares(found.new_share_interval)})"
            title += " of what attributed revenue did."
        tables.append(
            Table([["per user, before refunds", *header], *(_factor(analysis, own) for own in found.sources)], title)
        )
    return tables


def revenue(analysis: Analysis, experiment: Experiment) -> Content:
    note = "Unadjusted, with fixed-horizon intervals. Orders per click counts all orders, organic ones too."
    tables = [table for found in experiment.revenue for table in _revenue(analysis, experiment, found)]
    return Content(tables=tables, notes=[note] if tables else [])


def _funnel(experiment: Experiment, found: Funnel) -> Table:
    own = {row.name: row for row in experiment.metrics if row.variant == found.variant}
    rows = [
        [
            experiment.definition(name).text,
            *(say.value(value, "rate") for value in (own[name].control_value, own[name].value)),
            *(
                say.lift(own[name].lift),
                say.lifts(own[name].lift_interval),
                "moved" if name in found.moved else "unclear",
            ),
        ]
        for name in found.steps
    ]
    return Table([["step", experiment.control, found.variant, "lift", "interval", "reading"], *rows], found.name)


def funnels(_: Analysis, experiment: Experiment) -> Content:
    note = (
        "Unadjusted; readings allow for the number of steps. A step's rate is among those who reached the one before,"
        " so a change there can move it too."
    )
    return Content(
        tables=[_funnel(experiment, own) for own in experiment.funnels], notes=[note] if experiment.funnels else []
    )
