"""What a launch is worth in a year, where that can be believed."""

from datetime import date

from abkit.errors import listing
from abkit.report import wording as say
from abkit.report.content import Content, Finding
from abkit.results.analysis import Analysis, Decision, Experiment, Impact

# Fewer days lack some day of the week.
MIN_DAYS = 7


def _gain(amount: float, impact: Impact, currency: str | None) -> str:
    text = say.number(abs(float(f"{amount:.3g}")))
    if impact.quantity == "revenue":
        text = say.SYMBOLS[currency] + text if currency in say.SYMBOLS else f"{text} {currency or ''}".strip()
    return ("−" if amount < 0 else "+") + text


def _yearly(impact: Impact, currency: str | None) -> str:
    bounds = " to ".join(_gain(end, impact, currency) for end in impact.interval or ())
    quantity = "in revenue" if impact.quantity == "revenue" else impact.quantity
    return f"{_gain(impact.per_year, impact, currency)} {quantity} ({bounds})"


def _is_too_short(experiment: Experiment) -> bool:
    if not experiment.first_day or not experiment.last_day:
        return True
    span = date.fromisoformat(experiment.last_day) - date.fromisoformat(experiment.first_day)
    return span.days + 1 < MIN_DAYS


def believable(experiment: Experiment, decision: Decision) -> list[Impact]:
    """The clear changes of a variant that may be shipped, in a test of a week or more."""
    if decision.verdict != "ship" or decision.beaten or _is_too_short(experiment):
        return []
    impacts = [impact for impact in experiment.impact if impact.variant == decision.variant]
    return [impact for impact in impacts if impact.interval and impact.interval[0] * impact.interval[1] > 0]


def worth_text(analysis: Analysis, experiment: Experiment, decision: Decision) -> str:
    """Empty for a variant that is not to be launched."""
    if decision.verdict != "ship" or decision.beaten:
        return ""
    impacts = [impact for impact in experiment.impact if impact.variant == decision.variant]
    if not impacts:
        return "No yearly gain can be given from this data."
    if _is_too_short(experiment):
        return f"No yearly gain is given from fewer than {MIN_DAYS} days."
    clear = believable(experiment, decision)
    gains = "; ".join(_yearly(impact, analysis.currency) for impact in clear)
    unclear = ", ".join(impact.quantity for impact in impacts if impact not in clear)
    sentences = [f"A year at full rollout: {gains}."] if gains else []
    sentences += [f"Not estimated, since no lasting change is clear: {unclear}."] if unclear else []
    return " ".join(sentences)


def section(analysis: Analysis, experiment: Experiment) -> Content:
    findings = []
    by_assumptions: dict[str, list[str]] = {}
    for decision in experiment.decisions:
        if shown := believable(experiment, decision):
            findings.append(Finding("Worth", decision.variant, worth_text(analysis, experiment, decision), "unclear"))
        for impact in shown:
            by_assumptions.setdefault(impact.assumptions, []).append(f"{impact.quantity} of {impact.variant}")
    if len(by_assumptions) == 1:
        return Content(findings, notes=[*by_assumptions])
    return Content(findings, notes=[f"For {listing(names)}: {text}" for text, names in by_assumptions.items()])
