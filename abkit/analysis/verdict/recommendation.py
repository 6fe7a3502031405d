"""With several variants, every next step leads to the same action."""

from msgspec.structs import replace

from abkit.results.analysis import Decision, Experiment

OTHERS_STILL_OPEN = "Do not launch this variant. Wait for the verdict on {}."


def with_one_recommendation(result: Experiment) -> Experiment:
    return replace(result, decisions=[_in_line(result, decision) for decision in result.decisions])


def _in_line(result: Experiment, decision: Decision) -> Decision:
    """A variant with no valid verdict keeps its step, which says how to get one."""
    chosen = result.recommended
    if decision is chosen or decision.verdict == "invalid":
        return decision
    if chosen:
        return replace(decision, next_step=_instead(decision, chosen.variant))
    waiting = [other.variant for other in result.decisions if other.is_worth_waiting_for]
    if waiting and decision.verdict != "keep_running":
        others = waiting[0] if len(waiting) == 1 else "the others"
        return replace(decision, next_step=OTHERS_STILL_OPEN.format(others))
    return decision


def _instead(decision: Decision, chosen: str) -> str:
    if decision.verdict == "ship" and not decision.beaten:
        return f"Launch {chosen} instead, unless you prefer this variant for another reason."
    if decision.is_worth_waiting_for:
        return f"Launch {chosen} instead. Keep the test running only if you need a verdict on this variant too."
    return f"Launch {chosen} instead."
