"""`abkit replay`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abkit
from abkit.simulate.rankers import Feed
from tests.offline.logged.logs import ATTENTION, feed, impressions, lists, ranking
from tests.support import analyze, cli, cli_json, metrics, refusal, shared

LOG = lists("a B c", "A b c", "a b C", "a b c")


def lift(log, candidate, config=ATTENTION):
    return abkit.replay(log, candidate, config=config).metrics[0].lift


def test_each_reward_is_weighted_by_its_new_attention_over_its_old():
    [row] = abkit.replay(LOG, ranking(LOG, c=3, b=2, a=1), config=ATTENTION).metrics
    assert (row.control_value, row.value) == pytest.approx((3 / 12, (1 + 0.25 + 4) / 12))


@pytest.mark.parametrize(
    ("log", "candidate"),
    [
        (LOG.assign(position=LOG.position - 1), ranking(LOG, c=3, b=2, a=1)),
        (LOG, ranking(LOG, c=1, b=2, a=3).rename(columns={"score": "rank"})),
        (LOG, ranking(LOG, c=3, b=2, a=1).assign(position=LOG.position)),
        (LOG.drop(columns="request_id"), ranking(LOG, c=3, b=2, a=1).assign(user_id=LOG.user_id)),
        (LOG.assign(impression_id=range(12)), ranking(LOG, c=3, b=2, a=1)),
        (LOG.assign(request_id=1), ranking(LOG, c=3, b=2, a=1).assign(request_id=1, user_id=LOG.user_id)),
        (LOG.assign(category=LOG.item_id), ranking(LOG, c=3, b=2, a=1)),
    ],
    ids=["from 0", "ranks", "a copy of the log", "by user", "an id for each impression", "own numbers", "categories"],
)
def test_same_order_gives_the_same_lift_however_it_is_written(log, candidate):
    assert lift(log, candidate) == pytest.approx(5.25 / 3 - 1)


def test_items_that_tie_share_their_places():
    orders = [lift(LOG, ranking(LOG, c=3, **scores)) for scores in ({"a": 1, "b": 2}, {"a": 2, "b": 1})]
    assert lift(LOG, ranking(LOG, c=3, a=1, b=1)) == pytest.approx(np.mean(orders))


def test_list_with_gaps_keeps_its_own_places():
    log = lists("a b C", "a b c").query("item_id != 'b' or user_id == 'u1'")
    config = {"replay": ATTENTION["replay"] | {"min_overlap": 0.5}}
    assert lift(log, ranking(log, c=3, b=2, a=1), config) == pytest.approx(3)


def test_position_that_no_list_fills_is_no_gap():
    log = LOG.assign(position=LOG.position.replace(3, 4))
    config = {"replay": {"examination": [1, 0.5, 9, 0.25]}}
    assert lift(log, ranking(log, c=3, b=2, a=1), config) == pytest.approx(5.25 / 3 - 1)


@pytest.mark.parametrize("column", ["surface", "carousel_id"])
def test_carousels_of_one_request_are_lists_of_their_own(column):
    second = LOG.assign(item_id=LOG.item_id + "2", **{column: "more"})
    log = pd.concat([LOG.assign(**{column: "top"}), second]).assign(category=lambda rows: rows.item_id)
    assert lift(log, ranking(log, c=3, b=2, a=1, c2=6, b2=5, a2=4)) == pytest.approx(5.25 / 3 - 1)


def test_interval_is_that_of_the_paired_difference_by_user():
    served = feed(users=150, treated=0)
    rows = impressions(served).merge(served.candidate.rename(columns={"score": "new"}))
    attention = Feed().attention
    new = rows.groupby("request_id", observed=True).new.rank(ascending=False).astype(int)
    rows["replayed"] = rows.click * attention[new - 1] / attention[rows.position - 1]
    users = rows.groupby("user_id", observed=True)[["replayed", "click"]].sum()
    ratio = users.replayed.sum() / users.click.sum()
    error = (users.replayed - ratio * users.click).sem() / users.click.mean()
    row = abkit.replay(served.log, served.candidate, config={"replay": {"examination": [*attention.tolist()]}}).metrics[
        0
    ]
    assert (row.lift, row.standard_error) == pytest.approx((ratio - 1, error))


def test_logged_values_are_those_of_the_scorecard_and_all_four_metrics_are_replayed():
    served = feed(users=600)
    scorecard = metrics(analyze(served.log))
    rows = abkit.replay(served.log, served.candidate, config={"replay": {"examination": [6, 5, 4, 3, 2, 1]}}).metrics
    assert [row.name for row in rows] == ["ctr", "long_ctr", "watch_time_per_user", "attributed_revenue_per_user"]
    assert [row.control_value for row in rows] == pytest.approx([scorecard[row.name]["control_value"] for row in rows])


@pytest.mark.parametrize(
    ("source", "fields"),
    [("scores", {"treated": 0}), ("random", {"treated": 0, "shuffled": 0.3}), ("rankers", {"items": 60, "slant": 2})],
)
def test_attention_is_found_where_ctr_by_position_would_mislead(source, fields):
    served, truth = feed(users=8000, noise=(0.5, 0.5), **fields), Feed().attention
    log = impressions(served)
    found = abkit.replay(log if source == "scores" else log.drop(columns="score"), served.candidate)
    low, high = found.examination_intervals[-1]
    by_position = log.groupby("position").click.mean()
    assert found.examination_source == source and by_position.iloc[-1] / by_position.iloc[0] < low < truth[-1] < high
    known = abkit.replay(log, served.candidate, config={"replay": {"examination": found.examination}})
    assert known.metrics[0].lift == pytest.approx(found.metrics[0].lift)
    assert known.metrics[0].standard_error != pytest.approx(found.metrics[0].standard_error, rel=0.01)


@pytest.mark.parametrize("kind", ["no scores", "scores of another model", "a score that is the position", "two alike"])
def test_log_that_cannot_tell_attention_asks_for_it(kind):
    served = feed(users=3000, treated=0.5 if kind == "two alike" else 0)
    log = impressions(served)
    scores = {"scores of another model": log.score.to_numpy()[::-1], "a score that is the position": 1 / log.position}
    log = log.assign(score=scores[kind]) if kind in scores else log.drop(columns="score")
    with pytest.raises(abkit.InputError, match=r"replay\.examination"):
        abkit.replay(log, served.candidate)


def test_rankers_that_choose_different_items_do_not_tell_attention():
    served = feed(users=3000, items=60, pool=30, slant=1, chooses=True)
    with pytest.raises(abkit.InputError, match=r"choose different items.*replay\.examination"):
        abkit.replay(impressions(served).drop(columns="score"), served.candidate)


def test_score_that_includes_the_position_does_not_tell_attention():
    served = feed(users=3000, treated=0)
    log = impressions(served)
    with pytest.raises(abkit.InputError, match=r"include the position.*replay\.examination"):
        abkit.replay(log.assign(score=log.score * log.position.astype(float) ** -0.3), served.candidate)


def test_pass_is_said_to_be_of_the_order_alone_since_a_weaker_model_gains_on_the_picks_of_another():
    served = feed(users=3000, treated=0, pool=40, noise=(1.0, 1.3), chooses=True)
    found = abkit.replay(impressions(served), served.candidate, config={"replay": {"examination": [6, 5, 4, 3, 2, 1]}})
    assert served.lift < 0 < found.metrics[0].lift
    assert "With the same items in its order" in repr(found) and "can gain here and lose online" in repr(found)


def test_candidate_that_fails_on_another_metric_is_told_which():
    log = lists(*["a b C"] * 30, *["A b c"] * 20, *["a b c"] * 5)
    watched = log.click * log.item_id.map({"a": 100, "b": 0, "c": 1})
    found = abkit.replay(log.assign(watch_seconds=watched), ranking(log, c=3, b=2, a=1), config=ATTENTION)
    assert not found.candidates[0].passes and f"{found.metrics[1].label} would fall" in repr(found)


def test_candidate_in_the_offline_folder_needs_no_option():
    Path("logs/offline").mkdir(parents=True)
    LOG.to_csv("logs/impressions.csv", index=False)
    ranking(LOG, c=3, b=2, a=1).to_csv("logs/offline/candidate_new.csv", index=False)
    [row] = abkit.replay("logs", config=ATTENTION).metrics
    assert (row.model, row.lift) == ("new", pytest.approx(5.25 / 3 - 1))


@pytest.mark.parametrize(
    ("log", "candidate", "cause"),
    [
        (LOG, ranking(LOG, a=1), "ranks only 33%.*logged request.$"),
        (LOG, ranking(LOG, a=1, b=2).assign(item_id=range(8)), "spells its ids"),
        (LOG, ranking(LOG, a=1, b=2, c=3).assign(new_score=1), r"several columns of scores \(score, new_score\)"),
        (LOG, ranking(LOG, a=1).drop(columns="score"), r"found: request_id, item_id\)"),
        (LOG.query("item_id != 'b' or click == 1"), ranking(LOG, a=1, b=2, c=3), "only 25% of the positions"),
        (
            LOG,
            pd.concat([ranking(LOG, a=1, b=2, c=3), ranking(LOG, a=9).assign(item_id="new")]),
            "only 66% of the items",
        ),
        (LOG, pd.concat([ranking(LOG, a=1, b=2, c=3), ranking(LOG, a=9)]), "several scores"),
        (LOG.assign(request_id=1), ranking(LOG, a=1, b=2, c=3).assign(request_id=1), "needs a user_id"),
        (LOG.assign(position=[1, 2, 2] * 4), ranking(LOG, a=1, b=2, c=3), "two items at one position"),
        (LOG.assign(user_id=range(12)), ranking(LOG, a=1, b=2, c=3), "stands alone"),
        (LOG.drop(columns="position"), ranking(LOG, a=1, b=2, c=3), "no positions"),
        (lists("a b c D"), ranking(LOG, a=1, b=2, c=3), "Give one for each"),
    ],
)
def test_what_cannot_be_replayed_is_refused_with_its_cause(log, candidate, cause):
    with pytest.raises(abkit.InputError, match=cause):
        lift(log, candidate)


def test_unshown_items_at_the_bottom_cost_no_overlap():
    candidate = pd.concat([ranking(LOG, c=3, b=2, a=1), ranking(LOG, a=0).assign(item_id="new")])
    assert abkit.replay(LOG, candidate, config=ATTENTION).overlap == 1


def test_strict_passes_a_better_candidate_among_several_and_fails_a_worse_one():
    served = feed(users=3000, treated=0)
    Path("logs").mkdir()
    served.log.to_parquet("logs/events.parquet")
    served.candidate.to_csv("logs/better.csv", index=False)
    served.candidate.assign(score=-served.candidate.score).to_csv("worse.csv", index=False)
    served.candidate[:50].to_csv("few.csv", index=False)
    ran = cli(
        "replay", "logs", "--candidate", "logs/better.csv", "worse.csv", "few.csv", "--strict", "--json", "r.json"
    )
    found = abkit.load("r.json")
    assert ran.exit_code == 0 and [(one.model, one.passes, not one.refusal) for one in found.candidates] == [
        ("better", True, True),
        ("worse", False, True),
        ("few", False, False),
    ]
    assert found.metrics[0].lift_interval[0] < served.lift < found.metrics[0].lift_interval[1]
    assert cli("replay", "logs/events.parquet", "--candidate", "worse.csv", "--strict").exit_code == 1
    assert "is an input" in refusal("replay", "logs/events.parquet", "--candidate", "worse.csv", "--json", "worse.csv")


def test_open_bandit_has_scores_but_no_lists_and_too_few_clicks_to_tell_attention():
    folder = shared("open_bandit")
    flags = "--set", "input.variant_from_file_name=true", "--set", "input.each_row_is_a_user=true"
    scored = cli_json("offline", folder, *flags, "--set", "columns.score=propensity_score")
    assert {row["value"] for row in scored["metrics"] if (row["name"], row["variant"]) == ("auc", "random")} == {0.5}
    assert "replay.examination" in refusal("replay", folder, *flags)
    Path("candidate.csv").write_text("user_id,item_id,score\n1,1,1\n")
    assert "use abkit counterfactual" in refusal("replay", folder, *flags, "--candidate", "candidate.csv")
