"""What `meta`, `agreement` and the gate say, in words and tables that the page and the terminal share."""

from collections.abc import Mapping, Sequence
from typing import Any

from abkit.model.labels import label_of
from abkit.report import wording as say
from abkit.results.analysis import Candidate, Interval
from abkit.results.findings import Agreement, Combination, Meta, Pair, PastEffect, PastMetric, Prediction

MAX_LISTED = 1000


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _size(size: float | None, users: int | None, days: int | None = None) -> str:
    times = (
        f"{say.share(size)} of the users of your usual test"
        if size and 0.01 <= size < 1
        else f"{say.number(size, 2)} times the users of your usual test"
    )
    length = f" ({_count(days, 'day')})" if days else ""
    return f"{users:,} users{length}, or {times}" if users else times


def _shipped_lines(metric: PastMetric) -> list[str]:
    if not metric.shipped:
        return []
    counts = {"were shipped": metric.shipped - metric.assumed, "would have shipped": metric.assumed}
    subject = "The variants that " + " or ".join(f"{words} ({count:,})" for words, count in counts.items() if count)
    if metric.shipped_lift is None:
        return [
            f"{subject} cannot be added up. Their median lift is {say.lift(metric.shipped_median_lift)} as measured."
        ]
    line = f"{subject} add up to {say.lift(metric.shipped_lift)} as measured"
    if metric.shipped_shrunk_lift is not None:
        shrunk = say.estimate(metric.shipped_shrunk_lift, metric.shipped_shrunk_interval)
        line += f", and to {shrunk} without the winner's curse."
    elif metric.true_lift_sd is None:
        line += ". Winners are usually measured too high."
    else:
        line += ". That cannot be shrunk, since a lift in it has no interval."
    lacking = f" The sum lacks {metric.shipped_without_it:,} more that have no lift in {label_of(metric.name)}."
    return [line + lacking if metric.shipped_without_it else line]


def meta_lines(metric: PastMetric) -> list[str]:
    variants, shipped = _count(metric.variants, "variant"), _shipped_lines(metric)
    if not metric.tested:
        return [f"It is not known which of {variants} won: none has an interval or a p-value.", *shipped]
    experiments = _count(metric.experiments, "experiment")
    lines = [f"{metric.wins:,} of {variants} in {experiments} won ({say.share(metric.win_rate)})."]
    if metric.true_lift_sd is None:
        return lines + shipped
    if not metric.shows_effects:
        return [
            *lines,
            "These results would look the same if no variant had any effect, so every win may be false. Either true"
            " lifts are near zero, or the tests are too small to show them.",
            *shipped,
        ]
    lines.append(
        f"True lifts average {say.lift(metric.true_lift_mean)},"
        f" with a spread of {say.value(metric.true_lift_sd, 'rate')};"
        f" nine in ten lie from {say.lifts((metric.true_lifts[0], metric.true_lifts[-1]))}."
    )
    if metric.real_wins is not None:
        lines.append(f"Wins that are likely to be real gains: about {_real_wins(metric)}.")
    lines += shipped
    needs = _size(metric.size, metric.users_needed, metric.days_needed)
    lines.append(
        f"The usual gain is {say.value(metric.usual_gain, 'rate')}. Detecting it with 80% power takes {needs}."
    )
    return [*lines, f"Too small to tell: {metric.too_small:,} of {variants}."]


def _real_wins(metric: PastMetric) -> str:
    return say.NONE if metric.real_wins is None else f"{metric.real_wins:,.0f} of {metric.wins:,}"


def meta_table(meta: Meta) -> list[list[str]]:
    shipped = "would have shipped" if any(metric.assumed for metric in meta.metrics) else "shipped"
    header = ["metric", "experiments", "win rate", "true mean", "true spread", "real wins", shipped, "shrunk"]
    rows = [
        [
            label_of(metric.name),
            f"{metric.experiments:,}",
            say.share(metric.win_rate),
            say.lift(metric.true_lift_mean),
            say.value(metric.true_lift_sd, "rate"),
            _real_wins(metric),
            say.lift(metric.shipped_lift if metric.shipped else None),
            say.lift(metric.shipped_shrunk_lift if metric.shipped else None),
        ]
        for metric in meta.metrics
    ]
    return [header, *rows]


def _remarks(effect: PastEffect) -> str:
    shipped = "would have shipped" if effect.assumed else "shipped"
    holds = {"won": effect.won, shipped: effect.shipped, "too small": effect.too_small}
    return ", ".join(word for word in holds if holds[word])


def effects_table(meta: Meta, metric: str) -> list[list[str]]:
    """The largest shrunk lifts first."""
    effects = [effect for effect in meta.effects if effect.metric == metric]
    effects.sort(key=lambda effect: -abs(effect.shrunk_lift or 0))
    rows = [
        [
            effect.experiment,
            effect.variant,
            say.lift(effect.lift),
            say.lift(effect.shrunk_lift),
            say.lifts(effect.shrunk_interval),
            say.chance(effect.chance_of_gain),
            _remarks(effect),
        ]
        for effect in effects[:MAX_LISTED]
    ]
    return [["experiment", "variant", "measured", "shrunk", "interval", "chance of a gain", "note"], *rows]


def _points(error: float) -> str:
    return say.number(100 * error, 2)


def combination_line(combination: Combination) -> str:
    errors = (
        f"The typical error of a prediction is {_points(combination.held_out_error)} percentage points with the"
        f" combination, {_points(combination.best_single_error)} with {label_of(combination.best_single)} alone, and"
        f" {_points(combination.no_metric_error)} with no metric."
    )
    if not combination.recommended:
        return f"Combining the metrics does not clearly predict better than the best one alone. {errors}"
    terms = " ".join(f"{weight:+.3g} × {label_of(name)}" for name, weight in combination.weights.items()).replace(
        " -", " −"
    )
    formula = f"{label_of(combination.online)} = {say.lift(combination.intercept)} {terms}"
    return f"Use a combination of lifts: {formula}. {errors}"


def answer(agreement: Agreement, online: str, kind: str) -> list[str]:
    """For one online metric, from its offline metrics or from its proxies."""
    pairs = [pair for pair in (agreement.pairs if kind == "offline" else agreement.proxies) if pair.online == online]
    if not pairs:
        return []
    best = pairs[0]
    if best.predicts:
        correlation = f"{say.number(best.corrected_correlation, 2)} ({say.numbers(best.corrected_interval, 2)})"
        where = " among these arms" if best.across_arms else ""
        guide = f"{label_of(best.offline)} is the best single guide to {label_of(online)}{where}"
        lines = [f"{guide}: their true correlation is about {correlation}."]
    else:
        predictor = "offline metric" if kind == "offline" else "proxy"
        lines = [f"No {predictor} is shown to predict {label_of(online)} yet."]
    lines += [
        combination_line(combination)
        for combination in agreement.combinations
        if (combination.online, combination.kind) == (online, kind)
    ]
    return lines + pair_lines(best)


def pair_lines(pair: Pair) -> list[str]:
    lines = []
    if pair.expected_sign and (pair.agree or pair.disagree or not pair.across_arms):
        lines.append(
            f"Of {_count(pair.variants, 'variant')}, {pair.agree:,} had a clear online result that agrees with"
            f" {label_of(pair.offline)}, {pair.disagree:,} had one that disagrees, and"
            f" {pair.inconclusive:,} had no clear result."
        )
    for threshold in (
        threshold for threshold in pair.thresholds if threshold.chosen and threshold.tests_saved and pair.predicts
    ):
        lines.append(
            f"Skipping the variants with an offline gain below {say.lift(threshold.offline_gain)} would have saved"
            f" {threshold.tests_saved:,} of {pair.variants:,} tests, and blocked {threshold.winners_blocked:,} of"
            f" {pair.winners:,} winners."
        )
    if (drift := pair.drift) and drift.p_value <= 0.05:
        lines.append(
            f"Agreement has drifted: a point of offline lift went with {say.number(drift.earlier_slope, 2)} online in"
            f" the earlier half, and {say.number(drift.later_slope, 2)} in the later"
            f" (p {say.p_value(drift.p_value)})."
        )
    elif drift:
        lines.append("There is no clear sign that agreement has drifted.")
    return lines


def pairs_table(pairs: Sequence[Pair]) -> list[list[str]]:
    header = [
        "metric",
        "experiments",
        "agree",
        "disagree",
        "unclear online",
        "observed correlation",
        "corrected for noise",
        "interval",
    ]
    return [header] + [
        [
            pair.offline,
            *(f"{count:,}" for count in (pair.experiments, pair.agree, pair.disagree, pair.inconclusive)),
            say.number(pair.pearson, 2),
            say.number(pair.corrected_correlation, 2),
            say.numbers(pair.corrected_interval, 2),
        ]
        for pair in pairs
    ]


def no_disagreement(pair: Pair) -> str:
    if not pair.expected_sign:
        return ""
    if pair.across_arms and not all(point.online_error for point in pair.points):
        return "With no errors, it is not known which online results are clear."
    if not pair.agree:
        return "No online result is clear, so none can disagree."
    return f"No clear online result disagrees with {label_of(pair.offline)}."


def to_try(agreement: Agreement, pair: Pair, is_best: bool) -> dict[str, Any] | None:
    """What the page's box needs: the recommended combination beside the best metric, and else the metric alone."""
    kind = "offline" if pair in agreement.pairs else "online"
    for combination in agreement.combinations if is_best else ():
        if (combination.online, combination.kind) == (pair.online, kind) and len(combination.line) == 3:
            weights, ranges = combination.weights, combination.ranges
            return _box(combination.intercept, weights, ranges, combination.line)
    if len(pair.line) < 5:
        return None
    ends = pair.line[0].offline_lift, pair.line[-1].offline_lift
    return _box(0, {pair.offline: 1}, {pair.offline: ends}, pair.line[::2])


def _box(
    intercept: float, weights: Mapping[str, float], ranges: Mapping[str, Interval], line: Sequence[Prediction]
) -> dict[str, Any]:
    points = [{"x": p.offline_lift, "y": p.online_lift, "low": p.interval[0], "high": p.interval[1]} for p in line]
    terms = [
        {"name": label_of(name), "weight": weight, "least": ranges[name][0], "most": ranges[name][1]}
        for name, weight in weights.items()
    ]
    return {"intercept": intercept, "terms": terms, "line": points}


def disagreements_table(pair: Pair) -> list[list[str]]:
    return [["experiment", "variant", pair.offline, pair.online]] + [
        [point.experiment, point.variant, say.lift(point.offline_lift), say.lift(point.online_lift)]
        for point in pair.disagreements
    ]


def thresholds_table(pair: Pair) -> list[list[str]]:
    return [["offline gain of at least", "tests saved", "winners blocked"]] + [
        [
            say.lift(threshold.offline_gain) + (" (chosen)" if threshold.chosen else ""),
            f"{threshold.tests_saved:,}",
            f"{threshold.winners_blocked:,} of {pair.winners:,}",
        ]
        for threshold in pair.thresholds
    ]


def _range_warning(pair: Pair, lift: float) -> str:
    past = [point.offline_lift for point in pair.points]
    if min(past) <= lift <= max(past):
        return ""
    # A lift of 100% or more is more likely a percentage that lacks its sign.
    hint = f" For {lift:g}%, write {lift:g}%." if lift >= 1 else ""
    return f" That is outside the history's range.{hint}"


def prediction_lines(pairs: Sequence[Pair]) -> list[str]:
    return [
        f"{say.lift(prediction.offline_lift)} in {label_of(pair.offline)} predicts"
        f" {say.lift(prediction.online_lift)} in {label_of(pair.online)}"
        f" ({say.lifts(prediction.interval)}).{_range_warning(pair, prediction.offline_lift)}"
        for pair in pairs
        for prediction in pair.predictions
    ]


def _gate_line(candidate: Candidate) -> str:
    outcome = "PASSES" if candidate.passes else "DOES NOT PASS"
    predictors = ", ".join(f"{name} {say.lift(lift)}" for name, lift in candidate.predictors.items())
    predicted = f"{say.lift(candidate.predicted_lift)} ({say.lifts(candidate.interval)})"
    needs = f" Its test needs {_size(candidate.size, candidate.users_needed)}." if candidate.size else ""
    return (
        f"{candidate.variant}: {outcome}. From {predictors}, the predicted lift in {label_of(candidate.online)} is"
        f" {predicted}, and the chance of a true gain {say.chance(candidate.chance_of_win)}.{needs}"
    )


def gate_lines(candidates: Sequence[Candidate]) -> list[str]:
    return [_gate_line(candidate) for candidate in candidates]
