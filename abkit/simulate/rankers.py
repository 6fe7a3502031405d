"""A simulated test of two rankers, whose users have tastes of their own and look less at lower positions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from abkit.model.moments import Vector
from abkit.simulate.events import DAY, START

MODELS = {"control": "prod", "treatment": "two_tower"}
# The spreads of the log odds of a click: between users, between items, and of one user's taste for one item.
APPETITE, QUALITY, TASTE = 0.6, 0.6, 0.7
SPREAD = APPETITE**2 + QUALITY**2 + TASTE**2


@dataclass(frozen=True)
class Feed:
    """Each ranker sees an item's appeal through its `noise`, and attention falls as a position to the power `decay`.

    The control retrieves `pool` items for a request, and the best `length` of them are what both rankers order. The
    share `shuffled` of requests is in a random order. A user leaves after a click with the chance `stops`.
    """

    users: int = 4000
    days: int = 21
    requests: float = 5
    items: int = 400
    length: int = 6
    pool: int = 6
    noise: tuple[float, float] = (1.5, 0.5)
    decay: float = 0.8
    treated: float = 0.5
    shuffled: float = 0.0
    stops: float = 0.0
    # How far each ranker misjudges an item for everyone, which lets two rankers tell attention.
    slant: float = 0.0
    # The share of its attention that the list's lower half keeps, where users must scroll to it.
    fold: float = 1.0
    # Whether the treatment takes its own best items from the pool, which no replay can judge.
    chooses: bool = False
    seed: int = 1

    @property
    def attention(self) -> Vector:
        positions = np.arange(1, self.length + 1, dtype=float)
        return np.asarray(positions**-self.decay * np.where(positions > self.length / 2, self.fold, 1))


@dataclass(frozen=True)
class Served:
    """The `log`; the treatment's scores for the control's requests; and the lift in CTR that its order would bring."""

    log: pd.DataFrame
    candidate: pd.DataFrame
    lift: float


def simulate_feed(feed: Feed, first_user: int = 0) -> Served:
    rng, of_items = np.random.default_rng([feed.seed, first_user, 2]), np.random.default_rng([feed.seed, 3])
    quality, price = of_items.normal(0, QUALITY, feed.items), of_items.lognormal(2.8, 0.6, feed.items).round(2)
    visits = 1 + rng.poisson((feed.requests - 1) * rng.lognormal(-0.18, 0.6, feed.users))
    user = np.repeat(np.arange(feed.users), visits)
    steps = rng.integers(1, feed.items // feed.pool + 1, (len(user), feed.pool))
    item = (rng.integers(feed.items, size=(len(user), 1)) + steps.cumsum(axis=1)) % feed.items
    odds = -1.8 + rng.normal(0, APPETITE, feed.users)[user, None] + quality[item] + rng.normal(0, TASTE, item.shape)
    scores = []
    for noise in feed.noise:
        seen = odds + rng.normal(0, noise, item.shape) + of_items.normal(0, feed.slant, feed.items)[item]
        scores.append(expit(-2.4 + (seen + 1.8) * SPREAD / (SPREAD + noise**2)))

    picks = [np.argsort(-one, axis=1)[:, : feed.length] for one in (scores[0], scores[feed.chooses])]
    expected = [_earned(feed, expit(odds), one, pick) for one, pick in zip(scores, picks, strict=True)]
    is_treated = (rng.random(feed.users) < feed.treated)[user, None]
    best = np.where(is_treated, picks[1], picks[0])
    item, appeal, old, new = (np.take_along_axis(table, best, axis=1) for table in (item, expit(odds), *scores))
    is_random = rng.random((len(user), 1)) < feed.shuffled
    own = np.where(is_treated, new, old)
    order = np.argsort(np.where(is_random, rng.random(item.shape), -own), axis=1)
    item, appeal, own, new = (np.take_along_axis(table, order, axis=1) for table in (item, appeal, own, new))

    would_click = rng.random(item.shape) < appeal * feed.attention
    leaves = would_click & (rng.random(item.shape) < feed.stops)
    clicked = would_click & (leaves.cumsum(axis=1) - leaves == 0)
    request = np.arange(len(user))[:, None]
    columns = {
        "second": rng.integers(feed.days * DAY - 3600, size=request.shape),
        "user": user[:, None] + first_user,
        "request": request,
        "treated": is_treated,
        "is_random": is_random,
        "item": item,
        "position": np.arange(1, feed.length + 1),
        "score": own.round(6),
        "new": new.round(6),
    }
    shown = pd.DataFrame({name: np.broadcast_to(values, item.shape).ravel() for name, values in columns.items()})
    log = _as_log(rng, feed, shown, shown[clicked.ravel()], price, first_user)
    of_control = log[(log["event"] == "impression") & (log["variant"] == "control")]
    candidate = of_control[["request_id", "item_id"]].assign(score=shown["new"][~shown["treated"]].to_numpy())
    return Served(log.sort_values("timestamp", kind="stable"), candidate, expected[1] / expected[0] - 1)


def _earned(feed: Feed, appeal: Vector, scores: Vector, picked: NDArray[np.intp]) -> float:
    """The clicks to expect on the `picked` items of each request, in the order of their `scores`."""
    appeal, scores = (np.take_along_axis(table, picked, axis=1) for table in (appeal, scores))
    chances = np.take_along_axis(appeal, np.argsort(-scores, axis=1), axis=1) * feed.attention
    stays = np.cumprod(1 - feed.stops * chances, axis=1)
    return float((chances * np.column_stack([np.ones(len(appeal)), stays[:, :-1]])).sum())


def _as_log(
    rng: np.random.Generator, feed: Feed, shown: pd.DataFrame, clicks: pd.DataFrame, price: Vector, first_user: int
) -> pd.DataFrame:
    clicks = clicks[["second", "user", "request", "treated", "item"]]
    shares = rng.beta(0.9, 1.1, len(clicks))
    watches = clicks.assign(watch_pct=(100 * shares).round(), watch_seconds=(120 * shares).round(1))
    orders = clicks[rng.random(len(clicks)) < 0.1]
    parts = {
        "impression": shown,
        "click": clicks.assign(second=clicks["second"] + 5),
        "watch": watches.assign(second=watches["second"] + 130),
        "purchase": orders.assign(second=orders["second"] + 600, revenue=price[orders["item"]]),
    }
    rows = pd.concat([part.assign(event=number) for number, part in enumerate(parts.values())], ignore_index=True)

    def named(codes: pd.Series, prefix: str) -> pd.Categorical:
        numbers, places = np.unique(codes, return_inverse=True)
        return pd.Categorical.from_codes(places, [f"{prefix}{number}" for number in numbers])

    arm = rows["treated"].to_numpy(int)
    log = pd.DataFrame(
        {
            "timestamp": START + rows["second"].to_numpy().astype("timedelta64[s]"),
            "user_id": named(rows["user"], "u"),
            "event": pd.Categorical.from_codes(rows["event"], [*parts]),
            "variant": pd.Categorical.from_codes(arm, [*MODELS]),
            "model_version": pd.Categorical.from_codes(arm, [*MODELS.values()]),
            "request_id": named(rows["request"], f"r{first_user}-"),
            "item_id": named(rows["item"], "i"),
            "position": rows["position"].astype("Int32"),
            **{name: rows[name] for name in ("score", "watch_pct", "watch_seconds", "revenue")},
        }
    )
    return log.assign(is_random=rows["is_random"].astype("boolean")) if feed.shuffled else log
