"""A sum of watch time is refused where each row holds the total so far."""

import re

import numpy as np
import pandas as pd
import pytest

from abkit.errors import InputError
from abkit.metrics.heartbeats import Turns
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
        (Turns(rises=900, ties=50, falls=100), True),
        (Turns(rises=5500, ties=0, falls=4500), False),
        (Turns(rises=100, ties=900, falls=10), False),
        (Turns(rises=4, ties=0, falls=0), False),
    ],
    ids=["pauses and replays", "longer second plays", "increments after a short first one", "too few to tell"],
)
def test_running_total_rises_far_more_often_than_it_falls(steps, keeps_rising):
    assert steps.keeps_rising is keeps_rising


@pytest.mark.parametrize(("column", "unit"), [("watch_time", 1), ("play_time_ms", 1000)])
def test_running_totals_are_refused_and_the_advice_gives_the_time_watched(column, unit):
    rows = ROWS.assign(**{column: ROWS.so_far * unit})
    with pytest.raises(InputError, match=rf"{column} keeps rising.*metrics\.seconds.*watch_time_per_user") as refusal:
        seconds(rows, value=f"{column} / 60")
    assert seconds(rows, value=advised_value(refusal))["value"] == pytest.approx(TRUTH * unit)
    assert metrics(analyze(rows))["watch_time_per_user"]["value"] == pytest.approx(TRUTH)


def test_a_sum_that_counts_each_second_once_is_not_refused():
    rows = ROWS.assign(watch_time=ROWS.so_far)
    assert seconds(rows, where="event_name = 'video_end'")["value"] == pytest.approx(TRUTH)
    assert seconds(rows, value="watch_time - 15 * (ceil(watch_time / 15) - 1)")["value"] == pytest.approx(TRUTH)


def test_a_running_total_under_another_name_is_refused_with_its_setting():
    rows = ROWS.assign(total_watch_time=ROWS.so_far)
    with pytest.raises(InputError, match=r"--set columns\.watch_time=total_watch_time") as refusal:
        seconds(rows, value="total_watch_time")
    config = {
        "columns": {"watch_time": "total_watch_time"},
        "metrics": {"own": {"type": "sum", "value": advised_value(refusal)}},
    }
    assert metrics(analyze(rows, config=config))["own"]["value"] == pytest.approx(TRUTH)


def test_even_one_play_of_running_totals_is_refused():
    rows = ROWS[ROWS.user_id < 2].groupby("user_id").head(2)
    with pytest.raises(InputError, match="running total"):
        seconds(rows.assign(watch_time=rows.so_far))


def test_increments_and_one_row_a_play_are_summed():
    assert seconds(ROWS.assign(watch_time=ROWS.increment))["value"] == pytest.approx(TRUTH)
    plays = ROWS[ROWS.event == "video_end"].rename(columns={"so_far": "watch_time"})
    assert seconds(plays)["value"] == pytest.approx(TRUTH)
    assert seconds(plays.drop(columns="item_id").assign(timestamp=START))["value"] == pytest.approx(TRUTH)


def test_running_totals_in_one_variant_are_refused():
    with pytest.raises(InputError, match="running total"):
        seconds(ROWS.assign(watch_time=ROWS.so_far.where(ROWS.variant == "test", ROWS.increment)))


def test_heartbeats_of_a_shorter_watch_are_no_gain():
    rows = pd.read_parquet(case("video/heartbeats") / "events.parquet").drop(columns="duration")
    with pytest.raises(InputError, match="running total") as refusal:
        seconds(rows)
    row = seconds(rows, value=advised_value(refusal))
    assert (row["control_value"], row["value"]) == pytest.approx((368, 308), abs=1)
