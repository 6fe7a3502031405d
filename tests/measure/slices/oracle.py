"""Slices worked out in pandas."""

import tomllib

import numpy as np
import pandas as pd

from abkit.simulate.designs import settings_text, simulate_design
from abkit.simulate.events import Scenario
from tests.support import START, credited


def designed(design, users=1200, days=12):
    """A simulated log and its settings."""
    rows, script = simulate_design(design, Scenario(users=users, days=days, seed=4))
    return rows.astype({"user_id": str, "item_id": object, "platform": str}), tomllib.loads(settings_text(script))


def participants(rows, design):
    """A row for each user: their variant, entry, unit and stratum."""
    assigned = rows[rows.event == "assignment"].set_index("user_id")
    users = assigned[["variant", "platform"]].assign(entered=assigned.timestamp, unit=assigned.index, stratum=0)
    if design == "trigger":
        users = users.assign(entered=rows[rows.event == "widget_view"].groupby("user_id").timestamp.min()).dropna()
    if design == "ramp":
        users["stratum"] = (users.entered >= START + pd.Timedelta(days=6)).astype(int)
    if design == "clusters":
        users["unit"] = assigned.store_id
    return users


def impressions(rows, users):
    """Those since entry, with what each earned and its user's `age` in days."""
    since = rows[rows.timestamp >= rows.user_id.map(users.entered)]
    shown = credited(since)
    return shown.assign(age=(shown.timestamp - shown.user_id.map(users.entered)).dt.days)


def ctr(users, shown):
    """The control's and the treatment's CTR, and the delta method's error of their difference.

    Strata are weighed by the harmonic mean of the two variants' units.
    """
    sums = shown.groupby("user_id").clicked.agg(x="sum", y="size").reindex(users.index, fill_value=0)
    units = users.join(sums).groupby(["variant", "stratum", "unit"])[["x", "y"]].sum()
    sizes = units.groupby(["variant", "stratum"]).size().unstack("variant")
    weights = 1 / (1 / sizes).sum(axis=1)
    weights /= weights.sum()
    values, variance = [], 0.0
    for variant in ("control", "treatment"):
        strata = units.loc[variant].groupby("stratum")
        x, y = strata.mean().mul(weights, axis=0).sum()
        residuals = ((units.loc[variant].x - x / y * units.loc[variant].y) / y).groupby("stratum")
        variance += (weights**2 * residuals.var() / residuals.size()).sum()
        values.append(x / y)
    return *values, np.sqrt(variance)
