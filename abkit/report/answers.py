"""What a review asks first of each variant: what to do, why, the risk, the worth, and when to look again."""

from abkit.errors import listing
from abkit.model.labels import label_of
from abkit.report.worth import worth_text
from abkit.results.analysis import Analysis, Decision, Experiment


def cautions(experiment: Experiment, decision: Decision) -> list[str]:
    return [finding.text for finding in experiment.findings if finding.caution and finding.variant == decision.variant]


def held_text(experiment: Experiment, decision: Decision) -> str:
    """What keeps a clear gain from being launched."""
    if decision.held_by == [experiment.primary]:
        return "the gain turns into a loss"
    labels = {entry.name: entry.label for entry in experiment.definitions}
    held_by = [labels.get(name) or label_of(name) for name in decision.held_by]
    return f"held back by {listing(held_by)}" if held_by else ""


def _why(experiment: Experiment, decision: Decision) -> str:
    """The reason without the cautions, the risk and the next step, which get lines of their own."""
    warned = cautions(experiment, decision)
    caution = " ".join(["Caution:", *warned]) if warned else ""
    why = decision.reason
    for part in (caution, decision.risk, decision.next_step):
        why = why.replace(part, "")
    return " ".join(why.split())


def _risk(experiment: Experiment, decision: Decision) -> str:
    if decision.risk or any(entry.role == "guardrail" for entry in experiment.definitions):
        return decision.risk
    return "No guardrail was measured, so harm elsewhere is not ruled out."


def answers(analysis: Analysis, experiment: Experiment, decision: Decision) -> dict[str, str]:
    texts = {"Do": decision.next_step, "Why": _why(experiment, decision)}
    if decision.verdict != "invalid":
        texts["Risk"] = _risk(experiment, decision)
        texts["Worth"] = worth_text(analysis, experiment, decision)
        texts["Look again"] = _when(experiment, decision)
    elif failures := [check.message for check in experiment.checks if check.status == "fail"]:
        texts["Why"] += f" {failures[0]}"
    return {question: text for question, text in texts.items() if text}


def _when(experiment: Experiment, decision: Decision) -> str:
    if not experiment.running:
        return "No need: the experiment has ended."
    if decision.verdict != "keep_running":
        return "No need to wait: this verdict allows you to stop now."
    if (outlook := decision.outlook) and outlook.date:
        return f"On {outlook.date}."
    return "No date: a clear result is too far off." if outlook and outlook.users_needed else "When there is more data."
