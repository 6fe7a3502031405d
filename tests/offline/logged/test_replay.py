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
    ],
    ids=["from 0", "ranks", "a copy of the log", "by user", "an id for each impression", "each user's own numbers"],
)
def test_same_order_gives_the_same_lift_however_it_is_written(log, candidate):
    assert lift(log, candidate) == pytest.approx(5.25 / 3 - 1)


def test_items_that_tie_share_their_places():
    orders = [lift(LOG, ranking(LOG, c=3, **scores)) for scores in ({"a": 1, "b": 2}, {"a": 2, "b": 1})]
    assert lift(LOG, ranking(LOG, c=3, a=1, b=1)) == pytest.approx(np.mean(orders))


def test_list_with_gaps_keeps_its_own_places():
    log = lists("a b C", "a b c").query("item_id != 'b' or user_id == 'u1'")
    assert lift(log, ranking(log, c=3, b=2, a=1)) == pytest.approx(3)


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


@pytest.mark.parametrize(
    ("log", "candidate", "cause"),
    [
        (LOG, ranking(LOG, a=1), "ranks only 33%"),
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
