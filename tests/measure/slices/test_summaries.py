"""A slice equals a whole run on the filtered log, and what pandas makes of the rows."""

import json

import numpy as np
import pandas as pd
import pytest

import abkit
from abkit.simulate.events import Scenario, simulate_events
from tests.measure.slices import oracle
from tests.players import write_awkward_feed
from tests.support import START, analyze, leaves, metrics, shared

OWN = {
    "median_watch": {"type": "quantile", "quantile": 0.5, "value": "watch_pct"},
    "early_clicks": {"type": "count", "where": "event = 'click'", "window_days": 2},
    "items_seen": {"type": "distinct", "value": "item_id", "where": "event = 'impression'"},
    "path": {"type": "funnel", "steps": ["event = 'click'", "event = 'watch'"], "per": "session"},
    "top_ctr": {"type": "count", "where": "event = 'click' AND position < 3", "per": "impression"},
    "deep": {"type": "count", "where": "watch_pct > 70", "per": "viewing"},
}
CONFIG = {"metrics": OWN, "statistics": {"winsorize": {"revenue_per_user": 0.9}}}


def rows_of(result, **by):
    rows = json.loads(result.to_json())["metrics"]
    return {row["name"]: row for row in rows if row["by"] == by}


def estimates(row):
    """All but what is corrected across rows."""
    corrected = ("adjusted_p_value", "significant", "/where", "/by")
    return {path: leaf for path, leaf in leaves(row).items() if not any(word in path for word in corrected)}


def assert_equal_runs(sliced, whole, at_least):
    tested = [name for name in sliced if sliced[name]["p_value"] is not None and name in whole]
    assert len(tested) >= at_least
    for name in tested:
        expected = {
            path: pytest.approx(leaf, rel=1e-6, abs=1e-9) if isinstance(leaf, float) else leaf
            for path, leaf in estimates(whole[name]).items()
        }
        assert estimates(sliced[name]) == expected, name


@pytest.fixture(scope="module")
def rows():
    rows = simulate_events(Scenario(users=1500, days=14, items=60, seed=5))
    return rows.assign(country=np.array(["de", "fr"])[rows.user_id.cat.codes % 2])


@pytest.fixture(scope="module")
def items():
    return pd.DataFrame({"item_id": [f"i{n}" for n in range(120)], "genre": ["jazz", "rock", "folk"] * 40})


@pytest.fixture(scope="module")
def logs(rows, items):
    with abkit.open_logs({"events": rows, "items": items}, config=CONFIG) as logs:
        yield logs


def without(condition, config=CONFIG):
    return config | {"users": {"exclude_where": condition}}


def test_no_filter_is_the_scorecard(logs, rows, items):
    scorecard = metrics(analyze({"events": rows, "items": items}, config=CONFIG))
    assert rows_of(logs.slice()) == {name: row | {"by": {}, "where": ""} for name, row in scorecard.items()}
    assert_equal_runs(rows_of(logs.slice("country IS NOT NULL")), scorecard, len(scorecard) - 2)


def test_users_equal_a_whole_run_without_the_others(logs, rows, items):
    whole = metrics(analyze({"events": rows, "items": items}, config=without("platform <> 'ios'")))
    assert whole["ctr"]["cuped"] and whole["revenue_per_user"]["cuped"]
    assert_equal_runs(rows_of(logs.slice("platform = 'ios'")), whole, 22)
    assert_equal_runs(rows_of(logs.slice(by="platform"), platform="ios"), whole, 22)


def test_crossed_levels_equal_their_filters(logs):
    crossed = logs.slice(by=["country", "platform"], metric=["ctr", "conversion"])
    assert [tuple(row.by.values()) for row in crossed.metrics[:4]] == [
        *(("de", platform) for platform in ("android", "ios", "web")),
        ("fr", "android"),
    ]
    row = crossed.metrics[4]
    alone = rows_of(logs.slice(row.where, metric=["ctr", "conversion"]))
    assert_equal_runs(rows_of(crossed, **row.by), alone, 2)


@pytest.mark.parametrize("design", ["ramp", "bucket-ramp", "outage", "trigger", "clusters", "switchback"])
def test_each_design_equals_its_whole_run(design):
    rows, config = oracle.designed(design, users={"trigger": 8000, "ramp": 5000, "bucket-ramp": 5000}.get(design, 1000))
    if design == "outage":
        # A user who was seen only on the excluded day has no platform, but a filter on the log would find one.
        rows = rows[rows.user_id.isin(rows.user_id[rows.variant.notna() & (rows.timestamp.dt.day != 11)])]
    sliced = abkit.slice(rows, by="platform", config=config)
    whole = metrics(analyze(rows, config=without("platform <> 'android'", config)))
    assert_equal_runs(rows_of(sliced, platform="android"), whole, 6)
    assert sliced.heterogeneity[0].p_value is not None


@pytest.mark.parametrize("design", ["ramp", "trigger", "clusters"])
def test_days_and_impressions_equal_pandas(design):
    rows, config = oracle.designed(design, users=6000 if design == "trigger" else 2500)
    users = oracle.participants(rows, design)
    shown = oracle.impressions(rows, users)
    day = (shown.timestamp - START).dt.days
    end = rows[rows.event != "refund"].timestamp.max()
    questions = [
        ({"where": "platform <> 'web'"}, users.platform != "web", shown.index == shown.index),
        ({"from_": "2026-01-08", "to": "2026-01-14"}, users.entered < "2026-01-15", day.between(3, 9)),
        ({"after_days": 2}, users.entered + pd.Timedelta(days=2) <= end, shown.age >= 2),
        ({"where": "position <= 2 AND platform <> 'web'"}, users.platform != "web", shown.position <= 2),
        (
            {"where": "item_id LIKE 'i1%'", "from_": "2026-01-07"},
            users.unit.notna(),
            shown.item_id.str.match("i1") & (day >= 2),
        ),
    ]
    with abkit.open_logs(rows, config=config) as logs:
        for question, chosen, counted in questions:
            [row] = logs.slice(**question, metric="ctr").metrics
            control, treatment, error = oracle.ctr(users[chosen], shown[counted])
            assert (row.control_value, row.value) == pytest.approx((control, treatment)), question
            # Few clusters of unequal size need a larger error than the delta method's.
            assert 1 - 1e-9 <= row.standard_error / error <= (1.3 if design == "clusters" else 1 + 1e-9), question


def test_every_metric_in_some_days_equals_a_run_on_those_rows(rows, items):
    """No visit spans the first midnight, so that each response lies on its impression's side."""
    is_calm = ~rows.timestamp.between("2026-01-11 20:00", "2026-01-12 01:00") & (rows.event != "refund")
    rows = rows[is_calm | (rows.event == "assignment")]
    config = CONFIG | {"definitions": {"click_window_hours": 1, "purchase_window_days": 0.15}}
    entered = rows.user_id.map(rows[rows.event == "assignment"].set_index("user_id").timestamp).astype("datetime64[s]")
    kept = rows[(rows.timestamp >= "2026-01-12") | (rows.timestamp < entered) | (rows.event == "assignment")]
    with abkit.open_logs({"events": rows, "items": items}, config=config) as logs:
        later, earlier = logs.slice(from_="2026-01-12"), logs.slice(to="2026-01-11")
    assert set(later.left_out) == {"retention_d1", "retention_d7", "early_clicks"}
    sliced = rows_of(later)
    # An assignment makes its day active, and the filtered log has to keep those.
    del sliced["active_days"]
    assert_equal_runs(sliced, metrics(analyze({"events": kept, "items": items}, config=config)), 18)
    whole = metrics(analyze({"events": rows, "items": items}, config=config, until="2026-01-12"))
    for name in ("ctr", "conversion", "sessions_per_user", "active_days", "items_seen", "path", "median_watch"):
        own = rows_of(earlier)[name]
        assert (own["totals"], own["lift"]) == (whole[name]["totals"], pytest.approx(whole[name]["lift"]))


def test_items_equal_a_run_on_their_rows(logs, rows, items):
    jazz = items.item_id[items.genre == "jazz"]
    kept = rows[rows.item_id.isin(jazz) | rows.item_id.isna()]
    whole = metrics(analyze(kept, config={"metrics": OWN}))
    sliced = logs.slice(by="genre")
    own = rows_of(sliced, genre="jazz")
    assert {"ctr", "conversion", "long_plays_per_user", "early_clicks", "top_ctr", "deep"} <= own.keys()
    assert {"retention_d1", "sessions_per_user", "median_watch"} <= sliced.left_out.keys()
    for name in own.keys() - {"revenue_per_user"}:
        for key in ("control_value", "value", "lift"):
            assert own[name][key] == pytest.approx(whole[name][key]), name
        assert own[name]["standard_error"] in (None, pytest.approx(whole[name]["standard_error"]))
    assert sum(share.value for share in sliced.mix) == pytest.approx(1)


def test_column_of_impressions_equals_the_reports_breakdown(rows):
    surface = np.random.default_rng(0).choice(["home", "search"], len(rows))
    rows = rows.assign(surface=pd.Series(surface, rows.index).where(rows.event == "impression"))
    report = abkit.analyze(rows, config={"metrics": OWN}).experiment()
    sliced = abkit.slice(rows, by="surface", config={"metrics": OWN})
    assert "conversion" in sliced.left_out
    for name in ("ctr", "long_ctr", "attributed_revenue_per_user", "top_ctr"):
        [breakdown] = [one for one in report.breakdowns if (one.name, one.metric) == ("surface", name)]
        own = [row for row in sliced.metrics if row.name == name]
        assert [row.lift for row in own] == pytest.approx([level.lift for level in breakdown.levels])
        assert [row.standard_error for row in own] == pytest.approx([one.standard_error for one in breakdown.levels])
        if name == "ctr":
            assert [share.value for share in sliced.mix] == pytest.approx([one.share for one in breakdown.levels])
            assert sliced.heterogeneity[0].p_value == pytest.approx(breakdown.heterogeneity_p_value)


def test_impression_on_two_surfaces_at_once_earns_its_click_once(rows):
    shown = rows[rows.event == "impression"]
    twice = pd.concat([rows.assign(surface=None).drop(shown.index), *(shown.assign(surface=s) for s in "ab")])
    with abkit.open_logs(twice.drop(columns="position")) as logs:
        clicked = [
            logs.slice(where, metric="ctr").metrics[0].totals.numerator
            for where in (None, "surface = 'a'", "surface = 'b'")
        ]
    assert clicked[0] == clicked[1] + clicked[2] > 0


def test_watch_time_of_all_levels_adds_up(tmp_path):
    write_awkward_feed(tmp_path)
    with abkit.open_logs(tmp_path) as logs:
        [whole] = logs.slice(metric="watch_time_per_user").metrics
        parts = logs.slice(by="item_id", metric="watch_time_per_user").metrics
    assert len(parts) > 5 and sum(row.totals.numerator for row in parts) == pytest.approx(whole.totals.numerator)


def test_days_of_a_slice_end_on_its_row(logs):
    slicer = logs._opened.slicer(None)
    for question in (
        {"where": "platform = 'web'", "from_": "2026-01-09"},
        {"where": "genre = 'folk'", "after_days": 1},
    ):
        for metric in ("ctr", "conversion"):
            result = logs.slice(**question, metric=metric)
            [series] = slicer.days(result.question, metric)
            assert series.days[0].day >= question.get("from_", "2026-01-05")
            assert series.days[-1].reading_lift == pytest.approx(result.metrics[0].reading.lift)
            assert series.days[-1].reading_interval == pytest.approx(result.metrics[0].reading.lift_interval)


def test_table_of_users_equals_pandas():
    folder = shared("hillstrom")
    table = pd.read_csv(next(folder.glob("*.csv*")))
    config = {
        "input": {"each_row_is_a_user": True},
        "columns": {"variant": "segment"},
        "experiment": {"control": "No E-Mail"},
    }
    sliced = abkit.slice(folder, "channel = 'Web'", by="zip_code", metric="visit", config=config)
    means = table[table.channel == "Web"].groupby(["segment", "zip_code"]).visit.mean()
    assert len(sliced.metrics) == 6
    for row in sliced.metrics:
        zone = row.by["zip_code"]
        assert (row.control_value, row.value) == pytest.approx((means["No E-Mail", zone], means[row.variant, zone]))
    with pytest.raises(abkit.InputError, match="after entry"):
        abkit.slice(folder, "visit = 1", config=config)
