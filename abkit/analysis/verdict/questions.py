"""What the data leaves open, and only a setting can answer."""

from abkit.analysis.checks.split import least_even_segment, sample_ratio, unstated_split
from abkit.analysis.checks.status import status
from abkit.analysis.checks.users import uneven_blanks
from abkit.analysis.needs import currency_advice
from abkit.analysis.verdict.remedies import phases_text, split_text
from abkit.choices import Ask, Question, own_key
from abkit.errors import listing, setting
from abkit.model.metric import CTR, LONG_PLAYS, WATCH_TIME
from abkit.model.summary import Summary

# Entry times are in doubt if more than this share of the users entered a week before the log's first event.
EARLY_SHARE = 0.2
# Where fewer of the assignments than this lack a time, those are faults, and no property of the export.
MOSTLY_TIMED = 0.5
# Variants differ in autoplay from this gap in its share of plays, and this ratio in such plays per user.
AUTOPLAY_GAP, AUTOPLAY_RATIO = 0.1, 1.5
# A log with no watch time has no better metric at hand, so CTR stays unless the gap is this wide.
WIDE_AUTOPLAY_GAP = 0.5


def waiting_metrics(summary: Summary) -> dict[str, Question]:
    """The metrics that cannot be judged until a setting is given. Naming a metric accepts how its blanks are read."""
    plan = summary.design.plan
    blanks = {}
    for name in uneven_blanks(summary).keys() - {plan.primary, *(plan.guardrails or ())}:
        summed = f'{{type="sum",value="{name}"}}'
        zero = setting(f"metrics.{name}", summed)
        blanks[name] = Question(
            f"{name} is empty more often in one variant, and the verdict depends on what an empty cell means.",
            f"If it means zero, add {zero};"
            " if not, name the metrics that decide, with --primary and experiment.guardrails.",
            (Ask(f"metrics.{name}", (summed,)),),
        )
    mixed = summary.diagnostics.currencies
    rates = tuple(Ask(f"currency.rates.{code}") for code in (mixed.unrated if mixed else ()))
    report = (
        (Ask("currency.report", tuple(mixed.named), (mixed.report,) if mixed.report else ()),)
        if mixed and rates
        else ()
    )
    foreign = {
        metric.name: Question(
            f"{metric.name} is set to decide {summary.design.name}, which its `experiments` setting does not list.",
            "Add it there, or name another metric.",
        )
        for metric, need in summary.unmet.items()
        if need == "elsewhere"
    }
    return (
        blanks
        | foreign
        | {
            metric.name: Question(
                f"{metric.label} is not measured, and the verdict depends on it.",
                currency_advice(summary),
                report + rates,
            )
            for metric, need in summary.unmet.items()
            if need == "currency"
        }
    )


def unsettled_questions(summary: Summary) -> list[Question]:
    """What the numbers can be shown without, and a verdict cannot."""
    design, questions = summary.design, list(summary.diagnostics.questions)
    if design.control_is_guessed:
        key = own_key(design.name, "control", design.alone)
        questions.append(
            Question(
                f"No variant of {design.name} has a control's name, so it is not known which of"
                f" {listing(design.variants)} is the control. Lifts are shown against {design.control}.",
                f"Name the control with {'--control NAME' if design.alone else setting(key, 'NAME')}.",
                (Ask(key, design.variants),),
            )
        )
    if not design.window.entries_known and design.window.untimed_share < MOSTLY_TIMED and not design.per_user:
        key = own_key(design.name, "start", design.alone)
        questions.append(
            Question(
                f"{design.window.untimed_share:.0%} of assignments have no time, so retention is not measured.",
                f"Correct those times, or let them enter on the experiment's first day, with {setting(key, 'DATE')}.",
                (Ask(key),),
            )
        )
    return questions + _about_the_split(summary) + _about_autoplay(summary)


def _about_autoplay(summary: Summary) -> list[Question]:
    """A variant that plays items by itself takes away the need to click, so CTR is no measure of it."""
    design, shares = summary.design, summary.diagnostics.automatic
    if design.plan.primary or summary.roles.primary != CTR or not shares:
        return []
    least, most = min(shares, key=lambda name: shares[name]), max(shares, key=lambda name: shares[name])
    fewer, more = (
        summary.diagnostics.plays[name].automatic / max(summary.users.get(name, 0), 1) for name in (least, most)
    )
    gap = AUTOPLAY_GAP if summary.metric(WATCH_TIME) else WIDE_AUTOPLAY_GAP
    if shares[most] - shares[least] < gap or more < AUTOPLAY_RATIO * fewer:
        return []
    options = tuple(name for name in (WATCH_TIME, LONG_PLAYS, CTR) if summary.metric(name))
    return [
        Question(
            f"{shares[most]:.0%} of plays in {most} begin with no click, and {shares[least]:.0%} in {least}, so CTR may"
            " not be the metric that should decide.",
            f"Add --primary with one of {listing(options)}, or set experiment.primary.",
            (Ask(own_key(design.name, "primary", design.alone), options),),
        )
    ]


def _about_the_split(summary: Summary) -> list[Question]:
    """Lost users look just like an uneven split or a ramp, so the log cannot confirm either."""
    design = summary.design
    if design.totals and not (design.totals.has_split and design.totals.independent):
        return []
    if design.window.phases and not design.plan.phases:
        name, value = "phases", phases_text(design, design.window.phases)
        seen = f"The split of {design.name} changed as in a ramp, and no setting says so."
    elif split := unstated_split(summary):
        name, value = "split", split_text(split)
        shares = "/".join(f"{share:g}" for share in split.values())
        seen = f"The split of {design.name} is {shares}, and no setting says so."
    else:
        return []
    key = own_key(design.name, name, design.alone)
    advice = f"Check the assignment system first. If that was its plan, add {setting(key, value)}."
    return [
        Question(f"{seen} Users who were lost from one variant would look the same.", advice, (Ask(key, (value,)),))
    ]


def undermining_questions(summary: Summary) -> list[Question]:
    """What leaves every number in doubt."""
    start_ask = Ask(own_key(summary.design.name, "start", summary.design.alone))
    start = setting("experiment.start", "DATE")
    diagnostics = summary.diagnostics
    questions = []
    if diagnostics.likely_unit:
        column, values = diagnostics.likely_unit
        questions.append(
            Question(
                f"Each of the {values:,} values of {column} lies in one variant, or nearly. If whole groups of users"
                f" were randomised by {column}, these intervals are too narrow.",
                f"If so, add {setting('columns.unit', column)};"
                f" if users were randomised, add {setting('columns.unit', '')}.",
                (Ask("columns.unit", (column, ""), (column,)),),
            )
        )
    main = summary.phases.get(summary.main_phase, summary)
    uneven = least_even_segment(main) if summary.design.per_user and not diagnostics.segments_named else None
    # With the variants' sizes in order, no users are missing: they have moved between the levels.
    if uneven and status(uneven.p_value) == "fail" and sample_ratio(summary, ()).status != "fail":
        outcome = setting("metrics.NAME", f'{{type="any",where="{uneven.column}=VALUE"}}')
        questions.append(
            Question(
                f"{uneven.column} differs between the variants: it is an outcome, or the randomisation is broken.",
                f"If it was fixed before entry, add {setting('users.segments', uneven.column)}. If it is an outcome,"
                f" add {setting('users.segments', '')} {outcome}, and name that metric in experiment.guardrails.",
                (Ask("users.segments", (uneven.column,), several=True),),
            )
        )
    if times := diagnostics.unused_times:
        questions.append(
            Question(
                f"It is not known when users entered: {listing(times)} may be that time, or another.",
                f"If it is, add {setting('columns.timestamp', times[0])};"
                f" if not, add the day on which all entered, as {start}.",
                (Ask("columns.timestamp", tuple(times)), start_ask),
            )
        )
    elif diagnostics.early_entries > EARLY_SHARE and not summary.design.plan.start:
        questions.append(
            Question(
                f"{diagnostics.early_entries:.0%} of users entered over 7 days before the log's first event, so files"
                " are missing, or the assignments' time is not that of entry.",
                f"Add the missing files, or the experiment's first day, as {start}.",
                (start_ask,),
            )
        )
    return questions
