"""All of an analysis's experiments in one table."""

from collections import Counter

from abkit.report import wording as say
from abkit.results.analysis import Analysis, Experiment

# With more experiments than this, reports have only the table.
MAX_DETAILED = 50
ONLY_TABLE = "With so many experiments, only this table is shown. --experiment NAME gives one in full."


def detailed(analysis: Analysis) -> list[Experiment]:
    return analysis.experiments if len(analysis.experiments) <= MAX_DETAILED else []


def overview(analysis: Analysis) -> list[list[str]]:
    """Empty for a single experiment. Without a primary metric, the first stands in."""
    rows = [["experiment", "variant", "verdict", "metric", "lift", "interval", "checks"]]
    for experiment in analysis.experiments:
        troubles = [check.name.replace("_", " ") for check in experiment.checks if check.status != "pass"]
        for decision in experiment.decisions:
            if not (row := experiment.lead(decision.variant)):
                continue
            lift = [say.lift(row.reading.lift), say.lifts(row.reading.lift_interval)]
            label = experiment.definition(row.name).label
            rows.append(
                [experiment.name, decision.variant, decision.label, label, *lift, ", ".join(troubles) or "pass"]
            )
    rows += [[own.name, "", "Invalid", "", "", "", "not analysed"] for own in analysis.not_analysed]
    return rows if len(analysis.experiments) + len(analysis.not_analysed) > 1 else []


def overview_notes(analysis: Analysis) -> list[str]:
    """What the missing details would have said of most of the experiments."""
    if detailed(analysis) or not analysis.experiments:
        return []
    said = Counter(
        text
        for own in analysis.experiments
        for text in {*own.notices, *(d.reason for d in own.decisions if d.label == "No verdict")}
    )
    return [ONLY_TABLE, *sorted(text for text, count in said.items() if count > len(analysis.experiments) / 2)]
