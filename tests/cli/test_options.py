import click
import pytest

from abkit.cli.options import SHARE, Lift


@pytest.mark.parametrize("typed", ["0.05", "5%", " 5% "])
def test_lift_is_a_fraction_or_a_percentage(typed):
    assert Lift(-1, 100)(typed) == 0.05


@pytest.mark.parametrize("typed", ["-150%", "five%", "nan"])
def test_impossible_lift_is_refused(typed):
    with pytest.raises(click.BadParameter):
        Lift(-1, 100)(typed)


@pytest.mark.parametrize("typed", ["0", "1", "nan"])
def test_share_lies_strictly_between_none_and_all(typed):
    with pytest.raises(click.BadParameter):
        SHARE(typed)
