"""The verdict on one variant, with its risk and its next step."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from abkit.analysis.effects.readings import direction
from abkit.analysis.verdict.guardrails import Guardrail, judge_guardrails, risk_sentences
from abkit.choices import Ask, Question
from abkit.errors import listing, setting
from abkit.model.labels import label_of
from abkit.model.roles import Roles
from abkit.results.analysis import NO_VERDICT, Check, Decision, Definition, Interval, MetricRow, Risk, Verdict

# With no minimum_effect, an interval that reaches beyond this is inconclusive.
MATTERS = 0.05
# A test at 5% has 80% power for an effect of this many standard errors.
ERRORS_TO_SETTLE = 2.8


@dataclass(frozen=True)
class Evidence:
    """What the variants of an experiment share.

    `questions` undermine every number and check, and `unsettled` ones only the verdict. `waiting` has the metrics
    that are left out only for want of a setting. `next_steps` says what to do about each check that fails.
    An experiment that `waits_for_end` has planned one look, so it may be stopped before then, but not launched.
    """

    roles: Roles
    metrics: Mapping[str, Definition]
    running: bool = False
    checks: Sequence[Check] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    minimum_effect: float | None = None
    questions: Sequence[Question] = ()
    waiting: Mapping[str, Question] = field(default_factory=dict)
    unsettled: Sequence[Question] = ()
    next_steps: Mapping[str, str] = field(default_factory=dict)
    primary_key: str = "experiment.primary"
    waits_for_end: bool = False


def decide(variant: str, rows: Mapping[str, MetricRow], evidence: Evidence) -> Decision:
    guardrails = judge_guardrails(evidence.roles, rows, evidence.metrics, evidence.left_out)
    if evidence.questions:
        return _no_verdict(variant, open_questions(rows, evidence))
    if failed := [check.name for check in evidence.checks if check.status == "fail"]:
        reason = f"The result cannot be trusted, because a health check failed: {', '.join(failed).replace('_', ' ')}."
        return Decision(
            variant, "invalid", reason, next_step=" ".join(dict.fromkeys(evidence.next_steps[name] for name in failed))
        )
    if evidence.unsettled or _open_roles(evidence):
        return _no_verdict(variant, open_questions(rows, evidence))

    primary = evidence.roles.primary or ""
    if primary not in rows or rows[primary].p_value is None:
        why = (rows[primary].reason or "") if primary in rows else evidence.left_out.get(primary, "")
        verdict: Verdict = "keep_running" if evidence.running else "invalid"
        step = f"{'Wait for more data, or choose' if evidence.running else 'Choose'} another metric with --primary."
        reason = f"{label_of(primary)} cannot be tested: {why[:1].lower()}{why[1:]}"
        return Decision(variant, verdict, reason, "" if evidence.running else NO_VERDICT, step, _risks(guardrails))

    decision = _weigh(variant, rows[primary], guardrails, evidence)
    if decision.verdict == "ship" and (questions := _open_guardrails(rows, evidence)):
        return _no_verdict(variant, questions)
    return decision


def _risks(guardrails: Sequence[Guardrail]) -> list[Risk]:
    return [guardrail.risk for guardrail in guardrails]


def open_questions(rows: Mapping[str, MetricRow], evidence: Evidence) -> list[Question]:
    """All that a variant's verdict may wait for, so that one run asks everything."""
    questions = [*evidence.questions, *evidence.unsettled, *_open_roles(evidence), *_open_guardrails(rows, evidence)]
    return list(dict.fromkeys(questions))


def _no_verdict(variant: str, questions: Sequence[Question]) -> Decision:
    texts = dict.fromkeys(question.text for question in questions)
    advice = dict.fromkeys(question.advice for question in questions)
    return Decision(variant, "invalid", " ".join([*texts, *advice]), NO_VERDICT, " ".join(advice), step_in_reason=True)


def _which_way(name: str, text: str, may_be_neither: bool = False) -> Question:
    other = ", or =neither" if may_be_neither else ""
    advice = f"Add {setting(f'good.{name}', 'up')} if more is better, or =down if less is{other}."
    options = ("up", "down", "neither") if may_be_neither else ("up", "down")
    return Question(text, advice, (Ask(f"good.{name}", options),))


def _open_roles(evidence: Evidence) -> list[Question]:
    roles, metrics = evidence.roles, evidence.metrics
    questions = []
    # Naming the events is likely to bring a usual primary metric.
    awaits_events = any(ask.setting.startswith("events.") for question in evidence.unsettled for ask in question.asks)
    if not roles.primary and not awaits_events:
        advice = f"Add --primary with one of {listing(metrics, 8)}, or set experiment.primary."
        ask = Ask(evidence.primary_key, tuple(metrics))
        questions.append(Question("The data does not say which metric should decide.", advice, (ask,)))
    elif roles.primary and roles.primary in evidence.waiting:
        questions.append(evidence.waiting[roles.primary])
    return questions + [
        _which_way(name, f"It is not known which way is good for {metrics[name].label}.")
        for name in (roles.primary or "", *roles.margins)
        if name in metrics and metrics[name].good == "neither"
    ]


def _open_guardrails(rows: Mapping[str, MetricRow], evidence: Evidence) -> list[Question]:
    """What must be answered before a launch, although it would not change a verdict against one."""
    questions = [evidence.waiting[name] for name in evidence.roles.margins if name in evidence.waiting]
    return questions + [
        _which_way(name, f"{label_of(name)} {change_of(rows[name])}, and it is not known whether that is harm.", True)
        for name in evidence.roles.undirected
        if name in rows and rows[name].reading.significant
    ]


def _weigh(variant: str, row: MetricRow, guardrails: Sequence[Guardrail], evidence: Evidence) -> Decision:
    primary, running = evidence.metrics[row.name], evidence.running
    moved = direction(row, primary.good)
    headline = f"{primary.label} {change_of(row)}"

    def decision(verdict: Verdict, reason: str, step: str, label: str = "") -> Decision:
        stated = [] if _rules_out_nothing(row) else risk_sentences(guardrails)
        return Decision(
            variant, verdict, " ".join([reason, *stated]), label, step, _risks(guardrails), None, " ".join(stated)
        )

    if moved < 0:
        return decision("do_not_ship", f"{headline}.", "Keep the control.")
    for harmed in (guardrail for guardrail in guardrails if guardrail.state == "clear harm" and guardrail.row):
        reason = f"The guardrail {_moved(harmed)}{f', although {headline}' if moved else ''}."
        return decision("do_not_ship", reason, f"Keep the control, and find out why {harmed.label} got worse.")
    holds = {guardrail.risk.metric: hold for guardrail in guardrails if (hold := _hold(guardrail, evidence))}
    if moved and holds:
        reason = f"{headline}, but {', and '.join(holds.values())}."
        if running:
            held = decision("keep_running", reason, "Keep it running until the guardrails are settled.")
        else:
            held = decision("no_difference", reason, _to_settle(guardrails), "Inconclusive")
        return replace(held, held_by=[*holds])
    if moved and evidence.waits_for_end:
        reason = f"{headline}, but the plan is to look once, at the end."
        return decision("keep_running", reason, "Keep it running until the day of experiment.end.")
    if moved:
        inside = [
            f" {_moved(guardrail)}, which is inside its margin of {guardrail.risk.margin * 100:g}%."
            for guardrail in guardrails
            if guardrail.state == "inside margin"
        ]
        step = "Launch it, if you accept the risk." if guardrails else "Launch it. No guardrail was checked."
        blind = [guardrail.label for guardrail in guardrails if guardrail.is_blind]
        caveat = f"The test is too small to catch a 20% loss in {listing(blind)}." if blind else ""
        return replace(decision("ship", f"{headline}.{''.join(inside)}", step), caveat=caveat)

    bounds = row.reading.lift_interval
    reach = max(map(abs, bounds)) if bounds else float("inf")
    possible = f"The true difference could be anything from {_span(row.reading.difference_interval, '+.3g')}."
    if bounds:
        possible = f"The true lift could be anything from {_span(bounds, '+.1%')}."
    if _rules_out_nothing(row):
        possible = "With so few users, the data rules out nothing."
    if running and reach >= (evidence.minimum_effect or 0):
        reason = f"{primary.label} shows no clear change yet. {possible}"
        return decision("keep_running", reason, "Run abkit again with more data, or set experiment.end if it is over.")
    if reach < (evidence.minimum_effect or MATTERS):
        reason = f"{primary.label} shows no clear change. {possible}"
        reason += (
            f" A change of less than {100 * (evidence.minimum_effect or MATTERS):g}% counts as too small to matter."
        )
        return decision("no_difference", reason, "Keep the control, unless the variant is wanted for another reason.")
    reason = (
        f"{primary.label} shows no clear change, but the test is too small to rule out one that matters. {possible}"
    )
    return decision("no_difference", reason, "To find out, test again with more users: see abkit plan.", "Inconclusive")


def _hold(guardrail: Guardrail, evidence: Evidence) -> str | None:
    """Why a guardrail holds a launch, if it does. A default one that the log cannot give is only stated."""
    if guardrail.state == "sign of harm":
        return f"there is a sign of harm: {_moved(guardrail)}"
    if guardrail.state == "margin open":
        return f"the data does not rule out harm of {guardrail.risk.margin * 100:g}% in {guardrail.label}"
    if guardrail.state == "not measured" and evidence.roles.named and guardrail.risk.metric not in evidence.waiting:
        why = (guardrail.risk.reason or "").rstrip(".")
        return f"the guardrail {guardrail.label} is not measured ({why[:1].lower()}{why[1:]})"
    return None


def _to_settle(guardrails: Sequence[Guardrail]) -> str:
    """With the size of a test that would tell the loss that was seen from none, four times in five."""
    factors = [
        (ERRORS_TO_SETTLE * guardrail.row.reading.standard_error / guardrail.row.reading.difference) ** 2
        for guardrail in guardrails
        if guardrail.state == "sign of harm" and guardrail.row
        if guardrail.row.reading.standard_error and guardrail.row.reading.difference
    ]
    size = f"with about {math.ceil(max(factors))} times as many users" if factors else "with more users or for longer"
    return f"To settle it, test again {size}. Or state the loss that you accept, in experiment.guardrails."


def _rules_out_nothing(row: MetricRow) -> bool:
    low, high = row.reading.difference_interval or (0, 0)
    return high - low > 2000 * (row.standard_error or 0)


def _moved(guardrail: Guardrail) -> str:
    assert guardrail.row
    return f"{guardrail.label} {change_of(guardrail.row)}"


def _span(interval: Interval | None, form: str) -> str:
    return " to ".join(format(end, form) for end in interval or ())


def change_of(row: MetricRow) -> str:
    reading = row.reading
    verb = "rose" if (reading.difference or 0) > 0 else "fell"
    if reading.lift is not None and reading.lift_interval:
        return f"{verb} by {abs(reading.lift):.1%} (interval {_span(reading.lift_interval, '+.1%')})"
    return f"{verb} by {abs(reading.difference or 0):.3g} (interval {_span(reading.difference_interval, '+.3g')})"
