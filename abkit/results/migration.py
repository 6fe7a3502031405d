"""Bring a stored analysis into today's shape. Keys have only been added, so every release writes format 1.

This is the one place that may know an earlier release's wording, which can no longer change.
"""

from typing import Any

Json = dict[str, Any]

# Version 0.1 called every offline metric "up" that it did not know to be otherwise, log loss too. These it did know.
KNOWN_UP = {
    *("precision", "recall", "f1", "hit_rate", "mcc", "map", "mar", "mrr", "arhr", "cg", "dcg", "ndcg"),
    *("coverage", "entropy", "novelty", "serendipity", "inter_list_diversity", "intra_list_diversity"),
    *("responsiveness", "spearman", "kendall", "preference", "trust_score"),
}
UNADJUSTED = (
    "abkit 0.1 made this result. Its lifts so far are unadjusted, so they may differ from the scorecard,"
    " and it has no error correlations for metrics that use CUPED."
)


def migrate(analysis: Json) -> None:
    """Complete the decoded JSON in place."""
    for experiment in analysis["experiments"]:
        for decision in experiment["decisions"]:
            _add_flags(decision)
        if _lacks_reading_values(experiment):
            _complete_readings(experiment)
            _forget_guessed_directions(experiment)


def _add_flags(decision: Json) -> None:
    """Up to version 0.4, only a decision's wording told these."""
    step = decision.get("next_step", "")
    decision.setdefault("beaten", decision.get("label") == "Not the best")
    decision.setdefault("step_in_reason", bool(step) and decision["reason"].endswith(step))


def _lacks_reading_values(experiment: Json) -> bool:
    """Whether version 0.1 made it. A file's `version` cannot tell, since later weeks carry a final result forward."""
    rows = [row for row in experiment["metrics"] if row["value"] is not None]
    return bool(rows) and all(row["reading"].get("value") is None for row in rows)


def _complete_readings(experiment: Json) -> None:
    for row in experiment["metrics"]:
        estimate = row.get("cuped") or row
        row["reading"] |= {"control_value": estimate["control_value"], "value": estimate["value"]}
    for series in experiment.get("series", []):
        for day in series["days"]:
            day |= {"reading_lift": day["cumulative_lift"], "reading_interval": day["cumulative_interval"]}
    # They are those of the plain estimates, and so hold for the readings only where nothing was adjusted.
    correlations = experiment.get("error_correlations", [])
    adjusted = {(row["variant"], row["name"]) for row in experiment["metrics"] if row.get("cuped")}
    experiment["error_correlations"] = [
        entry for entry in correlations if not any((entry["variant"], name) in adjusted for name in entry["metrics"])
    ]
    experiment["notices"] = [*experiment.get("notices", []), UNADJUSTED]


def _forget_guessed_directions(experiment: Json) -> None:
    for row in experiment.get("offline", []):
        name = row["name"].lower().partition("@")[0]
        if row["good"] == "up" and name not in KNOWN_UP:
            row["good"] = "neither"
