"""A team's daily totals with no noise, so that each verdict is known."""

from datetime import date, timedelta
from pathlib import Path

import pandas as pd

import abkit

OUT = Path("history")


def day(number):
    """Day 0 is a Monday."""
    return (date(2026, 1, 5) + timedelta(days=number)).isoformat()


def totals(name, first, last, variant="new", users=1000, conversions=100, crashes=50):
    """Of a control with 1,000 users, 100 conversions and 50 crashes a day, and of one variant."""
    arms = {"control": (1000, 100, 50), variant: (users, conversions, crashes)}
    rows = [(name, day(number), arm, *sums) for number in range(first, last + 1) for arm, sums in arms.items()]
    return pd.DataFrame(rows, columns=["experiment", "date", "variant", "users", "conversions", "crashes"])


def weekly(today, tables, notify=(), **sections):
    """The run of a day, on the rows that have arrived by then."""
    rows = pd.concat(tables).drop_duplicates(["experiment", "date", "variant"], keep="last")
    text = rows[rows.date < day(today)].to_csv(index=False)
    if not Path("totals.csv").exists() or Path("totals.csv").read_text() != text:
        Path("totals.csv").write_text(text)
    return abkit.weekly("totals.csv", OUT, until=day(today), config={"experiments": sections}, notify=notify)


def read(name):
    return (OUT / name).read_text().partition("<script>")[0]
