"""Metrics of your own that read viewings, and those that belong to some experiments only."""

import pandas as pd
import pytest

import abkit
from abkit.errors import InputError
from tests.players import logged, simulated_plays, since_entry
from tests.support import analyze, checks, metrics

SHOWN = simulated_plays()
OWN = since_entry(SHOWN)
PLAYS = OWN[OWN.played]
USERS = OWN.user_id.nunique()
DEFINED = {
    "mean": ({"type": "sum", "value": "seconds", "per": "viewing"}, PLAYS.seconds.mean()),
    "as_logged": ({"type": "sum", "value": "watch_time_ms", "per": "viewing"}, 1000 * PLAYS.seconds.mean()),
    "chosen": (
        {"type": "sum", "value": "seconds", "where": "clicked AND category = 'news'", "per": "viewing"},
        PLAYS[PLAYS.clicked & (PLAYS.category == "news")].seconds.mean(),
    ),
    "bounces": ({"type": "any", "where": "seconds < 30", "per": "viewing"}, (PLAYS.seconds < 30).mean()),
    "top": (
        {"type": "count", "where": "position = 1 AND duration > 100 AND watch_pct >= 50", "per": "viewing"},
        ((PLAYS.place == 0) & (PLAYS.duration > 100) & (2 * PLAYS.seconds >= PLAYS.duration)).mean(),
    ),
    "median": ({"type": "quantile", "quantile": 0.5, "value": "seconds", "per": "viewing"}, PLAYS.seconds.median()),
    "music_minutes": (
        {"type": "sum", "value": "seconds / 60", "where": "category = 'music'"},
        PLAYS[PLAYS.category == "music"].seconds.sum() / 60 / USERS,
    ),
    "bingers": ({"type": "any", "where": "seconds > 350"}, PLAYS[PLAYS.seconds > 350].user_id.nunique() / USERS),
    "a_session": ({"type": "sum", "value": "seconds", "per": "session"}, PLAYS.seconds.sum() / (len(OWN) / 3)),
    "an_impression": (
        {"type": "sum", "value": "seconds", "where": "position = 2", "per": "impression"},
        PLAYS[PLAYS.place == 1].seconds.sum() / (OWN.place == 1).sum(),
    ),
    "a_click": (
        {
            "type": "ratio",
            "numerator": {"type": "sum", "value": "seconds"},
            "denominator": {"type": "count", "where": "event = 'click'"},
        },
        PLAYS.seconds.sum() / PLAYS.clicked.sum(),
    ),
}


@pytest.mark.parametrize("form", ["summary", "cumulative", "increments"])
def test_metrics_over_viewings_equal_pandas(form):
    rows = logged(SHOWN, form)
    rows["watch_time_ms"] = 1000 * rows.pop("watch_time")
    found = metrics(analyze(rows, config={"metrics": {name: metric for name, (metric, _) in DEFINED.items()}}))
    assert {name: found[name]["value"] for name in DEFINED} == pytest.approx({n: DEFINED[n][1] for n in DEFINED})


def test_a_logs_own_column_named_seconds_keeps_its_meaning():
    rows = logged(SHOWN, "summary").assign(seconds=2)
    config = {"metrics": {"own": {"type": "sum", "value": "seconds", "where": "event = 'impression'"}}}
    assert metrics(analyze(rows, config=config))["own"]["value"] == pytest.approx(2 * len(OWN) / USERS)


def test_a_metric_that_was_given_a_new_built_ins_name_keeps_its_place():
    config = {"metrics": {"completion_rate": {"type": "any", "where": "event = 'click'"}}}
    assert metrics(analyze(logged(SHOWN, "summary"), config=config))["completion_rate"]["value"] == pytest.approx(
        PLAYS[PLAYS.clicked].user_id.nunique() / USERS
    )


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ({"type": "distinct", "value": "item_id", "per": "viewing"}, "cannot be per viewing"),
        ({"type": "distinct", "value": "item_id", "where": "seconds > 9"}, "reads a column of viewings"),
        ({"type": "count", "experiments": ["nowhere"]}, r"metrics\.own\.experiments names 'nowhere'"),
    ],
)
def test_what_has_no_meaning_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        analyze(logged(SHOWN, "summary"), config={"metrics": {"own": metric}})


def test_a_metric_can_belong_to_some_experiments():
    rows = logged(SHOWN, "summary")
    entries = rows[rows.event == "assignment"]
    rows = pd.concat([rows[rows.event != "assignment"], *(entries.assign(experiment=name) for name in "abc")])
    config = {
        "metrics": {"own": {"type": "count", "experiments": ["a"], "good": "up"}},
        "experiment": {"guardrails": {"own": 0}},
        "experiments": {"c": {"guardrails": {"own": 0}}},
    }
    a, b, c = analyze(rows, config=config)["experiments"]
    assert [any(row["name"] == "own" for row in each["metrics"]) for each in (a, b, c)] == [True, False, False]
    assert "own" not in b["left_out"] and "experiments" in c["left_out"]["own"]
    assert [[risk["metric"] for risk in each["decisions"][0]["risks"]] for each in (a, b)] == [["own"], []]
    found = abkit.query("SELECT DISTINCT experiment FROM variant_metrics WHERE own IS NOT NULL", rows, config=config)
    assert list(found.experiment) == ["a"]


def test_a_share_that_only_viewings_have_is_read_from_them():
    config = {"metrics": {"own": {"type": "count", "where": "watch_pct >= 50"}}}
    found = metrics(analyze(logged(SHOWN, "increments"), config=config))
    assert found["own"]["value"] == pytest.approx((2 * PLAYS.seconds >= PLAYS.duration).sum() / USERS)


@pytest.mark.parametrize(
    "metric",
    [{"type": "count", "where": "event = 'watch'"}, {"type": "quantile", "quantile": 0.5, "value": "watch_pct"}],
)
def test_a_metric_that_takes_each_heartbeat_for_a_play_gets_a_warning(metric):
    rows = logged(SHOWN, "marks")
    assert 'per = "viewing"' in checks(analyze(rows, config={"metrics": {"own": metric}}))["own_metrics"]["message"]
    assert "own_metrics" not in checks(analyze(rows, config={"metrics": {"own": metric | {"per": "viewing"}}}))


def test_a_sum_of_progress_marks_is_refused():
    with pytest.raises(InputError, match='per = "viewing"'):
        analyze(logged(SHOWN, "marks"), config={"metrics": {"own": {"type": "sum", "value": "watch_pct"}}})


def test_a_files_own_name_for_the_time_holds_no_other_files_unit(tmp_path):
    rows = logged(SHOWN, "summary")
    is_early = rows.user_id.str[1:].astype(int) < 40
    rows[is_early].rename(columns={"watch_time": "watch_time_s"}).to_csv(tmp_path / "old.csv", index=False)
    later = rows[~is_early]
    later.assign(watch_time_ms=1000 * later.watch_time).drop(columns="watch_time").to_csv(
        tmp_path / "new.csv", index=False
    )
    config = {"metrics": {"own": {"type": "sum", "value": "coalesce(watch_time_s, watch_time_ms / 1000)"}}}
    assert metrics(analyze(tmp_path, config=config))["own"]["value"] == pytest.approx(PLAYS.seconds.sum() / USERS)
