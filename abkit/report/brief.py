"""An experiment in a few lines of the terminal: its verdict, its warnings, and the metrics that decide."""

from collections.abc import Sequence

from abkit.report import record, variants
from abkit.report import wording as say
from abkit.report.answers import cautions
from abkit.report.content import Finding
from abkit.report.questions import to_ask
from abkit.report.scorecard import also_worse, deciding, ordered, scorecard
from abkit.report.sections import check_findings
from abkit.results.analysis import Analysis, Decision, Experiment

ASKED_BELOW = "Answer the open questions below to get one."
ADJUSTED = "* Adjusted to reduce noise, with what was known of each user at the start (CUPED)."


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows
    ]


def finding_lines(finding: Finding) -> list[str]:
    step = [f"Next: {finding.next_step}"] if finding.next_step else []
    return [f"{finding.subject}: {finding.label.upper()}. {finding.text}", *step]


def heading(experiment: Experiment) -> str:
    if len(experiment.variants) > 4:
        users = sum(variant.users for variant in experiment.variants)
        return f"{experiment.name}: {users:,} users in {experiment.control} and {len(experiment.decisions)} variants"
    sizes = ", ".join(f"{variant.name} {say.size(variant, experiment)}" for variant in experiment.variants)
    return f"{experiment.name}: {sizes}"


def _grounds(analysis: Analysis, decision: Decision) -> str:
    if decision.step_in_reason and to_ask(analysis):
        return ASKED_BELOW
    return f"{decision.reason} {decision.caveat}".strip()


def _verdict_lines(analysis: Analysis, experiment: Experiment) -> list[str]:
    featured, advice = variants.featured(experiment), variants.recommendation(experiment)
    if not advice:
        assert featured
        text = _grounds(analysis, featured)
        return finding_lines(Finding(featured.label, featured.variant, text, "", featured.further_step))
    text = advice.text
    if featured:
        text += f" {_grounds(analysis, featured)}"
    elif experiment.invalid:
        text = _grounds(analysis, next(one for one in experiment.decisions if one.verdict == "invalid"))
    others = [
        f"Caution, {decision.variant}: {caution}"
        for decision in experiment.decisions
        if decision is not featured and decision.label == "Ship"
        for caution in cautions(experiment, decision)
    ]
    return finding_lines(Finding(advice.label, advice.subject, text, "", advice.next_step)) + others


def verdict_lines(analysis: Analysis, experiment: Experiment) -> list[str]:
    amended = [record.amendment_text(one) for one in analysis.record(experiment.name).amendments if record.matters(one)]
    warnings = [line for finding in check_findings(experiment) for line in finding_lines(finding)]
    return [heading(experiment), *_verdict_lines(analysis, experiment), *amended, *warnings]


def metric_lines(analysis: Analysis, experiment: Experiment) -> list[str]:
    if not (metrics := deciding(experiment)):
        return []
    if len(experiment.decisions) > 1:
        return table([variants.header(experiment), *(row.cells for row in variants.rows(analysis, experiment))])
    variant = experiment.decisions[0].variant
    header, *rows = scorecard(analysis, experiment, variant)
    shown = [
        (cells, row) for cells, (entry, row) in zip(rows, ordered(experiment, variant), strict=True) if entry in metrics
    ]
    notes = [ADJUSTED] if any(row.cuped for _, row in shown) else []
    notes += filter(None, [also_worse(analysis, experiment, variant)])
    return table([header, *(cells for cells, _ in shown)]) + notes
