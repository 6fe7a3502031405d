"""Lists of requests, and items that tie."""

import itertools

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from sklearn.metrics import ndcg_score

import abkit
from tests.support import case, cli_json

RANKING = ("precision", "recall", "hit_rate", "map", "mar", "mrr", "arhr", "ndcg", "mcc")


def values(recommendations, truth, k=3, model="a", **tables):
    found = abkit.evaluate_offline({"recommendations": recommendations, "truth": truth, **tables}, k=k)
    return {row.name.partition("@")[0]: row for row in found.metrics if row.variant == model}


def requests(seed=0, users=30, each=4):
    """Scores compare only within a request, whose number is the user's own."""
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product([range(users), range(each), range(6)], names=["user_id", "request_id", "item_id"])
    lists = rows.to_frame(index=False).assign(model="a")
    lists["score"] = rng.random(len(lists)) + 10 * lists.request_id
    return lists, lists[lists.item_id == rng.integers(6, size=users * each).repeat(6)].iloc[:, :3]


def test_cases_have_their_known_values():
    def ndcg(name, *flags):
        rows = cli_json("offline", case(f"offline/{name}"), *flags)["metrics"]
        return [round(row["value"], 3) for row in rows if row["name"].startswith("ndcg")]

    assert ndcg("requests", "--k", 5) == [0.734, 0.794] and ndcg("tied_ranks") == [0.631, 0.640]


def test_each_request_is_a_list_as_in_scikit_learn():
    lists, truth = requests()
    liked = lists.index.isin(truth.index).reshape(-1, 6)
    expected = ndcg_score(liked, lists.score.to_numpy().reshape(-1, 6), k=3)
    assert values(lists, truth)["ndcg"].value == pytest.approx(expected)


def test_requests_of_one_user_do_not_narrow_the_interval():
    lists, truth = requests(each=1)
    copies = [pd.concat(frame.assign(request_id=number) for number in range(5)) for frame in (lists, truth)]
    once, repeated = values(lists, truth)["ndcg"], values(*copies)["ndcg"]
    assert repeated.interval == pytest.approx(once.interval) and repeated.users == 30


def test_truth_of_a_user_holds_for_each_of_their_requests():
    lists, _ = requests()
    of_users = pd.DataFrame({"user_id": range(30), "item_id": 2})
    assert values(lists, of_users, recent=of_users[:9], previous=lists) == values(
        lists, lists[lists.item_id == 2].iloc[:, :3], recent=of_users[:9], previous=lists
    )


def test_request_that_several_users_have_needs_the_user_in_every_file():
    lists, truth = requests()
    with pytest.raises(abkit.InputError, match=r"truth.*needs a user_id"):
        values(lists, truth.drop(columns="user_id"))


def test_id_of_a_single_impression_is_no_request():
    lists, truth = (frame.drop(columns="request_id") for frame in requests(each=1))
    assert values(lists.assign(impression_id=range(len(lists))), truth) == values(lists, truth)


@pytest.mark.parametrize("seed", range(4))
def test_ties_get_the_mean_over_every_order(seed):
    rng = np.random.default_rng(seed)
    ranks, grades = np.sort(rng.integers(2, size=5)), rng.permutation([0, 0, 1, 1, 3])
    orders = [order for order in itertools.permutations(range(5)) if (np.diff(ranks[[*order]]) >= 0).all()]
    every = pd.DataFrame([(n, item, place) for n, order in enumerate(orders) for place, item in enumerate(order)])
    every.columns = ["user_id", "item_id", "rank"]
    truth = every.iloc[:, :2].assign(relevance=grades[every.item_id])
    tied = pd.DataFrame({"user_id": 0, "item_id": range(5), "rank": ranks, "model": "a"})
    found, expected = values(tied, truth[truth.user_id == 0]), values(every.assign(model="a"), truth)
    assert [found[name].value for name in RANKING] == pytest.approx([expected[name].value for name in RANKING])


def test_trec_run_keeps_the_rule_of_trec_eval(tmp_path):
    (tmp_path / "run.trec").write_text("q Q0 a 1 1.0 tag\nq Q0 b 2 1.0 tag\nq Q0 c 3 1.0 tag\n")
    (tmp_path / "qrels.test").write_text("q 0 a 1\n")
    peer = pytrec_eval.RelevanceEvaluator({"q": {"a": 1}}, {"recip_rank"}).evaluate({"q": dict.fromkeys("abc", 1.0)})
    [mrr] = (row["value"] for row in cli_json("offline", tmp_path)["metrics"] if row["name"] == "mrr@10")
    assert mrr == pytest.approx(peer["q"]["recip_rank"])
