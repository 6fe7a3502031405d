"""Several variants at a glance: one recommendation, and a row for each."""

from abkit.errors import listing
from abkit.report import wording as say
from abkit.report.content import Finding, Row
from abkit.report.scorecard import best_first, deciding
from abkit.results.analysis import Analysis, Decision, Experiment


def recommendation(experiment: Experiment) -> Finding | None:
    """None for a single variant, whose verdict says it all."""
    if len(experiment.decisions) < 2:
        return None
    if chosen := experiment.recommended:
        return Finding("Ship", chosen.variant, _against_the_rest(experiment, chosen), "ship", chosen.next_step)
    if invalid := [decision for decision in experiment.decisions if decision.verdict == "invalid"]:
        first, step = invalid[0], invalid[0].further_step
        return Finding(first.label, _named(experiment, invalid), first.reason, "invalid", step)
    if waiting := _waiting(experiment):
        first = waiting[0]
        text = f"No variant can be launched yet. The most promising is {first.variant}."
        return Finding(first.label, _named(experiment, waiting), text, "keep_running", first.next_step)
    text = "No variant can be recommended over the control."
    unsettled = [decision.next_step for decision in best_first(experiment) if decision.label == "Inconclusive"]
    return Finding("Keep the control", experiment.control, text, "no_difference", "".join(unsettled[:1]))


def _waiting(experiment: Experiment) -> list[Decision]:
    """The variants that may yet win, best first. Those that are unlikely to decide count only if no other is left."""
    running = [decision for decision in best_first(experiment) if decision.verdict == "keep_running"]
    return [decision for decision in running if decision.is_worth_waiting_for] or running


def _named(experiment: Experiment, decisions: list[Decision]) -> str:
    if len(decisions) == len(experiment.decisions):
        return "all variants"
    return listing((decision.variant for decision in decisions), 3)


def _against_the_rest(experiment: Experiment, chosen: Decision) -> str:
    label = experiment.definition(experiment.primary or "").label
    others = [decision for decision in experiment.decisions if decision is not chosen]
    if unjudged := [decision.variant for decision in others if decision.verdict == "invalid"]:
        return f"It is the best variant that has a verdict. There is none for {listing(unjudged, 3)}."
    rivals = [name for name in (experiment.best.contenders if experiment.best else ()) if name != chosen.variant]
    if rivals:
        return f"Of the variants that may be launched, it has the best measured lift in {label}."
    if any(decision.verdict == "do_not_ship" for decision in others):
        return f"No other variant comes close in {label} without doing harm."
    return f"It clearly beats every other variant in {label}."


def featured(experiment: Experiment) -> Decision | None:
    """The variant whose verdict is given in full, above the table."""
    if len(experiment.decisions) == 1:
        return experiment.decisions[0]
    if experiment.recommended or experiment.invalid:
        return experiment.recommended
    return next(iter(_waiting(experiment)), None)


def header(experiment: Experiment) -> list[str]:
    lead, *guardrails = (entry.label for entry in deciding(experiment))
    return ["variant", "verdict", f"lift in {lead}", "interval", *guardrails]


def rows(analysis: Analysis, experiment: Experiment) -> list[Row]:
    """A guardrail that clearly moved says which way."""
    readings = {(row.name, row.variant): row.reading for row in experiment.metrics}
    lead, *guardrails = deciding(experiment)
    table = []
    for decision in best_first(experiment):
        variant = decision.variant
        reading = readings[lead.name, variant]
        cells = [variant, decision.label, say.lift(reading.lift), say.lifts(reading.lift_interval)]
        for entry in guardrails:
            reading = readings[entry.name, variant]
            tone = say.tone(reading, entry.good, analysis.alpha, experiment.is_judged(variant))
            cells.append(say.lift(reading.lift) + (f" {tone}" if tone in ("better", "worse") else ""))
        table.append(Row(cells, say.verdict_tone(decision)))
    return table


def offline_rows(experiment: Experiment) -> list[list[str]]:
    """Each variant's leading offline metric beside its online result, below a header."""
    if not experiment.alignment:
        return []
    offline = {(row.name, row.variant): row for row in experiment.offline}
    by_variant = {alignment.variant: alignment for alignment in experiment.alignment}
    first = experiment.alignment[0]
    table = [["variant", f"offline: {first.offline}", f"online: {experiment.definition(first.online).label}", "result"]]
    for decision in best_first(experiment):
        if (alignment := by_variant.get(decision.variant)) and (online := experiment.lead(decision.variant)):
            lifts = offline[alignment.offline, decision.variant].lift, online.reading.lift
            table.append([decision.variant, *map(say.lift, lifts), alignment.verdict])
    return table
