import pytest

from abkit.errors import InputError
from abkit.history.lifts import Lift
from abkit.history.pairs import judge_history, offline_pairs
from tests.history.pasts import past


def test_signs_are_compared_only_among_clear_online_results():
    history = past()
    history.lifts["online"]["ctr"]["test_0", "b"] = Lift(0.05, 0.002)
    history.lifts["online"]["ctr"]["test_1", "b"] = Lift(0.05, 0.1)
    [pair] = offline_pairs(history, ["ndcg@10"], "ctr")
    assert (pair.agree, pair.disagree, pair.inconclusive) == (6, 1, 1)
    assert [point.experiment for point in pair.disagreements] == ["test_0"]


def test_metric_that_should_fall_agrees_when_it_falls():
    history = past(slope=-0.5)
    history.lifts["offline"]["rmse"] = history.lifts["offline"].pop("ndcg@10")
    [pair] = offline_pairs(history, ["rmse"], "ctr")
    assert (pair.expected_sign, pair.agree, pair.disagree) == (-1, 8, 0)


def test_chosen_threshold_is_the_highest_that_blocks_no_winner():
    [pair] = offline_pairs(past(), ["ndcg@10"], "ctr")
    [chosen] = (threshold for threshold in pair.thresholds if threshold.chosen)
    assert (chosen.offline_gain, chosen.tests_saved, chosen.winners_blocked) == (0.02, 3, 0)


def test_four_experiments_get_no_corrected_correlation():
    [pair] = offline_pairs(past(experiments=4), ["ndcg@10"], "ctr")
    assert pair.pearson > 0.99 and pair.corrected_correlation is None
    assert "too few to judge" in pair.notes[-1]


def test_proxy_that_the_history_lacks_is_refused():
    with pytest.raises(InputError, match="no online metric retention"):
        judge_history(past(), [("ctr", "retention")], None, (), "ctr")
