"""A sum of watch time is refused where each row holds the total so far."""

import re

import numpy as np
import pandas as pd
import pytest

from abkit.errors import InputError
from abkit.metrics.heartbeats import Steps
from tests.support import START, analyze, case, metrics


def heartbeats():
    """Each user plays one of four items, six times. A row comes every 15 seconds, and at the end of the play."""
    rng, rows = np.random.default_rng(0), []
    for user, play in np.ndindex(60, 6):
        item, length = f"v{rng.integers(4)}", rng.integers(20, 120)
        marks = [*range(15, length, 15), length]
        for so_far, increment in zip(marks, np.diff([0, *marks]), strict=True):
            time = START + pd.Timedelta(hours=play, seconds=so_far)
            event = "video_end" if so_far == length else "watch"
            rows.append((time, user, ("control", "test")[user % 2], event, item, so_far, increment))
    return pd.DataFrame(rows, columns=["timestamp", "user_id", "variant", "event", "item_id", "so_far", "increment"])


ROWS = heartbeats()
TRUTH = ROWS[ROWS.variant == "test"].increment.sum() / 30


def seconds(rows, **metric):
    config = {"metrics": {"seconds": {"type": "sum", "value": "watch_time"} | metric}}
    return metrics(analyze(rows, config=config))["seconds"]


def advised_value(refusal):
    return re.search(r'value = "(.*)"', str(refusal.value))[1]


@pytest.mark.parametrize(
    ("steps", "keeps_rising"),
    [
        (Steps(rises=900, ties=50, falls=100), True),
        (Steps(rises=5500, ties=0, falls=4500), False),
        (Steps(rises=100, ties=900, falls=10), False),
        (Steps(rises=4, ties=0, falls=0), False),
    ],
    ids=["pauses and replays", "longer second plays", "increments after a short first one", "too few to tell"],
)
def test_running_total_rises_far_more_often_than_it_falls(steps, keeps_rising):
    assert steps.keeps_rising is keeps_rising


def test_running_totals_are_refused_and_each_advice_gives_the_time_watched():
    rows = ROWS.assign(watch_time=ROWS.so_far)
    with pytest.raises(InputError, match=r"watch_time keeps rising.*metrics\.seconds") as refusal:
        seconds(rows, value="watch_time / 60")
    assert seconds(rows, value=advised_value(refusal))["value"] == pytest.approx(TRUTH)
    assert seconds(rows, where="event_name = 'video_end'")["value"] == pytest.approx(TRUTH)


def test_increments_and_one_row_a_play_are_summed():
    assert seconds(ROWS.assign(watch_time=ROWS.increment))["value"] == pytest.approx(TRUTH)
    plays = ROWS[ROWS.event == "video_end"].rename(columns={"so_far": "watch_time"})
    assert seconds(plays)["value"] == pytest.approx(TRUTH)
    assert seconds(plays.drop(columns="item_id").assign(timestamp=START))["value"] == pytest.approx(TRUTH)


@pytest.mark.parametrize(
    "watch_time",
    [ROWS.so_far.where(ROWS.variant == "test", ROWS.increment), ROWS.so_far + ROWS.index % 7 / 100],
    ids=["in one variant", "at uneven steps"],
)
def test_no_formula_is_advised_where_it_would_be_wrong(watch_time):
    with pytest.raises(InputError, match=r"running total.*row before\.$"):
        seconds(ROWS.assign(watch_time=watch_time))


def test_heartbeats_of_a_shorter_watch_are_no_gain():
    rows = pd.read_parquet(case("video/heartbeats") / "events.parquet").drop(columns="duration")
    with pytest.raises(InputError, match="running total") as refusal:
        seconds(rows)
    row = seconds(rows, value=advised_value(refusal))
    assert (row["control_value"], row["value"]) == pytest.approx((368, 308), abs=1)
