"""Daily reruns keep to alpha, however users arrive and however their values keep changing."""

import numpy as np
import pytest
from scipy import stats

from abkit.analysis.effects.stopping import Stopping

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
