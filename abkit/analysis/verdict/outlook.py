"""When a running experiment is likely to decide, by playing its test forward."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import ndtri

from abkit.analysis.effects.estimates import best_arms
from abkit.analysis.effects.posteriors import belief_after
from abkit.analysis.effects.stopping import Stopping, stopping_of
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.analysis.verdict.guardrails import Guardrail, judge_guardrails
from abkit.analysis.verdict.rules import Evidence
from abkit.clock import DAY, day_name, day_of, day_start
from abkit.model.metric import Metric
from abkit.model.moments import Vector
from abkit.model.prior import Belief
from abkit.model.summary import ALL, Slice, Summary
from abkit.results.analysis import UNLIKELY_TO_DECIDE, Decision, MetricRow, Outlook
from abkit.stats import bayes, beliefs
from abkit.stats.compare import lift_variance
from abkit.stats.forecast import PATHS, future_arrivals, future_estimates, future_variances
from abkit.stats.sequential import SMALLEST, always_valid_alpha

HORIZON = 182
# The coming days are taken together in so many looks, which is quick and moves the date little.
LOOKS = 40
NO_DATE = Outlook(None, None)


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


class Standing(NamedTuple):
    """A lift, its variance, and a user's mean activity: the denominator if there is one, and else the value."""

    lift: float
    variance: float
    activity: float


# The guardrails that may yet hold a launch.
Held = list[tuple[Guardrail, Course]]


def with_outlook(summary: Summary, decision: Decision, rows: Mapping[str, MetricRow], evidence: Evidence) -> Decision:
    design, variant = summary.design, decision.variant
    if decision.verdict != "keep_running" or design.window.rollout or not design.window.entries_known:
        return decision
    if summary.silent_since:
        return _told(decision, NO_DATE, f"No date can be given, since its rows stop on {summary.silent_since}.")
    if design.plan.looks == "once" and not (design.plan.end or design.plan.planned_users):
        return msgspec.structs.replace(decision, outlook=NO_DATE)
    if design.totals and (not design.totals.dated or summary.roles.primary in design.totals.paired):
        return msgspec.structs.replace(decision, outlook=NO_DATE)
    future = _future(summary, stopping_of(summary), variant)
    if wait_us := _longest_wait_us(summary):
        days = max(math.ceil(wait_us / DAY) - future.today, 1)
        outlook = Outlook(days, day_name(summary.first_day + future.today + days))
        text = f"A metric that decides has its first values on {outlook.date}: look again then."
        return _told(decision, outlook, text)
    primary = summary.metric(summary.roles.primary)
    lead = primary and _course(summary, primary, variant, future)
    guardrails = judge_guardrails(evidence.roles, rows, evidence.metrics, evidence.left_out)
    lacks_a_guardrail = summary.roles.named and any(guardrail.state == "not measured" for guardrail in guardrails)
    if not lead or lacks_a_guardrail:
        return msgspec.structs.replace(decision, outlook=NO_DATE)
    held = _held(summary, guardrails, variant, future)
    chances = _chances(summary, future, lead, held)
    if future.ends or (chances >= 0.5).any():
        return _dated(decision, chances, summary.first_day + future.today)
    return _never(summary, decision, future, lead, held, float(chances[-1]))


def _longest_wait_us(summary: Summary) -> int:
    """The follow-up that a metric which decides needs, and no user has had yet."""
    waiting = [metric for metric, need in summary.unmet.items() if need == "follow_up" and _decides(summary, metric)]
    return max((metric.follow_us or 0 for metric in waiting), default=0)


def _held(summary: Summary, guardrails: list[Guardrail], variant: str, future: Future) -> Held:
    held = []
    for guardrail in guardrails:
        metric = summary.metric(guardrail.risk.metric)
        may_hold = guardrail.risk.margin or guardrail.state == "sign of harm"
        if may_hold and metric and (course := _course(summary, metric, variant, future)):
            held.append((guardrail, course))
    return held


def _dated(decision: Decision, chances: Vector, today: int) -> Decision:
    """With the first day by which a clear result is likely, or else the last."""
    likely = np.flatnonzero(chances >= 0.5)
    days = int(likely[0]) + 1 if len(likely) else len(chances)
    outlook = Outlook(days, day_name(today + days), round(float(chances[days - 1]), 2))
    when = f"{outlook.date}, in {days} more {'days' if days > 1 else 'day'}"
    text = f"A clear result is likely by {when}."
    if not len(likely):
        text = f"It ends on {when}, and the chance of a clear result by then is {_chance(chances[-1])}."
    return _told(decision, outlook, text)


def _chance(share: float) -> str:
    return f"about {round(share, 1):.0%}" if share > 0.1 else "under 10%"


def _decides(summary: Summary, metric: Metric) -> bool:
    return metric.name == summary.roles.primary or (summary.roles.named and metric.name in summary.roles.margins)


def _told(decision: Decision, outlook: Outlook, text: str) -> Decision:
    return msgspec.structs.replace(decision, outlook=outlook, next_step=f"{decision.next_step} {text}")


def _future(summary: Summary, stopping: Stopping, variant: str) -> Future:
    design = summary.design
    today = len(stopping.enrolled) - 1
    so_far = np.array([sum(users.values()) for users in stopping.enrolled], dtype=float)
    totals = so_far[-1] + _coming_arrivals(summary, so_far).cumsum()
    days = HORIZON + 1
    if stopping.planned_days:
        days = min(max(stopping.planned_days - 1 - today, 1), HORIZON + 1)
    elif stopping.planned_users and totals[-1] >= stopping.planned_users:
        days = int(np.argmax(totals >= stopping.planned_users)) + 1
    ends = days <= HORIZON
    growth = totals[:days] / so_far[-1]

    def grown(counts: list[dict[str, int]]) -> list[dict[str, int]]:
        return counts + [{name: round(users * factor) for name, users in counts[-1].items()} for factor in growth]

    effective = stopping.effective and grown(stopping.effective)
    later = replace(stopping, enrolled=grown(stopping.enrolled), effective=effective, running=not ends)
    share = design.alpha / len(design.treatments)
    alphas = later.alphas((design.control, variant), share, LOOKS + today)[today + 1 :]
    if stopping.looks == "once":
        alphas[:-1] = [SMALLEST] * (len(alphas) - 1)
    return Future(np.r_[so_far, totals[:days]], today, -ndtri(np.array(alphas) / 2), ends)


def _coming_arrivals(summary: Summary, so_far: Vector) -> Vector:
    """New users on each day up to the horizon. None enter after the entry window."""
    design = summary.design
    last_day = summary.first_day + len(so_far) - 1
    arrivals = np.diff(so_far, prepend=0)
    # The log may stop in the middle of its last day.
    share_logged = (design.log_end_us - day_start(last_day, design.time_zone)) / DAY
    if len(arrivals) > 1 and share_logged < 0.9:
        arrivals = arrivals[:-1]
    coming = future_arrivals(arrivals, HORIZON)
    last_entry_us = min(design.window.entry[1] - 1, design.log_end_us + 400 * DAY)
    open_days = max(day_of(last_entry_us, design.time_zone) - last_day, 0)
    coming[open_days:] = 0
    return coming


def _standing(summary: Summary, metric: Metric, variant: str, part: Slice) -> Standing | None:
    control, arm = best_arms(*pairs_of(summary, metric, part)[variant])
    if not control.estimate or not arm.estimate or min(control.estimate.value, arm.estimate.value) <= 0:
        return None
    if not (variance := lift_variance(control.estimate, arm.estimate)):
        return None
    both = control.totals, arm.totals
    activity = sum((totals.denominator if metric.denominator else totals.numerator) or 0 for totals in both)
    users = control.totals.users + arm.totals.users
    return Standing(arm.estimate.value / control.estimate.value - 1, variance, activity / users)


def _course(summary: Summary, metric: Metric, variant: str, future: Future) -> Course | None:
    """The variance falls with the users who count, and with their mean follow-up as it has done so far."""
    if not (now := _standing(summary, metric, variant, ALL)):
        return None
    counted = _counted_units(summary, metric, future)
    factor = _variance_kept(summary, metric, variant, future) * counted[future.today] / counted[future.today :]
    prior = summary.design.priors.get(metric.name)
    belief = prior and belief_after(prior, now.lift, now.variance)
    return Course(metric.sign * now.lift, now.variance * np.minimum.accumulate(factor), metric.sign, belief)


def _variance_kept(summary: Summary, metric: Metric, variant: str, future: Future) -> Vector:
    """One user's variance on each day from today on, as a share of today's."""
    users, today = future.users, future.today
    history = {}
    if metric.by_day and not summary.design.clustered and not summary.design.per_user:
        for part in summary.slices(metric.name, "through"):
            day = int(part.level) - summary.first_day
            if day <= today and (standing := _standing(summary, metric, variant, part)):
                history[day] = standing
    if not history:
        return np.ones(len(users) - today)
    days = list(history)
    lifts, variances, activity = np.array(list(history.values())).T
    follow_up = (users.cumsum() - users / 2) / np.maximum(users, 1)
    return future_variances(follow_up[days], activity, variances / (1 + lifts) * users[days], follow_up[today:])


def _counted_units(summary: Summary, metric: Metric, future: Future) -> Vector:
    """Those who count in the metric on every day from the first."""
    days = len(future.users)
    if summary.design.clustered and not summary.design.units_are_slots:
        # More users in the same units tell little, so only new units count.
        entered = summary.diagnostics.units_by_day
        so_far = range(summary.first_day, summary.first_day + future.today + 1)
        units = np.array([entered.get(day, Counter()).total() for day in so_far], dtype=float)
        return np.asarray(np.r_[units, future_arrivals(units, days - len(so_far))].cumsum())
    follow_days = math.ceil((metric.follow_us or 0) / DAY)
    return future.users[np.maximum(np.arange(days) - follow_days, 0)]


def _assumed(guardrail: Guardrail, course: Course) -> float:
    """A margin is set for a guardrail that should not move, so it is taken not to, unless it has."""
    moved = abs(course.gain) > 3 * math.sqrt(course.variances[0])
    return course.gain if moved or not guardrail.risk.margin else 0.0


def _chances(summary: Summary, future: Future, lead: Course, held: Held) -> Vector:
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
    passed = gains > reach
    too_small = abs(gains) + reach < (summary.design.plan.minimum_effect or 0)
    stopped = (gains < -reach) | too_small
    for guardrail, course in held:
        margin = guardrail.risk.margin
        gains, errors = paths(course, _assumed(guardrail, course) if margin else None)
        reach = future.critical * errors
        safe = gains - reach > -margin if margin else gains > ndtri(guardrail.level) * errors
        passed &= safe
        stopped |= ~safe & (gains < -reach)
    return np.asarray(np.logical_or.accumulate(passed | stopped, axis=1).mean(axis=0))


def _never(summary: Summary, decision: Decision, future: Future, lead: Course, held: Held, chance: float) -> Decision:
    """The users with which the hardest open question would have 80% power, if they are followed as long as today's."""
    users = future.users[future.today]
    aims = _aims(summary, future, lead, held)
    needed = {aim: _users_needed(summary, users, gap, course) for aim, (gap, course) in aims.items()}
    hardest = max(needed, key=lambda aim: needed[aim], default="")
    count = needed.get(hardest, 0)
    outlook = Outlook(None, None, round(chance, 2), count if count > users else None)
    odds = f"The chance of a clear result within half a year is {_chance(chance)}, at the present flow of new users."
    size = f" {hardest} takes about {count:,} users. The test has {users:,.0f}." if count > users else ""
    if not outlook.is_hopeless:
        return _told(decision, outlook, f"It may take long. {odds}{size}")
    reason, other = f"{odds} {decision.reason}", "test a larger change"
    if decision.held_by:
        reason = decision.adding(f"The chance of settling that within half a year is {_chance(chance)}.").reason
        other = "state the loss that you accept, in experiment.guardrails"
    if any(guardrail.state == "margin open" for guardrail, _ in held):
        other = "accept a wider margin"
    step = f"Stop the test, and set experiment.end to its last day. Or {other}.{size}"
    return msgspec.structs.replace(decision, label=UNLIKELY_TO_DECIDE, reason=reason, outlook=outlook, next_step=step)


def _aims(summary: Summary, future: Future, lead: Course, held: Held) -> dict[str, tuple[float, Course]]:
    """Each open question in words, with the gap in lift that a test must tell from zero."""
    aims = {}
    for guardrail, course in held:
        if guardrail.state == "margin open":
            margin, assumed = guardrail.risk.margin, _assumed(guardrail, course)
            condition = "" if assumed else ", if it is truly unchanged,"
            aims[f"To rule out a loss of {100 * margin:g}% in {guardrail.label}{condition}"] = margin + assumed, course
    if not aims and abs(lead.gain) < future.critical[0] * math.sqrt(lead.variances[0]):
        likely = float(beliefs.moments(lead.belief)[0]) if lead.belief else lead.gain
        size = max(abs(likely), summary.design.plan.minimum_effect or 0.01)
        aims[f"To detect a lift of {size:.1%}"] = size, lead
    return aims


def _users_needed(summary: Summary, users: float, gap: float, course: Course) -> int:
    """To two digits. The test's level depends on the number of users, so the two are worked out in turns."""
    share = summary.design.alpha / len(summary.design.treatments)
    tuned_for = stopping_of(summary).tuned_for
    count = int(users)
    for _ in range(20):
        alpha = always_valid_alpha(count, tuned_for, share)
        errors = ndtri(0.8) - ndtri(alpha / 2)
        count = math.ceil(users * course.variances[0] * (errors / max(abs(gap), 1e-4)) ** 2)
    return int(float(f"{count:.2g}"))
