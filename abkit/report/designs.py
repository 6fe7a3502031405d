"""The sections for many arms, phases, triggers, two changes together, and holdouts."""

from abkit.report import wording as say
from abkit.report.content import Content, Finding, Table
from abkit.results.analysis import Analysis, Contrast, Effect, Experiment, Factorial, Holdout, MetricRow

# With more pairs than this, the table has only those with a contender.
MAX_PAIRS = 45


def _lift(effect: Effect) -> list[str]:
    return [say.lift(effect.lift), say.lifts(effect.lift_interval)]


def _values(analysis: Analysis, experiment: Experiment, metric: str, *values: float | None) -> list[str]:
    return [say.value(value, experiment.definition(metric).unit, analysis.currency) for value in values]


def _reading(analysis: Analysis, experiment: Experiment, row: MetricRow) -> list[str]:
    return [row.variant, *_values(analysis, experiment, row.name, *row.values), *_lift(row.reading)]


def comparisons(analysis: Analysis, experiment: Experiment) -> Content:
    if not experiment.comparisons:
        return Content()
    shown = experiment.comparisons
    metric = experiment.definition(shown[0].metric)
    if len(shown) > MAX_PAIRS:
        leading = {*(experiment.best.contenders if experiment.best else ())}
        shown = sorted(shown, key=lambda pair: -len({pair.variant, pair.against} & leading))[:MAX_PAIRS]
    rows = [
        [pair.variant, pair.against, *_lift(pair), say.tone(pair, metric.good, analysis.alpha, not experiment.invalid)]
        for pair in shown
    ]
    notes = [f"The intervals allow for all {len(experiment.comparisons)} pairs, so they are wider than the verdicts'."]
    if len(shown) < len(experiment.comparisons):
        notes.append(f"{len(shown)} pairs are shown. The JSON has all.")
    header = ["variant", "against", "lift", "interval", "reading"]
    return Content(tables=[Table([header, *rows], f"{metric.label} in each pair of variants")], notes=notes)


def phases(analysis: Analysis, experiment: Experiment) -> Content:
    if not experiment.phases or not experiment.definitions:
        return Content()
    metric = next((entry for entry in experiment.definitions if entry.role == "primary"), experiment.definitions[0])
    rows = []
    for phase in experiment.phases:
        sizes = [phase.start, ", ".join(f"{variant.name} {variant.users:,}" for variant in phase.variants)]
        readings = [_reading(analysis, experiment, row) for row in phase.metrics if row.name == metric.name]
        rows += [sizes + cells for cells in readings or [[say.NONE] * 5]]
    header = ["from", "users", "variant", experiment.control, "value", "lift", "interval"]
    note = "Each phase on its own, with a fixed-horizon interval. The verdict weighs them together."
    return Content(tables=[Table([header, *rows], f"{metric.label} in each phase")], notes=[note])


def trigger(analysis: Analysis, experiment: Experiment) -> Content:
    if not experiment.trigger:
        return Content()
    deciding = [entry for role in ("primary", "guardrail") for entry in experiment.definitions if entry.role == role]
    rows = [
        [entry.label, *_reading(analysis, experiment, row)]
        for entry in deciding or experiment.definitions
        for row in experiment.trigger.overall
        if row.name == entry.name
    ]
    title = f"The effect on all {sum(variant.users for variant in experiment.trigger.assigned):,} assigned users"
    note = "These include the users who never triggered, and so show what a launch does as a whole."
    header = ["metric", "variant", experiment.control, "value", "lift", "interval"]
    return Content(tables=[Table([header, *rows], title)], notes=[note])


def _factorial(analysis: Analysis, experiment: Experiment, factorial: Factorial) -> list[Table]:
    metric = experiment.definition(factorial.metric)

    def effect(name: str, contrast: Contrast) -> list[str]:
        change = say.difference(contrast.difference, metric.unit, analysis.currency)
        return [
            name,
            change,
            say.differences(contrast.difference_interval, metric.unit, analysis.currency),
            *_lift(contrast),
        ]

    names = ["neither", *(f"{change} alone" for change in factorial.changes), "both"]
    cells = [
        [name, f"{cell.users:,}", *_values(analysis, experiment, factorial.metric, cell.value), *_lift(cell)]
        for name, cell in zip(names, factorial.cells, strict=True)
    ]
    effects = [effect(f"main effect of {contrast.name}", contrast) for contrast in factorial.main_effects]
    effects.append(effect("interaction", factorial.interaction))
    title = f"{metric.label} with {' and '.join(factorial.changes)}"
    return [
        Table([["changes", f"{experiment.unit}s", "value", "lift", "interval"], *cells], title),
        Table([["effect", "difference", "interval", "as a lift", "interval of the lift"], *effects]),
    ]


def factorials(analysis: Analysis, experiment: Experiment) -> Content:
    note = (
        "A main effect is a change's mean effect with and without the other. The interaction is what both together"
        " give beyond the sum of each alone. Values are unadjusted."
    )
    return Content(
        [
            Finding("Interaction", " and ".join(factorial.changes), factorial.finding, "warn")
            for factorial in experiment.factorials
            if factorial.finding
        ],
        [table for factorial in experiment.factorials for table in _factorial(analysis, experiment, factorial)],
        [note] if experiment.factorials else [],
    )


def holdout(analysis: Analysis, experiment: Experiment) -> Content:
    if not (held_out := experiment.holdout):
        return Content()
    label = experiment.definition(held_out.metric).label
    header = ["from", "to", "variant", experiment.control, "value", "lift", "interval", "sum of launches"]
    rows = [
        [
            period.start,
            period.end,
            period.variant,
            *_values(analysis, experiment, held_out.metric, period.control_value, period.value),
            *_lift(period),
            say.lift(period.launches_lift),
        ]
        for period in held_out.periods
    ]
    columns = len(header) if held_out.launches else len(header) - 1
    tables = [Table([row[:columns] for row in (header, *rows)], f"The combined effect on {label}")] if rows else []
    if not held_out.launches:
        return Content(tables=tables, notes=["No launch's own experiment is among those analysed."])
    note = (
        "A period's sum has the launches whose tests had ended by its start. The sum tends to be too high: launches are"
        " picked for their measured lift, and effects overlap and fade."
    )
    return Content(tables=[*tables, _launches(held_out, label)], notes=[note])


def _launches(held_out: Holdout, label: str) -> Table:
    rows = [
        [
            launch.experiment,
            launch.variant,
            launch.last_day or say.NONE,
            say.lift(launch.lift),
            say.lifts(launch.lift_interval),
        ]
        for launch in held_out.launches
    ]
    total = ["sum", "", "", say.lift(held_out.launches_lift), say.lifts(held_out.launches_interval)]
    return Table([["launch", "variant", "last day", "lift", "interval"], *rows, total], f"Their own lifts in {label}")
