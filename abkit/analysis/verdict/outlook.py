"""When a running experiment is likely to decide, by playing its test forward."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from scipy.special import ndtri

from abkit.analysis.effects.estimates import best_arms
from abkit.analysis.effects.posteriors import belief_after
from abkit.analysis.effects.stopping import Stopping, stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.analysis.verdict.guardrails import LIKELY_HARM, Guardrail, judge_guardrails
from abkit.analysis.verdict.rules import Evidence
from abkit.clock import DAY, day_name, day_of, day_start
from abkit.model.metric import Metric
from abkit.model.moments import Vector
from abkit.model.prior import Belief
from abkit.model.summary import ALL, Slice, Summary
from abkit.results.analysis import Decision, MetricRow, Outlook
from abkit.stats import bayes, beliefs
from abkit.stats.compare import lift_variance
from abkit.stats.forecast import PATHS, future_arrivals, future_estimates, future_variances
from abkit.stats.sequential import always_valid_alpha

HORIZON = 182
# The coming days are taken together in so many looks, which is quick and moves the date little.
LOOKS = 40


@dataclass(frozen=True)
class Future:
    """The `users` on every day from the first, and the test's `critical` values on those after `today`."""

    users: Vector
    today: int
    critical: Vector
    ends: bool


@dataclass(frozen=True)
class Course:
    """A metric's lift today, signed so that more is better, and its variance today and on each coming day."""

    gain: float
    variances: Vector
    sign: int = 1
    belief: Belief | None = None


def with_outlook(summary: Summary, decision: Decision, rows: Mapping[str, MetricRow], evidence: Evidence) -> Decision:
    design, primary = summary.design, summary.metric(summary.roles.primary)
    if decision.verdict != "keep_running" or design.window.rollout or not design.window.entries_known:
        return decision
    if summary.silent_since:
        return _told(
            decision, Outlook(None, None), f"No date can be given, since its rows stop on {summary.silent_since}."
        )
    future, variant = _future(summary, stopping_of(summary), decision.variant), decision.variant
    guardrails = judge_guardrails(evidence.roles, rows, evidence.metrics, evidence.left_out)
    if design.totals and (not design.totals.dated or design.totals.paired & {summary.roles.primary}):
        return msgspec.structs.replace(decision, outlook=Outlook(None, None))
    waits = [
        m.follow_us for m, need in summary.unmet.items() if need == "follow_up" and m.follow_us and _decides(summary, m)
    ]
    if waits:
        days = max(math.ceil(max(waits) / DAY) - future.today, 1)
        outlook = Outlook(days, day_name(summary.first_day + future.today + days))
        return _told(
            decision, outlook, f"A metric that decides has its first values on {outlook.date}: look again then."
        )
    lead = primary and _course(summary, primary, variant, future)
    if not lead or (summary.roles.named and any(own.state == "not measured" for own in guardrails)):
        return msgspec.structs.replace(decision, outlook=Outlook(None, None))
    held = [
        (own, course)
        for own in guardrails
        if (own.risk.margin or own.state == "likely harm") and (metric := summary.metric(own.risk.metric))
        if (course := _course(summary, metric, variant, future))
    ]
    chances = _chances(summary, future, lead, held)
    likely = np.flatnonzero(chances >= 0.5)
    if len(likely) or future.ends:
        days = int(likely[0]) + 1 if len(likely) else len(chances)
        outlook = Outlook(days, day_name(summary.first_day + future.today + days), round(float(chances[days - 1]), 2))
        when = f"{outlook.date}, in {days} more day{'s' * (days > 1)}"
        text = f"A clear result is likely by {when}."
        if not len(likely):
            text = f"It ends on {when}, and the chance of a clear result by then is {_chance(chances[-1])}."
        return _told(decision, outlook, text)
    return _never(summary, decision, future, lead, held, float(chances[-1]))


def _chance(share: float) -> str:
    return f"about {round(share, 1):.0%}" if share > 0.1 else "under 10%"


def _decides(summary: Summary, metric: Metric) -> bool:
    return metric.name == summary.roles.primary or (summary.roles.named and metric.name in summary.roles.margins)


def _told(decision: Decision, outlook: Outlook, text: str) -> Decision:
    return msgspec.structs.replace(decision, outlook=outlook, next_step=f"{decision.next_step} {text}")


def _future(summary: Summary, stopping: Stopping, variant: str) -> Future:
    design, zone, today = summary.design, summary.design.time_zone, len(stopping.enrolled) - 1
    pair, last_day = (design.control, variant), summary.first_day + today
    so_far = np.array([sum(users.values()) for users in stopping.enrolled], dtype=float)
    # The log may stop in the middle of its last day.
    arrivals, passed = np.diff(so_far, prepend=0), (design.log_end_us - day_start(last_day, zone)) / DAY
    added = future_arrivals(arrivals[:-1] if today and passed < 0.9 else arrivals, HORIZON)
    added[max(day_of(min(design.window.entry[1] - 1, design.log_end_us + 400 * DAY), zone) - last_day, 0) :] = 0
    totals, days = so_far[-1] + added.cumsum(), HORIZON + 1
    if stopping.planned_days:
        days = min(max(stopping.planned_days - 1 - today, 1), HORIZON + 1)
    elif stopping.planned_users and totals[-1] >= stopping.planned_users:
        days = int(np.argmax(totals >= stopping.planned_users)) + 1
    ends, growth = days <= HORIZON, totals[:days] / so_far[-1]

    def grown(counts: list[dict[str, int]]) -> list[dict[str, int]]:
        return counts + [{name: round(n * factor) for name, n in counts[-1].items()} for factor in growth]

    later = replace(
        stopping, enrolled=grown(stopping.enrolled), effective=stopping.effective and grown(stopping.effective)
    )
    share = design.alpha / len(design.treatments)
    alphas = replace(later, running=not ends).alphas(pair, share, LOOKS + today)[today + 1 :]
    return Future(np.r_[so_far, totals[:days]], today, -ndtri(np.array(alphas) / 2), ends)


def _lift(summary: Summary, metric: Metric, variant: str, part: Slice) -> tuple[float, float, float] | None:
    """The lift, its variance, and a user's mean activity: the denominator if there is one, and else the value."""
    pair = best_arms(*pairs_of(summary, metric, part)[variant])
    control, arm = (own.estimate for own in pair)
    if not control or not arm or min(control.value, arm.value) <= 0 or not (variance := lift_variance(control, arm)):
        return None
    sums = [(own.totals.denominator if metric.denominator else own.totals.numerator) or 0 for own in pair]
    return arm.value / control.value - 1, variance, sum(sums) / sum(own.totals.users for own in pair)


def _course(summary: Summary, metric: Metric, variant: str, future: Future) -> Course | None:
    """The variance falls with the users who count, and with their mean follow-up as it has done so far."""
    if not (now := _lift(summary, metric, variant, ALL)):
        return None
    users, today = future.users, future.today
    follow_up, kept = (users.cumsum() - users / 2) / np.maximum(users, 1), np.ones(len(users) - today)
    history = {
        day: own
        for part in summary.slices(metric.name, "through")
        if metric.by_day and not summary.design.clustered and not summary.design.per_user
        if (day := int(part.level) - summary.first_day) <= today and (own := _lift(summary, metric, variant, part))
    }
    if days := [*history]:
        lifts, variances, activity = np.array([*history.values()]).T
        kept = future_variances(follow_up[days], activity, variances / (1 + lifts) * users[days], follow_up[today:])
    counted = users[np.maximum(np.arange(len(users)) - math.ceil((metric.follow_us or 0) / DAY), 0)]
    if summary.design.clustered and not summary.design.units_are_slots:
        # More users in the same units tell little, so only new units count.
        units = np.array(
            [summary.diagnostics.units_by_day.get(summary.first_day + n, Counter()).total() for n in range(today + 1)],
            dtype=float,
        )
        counted = np.r_[units, future_arrivals(units, len(users) - today - 1)].cumsum()
    factor = kept * counted[today] / counted[today:]
    sign, prior = -1 if metric.good == "down" else 1, summary.design.priors.get(metric.name)
    return Course(sign * now[0], now[1] * np.minimum.accumulate(factor), sign, prior and belief_after(prior, *now[:2]))


def _assumed(guardrail: Guardrail, course: Course) -> float:
    """A margin is set for a guardrail that should not move, so it is taken not to, unless it has."""
    moved = abs(course.gain) > 3 * math.sqrt(course.variances[0])
    return course.gain if moved or not guardrail.risk.margin else 0.0


def _chances(summary: Summary, future: Future, lead: Course, held: list[tuple[Guardrail, Course]]) -> Vector:
    """The chance of a verdict by each coming day. The metrics' paths are taken to be independent."""
    rng, prior_sd = np.random.default_rng(0), summary.design.statistics.prior_sd

    def paths(course: Course, truth: float | None = None) -> tuple[Vector, Vector]:
        mean, sd = bayes.posterior(course.gain, course.variances[0], prior_sd) if truth is None else (truth, 0)
        truths = mean + sd * ndtri((rng.permutation(PATHS) + 0.5) / PATHS)
        if course.belief and truth is None:
            truths = course.sign * beliefs.draws(course.belief, PATHS, rng)
        return future_estimates(course.gain, course.variances, truths, rng), np.sqrt(course.variances[1:])

    gains, errors = paths(lead)
    reach = future.critical * errors
    passed, stopped = gains > reach, (gains < -reach) | (abs(gains) + reach < (summary.design.plan.minimum_effect or 0))
    for guardrail, course in held:
        margin = guardrail.risk.margin
        gains, errors = paths(course, _assumed(guardrail, course) if margin else None)
        reach = future.critical * errors
        safe = gains - reach > -margin if margin else gains > ndtri(LIKELY_HARM) * errors
        passed, stopped = passed & safe, stopped | (~safe & (gains < -reach))
    return np.asarray(np.logical_or.accumulate(passed | stopped, axis=1).mean(axis=0))


def _never(
    summary: Summary,
    decision: Decision,
    future: Future,
    lead: Course,
    held: list[tuple[Guardrail, Course]],
    chance: float,
) -> Decision:
    """The users with which the hardest open question would have 80% power, if they are followed as long as today's."""
    design, users, tuned_for = summary.design, future.users[future.today], stopping_of(summary).tuned_for
    gaps = {
        f"To rule out a loss of {100 * own.risk.margin:g}% in {own.label}"
        + ", if it is truly unchanged," * (not _assumed(own, course)): (own.risk.margin + _assumed(own, course), course)
        for own, course in held
        if own.state == "margin open"
    }
    if not gaps and abs(lead.gain) < future.critical[0] * math.sqrt(lead.variances[0]):
        likely = float(beliefs.moments(lead.belief)[0]) if lead.belief else lead.gain
        size = max(abs(likely), design.plan.minimum_effect or 0.01)
        gaps = {f"To detect a lift of {size:.1%}": (size, lead)}

    def needed(gap: float, course: Course) -> int:
        count = int(users)
        for _ in range(20):
            alpha = always_valid_alpha(count, tuned_for, design.alpha / len(design.treatments))
            count = math.ceil(
                users * course.variances[0] * ((ndtri(0.8) - ndtri(alpha / 2)) / max(abs(gap), 1e-4)) ** 2
            )
        return int(float(f"{count:.2g}"))

    aim, count = max(((aim, needed(*own)) for aim, own in gaps.items()), key=lambda own: own[1], default=("", 0))
    text = "It is unlikely ever to decide" if chance < 0.35 else "It may never decide"
    text += f": the chance within half a year is {_chance(chance)}."
    text += f" {aim} takes about {count:,} users, and it has {users:,.0f}." if count > users else ""
    other = "accept a wider margin" if any(own.state == "margin open" for own, _ in held) else "test a larger change"
    step = f"{text} Consider stopping, by setting experiment.end, or {other}."
    outlook = Outlook(None, None, round(chance, 2), count if count > users else None)
    return msgspec.structs.replace(decision, outlook=outlook, next_step=step)
