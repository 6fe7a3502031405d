"""Credit on crowded random logs, against the definition applied row by row."""

import io

import pandas as pd
import pytest

from tests.support import START, analyze, cli, crowded_log, log, metrics


def credited_position(click, shown):
    own = [s for s in shown if s.user_id == click.user_id and (s.hour < 20) == (click.hour < 20)]
    same_id = [s for s in own if s.impression_id == click.impression_id != ""]
    named = [s for s in same_id if not click.item_id or s.item_id in ("", click.item_id)]
    named = [s for s in named if s.item_id == click.item_id != ""] or named
    recent = [s for s in own if s.item_id == click.item_id != "" and 0 <= click.hour - s.hour <= 24]
    ranked = sorted(named or recent, key=lambda s: (s.hour > click.hour, abs(s.hour - click.hour), s.position))
    return ranked[0].position if ranked else -1


@pytest.mark.parametrize("seed", range(3))
def test_each_click_goes_to_the_impression_that_the_definition_names(seed):
    rows = crowded_log(seed)
    rows.assign(timestamp=START + pd.to_timedelta(rows.hour, unit="h")).to_csv("log.csv", index=False)
    query = """SELECT user_id, since_entry // 3600000000 + 20 AS hour, coalesce(position, -1) AS position
        FROM credits JOIN participants USING (participant)"""
    found = pd.read_csv(io.StringIO(cli("sql", "log.csv", "--query", query).stdout))
    shown, clicks = (list(rows[rows.event == event].itertuples()) for event in ("impression", "click"))
    expected = [(click.user_id, click.hour, credited_position(click, shown)) for click in clicks]
    assert sorted(found.itertuples(index=False, name=None)) == sorted(expected)


def test_a_banner_does_not_take_the_clicks_of_the_items_in_its_slate():
    rows = log(
        """
        0 u a impression - r 1
        0 u a impression x r 2
        0 u a impression y r 3
        1 u a click x r
        1 u a click y r
        0 v b impression x s 1
        """,
        "hour user_id variant event item_id impression_id position",
    )
    assert metrics(analyze(rows, control="a"))["ctr"]["control_value"] == pytest.approx(2 / 3)
