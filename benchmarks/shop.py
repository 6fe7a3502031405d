"""A simulated shop whose users keep returning, so that their values change from day to day."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2026-01-05")
DAY = 86_400


def day(number):
    return (START + pd.Timedelta(days=number)).date().isoformat()


def shop(
    seed,
    users=2000,
    days=14,
    entry_days=7,
    pre_days=0,
    ctr=0.0,
    buy=0.1,
    sales=0.0,
    variants=("control", "test"),
    visit_spread=0.6,
    order_spread=0.6,
):
    """`buy` is the share of the control's users who buy. `ctr` and `sales` are the true lifts of the other variants.

    Either may be a function of the user's number and the day. Users are numbered from 0, and the columns `n` and
    `treated` are for the caller, who drops them. The spreads are those of the logarithms of visit rates and orders.
    """
    rng = np.random.default_rng(seed)
    variant, entered = rng.integers(len(variants), size=users), rng.integers(entry_days * DAY, size=users)
    activity, appetite = rng.lognormal(-1.2, visit_spread, users), rng.beta(3, 17, users)
    visitor = np.repeat(np.arange(users), rng.poisson(activity * (pre_days + days)))
    second = np.r_[entered, rng.integers(-pre_days * DAY, days * DAY - 60, len(visitor))]
    visitor = np.r_[np.arange(users), visitor]
    kept = (second >= entered[visitor]) | (pre_days > 0)
    visitor, second = visitor[kept], second[kept]

    def lift(size, user, at):
        return 1 + (variant[user] > 0) * (at >= entered[user]) * (size(user, at / DAY) if callable(size) else size)

    def rows(event, user, at, **columns):
        return pd.DataFrame({"n": user, "second": at, "event": event, **columns})

    user, at = np.repeat(visitor, 3), np.repeat(second, 3)
    shown = rows(
        "impression", user, at, item_id=np.tile([0, 100, 200], len(visitor)) + rng.integers(100, size=len(user))
    )
    clicked = shown[rng.random(len(user)) < appetite[user] * lift(ctr, user, at)]
    when = rng.integers(entered, np.maximum(entered + 1, days * DAY - 60))
    buyers = np.flatnonzero(rng.random(users) < buy * lift(sales, np.arange(users), when))
    orders = {"revenue": rng.lognormal(3, order_spread, len(buyers)).round(2), "order_id": [f"o{n}" for n in buyers]}
    log = pd.concat(
        [
            rows("assignment", np.arange(users), entered, variant=np.array(variants)[variant]),
            shown,
            clicked.assign(event="click", second=clicked.second + 5),
            rows("purchase", buyers, when[buyers], **orders),
        ],
        ignore_index=True,
    )
    log["timestamp"] = START + pd.to_timedelta(log.pop("second"), unit="s")
    return log.assign(user_id="u" + log.n.astype(str), treated=variant[log.n] > 0)


def customers(seed, users=4000, **columns):
    """A row for each user. Each column is a function of the generator and of whether users are treated."""
    rng = np.random.default_rng(seed)
    treated = rng.random(users) < 0.5
    made = {name: column(rng, treated) for name, column in columns.items()}
    return pd.DataFrame({"user_id": range(users), "variant": np.where(treated, "test", "control"), **made})


def share(control, treatment):
    return lambda rng, treated: (rng.random(len(treated)) < np.where(treated, treatment, control)).astype(int)


def amount(control, treatment):
    return lambda rng, treated: (rng.lognormal(0, 0.5, len(treated)) * np.where(treated, treatment, control)).round(2)
