"""All of an analysis's experiments in one table."""

from collections import Counter

from abkit.report import wording as say
from abkit.report.answers import cautions, held_text
from abkit.report.content import Row
from abkit.results.analysis import NO_VERDICT, Analysis, Decision, Experiment

# With more experiments than this, reports have only the table.
MAX_DETAILED = 50
ONLY_TABLE = "With so many experiments, only this table is shown. --experiment NAME gives one in full."
HEADER = ("experiment", "variant", "verdict", "metric", "lift", "interval", "note")


def has_several(analysis: Analysis) -> bool:
    return len(analysis.names) > 1


def detailed(analysis: Analysis) -> list[Experiment]:
    return analysis.experiments if len(analysis.experiments) <= MAX_DETAILED else []


def _metric_remarks(analysis: Analysis, experiment: Experiment, decision: Decision) -> list[str]:
    """The guardrails that got worse, or else that something holds back a variant whose leading metric is better."""
    judged = experiment.is_judged(decision.variant)
    harms = []
    for row in (row for row in experiment.metrics if row.variant == decision.variant):
        metric = experiment.definition(row.name)
        if metric.role == "guardrail" and say.tone(row.reading, metric.good, analysis.alpha, judged) == "worse":
            harms.append(f"{metric.label} {say.lift(row.reading.lift)}")
    if held := held_text(experiment, decision):
        return [*harms, held]
    lead = experiment.lead(decision.variant)
    if harms or not lead or decision.verdict not in ("do_not_ship", "keep_running"):
        return harms
    is_better = say.tone(lead.reading, experiment.definition(lead.name).good, analysis.alpha) == "better"
    return ["held back: see its verdict"] if is_better else []


def _trigger_remarks(experiment: Experiment, decision: Decision) -> list[str]:
    if not experiment.trigger:
        return []
    overall = [
        f"{say.lift(row.reading.lift)} for all users"
        for row in experiment.trigger.overall
        if (row.name, row.variant) == (experiment.primary, decision.variant)
    ]
    return [say.triggered(experiment), *overall]


def _check_remarks(experiment: Experiment) -> list[str]:
    remarks = []
    for status, title in (("fail", "failed"), ("warn", "warnings")):
        if names := [check.name.replace("_", " ") for check in experiment.checks if check.status == status]:
            remarks.append(f"{title}: {', '.join(names)}")
    return remarks


def _note(analysis: Analysis, experiment: Experiment, decision: Decision) -> str:
    """What the leading metric does not show. An experiment's first row also names its checks."""
    remarks = _metric_remarks(analysis, experiment, decision) + _trigger_remarks(experiment, decision)
    if len(experiment.decisions) > 1 and decision is experiment.recommended:
        remarks.insert(0, "recommended")
    warned = [*cautions(experiment, decision), *filter(None, [decision.caveat])]
    remarks += [f"Caution: {' '.join(warned).removesuffix('.')}"] if warned else []
    if decision is experiment.decisions[0]:
        remarks += _check_remarks(experiment)
    return "; ".join(remarks)


def overview_rows(analysis: Analysis) -> list[Row]:
    """Without a primary metric, the first stands in."""
    rows = []
    for experiment in analysis.experiments:
        for decision in experiment.decisions:
            if not (lead := experiment.lead(decision.variant)):
                continue
            cells = [experiment.name, decision.variant, decision.label, experiment.definition(lead.name).label]
            cells += [say.lift(lead.reading.lift), say.lifts(lead.reading.lift_interval)]
            cells.append(_note(analysis, experiment, decision))
            rows.append(Row(cells, say.verdict_tone(decision)))
    for entry in analysis.not_analysed:
        rows.append(Row([entry.name, "", "Invalid", "", "", "", "not analysed"], "invalid"))
    return rows


def overview(analysis: Analysis) -> list[list[str]]:
    """The header and the rows. Empty for a single experiment."""
    if not has_several(analysis):
        return []
    return [[*HEADER], *(row.cells for row in overview_rows(analysis))]


def overview_notes(analysis: Analysis) -> list[str]:
    """The warnings on the input, and what any missing details would have said of most of the experiments."""
    warnings = [f"Warning: {warning}" for warning in analysis.warnings] if has_several(analysis) else []
    if detailed(analysis) or not analysis.experiments:
        return warnings
    said: Counter[str] = Counter()
    for experiment in analysis.experiments:
        reasons = [decision.reason for decision in experiment.decisions if decision.label == NO_VERDICT]
        said.update({*experiment.notices, *reasons})
    usual = sorted(text for text, count in said.items() if count > len(analysis.experiments) / 2)
    return [ONLY_TABLE, *warnings, *usual]
