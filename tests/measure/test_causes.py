"""Breakdowns, revenue, findings, yearly gains and forecasts, against pandas and a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import abkit
from abkit.errors import InputError
from benchmarks import causes
from benchmarks.shop import day
from benchmarks.store import VALUE, store
from tests.support import START, analyze, cli, credited, log, metrics

ENDED = {"experiment": {"end": day(13)}}


def first(logs, **config):
    return analyze(logs, config=config or ENDED)["experiments"][0]


def breakdown(found, name, metric="ctr"):
    return next(own for own in found["breakdowns"] if (own["name"], own["metric"]) == (name, metric))


@pytest.fixture(scope="module")
def traded(tmp_path_factory):
    """Home gains 30% and search loses 20%, more users search, and organic sales halve."""
    rows = store(1, ctr=lambda own: np.where(own.surface == "home", 1.3, 0.8), search=0.55, organic=0.5)
    items = pd.DataFrame({"Item ID": [f"i{n}" for n in range(50, 245)]})
    items = items.assign(Category=np.resize(["shoes", "hats", "bags"], 195), Price=[f"${n}.50" for n in range(195)])
    items["Release Date"] = np.resize(["13/03/2024", "24/12/2025"], 195)
    folder = tmp_path_factory.mktemp("store")
    rows.to_csv(folder / "events.csv", index=False)
    items.to_csv(folder / "items.csv", index=False)
    variants = rows.dropna(subset="variant").set_index("user_id").variant
    shown = credited(rows).merge(items, "left", left_on="item_id", right_on="Item ID")
    shown = shown.assign(variant=shown.user_id.map(variants), category=shown.Category.fillna("(none)"))
    return folder, shown.astype({"position": int}), variants, first(folder)


@pytest.mark.parametrize("name", ["surface", "position", "category"])
def test_levels_match_pandas(traded, name):
    _, shown, variants, found = traded
    levels = breakdown(found, name)["levels"]
    for level, revenue in zip(levels, breakdown(found, name, "attributed_revenue_per_user")["levels"], strict=True):
        own = shown[shown[name].astype(str) == level["level"]]
        sums = own.groupby("user_id").agg(x=("clicked", "sum"), y=("clicked", "size"), paid=("revenue", "sum"))
        arms = [users for _, users in sums.reindex(variants.index, fill_value=0).groupby(variants)]
        ratios = [users.x.sum() / users.y.sum() for users in arms]
        errors = [stats.sem((users.x - r * users.y) / users.y.mean()) for users, r in zip(arms, ratios, strict=True)]
        assert [level["control_value"], level["value"], level["standard_error"]] == pytest.approx(
            [*ratios, np.hypot(*errors)]
        )
        assert revenue["contribution"] == pytest.approx(arms[1].paid.mean() - arms[0].paid.mean())


def test_contributions_and_mix_add_up(traded):
    found = traded[3]
    differences = {row["name"]: row["difference"] for row in found["metrics"]}
    assert {own["name"] for own in found["breakdowns"]} == {"surface", "position", "category", "price", "release_date"}
    for own in found["breakdowns"]:
        total = own["mix"] + sum(level["contribution"] for level in own["levels"])
        assert total == pytest.approx(differences[own["metric"]], abs=1e-12)
    labels = [level["level"] for level in breakdown(found, "release_date")["levels"]]
    assert labels == ["before 2025-12-06", "new: since 2025-12-06", "(none)"]


def test_error_of_the_mix_is_the_bootstraps(traded):
    _, shown, variants, found = traded
    sums = shown.pivot_table("clicked", "user_id", "surface", ["sum", "count"], fill_value=0)
    arms, rng = [users.to_numpy() for _, users in sums.groupby(variants)], np.random.default_rng(0)

    def mix():
        a, b = (users[rng.integers(len(users), size=len(users))].sum(axis=0) for users in arms)
        return (b[2:] / b[2:].sum() - a[2:] / a[2:].sum()) @ (a[:2] / a[2:] + b[:2] / b[2:]) / 2

    low, high = breakdown(found, "surface")["mix_interval"]
    assert (high - low) / 2 == pytest.approx(1.97 * np.std([mix() for _ in range(1000)]), rel=0.15)


def test_cannibalisation_is_stated_and_revenue_multiplies_up(traded):
    found = traded[3]
    [revenue], plain = found["revenue"], next(row for row in found["metrics"] if row["name"] == "revenue_per_user")
    assert causes.says(found, "level", "but fell where it is search") and len(found["findings"]) <= 4
    assert np.prod([factor["value"] for factor in revenue["factors"]]) == pytest.approx(plain["value"])
    assert sum(factor["share"] for factor in revenue["factors"]) == pytest.approx(1)
    attributed, organic, total = (own["difference"] for own in revenue["sources"])
    assert attributed + organic == pytest.approx(total)


def test_a_gain_taken_from_organic_sales_is_not_new():
    rows = store(2, 8000, cart=1.8, organic=0.2)
    found = first(rows)
    low, high = found["revenue"][0]["new_share_interval"]
    assert low < 1 - 0.8 * rows.attrs["organic"] / (0.8 * rows.attrs["attributed"]) < high
    assert causes.says(found, "revenue", "take sales from elsewhere")


def test_metrics_per_impression_inherit_its_columns(traded):
    folder, shown, _, _ = traded
    own = {
        "top": {"type": "any", "where": "event = 'click' AND position = 1", "per": "impression"},
        "hats": {
            "type": "sum",
            "value": "revenue",
            "where": "Category = 'hats' AND surface = 'home'",
            "per": "impression",
        },
        "cheap": {"type": "count", "where": "event = 'impression' AND price < 20"},
    }
    result = analyze(folder, config={"metrics": own, "experiment": {"breakdowns": ["surface", "popularity"]}})
    test, found = shown[shown.variant == "test"], result["experiments"][0]
    expected = [
        test[test.position == 1].clicked.mean(),
        test.query("category == 'hats' and surface == 'home'").revenue.mean(),
    ]
    expected.append((test.Price.str[1:].astype(float) < 20).sum() / test.user_id.nunique())
    assert [metrics(result)[name]["value"] for name in own] == pytest.approx(expected)
    assert [entry["unit"] for entry in found["definitions"] if entry["name"] in own] == ["rate", "money", "number"]
    by_surface = test[test.position == 1].groupby("surface").clicked.mean()
    assert [level["value"] for level in breakdown(found, "surface", "top")["levels"]] == pytest.approx([*by_surface])
    assert {own["name"] for own in found["breakdowns"]} == {"surface", "popularity"}


VISITS = """
    0    a test assignment - -
    0    b control assignment - -
    0    c control assignment - -
    0    d test assignment - -
    0.1  a - done x s1
    0.2  a - look x s1
    0.6  a - cart y s1
    1.2  a - look y s1
    50   a - cart y s2
    50.1 a - done y -
    1    b - look x s3
    1    b - cart x s3
    1    b - done x s3
    5    d - look x s4
    9    c - look z s5
"""
STEPS = ["event = 'look'", "event = 'cart'", "event = 'done'"]


@pytest.mark.parametrize(
    ("metric", "with_ids", "values"),
    [
        ({"type": "funnel", "steps": STEPS}, False, (1 / 2, 1 / 2)),
        ({"type": "funnel", "steps": STEPS, "window_days": 1}, False, (1 / 2, 0)),
        ({"type": "funnel", "steps": STEPS[:2], "per": "session"}, False, (1 / 2, 1 / 4)),
        ({"type": "funnel", "steps": STEPS[1:], "per": "session"}, True, (1 / 2, 1 / 3)),
        ({"type": "funnel", "steps": STEPS[:1] * 2}, False, (0, 1 / 2)),
        ({"type": "distinct", "value": "item_id"}, False, (1, 3 / 2)),
        ({"type": "distinct", "value": "item_id", "per": "session"}, True, (1, 4 / 3)),
        ({"type": "any", "where": "event = 'cart'", "per": "session"}, False, (1 / 2, 2 / 4)),
        ({"type": "count", "where": "event = 'look'", "per": "session"}, True, (1, 3 / 3)),
    ],
)
def test_sessions_funnels_and_distinct_counts(metric, with_ids, values):
    rows = log(VISITS, "hour user_id variant event item_id session_id")
    found = metrics(analyze(rows if with_ids else rows.drop(columns="session_id"), config={"metrics": {"m": metric}}))
    assert (found["m"]["control_value"], found["m"]["value"]) == pytest.approx(values)
    assert found["sessions_per_user"]["value"] == (3 if with_ids else 4) / 2


@pytest.mark.parametrize("check", [causes.one_surface, causes.mix_shift, causes.one_step, causes.yearly_after_novelty])
@pytest.mark.slow
def test_planted_causes_are_found(check):
    assert check(1)


def test_a_harmed_segment_is_a_caution_in_a_ship():
    found = first(store(3, 5000, ctr=lambda own: np.where(own.country == "de", 0.7, 1.35)))
    [decision] = found["decisions"]
    assert decision["verdict"] == "ship" and "Caution: CTR is clearly worse where country is de" in decision["reason"]
    assert {own["metric"] for own in found["segments"]} >= {"ctr", "conversion", "revenue_per_user"}


@pytest.mark.parametrize(("last_week", "verdict"), [(0.8, "do_not_ship"), (1.5, "ship")])
def test_a_loss_in_the_last_week_alone_is_not_shipped(last_week, verdict):
    """Both halves of the test, and users' later days, still show a gain."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"user_id": np.repeat(np.arange(600), 28), "day": np.tile(np.arange(28), 600)})
    rows["variant"] = np.where(rows.user_id % 2, "treatment", "control")
    factor = np.where(rows.user_id % 2, np.where(rows.day < 21, 1.5, last_week), 1)
    rows["click"] = (rng.random(len(rows)) < 0.4 * factor).astype(int)
    rows["item_id"] = rows.day
    rows["timestamp"] = START + pd.to_timedelta(rows.pop("day") + 0.5, unit="D")
    [decision] = first(rows, experiment={"end": day(27)})["decisions"]
    assert decision["verdict"] == verdict and (f"from {day(21)}" in decision["reason"]) == (last_week < 1)


def test_a_gain_that_turns_into_a_loss_is_not_shipped():
    [decision] = first(store(4, 5000, ctr=lambda own: np.where(own.day < 7, 1.6, 0.8)))["decisions"]
    assert decision["verdict"] == "do_not_ship" and decision["held_by"] == ["ctr"]
    assert "Caution: The lift in CTR reverses" in decision["reason"]


@pytest.mark.slow
def test_numbers_and_dates_are_put_into_bands():
    rows = store(5, 800)
    entries, rng = rows.event == "assignment", np.random.default_rng(0)
    age = pd.to_timedelta(rng.choice([2, 100], len(rows)), unit="D")
    rows = rows.assign(age=rng.integers(18, 80, len(rows)), signup_date=(rows.timestamp - age).dt.strftime("%d %b %Y"))
    rows.loc[~entries, ["age", "signup_date"]] = None
    levels = {own["name"]: own["levels"] for own in first(rows)["segments"] if own["metric"] == "ctr"}
    assert [level["level"] for level in levels["signup_date"]] == ["new: under 7 days", "30 days to a year"]
    young = rows.age < float(levels["age"][0]["level"].removeprefix("under "))
    assert len(levels["age"]) == 4 and levels["age"][0]["users"] + levels["age"][0]["control_users"] == young.sum()


@pytest.mark.slow
def test_a_year_counts_returning_users_once_and_scales_with_traffic():
    rows = store(6, 12_000, ctr=lambda _: 1.5)
    whole, tenth = (first(rows, experiment={"end": day(13), **own}) for own in ({}, {"traffic": 0.1}))
    truths = 0.5 * np.array([rows.attrs["attributed"] * VALUE, rows.attrs["attributed"], rows.attrs["clicks"]])
    assert [own["per_year"] for own in whole["impact"]] == pytest.approx(truths, rel=0.2)
    assert tenth["impact"][0]["per_year"] == pytest.approx(10 * whole["impact"][0]["per_year"])


def test_keep_running_has_a_date_or_says_never():
    rows = store(7, 1500, ctr=lambda _: 1.08)
    soon = first(rows, statistics={"sequential_users": 2000})["decisions"][0]
    assert soon["verdict"] == "keep_running" and soon["outlook"]["date"] == day(13 + soon["outlook"]["days_left"])
    assert soon["outlook"]["date"] in soon["next_step"]
    strict = {"guardrails": {"revenue_per_user": 0.01}, "primary": "ctr"}
    never = first(store(7, 1500, ctr=lambda _: 1.3, cart=1 / 1.3), experiment=strict)["decisions"][0]
    assert never["outlook"]["days_left"] is None and never["outlook"]["users_needed"] > 100_000
    assert "Stop the test" in never["next_step"] and never["label"] == "Unlikely to decide"
    assert never["reason"].startswith("CTR rose by") and never["verdict"] == "keep_running"
    planned = first(store(8, 1500), experiment={"end": day(15)})["decisions"][0]
    assert planned["outlook"]["date"] == day(15) and planned["outlook"]["chance"] < 0.5


def test_other_tables_are_exported(traded):
    cli("analyze", traded[0], "--out", "r.breakdowns.csv", "--out", "r.xlsx")
    table = abkit.analyze(traded[0]).to_frame("breakdowns")
    for saved in (pd.read_csv("r.breakdowns.csv"), pd.read_excel("r.xlsx", "breakdowns")):
        assert [*saved.contribution] == pytest.approx([*table.contribution])
    assert set(pd.read_excel("r.xlsx", "segments").level) == {"de", "fr", "us"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"experiment": {"breakdowns": ["surfac"]}}, "Did you mean surface"),
        ({"experiment": {"breakdowns": ["country"]}}, "no impression has"),
        ({"metrics": {"m": {"type": "funnel"}}}, "needs `steps`"),
        ({"metrics": {"m": {"type": "funnel", "steps": ["true", "nothing"]}}}, "steps does not run"),
        ({"metrics": {"m": {"type": "any", "where": "event_name = 'x'", "per": "impression"}}}, "Test `event`"),
    ],
)
def test_wrong_settings_are_refused(config, words):
    with pytest.raises(InputError, match=words):
        analyze(store(0, 100), config=config)


def test_a_filter_on_a_column_that_clicks_lack_is_warned_of():
    own = {"elsewhere": {"type": "count", "where": "event = 'click' AND surface IS DISTINCT FROM 'home'"}}
    [warning] = [check for check in first(store(0, 100), metrics=own)["checks"] if check["name"] == "own_metrics"]
    assert "surface, which no click has" in warning["message"]


def test_a_cohort_gets_no_yearly_gain():
    found = first(store(0, 300), experiment={"entry_end": day(3)})
    assert found["impact"] == [] and any("No yearly gain" in notice for notice in found["notices"])


def test_harm_on_every_surface_is_said_under_a_ship():
    [decision] = first(store(1, search=0.9, ctr=lambda _: 0.85))["decisions"]
    assert decision["verdict"] == "ship" and "With surface held equal, CTR is clearly worse" in decision["reason"]
