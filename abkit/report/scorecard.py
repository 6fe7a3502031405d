"""A variant's metrics in the order and the words that every format shares."""

from abkit.report import wording as say
from abkit.results.analysis import ROLES, Analysis, Decision, Definition, Experiment, MetricRow


def best_first(experiment: Experiment) -> list[Decision]:
    """Where a best variant is sought: the contenders by their lift, then the rest."""
    if not experiment.best:
        return experiment.decisions
    sign = next(
        -1 if entry.good == "down" else 1 for entry in experiment.definitions if entry.name == experiment.primary
    )
    gains = {
        row.variant: sign * (row.reading.lift or 0) for row in experiment.metrics if row.name == experiment.primary
    }
    contenders = experiment.best.contenders
    return sorted(experiment.decisions, key=lambda d: (d.variant not in contenders, -gains[d.variant]))


def ordered(experiment: Experiment, variant: str) -> list[tuple[Definition, MetricRow]]:
    rows = {row.name: row for row in experiment.metrics if row.variant == variant}
    definitions = sorted(experiment.definitions, key=lambda entry: ROLES.index(entry.role))
    return [(entry, rows[entry.name]) for entry in definitions if entry.name in rows]


def scorecard(analysis: Analysis, experiment: Experiment, variant: str) -> list[list[str]]:
    header = ["metric", experiment.control, variant, "lift", f"{say.level(1 - analysis.alpha)} interval", "reading"]
    return [header] + [
        [
            f"{entry.label} ({', '.join(marks)})" if (marks := say.marks(entry)) else entry.label,
            *(say.value(value, entry.unit, analysis.currency) for value in row.values),
            say.lift(row.reading.lift) + ("*" if row.cuped else ""),
            say.lifts(row.reading.lift_interval),
            say.tone(row.reading, entry.good, analysis.alpha),
        ]
        for entry, row in ordered(experiment, variant)
    ]
