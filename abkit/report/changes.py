"""What changed in an experiment from one week to the next."""

from abkit.report import wording as say
from abkit.results.analysis import Analysis, Experiment
from abkit.results.weeks import LATE_ROWS, OUT_OF_DATE


def changes(experiment: Experiment, week_before: Analysis | None) -> list[str]:
    before = next((e for e in week_before.experiments if e.name == experiment.name), None) if week_before else None
    stale = [check.message for check in experiment.checks if check.name in (LATE_ROWS, OUT_OF_DATE)]
    if not before:
        return ["New this week.", *stale]
    verdicts = {decision.variant: decision.label for decision in before.decisions}
    found = [
        f"{now.variant} went from {verdicts[now.variant].lower()} to {now.label.lower()}."
        for now in experiment.decisions
        if verdicts.get(now.variant, now.label) != now.label
    ]
    earlier = {(row.name, row.variant): say.lift(row.reading.lift) for row in before.metrics}
    for row in (row for row in experiment.metrics if row.name == experiment.primary):
        if (was := earlier.get((row.name, row.variant))) not in (None, say.lift(row.reading.lift)):
            found.append(f"The lift of {row.variant} in {row.name} moved from {was} to {say.lift(row.reading.lift)}.")
    failed = {check.name for check in before.checks if check.status == "fail"}
    found += [
        f"The check {c.name} now fails." for c in experiment.checks if c.status == "fail" and c.name not in failed
    ]
    found += stale
    if added := sum(v.users for v in experiment.variants) - sum(v.users for v in before.variants):
        found.append(f"{added:+,} users.")
    return found or ["No change."]
