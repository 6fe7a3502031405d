"""Daily reruns keep to alpha, however users arrive and however their values keep changing."""

import numpy as np
import pytest
from scipy import stats

from abkit.analysis.effects.stopping import ALWAYS_VALID, FIXED, GROUP_SEQUENTIAL, LAST_LOOK, Stopping, stopping_of
from abkit.config.settings import Experiment
from abkit.model.design import Window
from tests.analysis.builders import against_100, entering

DAYS, RUNS, PAIR = 21, 100_000, ("a", "b")
ARRIVALS = {
    "at once": np.r_[50_000, np.zeros(DAYS - 1)],
    "steady": np.full(DAYS, 2500),
    "fading": 10_000 * 0.8 ** np.arange(DAYS),
}


def stopping(users, **plan):
    return Stopping([{"a": int(n), "b": int(n)} for n in users], **plan)


@pytest.mark.parametrize("arrivals", ARRIVALS)
@pytest.mark.parametrize("values", ["fixed", "changing"])
@pytest.mark.parametrize(
    "plan",
    [
        {"running": True},
        {"planned_days": DAYS},
        {"planned_days": DAYS, "planned_users": 8000},
        {"planned_days": DAYS, "planned_users": 10**6},
        {"planned_users": 110_000, "running": True},
    ],
    ids=str,
)
def test_daily_reruns_ship_at_most_half_of_alpha(arrivals, values, plan):
    users = ARRIVALS[arrivals].round().cumsum()
    information = users.cumsum() if values == "changing" else users
    steps = np.random.default_rng(0).normal(size=(RUNS, DAYS)) * np.sqrt(np.diff(information, prepend=0))
    bounds = stats.norm.isf(np.array(stopping(users, **plan).alphas(PAIR, 0.05)) / 2)
    false_ships = (steps.cumsum(axis=1) / np.sqrt(information) > bounds).any(axis=1).mean()
    assert false_ships < 0.0265 and (plan.get("running") or values == "fixed" or false_ships > 0.0235)


def test_a_days_level_does_not_depend_on_later_days():
    users, plan = ARRIVALS["fading"].cumsum(), {"planned_users": 60_000, "planned_days": DAYS}
    whole = stopping(users, **plan).alphas(PAIR, 0.05)
    assert stopping(users[:9], running=True, **plan).alphas(PAIR, 0.05) == pytest.approx(whole[:9])


def test_one_look_gets_all_of_alpha_and_years_of_looks_get_some():
    assert stopping([500]).alphas(PAIR, 0.05) == [0.05]
    alphas = stopping(np.arange(1, 901), planned_users=1000, planned_days=900).alphas(PAIR, 0.05)
    assert len(alphas) == 900 and 0.01 < alphas[-1] < 0.05


@pytest.mark.parametrize(
    ("plan", "method"),
    [
        ({}, LAST_LOOK),
        ({"planned_days": 9}, LAST_LOOK),
        ({"looks": "weekly"}, FIXED),
        ({"looks": "once", "planned_users": 900}, FIXED),
        ({"looks": "once", "running": True, "planned_days": 9}, ALWAYS_VALID),
        ({"running": True}, ALWAYS_VALID),
        ({"running": True, "planned_days": 9}, GROUP_SEQUENTIAL),
        ({"planned_users": 900}, GROUP_SEQUENTIAL),
    ],
)
def test_the_method_follows_from_the_plan(plan, method):
    assert stopping([100, 200], **plan).method == method


def test_today_alone_forgets_the_earlier_looks_but_stays_tuned_for_the_plan():
    today = stopping([100, 200], running=True, planned_users=900, planned_days=9).today_alone()
    assert (today.method, today.tuned_for, today.enrolled) == (ALWAYS_VALID, 900, [{"a": 200, "b": 200}])


def test_users_accumulate_and_the_planned_days_include_the_last():
    looks = stopping_of(entering(against_100(m=100), [(5, 4), (0, 0), (1, 2)], plan=Experiment(end="1970-01-07")))
    assert looks.enrolled == [{"a": 5, "b": 4}, {"a": 5, "b": 4}, {"a": 6, "b": 6}] and looks.planned_days == 7


def test_a_rollout_is_one_more_look_and_no_planned_end():
    assert stopping_of(entering(against_100(m=100), [(5, 5)] * 2, window=Window(rollout="b"))).method == ALWAYS_VALID


def rejected(new_users, alphas, looked_at):
    """The share of null runs with a clear result on some day, if each day adds the values of so many users."""
    sums = (np.random.default_rng(0).normal(size=(RUNS, len(new_users))) * np.sqrt(new_users)).cumsum(axis=1)
    clear = abs(sums) > stats.norm.isf(np.array(alphas) / 2) * np.sqrt(np.cumsum(new_users))
    return clear[:, looked_at].any(axis=1).mean()


@pytest.mark.parametrize(("days", "lag"), [(14, 8), (35, 28)])
def test_a_metric_whose_users_count_late_keeps_to_alpha(days, lag):
    alphas = stopping(1000 * np.arange(1, days + 1), planned_days=days, lag_days=lag).alphas(PAIR, 0.05)
    assert 0.035 < rejected(np.r_[np.zeros(lag), np.full(days - lag, 2000)], alphas, slice(None)) <= 0.05


def test_fewer_looks_leave_more_for_the_last_and_keep_to_alpha():
    users = 1000 * np.arange(1, DAYS + 1)
    daily, weekly, once = (
        stopping(users, planned_days=DAYS, looks=looks).alphas(PAIR, 0.05) for looks in ("daily", "weekly", "once")
    )
    assert daily[-1] < weekly[-1] < once[-1] == 0.05
    for weekday in (2, 6):
        assert rejected(np.full(DAYS, 2000), weekly, [*range(weekday, DAYS, 7), DAYS - 1]) <= 0.05
