"""One metric as a statistician checks it: its sums, each method's result, and the Bayesian view."""

from abkit.report import wording as say
from abkit.report.scorecard import users_saved
from abkit.results.analysis import Analysis, Definition, Effect, Experiment, MetricRow, Totals

# A chance beyond this looks like a verdict.
LOOKS_CERTAIN = 0.95


def _rows(experiment: Experiment, metric: Definition) -> list[MetricRow]:
    return [row for row in experiment.metrics if row.name == metric.name]


def tables(analysis: Analysis, experiment: Experiment, metric: Definition) -> list[list[list[str]]]:
    rows = _rows(experiment, metric)
    methods = [["Variant", "Method", "Difference", "Lift", "Interval", "p", "Adjusted p"]]
    for row in rows:
        effects = {"Scorecard": row.reading, "Plain": row, "CUPED": row.cuped, "Sequential": row.sequential}
        methods += [
            [row.variant, f"{name}: {effect.method}", *_effect(effect, metric, analysis.currency)]
            for name, effect in effects.items()
            if effect and effect.method
        ]
    sums = _sums(analysis, experiment, metric, rows) if metric.numerator else []
    return [table for table in (sums, methods) if table[1:]]


def _effect(effect: Effect, metric: Definition, currency: str | None) -> list[str]:
    lift = say.lift(effect.lift), say.lifts(effect.lift_interval)
    p_values = say.p_value(effect.p_value), say.p_value(effect.adjusted_p_value)
    return [say.difference(effect.difference, metric.unit, currency), *lift, *p_values]


def _sums(analysis: Analysis, experiment: Experiment, metric: Definition, rows: list[MetricRow]) -> list[list[str]]:
    def cells(variant: str, totals: Totals, value: float | None) -> tuple[str, ...]:
        counts = map(say.total, (totals.users, totals.numerator, totals.denominator))
        return variant, *counts, say.value(value, metric.unit, analysis.currency)

    name = "Unadjusted value" if any(row.cuped for row in rows) else "Value"
    if experiment.phases:
        name = "Value, weighed over phases"
    header = ["Variant", f"{experiment.unit.capitalize()}s", metric.numerator or "", metric.denominator or "", name]
    # The control is listed again only where its comparison with a variant takes other users or phases.
    lines: dict[tuple[str, ...], None] = {}
    for row in rows:
        lines[cells(experiment.control, row.control_totals, row.control_value)] = None
        lines[cells(row.variant, row.totals, row.value)] = None
    return [header, *map(list, lines)]


def remarks(experiment: Experiment, metric: Definition) -> list[str]:
    paragraphs = []
    for row in _rows(experiment, metric):
        sentences = [row.reason or ""]
        if row.cuped:
            removed = say.share(max(row.cuped.variance_removed, 0))
            sentences += [f"CUPED removes {removed} of the variance.", users_saved(experiment, row)]
        if metric.good != "neither" and experiment.is_judged(row.variant):
            sentences += [_bayesian(row), chance_note(experiment, row)]
        if text := " ".join(filter(None, sentences)):
            paragraphs.append(f"{row.variant}: {text}" if experiment.decisions[1:] else text)
    return paragraphs


def _bayesian(row: MetricRow) -> str:
    if not (bayes := row.bayes):
        return ""
    loss = say.value(round(bayes.expected_loss, 6), "rate")
    prior = f"The prior lift is normal around zero, with a standard deviation of {say.share(bayes.prior_sd)}."
    if bayes.experiments:
        likely = say.estimate(bayes.lift, bayes.interval)
        prior = f"Beside the true lifts of {bayes.experiments} past experiments, this one's is likely {likely}."
    return (
        f"Chance to beat the control: {say.chance(bayes.chance_to_beat_control)}."
        f" Expected loss from shipping: {loss} of the control's value. {prior}"
    )


def chance_note(experiment: Experiment, row: MetricRow) -> str:
    """Why a chance that looks certain may stand beside an unclear reading."""
    if not row.bayes or row.reading.significant:
        return ""
    if 1 - LOOKS_CERTAIN < row.bayes.chance_to_beat_control < LOOKS_CERTAIN:
        return ""
    prices = ["looking at the test again and again"] if experiment.running else []
    prices += ["testing many metrics"] if experiment.definition(row.name).role == "secondary" else []
    prices += ["testing several variants"] if experiment.decisions[1:] else []
    allows = f", and allows for {' and for '.join(prices)}" if prices else ""
    return f"The scorecard still reads unclear: it asks for stronger evidence{allows}. This chance decides nothing."
