"""Analyse one experiment, from the views to the verdict."""

import itertools
from collections import Counter
from collections.abc import Sequence

from abkit.clock import day_name
from abkit.errors import InputError, listing
from abkit.logs.money import Money
from abkit.online import curves, decision, spread
from abkit.online.checks import effect, logging, split, users
from abkit.online.effects import Looks, metric_rows
from abkit.online.influence import influence
from abkit.online.measure import Counts, Measured, count_events, measure_ratios, missing_needs, total, winsorised
from abkit.online.metric import Metric
from abkit.online.quantiles import measure_quantile
from abkit.online.segments import find_segments, segment_effects
from abkit.online.series import effects_over_time
from abkit.online.served import served_metrics
from abkit.online.trial import NotComparable, Trial
from abkit.result import ROLES, Check, Curve, Definition, Experiment, Role, Variant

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
        elif m.metric and m.name in trial.config.metrics and not _matches_any(trial, m.metric):
            left_out[m.name] = "No event after entry matches its filter."
    return [m for m in measured if m.name not in left_out], left_out


def _matches_any(trial: Trial, metric: Metric) -> bool:
    counts = f'SELECT count("{metric.numerator.fact.name}") FROM user_facts WHERE {trial.own}'
    return bool(trial.engine.rows(counts)[0][0])


def analyse_experiment(
    trial: Trial, metrics: Sequence[Metric], money: Money, catalogue: int, log_checks: Sequence[Check]
) -> Experiment:
    counts = count_events(trial)
    measured, left_out = measure_metrics(trial, metrics, counts, money)
    if not measured:
        kind = InputError if trial.log.per_user else NotComparable
        raise kind(
            f"{trial.log.where}: {trial.name} has no metric: no known events, and no numeric or true-or-false column."
            " Set columns.event or [events] in abkit.toml."
        )
    primary = trial.plan.primary or decision.default_primary(measured)
    pictures = curves.describe(trial, counts)
    if not trial.log.per_user:
        sales, lorenz = _sales(trial, counts, money, catalogue, left_out)
        measured, pictures = measured + sales, pictures + lorenz

    margins = decision.guardrail_margins(trial.plan, primary)
    roles: dict[str, Role] = {
        m.name: "primary" if m.name == primary else "guardrail" if m.name in margins else "secondary" for m in measured
    }
    by_name = {m.name: m for m in measured}
    looks = _looks(trial)
    rows = metric_rows(measured, roles, looks)
    ranked = sorted(measured, key=lambda m: ROLES.index(roles[m.name]))
    watched = [m.metric for m in ranked if m.metric and (m.name == primary or m.name in (trial.plan.guardrails or {}))]
    segmentation = find_segments(trial)
    tails, correlations = influence(trial, ranked)

    found = [
        *split.split_checks(trial, segmentation),
        users.crossover(trial),
        users.pre_period(trial, ranked[:5]),
        users.heavy_tails(tails),
        effect.clicks_without_value(rows, by_name),
        *log_checks,
    ]
    first, last = min(trial.entered), max(trial.entered)
    if not trial.log.per_user:
        found += [logging.event_logging(trial, counts), users.bots(trial), logging.amounts(counts, money)]
        if trial.log.timed:
            days_check, last_active = logging.missing_days(trial)
            found, last = [*found, days_check], max(last, last_active or last)
    if lead := by_name[primary].metric if primary in by_name else None:
        found += [effect.novelty(trial, lead, last - first + 1), effect.interaction(trial, lead)]
    checks = [check for check in found if check]

    positions = next((curve.x for curve in pictures if curve.name == "position"), [1])
    return Experiment(
        name=trial.name,
        control=trial.control,
        variants=[Variant(name, count) for name, count in trial.users.items()],
        metrics=rows,
        checks=checks,
        decisions=[
            decision.decide(
                v, {r.name: r for r in rows if r.variant == v}, by_name, primary, trial.plan, checks, trial.running
            )
            for v in trial.treatments
        ],
        primary=primary,
        method=looks.method,
        running=trial.running,
        first_day=day_name(first) if trial.log.timed else None,
        last_day=day_name(last) if trial.log.timed else None,
        excluded_users=trial.excluded,
        definitions=[_definition(m, roles[m.name]) for m in measured],
        left_out=left_out,
        segments=segment_effects(trial, watched, segmentation),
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
    return [spread.measure_spread(trial, measure, sample) for measure in spread.SALES], lorenz


def _looks(trial: Trial) -> Looks:
    so_far = itertools.accumulate(trial.entered.values(), initial=Counter[str]())
    enrolled = [{variant: counts[variant] for variant in trial.users} for counts in so_far][1:]
    planned = trial.plan.planned_users if trial.log.timed else None
    statistics = trial.config.statistics
    return Looks(trial.alpha, enrolled, trial.running, planned, statistics.sequential_users, statistics.prior_sd)


def _definition(measured: Measured, role: Role) -> Definition:
    m, metric = measured, measured.metric
    sides = (
        (metric.numerator.label, metric.denominator.label if metric.denominator else "users")
        if metric
        else (None, None)
    )
    return Definition(m.name, m.label, m.text, m.unit, m.good, role, sides[0], sides[1], m.sql)


def _notices(trial: Trial, primary: str, passed_over: dict[str, str]) -> list[str]:
    notices = list(trial.notices)
    if not trial.plan.primary:
        notices.append(f"{primary} is taken as the primary metric. Set experiment.primary in abkit.toml to change it.")
    if trial.running and not trial.plan.end and not trial.plan.planned_users:
        notices.append("No end is set, so the experiment counts as running. Set experiment.end when it is over.")
    if trial.population.clustered:
        notices.append("Units, not users, were randomised, so intervals count units. Effects over time are not drawn.")
    if passed_over:
        notices.append(f"Not used as segments: {listing(f'{name} ({why})' for name, why in passed_over.items())}.")
    return notices
