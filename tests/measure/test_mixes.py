"""A gain that is only a shift to shorter or dearer items adds a caution to the verdict. A true gain does not."""

import numpy as np
import pytest

from benchmarks.mixes import caution
from tests.players import logged, simulated_plays, since_entry
from tests.support import analyze


@pytest.mark.parametrize(
    ("kind", "warning"),
    [
        ("shorter", "Caution: The gain in Long CTR, Share watched, Long plays per user, Completion rate comes"),
        ("dearer", "Caution: The gain in Revenue per impression comes from items at other prices"),
    ],
)
def test_a_gain_by_mix_alone_is_flagged(kind, warning):
    assert warning in caution(kind, seed=1)


@pytest.mark.parametrize("kind", ["better", "deeper", "selling"])
def test_a_true_gain_is_not_flagged(kind):
    assert caution(kind, seed=1) is None


def test_rate_and_mix_by_duration_equal_kitagawas():
    shown = simulated_plays()
    [experiment] = analyze(logged(shown, "cumulative"))["experiments"]
    found = {each["metric"]: each for each in experiment["breakdowns"] if each["name"] == "duration"}
    sides = [since_entry(shown, variant) for variant in ("control", "test")]
    outcomes = {
        "long_ctr": [
            (rows.played & rows.clicked & (2 * rows.seconds >= rows.duration), rows.duration) for rows in sides
        ],
        "completion_rate": [
            ((rows.seconds == rows.duration)[rows.played], rows.duration[rows.played]) for rows in sides
        ],
    }
    for name, (control, test) in outcomes.items():
        rates = np.array([outcome.groupby(duration).mean() for outcome, duration in (control, test)])
        shares = np.array([duration.value_counts(normalize=True).sort_index() for _, duration in (control, test)])
        assert found[name]["mix"] == pytest.approx((shares[1] - shares[0]) @ rates.mean(axis=0))
        assert found[name]["within"] == pytest.approx((rates[1] - rates[0]) @ shares.mean(axis=0))


def test_impressions_get_no_duration_from_having_been_watched():
    """Otherwise an item would have one just because it did well."""
    rows = logged(simulated_plays(items=3000), "summary")
    [experiment] = analyze(rows.assign(duration=rows.duration.where(rows.event == "watch")))["experiments"]
    split = {each["metric"] for each in experiment["breakdowns"] if each["name"] == "duration"}
    assert "completion_rate" in split and "long_ctr" not in split
