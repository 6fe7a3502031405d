"""Analyse one experiment, from the views to the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from abkit.analysis.verdict import Evidence, decide
from abkit.clock import day_name
from abkit.errors import InputError, listing
from abkit.logs.money import Money
from abkit.model.directions import stated_direction
from abkit.model.roles import Roles, assign_roles
from abkit.online import curves, spread
from abkit.online.checks import effect, logging, split, users
from abkit.online.effects import metric_rows
from abkit.online.influence import influence
from abkit.online.measure import Counts, Measured, count_events, measure_ratios, missing_needs, total, winsorised
from abkit.online.metric import Metric
from abkit.online.quantiles import measure_quantile
from abkit.online.questions import open_questions, waiting_metrics
from abkit.online.segments import find_segments, segment_effects
from abkit.online.series import effects_over_time
from abkit.online.served import served_metrics
from abkit.online.trial import NotComparable, Trial
from abkit.results.analysis import ROLES, Check, Curve, Definition, Experiment, Role, Variant

SOLD = (
    "SELECT participant, item_key FROM actions WHERE event = 'purchase' AND since_entry >= 0 AND item_key IS NOT NULL"
)


def measure_metrics(
    trial: Trial, metrics: Sequence[Metric], counts: Counts, money: Money
) -> tuple[list[Measured], dict[str, str]]:
    """The metrics that this experiment can give, and the reason for each that it cannot."""
    missing = missing_needs(trial, counts, money)
    left_out = {m.name: missing[need] for m in metrics for need in reversed(m.needs) if need in missing}
    usable = [winsorised(trial, metric) for metric in metrics if metric.name not in left_out]
    measured = measure_ratios(trial, [m for m in usable if not m.quantile], bool(total(counts, "history")))
    measured += [measure_quantile(trial, metric, metric.quantile) for metric in usable if metric.quantile]
    for m in measured:
        if not any(arm.totals.users for arm in m.arms.values()):
            followed = m.metric and "followed_us" in (m.metric.eligible or "")
            left_out[m.name] = "No user has been followed for long enough yet." if followed else "No user has a value."
        elif m.metric and m.metric.custom and not _matches_any(trial, m.metric):
            left_out[m.name] = "No event after entry matches its filter."
    return [m for m in measured if m.name not in left_out], left_out


def _matches_any(trial: Trial, metric: Metric) -> bool:
    counts = f'SELECT count("{metric.numerator.fact.name}") FROM user_facts WHERE {trial.own}'
    return bool(trial.engine.rows(counts)[0][0])


def roles_of(trial: Trial, metrics: Sequence[Metric], measured: Sequence[Measured]) -> Roles:
    """Your own metrics decide only where the settings say so."""
    offered = {m.name: m.good for m in metrics if not m.custom}
    return assign_roles(
        trial.plan, {m.name: m.good for m in measured if m.name in offered}, offered, trial.log.per_user
    )


def analyse_experiment(
    trial: Trial, metrics: Sequence[Metric], money: Money, catalogue: int, log_checks: Sequence[Check]
) -> Experiment:
    counts = count_events(trial)
    measured, left_out = measure_metrics(trial, metrics, counts, money)
    if not measured:
        message = (
            f"{trial.log.where}: {trial.name} has no metric: no known events, and no numeric or true-or-false column."
            " Set columns.event or [events] in abkit.toml."
        )
        if trial.log.per_user and left_out:
            message = f"{trial.log.where}: {trial.name} has no metric. {next(iter(left_out.values()))}"
        raise InputError(message) if trial.log.per_user else NotComparable(message, max(trial.entered))
    deciding = roles_of(trial, metrics, measured)
    primary, missing = deciding.primary, missing_needs(trial, counts, money)
    pictures = curves.describe(trial, counts)
    if not trial.log.per_user:
        sales, lorenz = _sales(trial, counts, money, catalogue, left_out)
        measured, pictures = measured + sales, pictures + lorenz

    roles: dict[str, Role] = {m.name: deciding.of(m.name) for m in measured}
    by_name = {m.name: m for m in measured}
    rows = metric_rows(measured, roles, trial.stopping, trial.config.statistics)
    ranked = sorted(measured, key=lambda m: ROLES.index(roles[m.name]))
    watched = [m for m in ranked if m.metric and (m.name == primary or m.name in (trial.plan.guardrails or {}))]
    watched = watched if primary else watched or [m for m in ranked if m.metric][:1]
    segmentation = find_segments(trial)
    tails, correlations = influence(trial, ranked)

    found = [
        *split.split_checks(trial, segmentation),
        users.crossover(trial),
        users.other_variants(trial),
        users.pre_period(trial, ranked[:5]),
        users.heavy_tails(tails),
        effect.clicks_without_value(rows, by_name),
        *log_checks,
    ]
    first, last = min(trial.entered), max(trial.entered)
    if not trial.log.per_user:
        found += [
            logging.event_logging(trial, counts),
            users.bots(trial),
            logging.amounts(counts, missing.get("currency")),
        ]
        if trial.log.timed:
            days_check, last_active = logging.missing_days(trial)
            found, last = [*found, days_check], max(last, last_active or last)
    if lead := by_name[primary].metric if primary and primary in by_name else None:
        found += [effect.novelty(trial, lead, last - first + 1), effect.interaction(trial, lead)]
    checks = [check for check in found if check]
    questions = open_questions(trial)
    if questions:
        # Tests that take the unit and the entry times as given cannot condemn an experiment while those are in doubt.
        checks = [
            msgspec.structs.replace(c, status="warn") if c.status == "fail" and c.p_value is not None else c
            for c in checks
        ]
    definitions = {m.name: _definition(m, roles[m.name]) for m in measured}
    unknown = [m.name for m in metrics if m.good == "neither" and not stated_direction(m.name, trial.config.good)]
    evidence = Evidence(
        deciding,
        definitions,
        trial.running,
        checks,
        left_out,
        trial.plan.minimum_effect,
        questions,
        waiting_metrics(metrics, left_out, missing),
        unknown if trial.log.per_user and not deciding.named else [],
    )

    positions = next((curve.x for curve in pictures if curve.name == "position"), [1])
    return Experiment(
        name=trial.name,
        control=trial.control,
        variants=[Variant(name, count) for name, count in trial.users.items()],
        metrics=rows,
        checks=checks,
        decisions=[decide(v, {r.name: r for r in rows if r.variant == v}, evidence) for v in trial.treatments],
        primary=primary,
        method=trial.stopping.method,
        running=trial.running,
        first_day=day_name(first) if trial.log.timed else None,
        last_day=day_name(last) if trial.log.timed else None,
        excluded_users=trial.excluded,
        definitions=list(definitions.values()),
        left_out=left_out,
        segments=segment_effects(trial, [m.metric for m in watched if m.metric], segmentation),
        series=effects_over_time(trial, watched),
        curves=pictures,
        served=served_metrics(trial, catalogue, 0 if positions[0] == 0 else 1),
        error_correlations=correlations,
        notices=_notices(trial, primary, segmentation.passed_over),
    )


def _sales(
    trial: Trial, counts: Counts, money: Money, catalogue: int, left_out: dict[str, str]
) -> tuple[list[Measured], list[Curve]]:
    missing = missing_needs(trial, counts, money)
    if reason := missing.get("purchase") or missing.get("purchase_item"):
        left_out.update({measure.name: reason for measure in spread.SALES})
        return [], []
    sample = spread.sample_items(trial, SOLD, catalogue)
    lorenz = [spread.lorenz_curve(trial, sample)] if sample.spreads else []
    measures = [replace(m, good=stated_direction(m.name, trial.config.good) or m.good) for m in spread.SALES]
    return [spread.measure_spread(trial, measure, sample) for measure in measures], lorenz


def _definition(measured: Measured, role: Role) -> Definition:
    m, metric = measured, measured.metric
    sides = (
        (metric.numerator.label, metric.denominator.label if metric.denominator else "users")
        if metric
        else (None, None)
    )
    return Definition(m.name, m.label, m.text, m.unit, m.good, role, sides[0], sides[1], m.sql)


def _notices(trial: Trial, primary: str | None, passed_over: dict[str, str]) -> list[str]:
    notices = list(trial.notices)
    if primary and not trial.plan.primary:
        notices.append(f"{primary} is taken as the primary metric. --primary changes it.")
    if trial.running and not trial.plan.end and not trial.plan.planned_users:
        notices.append("No end is set, so the experiment counts as running. Set experiment.end when it is over.")
    if not trial.window.entries_known:
        notices.append(
            "Assignments have no times, so every row counts as after entry. If the log begins before the experiment,"
            " set experiment.start."
        )
    if trial.population.clustered:
        notices.append("Units, not users, were randomised, so intervals count units. Effects over time are not drawn.")
    if passed_over:
        notices.append(f"Not used as segments: {listing(f'{name} ({why})' for name, why in passed_over.items())}.")
    return notices
