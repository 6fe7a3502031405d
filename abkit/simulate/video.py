"""A simulated video feed: durations, cumulative heartbeats, autoplay and creators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abkit.simulate.events import DAY, EXPERIMENT, SLATE, START, VISITS_PER_DAY, Scenario

Array = NDArray[Any]
BEAT, CREATORS, VIDEOS = 15, 120, 1500
# The chance that a feed plays its top video with no click.
AUTOPLAY = 0.2
# The ranker that serves shorter videos weighs each by its duration to this power.
SHORTER = -0.5


@dataclass(frozen=True)
class Catalogue:
    duration: Array
    creator: Array
    popularity: Array
    published: Array

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "item_id": [f"v{number}" for number in range(VIDEOS)],
                "duration_s": self.duration,
                "creator_id": [f"c{number}" for number in self.creator],
                "published_at": self.published,
            }
        )


def catalogue(seed: int) -> Catalogue:
    """Creators with low numbers have more videos, and more popular ones. The last tenth began this month."""
    rng = np.random.default_rng([seed, 2])
    creator = (CREATORS * rng.random(VIDEOS) ** 2).astype(int)
    oldest = np.where(creator >= 0.9 * CREATORS, 25, 700)
    published = START.astype("datetime64[D]") - rng.integers(8, oldest).astype("timedelta64[D]")
    duration = rng.lognormal(4.5, 0.9, VIDEOS).clip(8, 1200).round()
    return Catalogue(duration, creator, rng.lognormal(0, 0.7, VIDEOS) / np.sqrt(1 + creator), published)


def truth(scenario: Scenario, shorter: bool) -> str:
    if shorter:
        return (
            "The treatment only serves shorter videos. Long CTR, the share watched and the completion rate rise, watch"
            " time falls, and no video is watched any further than it was."
        )
    return (
        f"The true lift of CTR, Long CTR, long plays and watch time per user is {scenario.lift:+.1%}. That of the"
        " share watched, the completion rate and the creators' metrics is zero."
    )


def simulate_video(scenario: Scenario, shorter: bool, first_user: int = 0, users: int | None = None) -> pd.DataFrame:
    """The log of `users` consecutive users, in time order."""
    n = scenario.users if users is None else users
    rng, videos = np.random.default_rng([scenario.seed, first_user, 2]), catalogue(scenario.seed)
    variant = rng.integers(scenario.variants, size=n)
    entered = rng.integers(max(1, scenario.days * DAY * 2 // 3), size=n)
    shown = _feeds(rng, scenario, n)
    user = shown["user"].to_numpy()
    is_treated = (variant[user] > 0) & (shown["second"].to_numpy() >= entered[user])
    shown["boost"] = 1 + (0 if shorter else scenario.lift) * is_treated
    usual, short = (
        rng.choice(VIDEOS, len(shown), p=weights / weights.sum())
        for weights in (videos.popularity, videos.popularity * videos.duration**SHORTER)
    )
    shown = shown.assign(item=np.where(shorter & is_treated, short, usual)).drop_duplicates(["user", "second", "item"])
    assignments = pd.DataFrame({"event": "assignment", "user": np.arange(n), "second": entered})
    log = pd.concat([assignments, shown.assign(event="impression"), *_responses(rng, shown, videos, n)])
    log = log[log["second"] < scenario.days * DAY].sort_values("second", kind="stable")
    user, second = log["user"].to_numpy(), log["second"].to_numpy()
    codes = np.where(second >= entered[user], variant[user], -1)
    return pd.DataFrame(
        {
            "timestamp": START + second.astype("timedelta64[s]"),
            "user_id": pd.Categorical.from_codes(user, [f"u{first_user + number}" for number in range(n)]),
            "event": pd.Categorical(log["event"]),
            "experiment": pd.Categorical.from_codes(codes.clip(max=0), [EXPERIMENT]),
            "variant": pd.Categorical.from_codes(codes, scenario.variant_names),
            "item_id": pd.Categorical.from_codes(log["item"].fillna(-1).to_numpy(int), videos.table["item_id"]),
            "position": log["position"].astype("Int32").array,
            "watch_time_s": log["so_far"].to_numpy(),
        }
    )


def _feeds(rng: np.random.Generator, scenario: Scenario, users: int) -> pd.DataFrame:
    """One row per place in a feed. Visits do not depend on the variant."""
    visits = rng.poisson(2 * VISITS_PER_DAY * rng.lognormal(-0.3, 0.75, users) * (scenario.pre_days + scenario.days))
    visitor = np.repeat(np.arange(users), visits)
    time = rng.integers(-scenario.pre_days * DAY, scenario.days * DAY, len(visitor))
    user, second = np.repeat(visitor, SLATE), np.repeat(time, SLATE)
    return pd.DataFrame({"user": user, "second": second, "position": np.arange(len(user)) % SLATE + 1})


def _responses(rng: np.random.Generator, shown: pd.DataFrame, videos: Catalogue, users: int) -> list[pd.DataFrame]:
    """Clicks and heartbeats. People give a longer video more time, but a smaller share of it."""
    appetite, patience = 0.08 + 0.2 * rng.beta(2, 3, users), rng.lognormal(0, 0.3, users)
    position, luck = shown["position"].to_numpy(), rng.random(len(shown)) / shown["boost"].to_numpy().clip(1e-9)
    chance = appetite[shown["user"]] * position**-0.5
    is_clicked, is_played = luck < chance, luck < chance + AUTOPLAY * (position == 1)
    plays = shown[is_played].assign(second=lambda rows: rows["second"] + 60 * rows["position"] - 55)
    is_chosen = is_clicked[is_played]
    duration = videos.duration[plays["item"]]
    wanted = np.where(is_chosen, 7, 3.5) * np.sqrt(duration) * patience[plays["user"]] * rng.gamma(2, 0.5, len(plays))
    watched = np.ceil(np.minimum(wanted, duration))
    beats = np.ceil(watched / BEAT).astype(int)
    play = np.repeat(np.arange(len(plays)), beats)
    nth = np.arange(len(play)) - np.repeat(beats.cumsum() - beats, beats) + 1
    so_far = np.minimum(BEAT * nth, watched[play])
    heartbeats = plays.iloc[play][["user", "item", "second"]].assign(event="watch", so_far=so_far)
    heartbeats["second"] += so_far.astype(int)
    return [plays[is_chosen][["user", "item", "second"]].assign(event="click"), heartbeats]
