"""Simulated plays with a known truth, and the rows that different players would log for them."""

import numpy as np
import pandas as pd

from abkit.simulate.events import Scenario
from abkit.simulate.video import catalogue, simulate_video
from tests.support import START

BEAT = 15
FORMS = ("summary", "summary at the end", "cumulative", "increments", "marks")


def simulated_plays(seed=0, users=80, visits=6, items=40):
    """One row per impression, with what it led to. Visits are 7 hours apart, and the first is before entry."""
    rng = np.random.default_rng(seed)
    duration = rng.choice([20, 40, 60, 120, 240, 400], items)
    rows = pd.DataFrame(list(np.ndindex(users, visits, 3)), columns=["user", "visit", "place"])
    item = (rng.integers(items, size=users * visits).repeat(3) + rows.place) % items
    offset = rng.integers(86_400, size=users)[rows.user]
    shown_at = START + pd.to_timedelta(offset + rows.visit * 7 * 3600, unit="s")
    return rows.assign(
        user_id="u" + rows.user.astype(str),
        variant=np.where(rows.user % 2, "test", "control"),
        entered=START + pd.to_timedelta(offset + 3 * 3600, unit="s"),
        item_id="v" + item.astype(str),
        duration=duration[item],
        category=np.where(item % 3, "music", "news"),
        shown_at=shown_at,
        began=shown_at + pd.to_timedelta(10 + 500 * rows.place, unit="s"),
        played=rng.random(len(rows)) < 0.5,
        clicked=rng.random(len(rows)) < 0.6,
        # Quarters, so that progress marks lose nothing.
        seconds=duration[item] * rng.integers(1, 5, len(rows)) / 4,
    )


def _reports(play, form):
    """The seconds into the play at which a row is logged, and its value."""
    if form.startswith("summary"):
        return [(play.seconds if form.endswith("end") else 0, play.seconds)]
    if form == "marks":
        return [
            (play.duration * pct / 100, pct) for pct in range(25, 101, 25) if pct <= 100 * play.seconds / play.duration
        ]
    times = [*range(BEAT, int(np.ceil(play.seconds)), BEAT), play.seconds]
    return list(zip(times, times if form == "cumulative" else np.diff([0, *times]), strict=True))


def logged(shown, form):
    """The log. Each row of an item has its duration."""
    ids = ["user_id", "item_id", "duration"]
    plays = shown[shown.played]
    value = "watch_pct" if form == "marks" else "watch_time"
    watches = pd.DataFrame(
        [
            (play.user_id, play.item_id, play.duration, play.began + pd.Timedelta(seconds=at), amount)
            for play in plays.itertuples()
            for at, amount in _reports(play, form)
        ],
        columns=[*ids, "timestamp", value],
    )
    users = shown.drop_duplicates("user_id")
    parts = {
        "assignment": users[["user_id", "variant"]].assign(timestamp=users.entered),
        "impression": shown[[*ids, "category"]].assign(timestamp=shown.shown_at, position=shown.place + 1),
        "click": plays[plays.clicked][ids].assign(timestamp=plays[plays.clicked].began),
        "watch": watches,
    }
    return pd.concat([rows.assign(event=event) for event, rows in parts.items()], ignore_index=True)


def since_entry(shown, variant="test"):
    return shown[(shown.shown_at >= shown.entered) & (shown.variant == variant)]


def true_metrics(shown, variant="test"):
    own = since_entry(shown, variant)
    plays, users = own[own.played], own.user_id.nunique()
    share = plays.seconds / plays.duration
    everyone = shown[(shown.shown_at >= shown.entered) & shown.played]
    usual = plays.duration.map(everyone.groupby("duration").seconds.mean())
    return {
        "watch_time_per_user": plays.seconds.sum() / users,
        "long_plays_per_user": (share >= 0.5).sum() / users,
        "completion_rate": (share >= 0.95).mean(),
        "relative_watch_time": plays.seconds.sum() / usual.sum(),
        "watch_pct": 100 * share.mean(),
        "long_ctr": (plays.clicked & (share >= 0.5)).sum() / len(own),
        "take_rate": len(plays) / len(own),
    }


def write_awkward_feed(folder):
    """Cumulative heartbeats with blanks, seeks and replays, and a catalogue with durations, creators and dates."""
    rows = simulate_video(Scenario(users=60, days=6, pre_days=2), shorter=True)
    rows["watch_time_s"] = rows.watch_time_s.mask(rows.index % 23 == 0) + 200 * (rows.index % 97 == 0)
    rows.astype({"timestamp": "datetime64[us]"}).to_parquet(folder / "events.parquet", index=False)
    catalogue(1).table.to_csv(folder / "items.csv", index=False)
    median = {"type": "quantile", "quantile": 0.5, "value": "seconds", "per": "viewing"}
    own = {"type": "sum", "value": "seconds", "where": "creator_id = 'c0' AND clicked", "per": "viewing"}
    return {"input": {"watch_time": "cumulative"}, "metrics": {"median": median, "own": own}}
