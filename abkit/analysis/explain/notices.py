"""What an analyst should know about how an experiment was read."""

from collections import Counter

from abkit.analysis.explain.design_notices import design_notices
from abkit.analysis.explain.impact import is_a_cohort
from abkit.clock import DAY, day_name, day_of, local
from abkit.errors import listing, setting
from abkit.model.design import Design
from abkit.model.labels import label_of
from abkit.model.metric import LONG_CTR
from abkit.model.summary import EXTREME_USER, FILTERED, LIKELY_BOT, NO_VALUE, Summary

CUTS = {
    "segments": "Only {limit} columns are tried as segments, which leaves out {names}. users.segments chooses them.",
    "covariates": "CUPED leaves out some or all levels of {names}: with no setting it takes at most {limit}, and fewer"
    " in a small experiment. statistics.covariates chooses them.",
    "covariate levels": "CUPED tells apart only the {limit} commonest levels of {names}, beside the first. To use all,"
    " name a column that groups them in statistics.covariates.",
    "rare covariate levels": "CUPED does not tell apart the levels of {names} that have under {limit} users. To use"
    " them, name a column that groups them in statistics.covariates.",
    "breakdowns": "With no setting, only a few columns get a breakdown, which leaves out {names}."
    " experiment.breakdowns chooses them.",
    "wide breakdowns": "Columns with over {limit} values get a breakdown only if experiment.breakdowns names them:"
    " {names}.",
    "breakdown levels": "A breakdown has at most {limit} levels, so the rarer values of {names} are shown together as"
    " (other). To group them yourself, name another column in experiment.breakdowns.",
    "served depth": "Served lists are scored to a depth of at most {limit}, though offline.k asks for {names}.",
    "correlations": "The result keeps the correlations between the errors of only {limit} metrics, which leaves out"
    " {names}. experiment.guardrails chooses the metrics that come first.",
}


def notices(summary: Summary) -> list[str]:
    design, primary = summary.design, summary.roles.primary
    sentences = _priors(summary) + _ending(design) + design_notices(summary) + _excluded_by_behaviour(summary)
    if primary and not design.plan.primary:
        sentences.append(f"{label_of(primary)} is taken as the primary metric. To choose another, add --primary.")
    usual = [metric.name for metric in summary.metrics if "guardrail" in metric.role and metric.good != "neither"]
    if automatic := summary.diagnostics.automatic:
        usual = [name for name in usual if name != LONG_CTR]
        shares = listing(f"{share:.0%} in {variant}" for variant, share in automatic.items())
        outcome = "does not see them" if summary.roles.named else "is no default guardrail"
        sentences.append(f"Many plays begin with no click ({shares}), so Long CTR {outcome}.")
    if summary.roles.named and (dropped := [label_of(name) for name in usual if summary.roles.of(name) == "secondary"]):
        sentences.append(
            f"experiment.guardrails replaces the default guardrails, so these are not checked: {listing(dropped)}."
        )
    if design.running and not design.plan.end and not design.plan.planned_users:
        sentences.append("No end is set, so the experiment counts as running. Set experiment.end when it is over.")
    if not design.window.entries_known:
        sentences.append(
            "Assignments have no times, so every row counts as after entry. If the log begins before the experiment,"
            " set experiment.start."
        )
    if summary.parts.amounts and is_a_cohort(summary):
        sentences.append("No yearly gain is given, since the entry window leaves out a part of each day's traffic.")
    if whole := [metric.label for metric in summary.roles.deciding(summary.metrics) if not metric.is_ratio]:
        sentences.append(
            f"No segments or days are shown for {listing(whole)}: a quantile or a spread is no sum over users,"
            " so its parts neither add up to it nor compare with each other."
        )
    for name, column in summary.diagnostics.segments.items():
        if not column.unfit and column.users.get(NO_VALUE, Counter()).total() > sum(summary.users.values()) / 2:
            sentences.append(f"Most users have no {name}. If only some events carry it, it splits users by an outcome.")
    if undated := [
        name for name, column in summary.diagnostics.segments.items() if column.undated and not column.unfit
    ]:
        sentences.append(
            f"The variant may have changed {listing(undated)}, whose table has no times. If it did, the lifts in those"
            " segments compare different kinds of users. List the columns that were fixed before entry in"
            " users.segments."
        )
    if unfit := [f"{name} ({column.unfit})" for name, column in summary.diagnostics.segments.items() if column.unfit]:
        sentences.append(f"Not used as segments: {listing(unfit)}.")
    return sentences + [
        CUTS[cut.kind].format(limit=cut.limit, names=listing(cut.names)) for cut in summary.diagnostics.cuts
    ]


def _excluded_by_behaviour(summary: Summary) -> list[str]:
    """The variant may cause what such a rule looks for, and then the users who are left differ."""
    rules = {LIKELY_BOT: "doubts.bots", EXTREME_USER: "doubts.extremes", FILTERED: "[users]"}
    excluded = summary.diagnostics.excluded_by_variant

    def by_variant(reason: str) -> str:
        return listing(f"{excluded[reason].get(variant, 0):,} of {variant}" for variant in summary.design.variants)

    return [f"{rule} excludes {by_variant(reason)}." for reason, rule in rules.items() if reason in excluded]


def _priors(summary: Summary) -> list[str]:
    design = summary.design
    sentences = []
    if design.priors:
        most = max(prior.experiments for prior in design.priors.values())
        sentences.append(
            f"The chance to beat the control, the yearly gain and the days left use priors from {most} other"
            " experiments. The verdict does not."
        )
    few = [metric.label for metric in summary.roles.deciding(summary.metrics) if metric.name not in design.priors]
    if design.statistics.history and few:
        sentences.append(
            f"The history has too few other experiments with {listing(few)}, so the default prior is kept."
        )
    return sentences


def _ending(design: Design) -> list[str]:
    end, zone = design.window.end_us, design.time_zone
    if design.running and 0 < end - design.log_end_us <= DAY:
        stop = local(design.log_end_us, zone).strftime("%Y-%m-%dT%H:%M:%S")
        return [
            f"The log stops at {stop}, before the last day of {design.name} is over, so it counts as running."
            f" If no rows are missing, add {setting('experiment.end', stop)}."
        ]
    if design.window.by_users and design.log_end_us >= end:
        return [
            f"{design.name} reached planned_users on {day_name(day_of(end - 1, zone))} and ended with that day, so"
            " later rows do not count. To observe for longer, set experiment.end."
        ]
    return []
