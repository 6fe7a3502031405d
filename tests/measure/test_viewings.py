"""Each form of logging gives the same plays, and each odd play follows its rule in docs/video.md."""

import numpy as np
import pandas as pd
import pytest

import abkit
from tests.players import BEAT, FORMS, logged, simulated_plays, since_entry, true_metrics
from tests.support import START, analyze, case, checks, cli_json, metrics, shared

SHOWN = simulated_plays()
TRUTH = true_metrics(SHOWN)


def values(result, names=TRUTH):
    return {name: metrics(result)[name]["value"] for name in names}


def label(result):
    return result["experiments"][0]["decisions"][0]["label"]


def asked(result):
    return [ask["setting"] for question in result["experiments"][0]["questions"] for ask in question["asks"]]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_logging_gives_the_true_metrics(form):
    result = analyze(logged(SHOWN, form))
    assert values(result) == pytest.approx(TRUTH)
    assert not asked(result)


@pytest.mark.parametrize("form", FORMS)
def test_viewings_has_one_row_for_each_play(form):
    query = "FROM viewings WHERE since_entry >= 0 AND variant = 'test' ORDER BY user_id, time_us"
    found = abkit.query(query, logged(SHOWN, form))
    plays = since_entry(SHOWN).query("played").sort_values(["user_id", "began"])
    for name in ("user_id", "item_id", "seconds", "duration", "clicked"):
        assert list(found[name]) == list(plays[name]), name
    assert list(found.position) == list(plays.place + 1)
    assert list(found.shown_at / 1e6) == list((plays.shown_at - plays.entered).dt.total_seconds())


@pytest.mark.parametrize("form", ["cumulative", "marks"])
def test_units_come_from_the_names_and_durations_from_the_catalogue(form, tmp_path):
    rows = logged(SHOWN, form).drop(columns="duration").rename(columns={"watch_time": "Play Time (ms)"})
    if form == "cumulative":
        rows["Play Time (ms)"] *= 1000
    rows.to_csv(tmp_path / "events.csv", index=False)
    items = SHOWN.drop_duplicates("item_id")
    items.assign(length_min=items.duration / 60)[["item_id", "length_min"]].to_csv(tmp_path / "items.csv", index=False)
    assert values(analyze(tmp_path)) == pytest.approx(TRUTH)


def test_a_duration_that_only_impressions_have_serves_their_plays(tmp_path):
    for event, rows in logged(SHOWN, "increments").groupby("event"):
        dropped = ["event", "duration"] if event == "watch" else ["event"]
        rows.drop(columns=dropped).dropna(axis=1, how="all").to_csv(tmp_path / f"{event}s.csv", index=False)
    assert values(analyze(tmp_path)) == pytest.approx(TRUTH)


def test_a_duration_that_is_not_the_items_is_not_used():
    rows = logged(SHOWN, "marks")
    found = metrics(analyze(rows.assign(duration=rows.index % 50 + 1)))
    assert "watch_time_per_user" not in found
    assert found["completion_rate"]["value"] == pytest.approx(TRUTH["completion_rate"])


@pytest.mark.parametrize("form", ["summary at the end", "cumulative", "increments"])
@pytest.mark.parametrize("at_start", [0, None])
def test_a_row_at_the_start_of_a_play_is_no_play_of_its_own(form, at_start):
    plays = SHOWN[SHOWN.played]
    starts = plays[["user_id", "item_id"]].assign(timestamp=plays.began, event="play", watch_time=at_start)
    result = analyze(pd.concat([logged(SHOWN, form), starts.astype({"watch_time": float})]))
    assert values(result) == pytest.approx(TRUTH)


def test_rows_with_no_value_between_heartbeats_change_nothing():
    rows = logged(SHOWN, "cumulative")
    pauses = rows[rows.event == "watch"].assign(watch_time=np.nan)
    pauses["timestamp"] += pd.Timedelta(milliseconds=1)
    assert values(analyze(pd.concat([rows, pauses]))) == pytest.approx(TRUTH)


def test_an_id_that_changes_with_each_heartbeat_does_not_part_plays():
    rows = logged(SHOWN, "cumulative")
    assert values(analyze(rows.assign(request_id=rows.index))) == pytest.approx(TRUTH)


def test_cumulative_heartbeats_with_only_their_day_are_still_told():
    rows = logged(simulated_plays(visits=2), "cumulative").query("event == 'watch'")
    rows = rows.drop_duplicates(["user_id", "item_id", "watch_time"])
    days = rows.assign(timestamp=START, variant=np.where(rows.user_id.str[1:].astype(int) % 2, "test", "control"))
    truth = days[days.variant == "test"].groupby(["user_id", "item_id"]).watch_time.max().groupby("user_id").sum()
    assert metrics(analyze(days))["watch_time_per_user"]["value"] == pytest.approx(truth.mean())


BACKGROUND = logged(simulated_plays(users=30), "cumulative")


def plays_of(rows, duration=100, background=BACKGROUND, config=None):
    """`rows` are the seconds since entry, which is at 23:00, and the values of one user's watches of one item."""
    entered = START + pd.Timedelta(hours=23)
    own = pd.DataFrame(rows, columns=["at", "watch_time"]).assign(event="watch", item_id="x", duration=duration)
    own = pd.concat([pd.DataFrame({"at": [0], "event": "assignment", "variant": "test"}), own]).assign(user_id="me")
    own["timestamp"] = entered + pd.to_timedelta(own.pop("at"), unit="s")
    query = "FROM viewings WHERE user_id = 'me' ORDER BY since_entry"
    return abkit.query(query, pd.concat([background, own]), config=config or {})


RULES = {
    "a replay": ([(115, 15), (130, 30), (140, 40), (215, 15), (220, 20)], [(40, 40), (20, 20)]),
    "a short play, and another much later": ([(107, 7), (5015, 15), (5030, 30)], [(7, 7), (30, 30)]),
    "a loop": ([(100 + so_far, so_far) for so_far in range(15, 151, 15)], [(150, 100)]),
    "a pause": ([(115, 15), (130, 30), (145, 30), (900, 45)], [(45, 45)]),
    "a return the next day": ([(115, 15), (130, 30), (90_000, 45), (90_015, 60)], [(30, 30), (30, 60)]),
    "a lost heartbeat": ([(115, 15), (145, 45), (160, 60)], [(60, 60)]),
    "a seek forward": ([(115, 15), (130, 80), (145, 95)], [(45, 95)]),
    "a seek back": ([(115, 15), (130, 30), (145, 45), (160, 60), (175, 40), (190, 55)], [(90, 60)]),
    "a playhead that wraps": ([(100 + so_far, so_far % 100) for so_far in range(15, 121, 15)], [(120, 100)]),
    "a repeated row": ([(115, 15), (130, 30), (130, 30), (135, 35)], [(35, 35)]),
}


@pytest.mark.parametrize("rule", RULES)
def test_seconds_and_furthest_point_of(rule):
    rows, expected = RULES[rule]
    found = plays_of(rows)
    assert list(zip(found.seconds, found.watch_pct, strict=True)) == expected


def test_a_play_that_crosses_midnight_counts_once_on_the_day_it_began():
    [play] = plays_of([(3575, 15), (3590, 30), (3605, 45), (3620, 60)]).itertuples()
    assert (play.seconds, play.event_day) == (60, (START - pd.Timestamp(0)).days)


def test_a_play_that_crosses_entry_is_cut_there():
    found = plays_of([(-20, 15), (-5, 30), (10, 45), (25, 60)])
    assert list(zip(found.since_entry < 0, found.seconds, strict=True)) == [(True, 30), (False, 30)]


def test_a_total_that_is_first_seen_after_entry_adds_no_more_than_the_time_since():
    assert list(plays_of([(10, 600), (25, 615)], duration=1000).seconds) == [30]


@pytest.mark.parametrize("duration", [None, 0])
def test_a_play_with_no_duration_has_seconds_and_no_furthest_point(duration):
    [play] = plays_of([(115, 15), (130, 30)], duration=np.nan if duration is None else duration).itertuples()
    assert play.seconds == 30 and np.isnan(play.watch_pct) and np.isnan(play.duration)


def test_a_stated_share_past_the_end_is_a_loop():
    rows = logged(SHOWN, "summary")
    rows["watch_pct"] = (100 * rows.watch_time / rows.duration).replace(100, 230)
    assert values(analyze(rows)) == pytest.approx(TRUTH)


def test_more_plays_with_no_seconds_in_one_variant_fail_a_check():
    rows = logged(SHOWN, "summary")
    is_test = rows.user_id.str[1:].astype(int) % 2 == 1
    assert checks(analyze(rows))["play_values"]["status"] == "pass"
    for blank, status in ((rows.index % 5 == 0, "warn"), (is_test & (rows.index % 5 == 0), "fail")):
        assert checks(analyze(rows.assign(watch_time=rows.watch_time.mask(blank))))["play_values"]["status"] == status


def test_rows_that_do_not_show_their_form_are_asked_about():
    rows = logged(SHOWN, "increments")
    # A collector that stamps rows as it stores them, a second apart, hides the beat.
    watches = rows[rows.event == "watch"]
    play = watches.groupby(["user_id", "item_id", (watches.timestamp.diff().dt.seconds > BEAT).cumsum()]).timestamp
    rows.loc[watches.index, "timestamp"] = play.transform("min") + pd.to_timedelta(play.cumcount(), unit="s")
    result = analyze(rows)
    assert (label(result), asked(result)) == ("No verdict", ["input.watch_time"])
    answered = analyze(rows, config={"input": {"watch_time": "increment"}})
    assert label(answered) != "No verdict" and values(answered) == pytest.approx(TRUTH)


def test_increments_beside_a_total_at_the_end_are_asked_about():
    ends = logged(SHOWN, "summary at the end").query("event == 'watch'").assign(event="video_end")
    ends["timestamp"] += pd.Timedelta(seconds=1)
    rows = pd.concat([logged(SHOWN, "increments"), ends])
    result = analyze(rows)
    assert label(result) == "No verdict" and "video_end" in result["experiments"][0]["decisions"][0]["reason"]
    assert values(analyze(rows, config={"events": {"activity": "video_end"}})) == pytest.approx(TRUTH)


@pytest.mark.parametrize("config", [{}, {"input": {"watch_time": "cumulative"}}])
def test_variants_whose_players_differ_get_no_verdict(config):
    is_test = SHOWN.variant == "test"
    rows = pd.concat([logged(SHOWN[is_test], "cumulative"), logged(SHOWN[~is_test], "increments")])
    assert label(analyze(rows, config=config)) == "No verdict"


def test_an_unknown_event_with_a_watch_time_is_asked_about():
    rows = logged(SHOWN, "cumulative")
    rows.loc[rows.watch_time > 30, "event"] = "tick"
    assert "events.watch" in asked(analyze(rows))
    assert values(analyze(rows, config={"events": {"watch": ["tick", "watch"]}})) == pytest.approx(TRUTH)


def test_milliseconds_with_no_unit_are_asked_about():
    rows = logged(SHOWN, "summary")
    rows["watch_time"] *= 1000
    assert asked(analyze(rows)) == ["input.watch_time_unit"]
    assert values(analyze(rows, config={"input": {"watch_time_unit": "ms"}})) == pytest.approx(TRUTH)


def test_heartbeats_of_a_loss_are_not_shipped():
    result = analyze(case("video/heartbeats"))
    row = metrics(result)["watch_time_per_user"]
    assert (row["control_value"], row["value"]) == pytest.approx((368, 308), abs=0.5)
    assert label(result) == "Do not ship"


def test_autoplay_is_asked_about_and_judged_by_watch_time():
    assert asked(analyze(case("video/autoplay"))) == ["experiment.primary"]
    result = analyze(case("video/autoplay"), primary="watch_time_per_user")
    [experiment] = result["experiments"]
    assert label(result) == "Ship"
    assert metrics(result)["watch_time_per_user"]["lift"] == pytest.approx(0.63, abs=0.01)
    assert {entry["name"]: entry["role"] for entry in experiment["definitions"]}["long_ctr"] == "secondary"


def test_chosen_and_automatic_plays_add_up_to_the_watch_time():
    [experiment] = analyze(logged(SHOWN, "cumulative"))["experiments"]
    split = next(each for each in experiment["breakdowns"] if each["name"] == "how a play began")
    plays = since_entry(SHOWN).query("played")
    assert split["metric"] == "watch_time_per_user"
    assert {level["level"]: level["value"] for level in split["levels"]} == pytest.approx(
        {"chosen": plays[plays.clicked].seconds.sum() / 40, "automatic": plays[~plays.clicked].seconds.sum() / 40}
    )


def test_long_ctr_guards_beside_watch_time_where_plays_are_chosen():
    [experiment] = analyze(logged(SHOWN.assign(clicked=True), "summary"))["experiments"]
    guardrails = {entry["name"] for entry in experiment["definitions"] if entry["role"] == "guardrail"}
    assert guardrails == {"long_ctr", "watch_time_per_user"}


def test_real_plays_equal_pandas():
    """KuaiRand (Gao and others, 2022): wide rows in milliseconds, with loops and durations of zero."""
    rows = pd.read_csv(shared("kuairand") / "kuairand_sample.csv")
    rows["variant"] = np.where(rows.user_id % 2, "test", "control")
    own = rows[rows.variant == "test"]
    share = (own.play_time_ms / own.duration_ms)[(own.duration_ms > 0) & (own.play_time_ms > 0)]
    truth = {
        "watch_time_per_user": own.play_time_ms.sum() / 1000 / own.user_id.nunique(),
        "long_plays_per_user": (share >= 0.5).sum() / own.user_id.nunique(),
        "completion_rate": (share >= 0.95).mean(),
    }
    assert values(analyze(rows), truth) == pytest.approx(truth)


def test_resumed_plays_count_only_what_was_watched():
    shown = SHOWN.assign(seconds=SHOWN.seconds.clip(lower=BEAT))
    rows = logged(shown, "cumulative").assign(duration=4000)
    is_test = rows.user_id.str[1:].astype(int) % 2 == 1
    rows["watch_time"] += 2000 * (is_test & (rows.item_id.str[1:].astype(float) % 2 == 0))
    expected = true_metrics(shown)["watch_time_per_user"]
    assert metrics(analyze(rows))["watch_time_per_user"]["value"] == pytest.approx(expected, rel=0.01)


def test_an_absurd_time_counts_as_none():
    rows = logged(SHOWN, "summary")
    absurd = rows[rows.event == "watch"].tail(1).assign(watch_time=2_147_483.647, item_id="other")
    assert metrics(analyze(pd.concat([rows, absurd])))["watch_time_per_user"]["value"] == pytest.approx(
        TRUTH["watch_time_per_user"]
    )


def test_a_pause_does_not_end_a_play_that_has_an_id():
    rows = logged(SHOWN, "increments")
    rows["play_id"] = rows.item_id + rows.timestamp.diff().abs().gt(pd.Timedelta(seconds=BEAT)).cumsum().astype(str)
    nth = rows.groupby(["user_id", "play_id", "event"]).cumcount()
    rows["timestamp"] += pd.to_timedelta(3600 * ((rows.event == "watch") & (nth > 3)), unit="s")
    assert values(analyze(rows)) == pytest.approx(TRUTH)


@pytest.mark.parametrize("spelling", ["{m}:{s:02}", "00:{m:02}:{s:02}", "PT{m}M{s}S"])
@pytest.mark.parametrize("where", ["beside the time", "beside the share", "in the catalogue"])
def test_lengths_may_be_spelled_as_on_a_clock(spelling, where, tmp_path):
    def spelled(seconds):
        return seconds.map(lambda n: spelling.format(m=int(n) // 60, s=int(n) % 60), na_action="ignore")

    rows = logged(SHOWN, "marks" if where == "beside the share" else "summary")
    rows["duration"] = spelled(rows.duration)
    if where == "in the catalogue":
        rows[["item_id", "duration"]].dropna().drop_duplicates().to_csv(tmp_path / "items.csv", index=False)
        rows = rows.drop(columns="duration").assign(watch_time=spelled(rows.watch_time))
    rows.to_csv(tmp_path / "events.csv", index=False)
    assert values(analyze(tmp_path)) == pytest.approx(TRUTH)


def test_the_start_and_the_end_of_an_item_need_no_share():
    rows = logged(SHOWN, "marks")
    rows["event"] = rows.event.mask(rows.watch_pct == 100, "video_complete")
    unplayed = since_entry(SHOWN).query("not played")
    starts = unplayed[["user_id", "item_id"]].assign(timestamp=unplayed.began, event="video_start")
    found = values(analyze(pd.concat([rows.assign(watch_pct=rows.watch_pct.replace(100, np.nan)), starts])))
    assert found["watch_time_per_user"] == pytest.approx(TRUTH["watch_time_per_user"])
    assert found["completion_rate"] == pytest.approx(TRUTH["completion_rate"] * TRUTH["take_rate"])


def test_a_total_on_two_events_counts_once():
    rows = logged(SHOWN, "summary at the end").replace({"event": {"watch": "video_end"}})
    completions = rows[rows.watch_time == rows.duration].assign(event="video_complete")
    assert values(analyze(pd.concat([rows, completions]))) == pytest.approx(TRUTH)


def test_a_watch_ratio_past_one_adds_its_seconds():
    rows = logged(SHOWN.assign(seconds=2 * SHOWN.seconds), "summary")
    rows["watch_ratio"] = rows.pop("watch_time") / rows.duration
    assert metrics(analyze(rows))["watch_time_per_user"]["value"] == pytest.approx(2 * TRUTH["watch_time_per_user"])


def test_minutes_with_no_unit_are_asked_about():
    rows = logged(SHOWN, "summary")
    rows["watch_time"] /= 60
    assert "input.watch_time_unit" in asked(analyze(rows))
    assert values(analyze(rows, config={"input": {"watch_time_unit": "min"}})) == pytest.approx(TRUTH)


def test_a_few_users_with_another_player_are_asked_about():
    is_odd = SHOWN.user % 20 < 2
    assert "input.watch_time" in asked(
        analyze(pd.concat([logged(SHOWN[is_odd], "cumulative"), logged(SHOWN[~is_odd], "increments")]))
    )


def test_a_variant_whose_plays_have_no_last_row_fails_a_check():
    rows = logged(SHOWN, "cumulative")
    is_last, is_test = rows.watch_time % BEAT > 0, rows.user_id.str[1:].astype(int) % 2 == 1
    assert checks(analyze(rows[~is_last]))["heartbeats"]["status"] == "pass"
    assert checks(analyze(rows[~(is_last & is_test)]))["heartbeats"]["status"] == "fail"


def test_jumps_in_one_variant_fail_a_check_where_no_clock_tells_what_they_are():
    rows = logged(SHOWN, "cumulative")
    rows["timestamp"] = rows.timestamp.mask(rows.event == "watch", rows.timestamp.dt.ceil("10min"))
    is_test = rows.user_id.str[1:].astype(int) % 2 == 1
    assert checks(analyze(rows))["heartbeats"]["status"] == "pass"
    skipping = rows.assign(watch_time=rows.watch_time + 90 * (is_test & (rows.watch_time > 30)))
    assert checks(analyze(skipping))["heartbeats"]["status"] == "fail"


def test_a_whole_play_that_is_sent_again_counts_once():
    rows = logged(SHOWN, "summary")
    again = rows[rows.event == "watch"].iloc[::4]
    rows = pd.concat([rows, again.assign(timestamp=again.timestamp + pd.Timedelta(seconds=2))])
    assert values(analyze(rows, config={"input": {"watch_time": "play"}})) == pytest.approx(TRUTH)


def test_plan_reads_durations_from_the_catalogue_too(tmp_path):
    logged(SHOWN, "marks").drop(columns="duration").to_csv(tmp_path / "events.csv", index=False)
    SHOWN.drop_duplicates("item_id")[["item_id", "duration"]].to_csv(tmp_path / "items.csv", index=False)
    assert cli_json("plan", tmp_path, "--metric", "watch_time_per_user", "--lift", 0.05)["users"] > 0


def test_resumed_plays_in_one_variant_and_whole_plays_in_another_get_no_verdict():
    is_test = SHOWN.variant == "test"
    resumed = logged(SHOWN[is_test], "cumulative").assign(duration=4000)
    resumed["watch_time"] += 2000 * (resumed.item_id.str[1:].astype(float) % 2 == 0)
    [experiment] = analyze(pd.concat([resumed, logged(SHOWN[~is_test], "summary")]))["experiments"]
    assert experiment["decisions"][0]["verdict"] == "invalid"
    assert "a whole play in control and the total so far in test" in experiment["questions"][0]["text"]


def test_a_stretch_that_is_skipped_makes_no_play_long():
    rows = logged(SHOWN, "cumulative")
    is_test = rows.user_id.str[1:].astype(int) % 2 == 1
    rows["watch_time"] += 120 * (is_test & (rows.duration == 400) & (rows.watch_time > 30))
    names = ("watch_time_per_user", "long_plays_per_user", "long_ctr")
    assert values(analyze(rows), names) == pytest.approx({name: TRUTH[name] for name in names})


def test_a_total_that_runs_on_across_items_gets_no_verdict_until_it_is_exported_by_play():
    rows = logged(SHOWN, "increments").sort_values("timestamp")
    [experiment] = analyze(rows.assign(watch_time=rows.groupby("user_id").watch_time.cumsum()))["experiments"]
    assert experiment["decisions"][0]["verdict"] == "invalid"
    assert "runs on from one item to the next" in experiment["questions"][0]["text"]
    assert values(analyze(rows)) == pytest.approx(TRUTH)
