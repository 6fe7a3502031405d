import pytest

from abkit.errors import InputError
from abkit.history.sheets import _lift


@pytest.mark.parametrize(
    "given", [{"low": 0.0304, "high": 0.0696}, {"half": 0.0196}, {"error": 0.01}, {"p": 5.733e-7}], ids=str
)
def test_interval_half_width_and_p_value_give_the_same_error(given):
    assert _lift({"lift": 0.05, **given}, 0.95, "").error == pytest.approx(0.01, rel=1e-3)


def test_interval_at_90_percent_does_not_settle_whether_a_lift_is_clear():
    lift = _lift({"lift": 0.018, "half": 0.01645}, 0.9, "")
    assert lift.error == pytest.approx(0.01, rel=1e-3) and not lift.is_clear


def test_p_value_rounded_to_zero_is_one_in_ten_thousand():
    assert _lift({"lift": 0.0389, "p": 0}, 0.95, "").error == pytest.approx(0.01, rel=1e-3)


def test_result_marked_as_not_significant_has_no_error():
    lift = _lift({"lift": 0.05, "p": 1}, 0.95, "")
    assert (lift.error, lift.significant) == (None, False)


@pytest.mark.parametrize("given", [{"lift": -1.5}, {"lift": 0.1, "p": 2}, {"lift": 5, "low": 0.03, "high": 0.07}])
def test_impossible_row_is_refused_with_its_place(given):
    with pytest.raises(InputError, match="ctr of ranker"):
        _lift(given, 0.95, "ctr of ranker")
