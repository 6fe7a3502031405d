"""Short summaries for the terminal."""

from collections.abc import Callable, Sequence
from typing import Any

from abkit.model.labels import label_of
from abkit.report import brief, history, rankers, record, slices
from abkit.report import wording as say
from abkit.report.brief import finding_lines, table
from abkit.report.content import Content
from abkit.report.overview import detailed, has_several, overview, overview_notes
from abkit.report.questions import questions_text
from abkit.report.sections import SECTIONS, input_findings
from abkit.results.analysis import Analysis, Data, Experiment, OfflineResult, SliceResult
from abkit.results.findings import Agreement, Calibration, Counterfactual, Interleaving, Meta, Pair, Plan, ReplayResult

MAX_LINES = 120


def _section_lines(content: Content) -> list[str]:
    lines = [line for finding in content.findings for line in finding_lines(finding)]
    for part in content.tables:
        if part.title:
            lines.append(part.title)
        lines += table([row[: part.brief] for row in part.rows])
    return lines + content.notes


def _experiment_lines(analysis: Analysis, experiment: Experiment, verbose: bool) -> list[str]:
    if verbose:
        contents = [section.content(analysis, experiment) for section in SECTIONS if section.verbose]
        return [brief.heading(experiment), *(line for content in contents for line in _section_lines(content))]
    verdict = brief.verdict_lines(analysis, experiment)
    if has_several(analysis):
        return verdict
    warnings = [line for finding in input_findings(analysis) for line in finding_lines(finding)]
    return verdict + warnings + brief.metric_lines(analysis, experiment)


def analysis_text(analysis: Analysis, words: Sequence[str] = (), verbose: bool = False) -> str:
    """`words` are those of the command that was typed, if one was."""
    summary = overview(analysis)
    lines = table(summary[:MAX_LINES])
    if len(summary) > MAX_LINES:
        lines.append(f"  and {len(summary) - MAX_LINES:,} more, which the report has.")
    lines += overview_notes(analysis)
    for experiment in detailed(analysis):
        lines += [""] if lines else []
        lines += _experiment_lines(analysis, experiment, verbose)
    lines += [f"{entry.name}: INVALID. {entry.reason}" for entry in analysis.not_analysed]
    lines += [f"{name}: {record.planned_text(analysis.record(name))}" for name in analysis.planned]
    rows = analysis.rows
    aside = sum(rows.set_aside.values())
    dropped = f"{rows.duplicate:,} dropped as duplicates, {aside:,} set aside"
    counted = f"{rows.used:,} used, {rows.pre_period:,} from before entry, {dropped}"
    asked = questions_text(analysis, words, with_advice=not verbose)
    return "\n".join([*lines, f"Rows: {rows.read:,} read, {counted}.", *asked])


def slice_text(result: SliceResult) -> str:
    heading = f"{result.experiment}. {slices.question_text(result.question)}."
    return "\n".join([heading, *_section_lines(slices.slice_content(result))])


def offline_rows(result: OfflineResult) -> list[list[str]]:
    tests = {(row.name, row.variant): row for row in result.comparisons}
    rows = [["metric", "model", "value", "interval", f"lift on {result.control}", "p"]]
    for metric in result.metrics:
        test = tests.get((metric.name, metric.variant))
        compared = [say.lift(test.lift), say.p_value(test.p_value)] if test else ["", ""]
        rows.append([metric.name, metric.variant, say.number(metric.value, 4), say.numbers(metric.interval), *compared])
    return rows


def offline_notes(result: OfflineResult) -> list[str]:
    lines = [f"Left out: {name}. {reason}" for name, reason in result.left_out.items()]
    lines += rankers.about_the_log(result.comparisons)
    if result.conventions:
        lines.append("Conventions: " + ", ".join(f"{name} = {value}" for name, value in result.conventions.items()))
    return lines + history.gate_lines(result.gate)


def offline_text(result: OfflineResult) -> str:
    return "\n".join([*table(offline_rows(result)), *offline_notes(result)])


def replay_text(result: ReplayResult) -> str:
    return "\n".join(_section_lines(rankers.replay_content(result)))


def _pairs(pairs: Sequence[Pair], first: str) -> list[str]:
    rows = [[first, "online", "experiments", "same sign", "Pearson", "corrected", "interval"]]
    for pair in pairs:
        signs = f"{pair.agree} of {pair.agree + pair.disagree}"
        correlations = say.number(pair.pearson, 2), say.number(pair.corrected_correlation, 2)
        interval = say.numbers(pair.corrected_interval, 2)
        rows.append([pair.offline, pair.online, str(pair.experiments), signs, *correlations, interval])
    return table(rows) if pairs else []


def agreement_text(agreement: Agreement, with_predictions: bool) -> str:
    best = next(iter(agreement.pairs or agreement.proxies), None)
    notes = dict.fromkeys([*(best.notes if best else ()), *agreement.notes])
    lines = [
        line for kind in ("offline", "online") for line in history.answer(agreement, agreement.primary or "", kind)
    ]
    if best and not best.disagreements:
        lines += filter(None, [history.no_disagreement(best)])
    lines += [*_pairs(agreement.pairs, "offline"), *_pairs(agreement.proxies, "proxy")]
    if with_predictions:
        pairs = (
            [pair for pair in agreement.pairs if pair.online == agreement.primary]
            or agreement.pairs
            or agreement.proxies
        )
        lines += history.prediction_lines(pairs[:5]) or [
            "Nothing can be predicted: it takes 5 experiments with errors."
        ]
    return "\n".join([*lines, *list(notes)[:12]])


def meta_text(meta: Meta) -> str:
    lead = meta.metrics[0]
    # The last notes say what the sums mean.
    notes = dict.fromkeys([*meta.notes[:6], *meta.notes[-5:]])
    return "\n".join([f"{label_of(lead.name)}:", *history.meta_lines(lead), *table(history.meta_table(meta)), *notes])


def plan_text(plan: Plan) -> str:
    def answer(lift: float, users: int, days: int | None) -> str:
        aim = f"rule out a loss of {say.level(plan.margin)} at a true lift of" if plan.margin else "detect a lift of"
        return f"{users:,} users{f' ({days:,} days)' if days else ''} {aim} {say.lift(lift)}"

    baseline, spread = say.number(plan.baseline, 4), say.number(plan.standard_deviation)
    looks = f"if you check {plan.looks}"
    test = f"with {say.level(plan.power)} power at alpha {plan.alpha:g}, {looks}"
    lines = [
        f"{label_of(plan.metric or 'Baseline')}: {baseline}, standard deviation {spread}.",
        f"{answer(plan.lift, plan.users, plan.days)} {test}.",
    ]
    if plan.variants > 2:
        lines.append(f"That is for {plan.variants} variants, and each treatment's test against the control.")
    if plan.trigger_share:
        lines.append(f"That counts all assigned users. The lift is for the {plan.trigger_share:.1%} who trigger.")
    if plan.units:
        lines.append(f"That is {plan.units:,} units. The standard deviation allows for them.")
    if plan.cuped_lift is not None and plan.cuped_users and (plan.variance_removed or 0) >= 0.005:
        adjusted = answer(plan.cuped_lift, plan.cuped_users, plan.cuped_days)
        lines.append(f"With CUPED, which removes {say.share(plan.variance_removed)} of the variance, {adjusted}.")
    return "\n".join(lines + plan.notes)


def calibration_text(calibration: Calibration) -> str:
    rows = [["metric", "false positives", "interval", "with CUPED", ""]]
    for rate in calibration.metrics:
        bounds = " to ".join(say.value(end, "rate") for end in rate.interval or ()) or say.NONE
        rates = say.value(rate.false_positive_rate, "rate"), say.value(rate.cuped_false_positive_rate, "rate")
        rows.append([rate.name, rates[0], bounds, rates[1], "TOO HIGH" if rate.too_high else ""])
    aim = say.level(calibration.alpha)
    users = f"{calibration.users:,} users of {calibration.control}"
    title = f"{calibration.splits:,} random splits of the {users}; the aim is {aim}."
    left_out = [f"Left out: {label_of(name)}. {why}" for name, why in calibration.left_out.items()]
    return "\n".join([title, *table(rows), *left_out])


def _warnings(warnings: Sequence[str]) -> list[str]:
    return [f"Warning: {warning}" for warning in warnings]


def counterfactual_text(result: Counterfactual) -> str:
    rows = [["estimate", "CTR", "standard error", "interval"]]
    for estimate in result.estimates:
        numbers = say.number(estimate.value, 6), say.number(estimate.standard_error, 6)
        rows.append([estimate.name, *numbers, say.numbers(estimate.interval)])
    weights = f"effective sample size {result.effective_sample_size:,.2f}, largest weight {result.largest_weight:,.2f}"
    return "\n".join([*table(rows), f"{result.impressions:,} impressions, {weights}.", *_warnings(result.warnings)])


def interleaving_text(result: Interleaving) -> str:
    votes = (
        f"{result.wins:,} users prefer {result.variant}, {result.losses:,} prefer {result.control},"
        f" {result.ties:,} tie."
    )
    test = (
        f"Preference for {result.variant}: {say.share(result.preference)} ({say.shares(result.interval)}),"
        f" p {say.p_value(result.p_value)}."
    )
    return "\n".join([votes, test, *_warnings(result.warnings)])


def findings_text(result: Data) -> str:
    writers: dict[type, Callable[[Any], str]] = {
        OfflineResult: offline_text,
        Agreement: lambda agreement: agreement_text(
            agreement, any(pair.predictions != pair.line for pair in agreement.pairs)
        ),
        Meta: meta_text,
        ReplayResult: replay_text,
        SliceResult: slice_text,
        Plan: plan_text,
        Calibration: calibration_text,
        Counterfactual: counterfactual_text,
        Interleaving: interleaving_text,
    }
    warnings = result.warnings if isinstance(result, OfflineResult | ReplayResult) else []
    return "\n".join([writers[type(result)](result), *_warnings(warnings)])
