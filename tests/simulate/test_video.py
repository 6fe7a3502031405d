import pytest

from abkit.errors import InputError
from abkit.functions import simulate_logs
from abkit.simulate.events import Scenario
from abkit.simulate.video import simulate_video


def test_the_lift_is_that_of_clicks_and_of_heartbeats():
    rows = simulate_video(Scenario(users=8000, days=10, pre_days=0, lift=0.5), shorter=False)
    counts = rows.groupby(["variant", "event"], observed=True).size().unstack()
    rates = counts[["click", "watch"]].div(counts["impression"], axis=0)
    assert list(rates.loc["treatment"] / rates.loc["control"]) == pytest.approx([1.5, 1.5], abs=0.06)


def test_a_video_feed_has_no_other_design(tmp_path):
    with pytest.raises(InputError, match="one fixed split"):
        simulate_logs(tmp_path / "logs", design="ramp", video="better")
