"""A simulated quarter of Monday meetings: ten experiments, missed weeks, late rows and recorded decisions."""

import re

import pandas as pd
import pytest

import abkit
from tests.history.team import OUT, day, read, totals, weekly

TABLES = {
    "first_win": totals("first_win", 0, 13, conversions=130),
    "late_end": totals("late_end", 0, 41, conversions=101),
    "skipped_win": totals("skipped_win", 14, 20, conversions=130),
    "reversed": totals("reversed", 14, 34, conversions=112),
    "crashing": totals("crashing", 28, 41, conversions=120, crashes=90),
    "skewed": totals("skewed", 35, 48, users=830, conversions=83),
    "three_arms": pd.concat([totals("three_arms", 42, 69, "bad", conversions=70), totals("three_arms", 42, 69)]),
    "forgotten": totals("forgotten", 49, 55),
    "hopeless": totals("hopeless", 0, 90).assign(users=100_000, conversions=10_000, crashes=5000),
    "checkout": totals("checkout", 63, 76, conversions=130),
}
ENDS = {"first_win": 13, "late_end": 90, "skipped_win": 20, "reversed": 34, "crashing": 55, "skewed": 62}
ENDS |= {"three_arms": 69, "forgotten": 90, "checkout": 76}
# By the day of a meeting: what needs a decision, what is broken, and what is running. Days 21, 28 and 77 are missed.
MEETINGS = {
    7: ("first_win", "", "hopeless late_end"),
    14: ("hopeless", "", "late_end"),
    35: ("crashing reversed skipped_win", "", "late_end"),
    42: ("late_end skipped_win", "skewed", ""),
    49: ("late_end three_arms", "skewed", ""),
    56: ("reversed", "", "forgotten three_arms"),
    63: ("", "forgotten", "three_arms"),
    70: ("checkout three_arms", "forgotten", ""),
    84: ("checkout", "", ""),
    91: ("", "", ""),
}
DECISIONS = {
    7: ["first_win shipped"],
    14: ["hopeless stopped"],
    35: ["crashing stopped", "reversed shipped"],
    42: ["skipped_win shipped"],
    49: ["late_end stopped", "skewed rerun", "three_arms stopped bad"],
    56: ["reversed stopped"],
    70: ["three_arms stopped", "forgotten stopped"],
    84: ["checkout shipped"],
}


def meeting(today):
    tables, ends = dict(TABLES), dict(ENDS)
    if today >= 42:
        ends["late_end"] = 20
    if today >= 49:
        tables["refund"] = totals("first_win", 13, 13, conversions=129)
    if today >= 56:
        tables["recount"] = totals("reversed", 14, 34, conversions=100)
    if today >= 70:
        del tables["skipped_win"]
    sections = {name: {"owner": f"Team {len(name) % 3}", "hypothesis": f"{name} sells more"} for name in TABLES}
    for name, last in ends.items():
        sections[name]["end"] = day(last)
    return weekly(today, tables.values(), **sections)


@pytest.mark.slow
def test_every_monday_has_the_right_lists():
    for today, expected in MEETINGS.items():
        groups = meeting(today).groups
        assert tuple(" ".join(groups[group]) for group in ("to_decide", "broken", "running")) == expected, today
        assert groups["planned"] == sorted(name for name, rows in TABLES.items() if rows.date.min() >= day(today))
        digest = read("digest.md")
        assert sorted(re.findall(r"^- (\w+) \(Team", digest, re.M)) == sorted(TABLES) and len(digest) < 2000
        for name, outcome, *variant in map(str.split, DECISIONS.get(today, ())):
            abkit.decide(OUT, name, outcome, variant="".join(variant), reason="As the report says", date=day(today))

    record = pd.read_csv(OUT / "record.csv").set_index(["experiment", "variant"])
    shipped = record[record.decision == "shipped"]
    assert [name for name, _ in shipped.index] == ["checkout", "first_win", "skipped_win"]
    assert record.loc["reversed", "new"].all_decisions.count("decided on") == 2
    assert [name for name, _ in record.dropna(subset="changed_after_results").index] == ["late_end"]

    conversion, crashes = abkit.meta(OUT).metrics
    assert (conversion.shipped, conversion.assumed, crashes.shipped) == (3, 0, 3)
    assert conversion.shipped_lift == pytest.approx(shipped.lift.sum()) == pytest.approx(0.9, abs=0.001)
    assert "The variants that were shipped (3) add up to +89.9%" in read("meta.html")
