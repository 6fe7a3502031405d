"""Whether one experiment's offline and online changes point the same way."""

from abkit.analysis.verdict.guardrails import direction
from abkit.errors import InputError, setting, suggestion
from abkit.results.analysis import Alignment, Experiment, OfflineRow

LEADS = ("ndcg", "map", "recall", "precision")


def lead_metric(rows: list[OfflineRow], wanted: str | None) -> str:
    names = list(dict.fromkeys(row.name for row in rows))
    if wanted and wanted not in names:
        raise InputError(f"abkit.toml: offline.primary names '{wanted}', which is unknown. {suggestion(wanted, names)}")
    names.sort(key=lambda name: all(row.good == "neither" for row in rows if row.name == name))
    return wanted or next((name for lead in LEADS for name in reversed(names) if name.startswith(lead)), names[0])


def align(experiment: Experiment, rows: list[OfflineRow], wanted: str | None, alpha: float) -> list[Alignment]:
    primary = next((entry for entry in experiment.definitions if entry.name == experiment.primary), None)
    if not rows or not primary:
        return []
    lead = lead_metric(rows, wanted)
    online = {row.variant: direction(row, primary.good) for row in experiment.metrics if row.name == primary.name}
    words = {1: "improved", -1: "got worse", 0: "shows no clear change"}
    failed = any(check.status == "fail" for check in experiment.checks)
    unusable = {
        d.variant: "is invalid" if failed else "has no verdict" for d in experiment.decisions if d.verdict == "invalid"
    }
    found = []
    for row in (row for row in rows if row.name == lead):
        # A ready-made number has no test, so only its sign is known.
        clear = row.difference and (row.p_value is None or row.p_value <= alpha)
        offline = (1 if ((row.difference or 0) > 0) == (row.good != "down") else -1) if clear else 0
        both = offline * online[row.variant]
        reason = f"Offline, {lead} {words[offline]}; online, {primary.label} {words[online[row.variant]]}."
        if row.good == "neither":
            both, reason = (
                0,
                f"It is not known which way is good for {lead}. Add {setting(f'good.{lead}', 'up')}, or =down.",
            )
        elif row.variant in unusable:
            both, reason = 0, f"Offline, {lead} {words[offline]}; the online result {unusable[row.variant]}."
        found.append(
            Alignment(
                row.variant, lead, primary.name, "agree" if both > 0 else "disagree" if both else "inconclusive", reason
            )
        )
    return found
