import pytest

from abkit.errors import InputError
from abkit.history.gate import gate
from abkit.results.analysis import OfflineRow
from tests.history.pasts import past


def model(lift, metric="ndcg@10"):
    return OfflineRow(name=metric, variant="new", control_value=1, value=1 + lift, lift=lift)


def test_model_passes_if_the_history_predicts_a_gain():
    [candidate], warnings = gate(past(), [model(0.08)], "ctr")
    assert candidate.predicted_lift == pytest.approx(0.04, abs=0.002)
    assert candidate.passes and warnings == []


def test_predicted_loss_does_not_pass_and_gets_no_test_size():
    [candidate], _ = gate(past(), [model(-0.08)], "ctr")
    assert not candidate.passes and candidate.users_needed is None


def test_lift_beyond_any_in_the_history_does_not_pass():
    [candidate], [warning] = gate(past(), [model(0.13)], "ctr")
    assert candidate.chance_of_win > 0.99 and not candidate.passes
    assert candidate.outside_range == ["ndcg@10"] and "extrapolation" in warning


def test_no_model_passes_on_a_metric_that_points_the_wrong_way():
    [candidate], warnings = gate(past(slope=-0.5), [model(-0.08)], "ctr")
    assert candidate.predicted_lift > 0 and not candidate.passes
    assert warnings[0].startswith("No offline metric is shown to predict CTR")


def test_metric_with_no_k_in_the_history_is_the_deepest_one():
    history = past()
    history.lifts["offline"]["ndcg"] = history.lifts["offline"].pop("ndcg@10")
    [candidate], warnings = gate(history, [model(0.02, "ndcg@5"), model(0.08)], "ctr")
    assert candidate.predictors == {"ndcg": 0.08}
    assert warnings == ["The history's ndcg has no k, and is taken to be ndcg@10."]


def test_four_experiments_predict_nothing():
    with pytest.raises(InputError, match="needs 5 past experiments"):
        gate(past(experiments=4), [model(0.01)], "ctr")
