import pytest

from abkit.model.moments import Estimate
from abkit.offline.scores import Score, Scoreboard


def board(**good):
    return Scoreboard(engine=None, control="old", alpha=0.05, good=good)


def test_user_who_lacks_a_score_in_either_model_is_left_out_of_both():
    variables = Score("{t}churn", nullable=True).variables("control_", "")
    known = "(control_churn) IS NOT NULL AND (churn) IS NOT NULL"
    assert variables == [f"CASE WHEN {known} THEN {side} END" for side in ("control_churn", "1", "churn", "1")]


def test_value_with_no_variance_gets_no_interval():
    scores = board()
    scores.add_value("coverage@10", "new", Estimate(0.4, 0, 0), 5)
    assert scores.values[0].interval is None


@pytest.mark.parametrize(("stated", "good"), [({}, "down"), ({"rmse": "up"}, "up")])
def test_stated_direction_outranks_the_usual_one(stated, good):
    scores = board(**stated)
    scores.add_comparison("rmse", "new", Estimate(1.0, 1e-4, 99), Estimate(0.9, 1e-4, 99), 1e-4)
    [row] = scores.comparisons
    assert (row.good, row.lift) == (good, pytest.approx(-0.1))
