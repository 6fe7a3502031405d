"""Simulated event logs with a known true effect."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

START = np.datetime64("2026-01-05T00:00:00", "s")
DAY = 86_400
SLATE = 5
# The first position's share of the clicks in the control.
TOP_SHARE = 1 / sum(position**-0.5 for position in range(1, SLATE + 1))
EXPERIMENT = "ranker_v2"
EVENTS = ["assignment", "impression", "click", "watch", "purchase", "refund"]
VISITS_PER_DAY = 0.3

ByUserAndSecond = Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True)
class Scenario:
    """`lift` multiplies the chance of a click on an impression, so it is the true lift of CTR, Long CTR, take rate
    and attributed revenue. Visits do not depend on the variant, so the true lift of retention is zero.

    With `top_only`, the whole of that lift comes from the first position of each list.
    """

    users: int = 4000
    days: int = 21
    pre_days: int = 7
    lift: float = 0.12
    variants: int = 2
    items: int = 400
    seed: int = 1
    top_only: bool = False

    @property
    def variant_names(self) -> list[str]:
        return ["control", "treatment", *(f"treatment_{n}" for n in range(2, self.variants))]


def popular_items(rng: np.random.Generator, items: int, lists: int, length: int) -> NDArray[Any]:
    """Lists of distinct items that favour low ids, so that a user meets the same item again."""
    first = (items * rng.random((lists, 1)) ** 3).astype(int)
    steps = rng.integers(1, max(2, min(8, items // length)), (lists, length))
    return np.asarray((first + steps.cumsum(axis=1)) % items)


def simulate_events(scenario: Scenario, first_user: int = 0, users: int | None = None) -> pd.DataFrame:
    """The log of `users` consecutive users, in time order."""
    n = scenario.users if users is None else users
    rng = np.random.default_rng([scenario.seed, first_user])
    variant = rng.integers(scenario.variants, size=n)
    entered = rng.integers(max(1, scenario.days * DAY * 2 // 3), size=n)
    log = behaviour(rng, scenario, entered, lambda u, s: 1 + scenario.lift * ((variant[u] > 0) & (s >= entered[u])))
    user = log["user"].to_numpy()
    in_experiment = log["second"].to_numpy() >= entered[user]
    experiment = _labels(np.where(in_experiment, 0, -1), [EXPERIMENT])
    variants = _labels(np.where(in_experiment, variant[user], -1), scenario.variant_names)
    return as_table(rng, scenario, log, range(first_user, first_user + n), experiment, variants)


def _labels(codes: NDArray[Any], names: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, names)


def as_table(
    rng: np.random.Generator, scenario: Scenario, log: pd.DataFrame, ids: range, experiment: Any, variant: Any
) -> pd.DataFrame:
    user, second = log["user"].to_numpy(), log["second"].to_numpy()
    orders = log["order"].astype("Int64")
    return pd.DataFrame(
        {
            "timestamp": START + second.astype("timedelta64[s]"),
            "user_id": _labels(user, [f"u{number}" for number in ids]),
            "event": _labels(log["event"].to_numpy(), EVENTS),
            "experiment": experiment,
            "variant": variant,
            "item_id": _labels(log["item"].fillna(-1).to_numpy(int), [f"i{i}" for i in range(2 * scenario.items)]),
            "position": log["position"].astype("Int32").array,
            "watch_pct": log["watch_pct"].to_numpy(),
            "revenue": log["revenue"].to_numpy(),
            "order_id": (f"o{ids[0]}-" + orders.astype("string")).array,
            "platform": _labels(rng.choice(3, len(ids), p=[0.4, 0.35, 0.25])[user], ["android", "ios", "web"]),
        }
    )


def behaviour(rng: np.random.Generator, scenario: Scenario, entered: NDArray[Any], effect: ByUserAndSecond) -> Any:
    """Rows in time order. `effect` multiplies the chance of a click."""
    n = len(entered)
    activity = VISITS_PER_DAY * rng.lognormal(-0.4, 0.9, n)
    appetite = 0.02 + 0.45 * rng.beta(1.5, 4.5, n)
    price = np.random.default_rng(scenario.seed).lognormal(2.8, 0.6, 2 * scenario.items).round(2)

    def rows(event: str, user: Any, second: Any, **columns: Any) -> pd.DataFrame:
        return pd.DataFrame({"event": EVENTS.index(event), "user": user, "second": second, **columns})

    def some(frame: pd.DataFrame, chance: Any, event: str, delay: int) -> pd.DataFrame:
        kept = frame[rng.random(len(frame)) < chance]
        return rows(event, kept["user"], kept["second"] + rng.integers(1, delay, len(kept)), item=kept["item"])

    def visits(rate: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        user = np.repeat(np.arange(n), rng.poisson(rate * (scenario.pre_days + scenario.days)))
        return user, rng.integers(-scenario.pre_days * DAY, scenario.days * DAY, len(user))

    user, second = visits(activity)
    user, second = np.repeat(np.r_[np.arange(n), user], SLATE), np.repeat(np.r_[entered, second], SLATE)
    position = np.tile(np.arange(1, SLATE + 1), len(user) // SLATE)
    item = popular_items(rng, scenario.items, len(user) // SLATE, SLATE).ravel()
    shown = rows("impression", user, second, item=item, position=position)
    factor = effect(user, second)
    if scenario.top_only:
        factor = 1 + (factor - 1) * (position == 1) / TOP_SHARE
    clicks = some(shown, appetite[user] * position**-0.5 * factor, "click", 40)

    # Organic clicks are on items that are never recommended, which keeps the true lift exact.
    user, second = visits(activity / 15)
    organic = rows("click", user, second, item=scenario.items + rng.integers(scenario.items, size=len(user)))
    opened = pd.concat([clicks, organic], ignore_index=True)
    watches = some(opened, 0.8, "watch", 600)
    watches["watch_pct"] = (100 * rng.beta(0.9, 1.1, len(watches))).round(0)
    purchases = some(opened, 0.08, "purchase", 3 * 3600)
    purchases["revenue"], purchases["order"] = price[purchases["item"]], np.arange(len(purchases))
    refunds = some(purchases, 0.04, "refund", 3 * DAY).join(purchases[["revenue", "order"]])
    parts = [rows("assignment", np.arange(n), entered), shown, opened, some(clicks, 0.05, "click", 3)]
    log = pd.concat([*parts, watches, purchases, refunds], ignore_index=True)
    return log[log["second"] < scenario.days * DAY].sort_values("second", kind="stable")
