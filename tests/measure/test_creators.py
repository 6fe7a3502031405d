"""The creators' metrics equal pandas, and a log gets only the metrics that fit it."""

import numpy as np
import pandas as pd
import pytest

import abkit
from tests.players import logged, simulated_plays, since_entry
from tests.support import START, analyze, metrics, refusal

SHOWN = simulated_plays(items=200)
NUMBER = SHOWN.item_id.str[1:].astype(int)
SHOWN["creator"] = (NUMBER**2 // 1000).astype(str)
ITEMS = pd.DataFrame({"item_id": [f"v{n}" for n in range(250)], "creator_id": [f"{n**2 // 1000}" for n in range(250)]})
OWN = since_entry(SHOWN)


def gini(counts, catalogue):
    counts = np.r_[np.zeros(catalogue - len(counts)), counts]
    return np.abs(counts[:, None] - counts).mean() / counts.mean() / 2


def small_share(sizes):
    place = sizes.rank(method="max", ascending=False) / len(sizes)
    return (OWN.creator.map(place) > 0.2).mean()


def with_items(tmp_path, items):
    logged(SHOWN, "summary").to_csv(tmp_path / "events.csv", index=False)
    items.to_csv(tmp_path / "items.csv", index=False)
    return tmp_path


def on_impressions(name):
    rows = logged(SHOWN, "summary")
    creators = rows.item_id.map(SHOWN.groupby("item_id").creator.first())
    return rows.assign(**{name: creators.where(rows.event == "impression")})


def past_sizes():
    return (SHOWN.shown_at < SHOWN.entered).groupby(SHOWN.creator).sum()


@pytest.mark.parametrize("where", ["items", "seller_id", "channel"])
def test_exposure_equals_pandas(where, tmp_path):
    found = metrics(analyze(with_items(tmp_path, ITEMS) if where == "items" else on_impressions(where)))
    catalogue = (ITEMS.creator_id if where == "items" else SHOWN.creator).nunique()
    truth = {
        "creator_gini": gini(OWN.creator.value_counts().to_numpy(), catalogue),
        "creator_coverage": OWN.creator.nunique() / catalogue,
        "small_creator_share": small_share(past_sizes()),
        "new_creator_share": (OWN.creator.map(past_sizes()) == 0).mean(),
    }
    assert {name: found[name]["value"] for name in truth} == pytest.approx(truth)


def test_the_catalogue_may_give_a_creators_size_and_age(tmp_path):
    number = ITEMS.creator_id.astype(int)
    items = ITEMS.assign(followers=number * 7 % 31, published=START - pd.to_timedelta(3 * number, unit="D"))
    result = analyze(with_items(tmp_path, items))
    sizes = items.groupby("creator_id").followers.first().loc[SHOWN.creator.unique()]
    assert metrics(result)["small_creator_share"]["value"] == pytest.approx(small_share(sizes))
    assert metrics(result)["new_creator_share"]["value"] == pytest.approx((3 * OWN.creator.astype(int) < 30).mean())
    bands = result["experiments"][0]["creators"]
    assert sum(band["value"] for band in bands) == pytest.approx(1)
    assert sum(band["value"] for band in bands[2:]) == pytest.approx(small_share(sizes))


def test_a_channel_by_which_users_came_is_no_creator():
    rows = logged(SHOWN, "summary")
    result = analyze(rows.assign(channel=np.where(rows.user_id.str[1:].astype(int) % 3, "ads", "search")))
    assert "creator_gini" not in {*metrics(result), *result["experiments"][0]["left_out"]}


def test_a_setting_names_the_creator_or_says_that_there_is_none():
    assert "creator_gini" in metrics(analyze(on_impressions("studio"), config={"columns": {"creator": "studio"}}))
    assert "creator_gini" not in metrics(analyze(on_impressions("seller_id"), config={"columns": {"creator": ""}}))


def test_the_report_sets_describing_metrics_apart_and_says_that_creators_are_shared(tmp_path):
    abkit.analyze(on_impressions("seller_id")).save(tmp_path / "report.md")
    goals, describing = (tmp_path / "report.md").read_text().split("These describe the system")
    assert "Watch time per user" in goals and "Creator coverage" not in goals
    assert "Creator coverage" in describing and "a full rollout may differ" in describing


@pytest.mark.parametrize("price", [None, 9])
def test_videos_get_a_spread_of_sales_only_if_they_have_a_price(price, tmp_path):
    rows = logged(SHOWN, "summary")
    rows = pd.concat([rows, rows[rows.event == "click"].iloc[::9].assign(event="purchase", revenue=5)])
    rows.to_csv(tmp_path / "events.csv", index=False)
    ITEMS.assign(price=price).dropna(axis=1).to_csv(tmp_path / "items.csv", index=False)
    found = metrics(analyze(tmp_path))
    assert "conversion" in found and ("sales_gini" in found) == bool(price)


def test_a_log_with_no_watches_hears_nothing_of_watch_time():
    [experiment] = analyze(logged(SHOWN, "summary").query("event != 'watch'").drop(columns="watch_time"))["experiments"]
    assert "watch_time_per_user" not in str(experiment) and "completion_rate" not in str(experiment)


def test_followers_and_dates_are_read_as_people_write_them_and_nobody_is_no_creator(tmp_path):
    number = ITEMS.creator_id.astype(int)
    plain = ITEMS.assign(followers=number**4 * 100, published=START - pd.to_timedelta(3 * number, unit="D"))
    plain["creator_id"] = plain.creator_id.mask(plain.index % 3 == 0)
    spelled = plain.rename(columns={"published": "creator_joined"}).fillna("Unknown")
    spelled["followers"] = [f"{n / 1e6:f}M" if n > 1e6 else f"{n / 1000:g}K" for n in plain.followers]
    expected, found = (metrics(analyze(with_items(tmp_path, items))) for items in (plain, spelled))
    for name in ("creator_gini", "creator_coverage", "small_creator_share", "new_creator_share"):
        assert found[name]["value"] == pytest.approx(expected[name]["value"]), name


def test_new_creators_are_left_out_where_nothing_tells_them():
    rows = on_impressions("seller_id")
    first = rows[rows.event == "assignment"].assign(timestamp=START)
    [experiment] = analyze(pd.concat([first, rows[rows.event != "assignment"]]))["experiments"]
    assert "new creators are not known" in experiment["left_out"]["new_creator_share"]


def test_a_table_of_creators_is_refused_with_advice_that_works(tmp_path):
    pd.DataFrame({"creator_id": ["1"], "followers": [5]}).to_csv(tmp_path / "creators.csv", index=False)
    assert "--set input.ignore=creators.csv" in refusal("analyze", with_items(tmp_path, ITEMS))
    assert "creator_gini" in metrics(analyze(tmp_path, config={"input": {"ignore": ["creators.csv"]}}))
