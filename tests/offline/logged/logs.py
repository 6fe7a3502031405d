"""Small logs of requests, and simulated ones."""

from functools import cache

import pandas as pd

from abkit.simulate.rankers import Feed, simulate_feed
from tests.support import START

ATTENTION = {"replay": {"examination": [1, 0.5, 0.25]}}


def lists(*requests):
    """A request for each text such as "a B c", whose capital letters were clicked. Each has a user of its own."""
    rows = [
        (START, f"u{number}", f"r{number}", item.lower(), position, int(item.isupper()))
        for number, request in enumerate(requests)
        for position, item in enumerate(request.split(), 1)
    ]
    return pd.DataFrame(rows, columns=["timestamp", "user_id", "request_id", "item_id", "position", "click"])


def ranking(log, **scores):
    """A candidate that gives each item the same score in every request."""
    return log[["request_id", "item_id"]].assign(score=log.item_id.map(scores)).dropna()


@cache
def feed(**fields):
    return simulate_feed(Feed(**fields))


def impressions(served):
    """With a column for the click, and none for what else was earned."""
    log, keys = served.log, ["request_id", "item_id"]
    shown = log[log.event == "impression"].drop(columns=["event", "watch_pct", "watch_seconds", "revenue"])
    clicks = log.loc[log.event == "click", keys].assign(click=1)
    return shown.merge(clicks, how="left", on=keys).fillna({"click": 0})
