"""Whether one experiment's offline and online changes point the same way."""

from typing import Literal

from abkit.analysis.effects.readings import direction
from abkit.errors import InputError, setting, suggestion
from abkit.results.analysis import REPLAY, Alignment, Experiment, OfflineRow

WORDS = {1: "improved", -1: "got worse", 0: "shows no clear change"}
# By the product of the two directions.
VERDICTS: dict[int, Literal["agree", "disagree", "inconclusive"]] = {1: "agree", -1: "disagree", 0: "inconclusive"}


def align(experiment: Experiment, rows: list[OfflineRow], lead: str, alpha: float) -> list[Alignment]:
    """The offline metric `lead` beside the primary metric, for each variant."""
    primary = next((entry for entry in experiment.definitions if entry.name == experiment.primary), None)
    if not rows or not primary:
        return []
    names = list(dict.fromkeys(row.name for row in rows))
    if lead not in names:
        raise InputError(f"abkit.toml: offline.primary names '{lead}', which is unknown. {suggestion(lead, names)}")
    online = {row.variant: direction(row, primary.good) for row in experiment.metrics if row.name == primary.name}
    failed = any(check.status == "fail" for check in experiment.checks)
    said = f"the replayed {primary.label}" if lead == REPLAY + primary.name else lead
    alignments = []
    for row in (row for row in rows if row.name == lead):
        offline = _offline_direction(row, alpha)
        agreement = 0
        if row.good == "neither":
            reason = f"It is not known which way is good for {lead}. Add {setting(f'good.{lead}', 'up')}, or =down."
        elif not experiment.is_judged(row.variant):
            state = "is invalid" if failed else "has no verdict"
            reason = f"Offline, {said} {WORDS[offline]}; the online result {state}."
        else:
            agreement = offline * online[row.variant]
            reason = f"Offline, {said} {WORDS[offline]}; online, {primary.label} {WORDS[online[row.variant]]}."
        alignments.append(Alignment(row.variant, lead, primary.name, VERDICTS[agreement], reason))
    return alignments


def _offline_direction(row: OfflineRow, alpha: float) -> int:
    """A ready-made number has no test, so only its sign is known."""
    is_clear = row.p_value is None or row.p_value <= alpha
    if not row.difference or not is_clear:
        return 0
    return 1 if (row.difference > 0) == (row.good != "down") else -1
