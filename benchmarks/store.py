"""A simulated store with two surfaces and a checkout. People keep returning, and enter on their first visit."""

import numpy as np
import pandas as pd

from benchmarks.shop import DAY, START

CTR = {"home": 0.12, "search": 0.3}
TO_CART, TO_ORDER, ORGANIC, VALUE = 0.5, 0.4, 0.15, 20.0
FUNNEL = {
    "type": "funnel",
    "steps": ["event = 'click'", "event = 'add_to_cart'", "event = 'purchase'"],
    "per": "session",
}


def store(seed, people=3000, days=14, visits=0.25, treated_share=0.5, search=0.4, ctr=None, cart=1.0, organic=1.0):
    """In the treatment, `search` is that surface's share (0.4 in the control), and `cart` and `organic` are factors.

    `ctr` gives a factor from a frame with each impression's `surface`, `country`, `day`, and `age` since entry.
    The log's `attrs` have the expected orders of a year with everyone in the control.
    """
    rng = np.random.default_rng(seed)
    rate, appetite = visits * rng.lognormal(-0.32, 0.8, people), rng.gamma(6, 1 / 6, people).clip(max=2)
    treated, country = rng.random(people) < treated_share, rng.choice(["de", "fr", "us"], people, p=[0.2, 0.3, 0.5])
    user = np.repeat(np.arange(people), rng.poisson(rate * days))
    came = pd.DataFrame({"n": user, "second": rng.integers(days * DAY - 600, size=len(user))})
    entered = came.groupby("n").second.min()

    def some(rows, chance, event, delay):
        kept = rows[rng.random(len(rows)) < chance]
        return kept.filter(["n", "item_id"]).assign(event=event, second=kept.second + delay)

    def factor(rows, value):
        return np.where(treated[rows.n], value, 1)

    shown = came.loc[came.index.repeat(4)].reset_index(drop=True).assign(event="impression")
    shown["position"] = np.tile([1, 2, 3, 4], len(came))
    shown["item_id"] = "i" + (shown.position * 50 + rng.integers(50, size=len(shown))).astype(str)
    searched = rng.random(len(came)) < np.where(treated[came.n], search, 0.4)
    shown["surface"] = np.where(searched.repeat(4), "search", "home")
    age = (shown.second - shown.n.map(entered)) / DAY
    lift = ctr(shown.assign(country=country[shown.n], day=shown.second / DAY, age=age)) if ctr else 1
    clicks = some(shown, shown.surface.map(CTR) * appetite[shown.n] * factor(shown, lift), "click", 5)
    carts = some(clicks, TO_CART * factor(clicks, cart), "add_to_cart", 60)
    elsewhere = some(came, ORGANIC * factor(came, organic), "purchase", 2).assign(item_id="unlisted")
    orders = pd.concat([some(carts, TO_ORDER, "purchase", 60), elsewhere], ignore_index=True)
    orders["revenue"] = (VALUE * rng.lognormal(-0.32, 0.8, len(orders))).round(2)
    assigned = entered.reset_index().assign(event="assignment")
    assigned = assigned.assign(variant=np.where(treated[assigned.n], "test", "control"), country=country[assigned.n])
    log = pd.concat([assigned, shown, clicks, carts, orders], ignore_index=True)
    log["timestamp"], log["user_id"] = (
        START + pd.to_timedelta(log.pop("second"), unit="s"),
        "u" + log.pop("n").astype(str),
    )
    clicked = 4 * (0.6 * CTR["home"] + 0.4 * CTR["search"]) * 365 * rate @ appetite
    log.attrs = {"clicks": clicked, "attributed": clicked * TO_CART * TO_ORDER, "organic": ORGANIC * 365 * rate.sum()}
    return log
