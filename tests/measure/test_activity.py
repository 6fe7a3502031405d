"""Rows that are no sign of the user make no return and no active day."""

import numpy as np
import pandas as pd
import pytest

from tests.support import START, analyze, case, checks, metrics

DAY = pd.Timedelta(days=1)


def visits_and_passive_rows(users=300):
    """Users enter over four days and come back at random. Each day, systems write a row about each of them."""
    rng = np.random.default_rng(0)
    entries = pd.DataFrame({"user_id": range(users), "variant": ["control", "test"] * (users // 2)})
    entries["timestamp"] = START + pd.to_timedelta(rng.integers(4 * 86400, size=users), unit="s")
    days = entries.merge(pd.DataFrame({"age": range(1, 12)}), how="cross")
    days["timestamp"] += days.pop("age") * DAY + pd.to_timedelta(rng.integers(80_000, size=len(days)), unit="s")
    visits = days.sample(frac=0.3, random_state=1)
    visits["event"] = rng.choice(["impression", "search"], len(visits))
    passive = days.assign(event=rng.choice(["assignment", "refund"], len(days)))
    return entries.assign(event="assignment"), visits, passive


def test_returns_and_active_days_are_those_of_pandas():
    entries, visits, passive = visits_and_passive_rows()
    rows = pd.concat([entries, visits, passive])
    result = analyze(rows, config={"experiment": {"guardrails": {"active_days": 0.01}}})
    [experiment] = result["experiments"]

    entered = entries[entries.variant == "test"].set_index("user_id").timestamp
    signs = pd.concat([entries, visits]).query("variant == 'test'")
    ages = (signs.timestamp - signs.user_id.map(entered)) // DAY
    closed_days = (rows[rows.event != "refund"].timestamp.max() - entered) // DAY
    returned = {age: entered.index.isin(signs.user_id[ages == age])[closed_days > age].mean() for age in range(1, 12)}
    active_days = signs.timestamp.dt.date.groupby(signs.user_id).nunique()

    assert metrics(result)["retention_d1"]["value"] == pytest.approx(returned[1])
    assert metrics(result)["retention_d7"]["value"] == pytest.approx(returned[7])
    assert metrics(result)["active_days"]["value"] == pytest.approx(active_days.mean())
    [curve] = [curve for curve in experiment["curves"] if curve["name"] == "retention"]
    assert curve["values"]["test"][:11] == pytest.approx(list(returned.values()))
    [series] = [series for series in experiment["series"] if series["metric"] == "active_days"]
    by_entry_day = active_days.groupby(entered.dt.date).mean()
    assert [day["value"] for day in series["days"]] == pytest.approx(list(by_entry_day))


def test_assignments_do_not_hide_a_day_without_logs():
    entries, visits, passive = visits_and_passive_rows(600)
    lost = (visits.variant == "test") & (visits.timestamp.dt.floor("D") == START + 6 * DAY)
    rows = pd.concat([entries, visits[~lost].assign(event="search"), passive])
    assert checks(analyze(rows))["missing_days"]["message"].startswith("test has no events on 2026-01-11")


def test_assignment_logged_each_day_is_no_return():
    retention = metrics(analyze(case("meaning/repeated_assignments")))["retention_d7"]
    assert retention["control_value"] == pytest.approx(0.29)
