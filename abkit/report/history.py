"""What `meta`, `agreement` and the gate say, in words and tables that the page and the terminal share."""

from collections.abc import Sequence

from abkit.report import wording as say
from abkit.results.analysis import Candidate
from abkit.results.findings import Agreement, Combination, Meta, Pair, PastMetric

MAX_LISTED = 1000


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _size(size: float | None, users: int | None, days: int | None = None) -> str:
    times = (
        f"{say.share(size)} of the usual test"
        if size and 0.01 <= size < 1
        else f"{say.number(size, 2)} times the usual test"
    )
    length = f" ({_count(days, 'day')})" if days else ""
    return f"{users:,} users{length}, or {times}" if users else times


def meta_lines(own: PastMetric) -> list[str]:
    lines = [
        f"{own.wins:,} of {_count(own.variants, 'variant')} in"
        f" {_count(own.experiments, 'experiment')} won ({say.share(own.win_rate)})."
    ]
    if not own.tested:
        return [f"It is not known which of {_count(own.variants, 'variant')} won: none has an interval or a p-value."]
    if own.true_lift_sd is None:
        return lines
    if not own.shows_effects:
        return [
            *lines,
            "These results would look the same if no variant had any effect, so every win may be false. Either true"
            " lifts are near zero, or the tests are too small to show them.",
        ]
    lines.append(
        f"True lifts average {say.lift(own.true_lift_mean)}, with a spread of {say.value(own.true_lift_sd, 'rate')};"
        f" nine in ten lie from {say.lifts((own.true_lifts[0], own.true_lifts[-1]))}."
    )
    if own.false_win_share is not None:
        lines.append(f"About {own.false_win_share:.1%} of the wins are likely to be no gain at all.")
    if own.shipped and own.shipped_shrunk_lift is not None:
        lines.append(
            f"What was shipped ({own.shipped:,}) adds up to {say.lift(own.shipped_lift)} as measured, and to"
            f" {say.lift(own.shipped_shrunk_lift)} ({say.lifts(own.shipped_shrunk_interval)})"
            " without the winner's curse."
        )
    needs = _size(own.size, own.users_needed, own.days_needed)
    lines.append(f"The usual gain is {say.value(own.usual_gain, 'rate')}. To see it with 80% power takes {needs}.")
    return [*lines, f"Too small to tell: {own.too_small:,} of {_count(own.variants, 'variant')}."]


def meta_table(found: Meta) -> list[list[str]]:
    return [["metric", "experiments", "win rate", "true mean", "true spread", "false wins", "shipped", "shrunk"]] + [
        [
            *(own.name, f"{own.experiments:,}", say.share(own.win_rate), say.lift(own.true_lift_mean)),
            *(say.value(own.true_lift_sd, "rate"), say.share(own.false_win_share)),
            *(say.lift(lift if own.shipped else None) for lift in (own.shipped_lift, own.shipped_shrunk_lift)),
        ]
        for own in found.metrics
    ]


def effects_table(found: Meta, metric: str) -> list[list[str]]:
    """The largest shrunk lifts first."""
    effects = sorted((own for own in found.effects if own.metric == metric), key=lambda own: -abs(own.shrunk_lift or 0))
    return [["experiment", "variant", "measured", "shrunk", "interval", "chance of a gain", "note"]] + [
        [
            *(
                own.experiment,
                own.variant,
                say.lift(own.lift),
                say.lift(own.shrunk_lift),
                say.lifts(own.shrunk_interval),
            ),
            say.chance(own.chance_of_gain),
            ", ".join(
                word
                for word, holds in (("won", own.won), ("shipped", own.shipped), ("too small", own.too_small))
                if holds
            ),
        ]
        for own in effects[:MAX_LISTED]
    ]


def _points(error: float) -> str:
    return say.number(100 * error, 2)


def combination_line(own: Combination) -> str:
    errors = (
        f"On experiments left out it misses by {_points(own.held_out_error)} points of lift, against"
        f" {_points(own.best_single_error)} for {own.best_single} alone and {_points(own.no_metric_error)}"
        " with no metric."
    )
    if not own.recommended:
        return f"A combination is not shown to beat the best single metric. {errors}"
    terms = " ".join(f"{weight:+.3g} × {name}" for name, weight in own.weights.items()).replace(" -", " −")
    return f"Use a combination of lifts: {own.online} = {say.lift(own.intercept)} {terms}. {errors}"


def answer(found: Agreement, online: str, kind: str) -> list[str]:
    """For one online metric, from its offline metrics or from its proxies."""
    pairs = [pair for pair in (found.pairs if kind == "offline" else found.proxies) if pair.online == online]
    if not pairs:
        return []
    best, lines = (
        pairs[0],
        [f"No {'offline metric' if kind == 'offline' else 'proxy'} is shown to predict {online} yet."],
    )
    if best.predicts:
        correlation = f"{say.number(best.corrected_correlation, 2)} ({say.numbers(best.corrected_interval, 2)})"
        lines = [f"{best.offline} is the best single guide to {online}: their true correlation is about {correlation}."]
    lines += [combination_line(own) for own in found.combinations if (own.online, own.kind) == (online, kind)]
    return lines + pair_lines(best)


def pair_lines(pair: Pair) -> list[str]:
    lines = []
    if pair.expected_sign:
        lines.append(
            f"Of {_count(pair.variants, 'variant')}, {pair.agree:,} clearly moved the way of {pair.offline},"
            f" {pair.disagree:,} moved against it, and {pair.inconclusive:,} had no clear online result."
        )
    for own in (own for own in pair.thresholds if own.chosen and own.tests_saved and pair.predicts):
        lines.append(
            f"Skipping the variants with an offline gain below {say.lift(own.offline_gain)} would have saved"
            f" {own.tests_saved:,} of {pair.variants:,} tests, and blocked {own.winners_blocked:,} of"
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
    if pair.more_experiments:
        lines.append(
            f"About {pair.more_experiments:,} more experiments would settle whether {pair.offline} is a guide."
        )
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
            *(own.offline, *(f"{count:,}" for count in (own.experiments, own.agree, own.disagree, own.inconclusive))),
            *(
                say.number(own.pearson, 2),
                say.number(own.corrected_correlation, 2),
                say.numbers(own.corrected_interval, 2),
            ),
        ]
        for own in pairs
    ]


def disagreements_table(pair: Pair) -> list[list[str]]:
    return [["experiment", "variant", pair.offline, pair.online]] + [
        [own.experiment, own.variant, say.lift(own.offline_lift), say.lift(own.online_lift)]
        for own in pair.disagreements
    ]


def thresholds_table(pair: Pair) -> list[list[str]]:
    return [["offline gain of at least", "tests saved", "winners blocked"]] + [
        [
            say.lift(own.offline_gain) + " (chosen)" * own.chosen,
            f"{own.tests_saved:,}",
            f"{own.winners_blocked:,} of {pair.winners:,}",
        ]
        for own in pair.thresholds
    ]


def prediction_lines(pairs: Sequence[Pair]) -> list[str]:
    def doubt(pair: Pair, lift: float) -> str:
        past = [point.offline_lift for point in pair.points]
        return (
            ""
            if min(past) <= lift <= max(past)
            else " That is outside the history's range." + f" For {lift:g}%, write {lift:g}%." * (lift >= 1)
        )

    return [
        f"{say.lift(own.offline_lift)} in {pair.offline} predicts {say.lift(own.online_lift)} in {pair.online}"
        f" ({say.lifts(own.interval)}).{doubt(pair, own.offline_lift)}"
        for pair in pairs
        for own in pair.predictions
    ]


def gate_lines(candidates: Sequence[Candidate]) -> list[str]:
    return [
        f"{own.variant}: {'PASSES' if own.passes else 'DOES NOT PASS'}."
        f" From {', '.join(f'{name} {say.lift(lift)}' for name, lift in own.predictors.items())}, the predicted lift in"
        f" {own.online} is {say.lift(own.predicted_lift)} ({say.lifts(own.interval)}), and the chance of a true gain"
        f" {say.chance(own.chance_of_win)}."
        + (f" Its test needs {_size(own.size, own.users_needed)}." if own.size else "")
        for own in candidates
    ]
