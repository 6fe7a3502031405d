"""The tests of a slice's rows, against SciPy and by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import abkit
from benchmarks.slices import LIFT, log_and_settings, log_with_levels

ONCE = {"experiment": {"end": "2026-01-17", "looks": "once"}}


@pytest.fixture(scope="module")
def logs():
    with abkit.open_logs(log_with_levels(seed=1, users=24_000), config=ONCE) as logs:
        yield logs


def test_intervals_cover_the_true_lift(logs):
    rows = [
        row
        for question in ({}, {"where": "position <= 2"}, {"after_days": 4})
        for row in logs.slice(**question, by=["platform", "city"], metric="ctr").metrics
        if row.reading.lift_interval
    ]
    assert len(rows) > 160
    for intervals in ([row.lift_interval for row in rows], [row.reading.lift_interval for row in rows]):
        assert 0.9 <= np.mean([low <= LIFT <= high for low, high in intervals]) <= 0.99


def test_rows_shown_are_one_family(logs):
    rows = logs.slice(by="region", metric=["ctr", "take_rate", "active_days"]).metrics
    assert [row.adjusted_p_value for row in rows] == pytest.approx(
        stats.false_discovery_control([row.p_value for row in rows])
    )
    expected = stats.false_discovery_control([row.reading.p_value for row in rows])
    assert [row.reading.adjusted_p_value for row in rows] == pytest.approx(expected)
    assert [row.reading.significant for row in rows] == list(expected <= 0.05)


def users(sizes, rates):
    """A table of users. `sizes` and `rates` have the control's and the treatment's for each country."""
    parts = [
        pd.DataFrame({"country": country, "variant": variant, "converted": (np.arange(size) < rate * size).astype(int)})
        for country in sizes
        for variant, size, rate in zip(("control", "treatment"), sizes[country], rates[country], strict=True)
    ]
    return pd.concat(parts, ignore_index=True).rename_axis("user_id").reset_index()


def test_levels_differ_in_lift_and_not_in_baseline():
    sizes = dict.fromkeys(["de", "fr"], (8000, 8000))
    same = abkit.slice(users(sizes, {"de": (0.1, 0.12), "fr": (0.5, 0.6)}), by="country")
    other = abkit.slice(users(sizes, {"de": (0.3, 0.3), "fr": (0.3, 0.39)}), by="country")
    assert same.heterogeneity[0].p_value > 0.05 > 0.001 > other.heterogeneity[0].p_value
    assert [row.reading.significant for row in other.metrics] == [False, True]


def test_level_with_few_users_or_an_uneven_split_gets_no_interval():
    sizes = {"de": (9000, 9000), "fr": (29, 31), "it": (30, 30), "us": (400, 200)}
    result = abkit.slice(users(sizes, dict.fromkeys(sizes, (0.4, 0.4))), by="country")
    rows = {row.by["country"]: row for row in result.metrics}
    assert [name for name, row in rows.items() if row.reading.lift_interval or row.lift_interval] == ["de", "it"]
    assert "too few" in rows["fr"].reason and "not split between the variants as the others are" in rows["us"].reason
    assert rows["fr"].value is not None and rows["fr"].p_value is None


def test_slice_of_an_invalid_experiment_is_not_judged():
    sizes = {"de": (4000, 3000), "fr": (4000, 3000)}
    result = abkit.slice(users(sizes, dict.fromkeys(sizes, (0.2, 0.3))), by="country")
    assert set(result.to_frame().reading) == {"unjudged"} and "no valid verdict" in result.notices[0]


def test_shift_in_what_is_shown_is_a_caution():
    rows = log_with_levels(seed=2, users=2000)
    is_dropped = (rows.variant == "treatment") & (rows.position == 5) & (np.arange(len(rows)) % 2 == 0)
    result = abkit.slice(rows[~is_dropped], "position = 5", metric="ctr")
    assert result.mix[0].control_value == pytest.approx(0.2) and result.mix[0].adjusted_p_value < 1e-6
    assert "different share of their impressions" in repr(result)


def test_small_levels_with_one_lift_seldom_differ(logs):
    p_values = [
        test.p_value
        for n in range(5)
        for test in logs.slice(
            f"region IN ('r{n}', 'r{n + 5}')", by="city", metric=["ctr", "active_days"]
        ).heterogeneity
        if test.p_value is not None
    ]
    assert len(p_values) == 10 and np.mean(p_values) > 0.35 and sum(p <= 0.05 for p in p_values) <= 1


def test_level_that_rests_on_a_ramps_few_early_users_gets_no_interval():
    rows, settings = log_and_settings("ramp", 3000, seed=1)
    with abkit.open_logs(rows, config=settings) as logs:
        [early] = logs.slice("region < 'r2'", metric="ctr").metrics
        [late] = logs.slice("region < 'r2' AND entry_date >= '2026-01-12'", metric="ctr").metrics
    assert early.totals.users > 100 and "phase of the ramp" in early.reason and late.lift_interval


def test_level_that_a_few_heavy_users_make_up_gets_no_interval():
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(400), [200 if n < 6 else 10 for n in range(400)])
    rows = pd.DataFrame({"user_id": user, "item_id": range(len(user)), "click": rng.binomial(1, 0.2, len(user))})
    rows = rows.assign(variant=np.where(user % 2, "treatment", "control"), country=np.where(user < 200, "de", "fr"))
    heavy, even = abkit.slice(rows, by="country", metric="ctr").metrics
    assert "heavy users" in heavy.reason and not heavy.lift_interval and even.lift_interval
