"""A result as lines that read well in a diff: what a row is about, a colon, and its numbers. No prose and no SQL."""

from dataclasses import dataclass

EFFECT = "control_value value standard_error lift lift_interval p_value adjusted_p_value"
LEDGER = "read used pre_period duplicate set_aside"
SHORT_EFFECT = "control_value value lift_interval p_value"


@dataclass(frozen=True)
class Rows:
    """The objects at a `path`, each told from the others by `names`. Of a long list, the `most` are evenly spaced."""

    path: str
    names: str = ""
    values: str = ""
    most: int | None = None


ANALYSIS = [
    Rows("rows", values=LEDGER),
    Rows("not_analysed", "name", "last_day"),
    Rows("experiments", "name", "control primary unit running first_day last_day excluded_users best"),
    Rows("experiments/variants", "name", "users units"),
    Rows("experiments/decisions", "variant", "verdict label"),
    Rows("experiments/decisions/risks", "metric", "worst_lift margin"),
    Rows("experiments/checks", "name", "status p_value"),
    Rows("experiments/definitions", "name", "unit good role"),
    Rows("experiments/metrics", "name variant", f"{EFFECT} control_totals totals"),
    Rows("experiments/metrics/cuped", values="lift standard_error variance_removed"),
    Rows("experiments/metrics/reading", values="lift lift_interval p_value adjusted_p_value significant"),
    Rows("experiments/metrics/bayes", values="chance_to_beat_control expected_loss"),
    Rows("experiments/comparisons", "variant against", "lift lift_interval p_value adjusted_p_value"),
    Rows("experiments/decisions/outlook", values="days_left users_needed chance"),
    Rows("experiments/factorials", values="both_is_worse"),
    Rows("experiments/factorials/interaction", values="difference difference_interval p_value"),
    Rows("experiments/segments", "name metric variant", "heterogeneity_p_value adjusted_p_value at_entry", 6),
    Rows("experiments/segments/levels", "level", f"control_users users {SHORT_EFFECT}", 3),
    Rows("experiments/series", "metric variant by"),
    Rows("experiments/series/days", "day", "control_value value lift_interval cumulative_interval reading_interval", 3),
    Rows("experiments/stretches", "metric variant start end", SHORT_EFFECT, 6),
    Rows(
        "experiments/breakdowns",
        "name metric variant",
        "mix within mix_p_value within_p_value heterogeneity_p_value",
        6,
    ),
    Rows("experiments/breakdowns/levels", "level", f"contribution share {SHORT_EFFECT}", 3),
    Rows("experiments/served", "name variant", SHORT_EFFECT),
    Rows("experiments/offline", "name variant", SHORT_EFFECT),
    Rows("experiments/alignment", "variant offline online", "verdict"),
    Rows("experiments/findings", "kind variant subject", "adjusted_p_value caution"),
    Rows("experiments/revenue", "variant", "lift p_value new_share"),
    Rows("experiments/revenue/factors", "name", "lift share"),
    Rows("experiments/revenue/sources", "name", SHORT_EFFECT),
    Rows("experiments/impact", "metric variant quantity", "per_year interval"),
    Rows("experiments/curves", "name", "values"),
    Rows("experiments/error_correlations", "variant metrics", "correlation", 3),
]
PINNED = {
    "analyze": ANALYSIS,
    "slice": [
        Rows("metrics", "name variant by", f"{EFFECT} control_totals totals"),
        Rows("metrics/reading", values="lift lift_interval adjusted_p_value significant"),
        Rows("mix", "variant by", SHORT_EFFECT),
        Rows("heterogeneity", "metric variant", "p_value adjusted_p_value"),
    ],
    "offline": [
        Rows("metrics", "name variant", "value interval users"),
        Rows("comparisons", "name variant", "standard_error lift lift_interval p_value good"),
    ],
    "plan": [Rows("", "metric", "baseline standard_deviation lift users days variance_removed cuped_users cuped_days")],
    "calibrate": [
        Rows("", "experiment", "users splits"),
        Rows("metrics", "name", "tests false_positive_rate interval cuped_false_positive_rate too_high"),
    ],
    "counterfactual": [
        Rows("", values="impressions effective_sample_size largest_weight mean_weight"),
        Rows("rows", values=LEDGER),
        Rows("estimates", "name", "value standard_error interval"),
    ],
    "agreement": [
        Rows(
            "pairs",
            "offline online",
            "rank experiments variants agree disagree inconclusive sign_agreement launched launched_losers blocked"
            " blocked_winners pearson spearman kendall corrected_correlation corrected_interval ceiling"
            " experiments_needed held_out_coverage held_out_error drift",
        ),
        Rows("pairs/predictions", "offline_lift", "online_lift interval"),
        Rows("pairs/thresholds", "offline_gain", "tests_saved winners_blocked chosen"),
        Rows("pairs/points", "experiment variant", "offline_lift offline_error online_lift online_error", 3),
        Rows("combinations", "online kind", "intercept weights held_out_error best_single p_value recommended"),
    ],
}


def lines_of(command, result):
    return [*_lines({rows.path: rows for rows in PINNED[command]}, "", result, [])]


def _lines(pinned, path, row, above):
    """The row's own line, then those of the rows within it."""
    rows = pinned.get(path, Rows(path))
    names = [_text(row[name]) for name in rows.names.split() if name in row]
    section = [] if path in ("", "experiments") else [path.rpartition("/")[2]]
    subject = [*above, *section, *names]
    values = [f"{name}={_text(row[name])}" for name in rows.values.split() if row.get(name) not in (None, {})]
    if values or rows.values:
        yield f"{' '.join(subject) or 'all'}: {' '.join(values) or 'none'}"
    for inner in pinned.values():
        parent, _, key = inner.path.rpartition("/")
        if not key or parent != path or not row.get(key):
            continue
        members = row[key] if isinstance(row[key], list) else [row[key]]
        if inner.most and len(members) > inner.most:
            yield f"{' '.join([*subject, key])}: count={len(members)}"
        for member in _spaced(members, inner.most):
            yield from _lines(pinned, inner.path, member, subject)


def _spaced(items, most):
    if not most or len(items) <= most:
        return items
    return [items[step * (len(items) - 1) // (most - 1)] for step in range(most)]


def _text(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} {_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, _spaced(value, 5))) + "]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)
