"""What a review asks first of each variant: what to do, why, the risk, the worth, and when to look again."""

from abkit.report.causes import worth_text
from abkit.results.analysis import Analysis, Decision, Experiment


def cautions(experiment: Experiment, decision: Decision) -> list[str]:
    return [finding.text for finding in experiment.findings if finding.caution and finding.variant == decision.variant]


def answers(analysis: Analysis, experiment: Experiment, decision: Decision) -> dict[str, str]:
    """The reason holds the cautions and the risk, which get lines of their own here."""
    why, warned = decision.reason, cautions(experiment, decision)
    for part in filter(None, (" ".join(["Caution:", *warned]) if warned else "", decision.risk, decision.next_step)):
        why = why.replace(part, "")
    texts = {"Do": decision.next_step, "Why": why.strip()}
    if decision.verdict == "invalid":
        failed = [check.message for check in experiment.checks if check.status == "fail"]
        return {name: text for name, text in (texts | {"Why": " ".join([texts["Why"], *failed[:1]])}).items() if text}
    guarded = any(entry.role == "guardrail" for entry in experiment.definitions)
    texts |= {
        "Risk": decision.risk or ("" if guarded else "No guardrail was measured, so harm elsewhere is not ruled out."),
        "Worth": worth_text(analysis, experiment, decision.variant) or "No yearly gain can be given from this data.",
        "Look again": _when(experiment, decision),
    }
    return {name: text for name, text in texts.items() if text}


def _when(experiment: Experiment, decision: Decision) -> str:
    if not experiment.running:
        return "No need: the experiment has ended."
    if decision.verdict != "keep_running":
        return "No need to wait: the test allows for stopping now."
    if (outlook := decision.outlook) and outlook.date:
        return f"On {outlook.date}."
    return "No date: a clear result is too far off." if outlook and outlook.users_needed else "When there is more data."
