"""Which lifts `abkit meta` adds up."""

from pathlib import Path

import pandas as pd
import pytest

import abkit
from tests.history.team import OUT, day, totals, weekly
from tests.support import case, cli, cli_json

HEADER = "Experiment,CTR lift,CTR SE"


def meta(text):
    Path("sheet.csv").write_text(text)
    return abkit.meta("sheet.csv")


def shipped(findings):
    return {effect.experiment: effect.assumed for effect in findings.effects if effect.shipped}


def test_winners_on_the_primary_metric_give_every_metrics_sum():
    folder = case("history/no_shipped_column")
    ctr, revenue = cli_json("meta", folder)["metrics"]
    assert (ctr["shipped"], revenue["shipped"], revenue["shipped_lift"]) == (7, 7, pytest.approx(-0.199))
    said = cli("meta", folder).stdout
    assert "that would have shipped (7)" in said and "about 7 of 7" in said and "that were shipped" not in said


def test_decision_outranks_a_sheet_which_outranks_a_verdict_and_a_running_test_is_never_assumed():
    tables = [totals(name, 0, 6, conversions=130) for name in ("a", "b", "running")]
    weekly(7, tables, a={"end": day(6)}, b={"end": day(6)})
    assert shipped(abkit.meta(OUT)) == {"a": True, "b": True}
    Path(OUT, "sheet.csv").write_text("Experiment,Conversion lift,p,Shipped\nA,30%,0.01,no\nold,1%,0.5,yes")
    assert shipped(abkit.meta(OUT)) == {"b": True, "old": False}
    abkit.decide(OUT, "a", "shipped", reason="x")
    found = abkit.meta(OUT)
    assert shipped(found) == {"a": False, "old": False} and "until abkit decide records them: b." in found.notes[-1]


def test_decisions_can_be_recorded_beside_a_sheet():
    OUT.mkdir()
    Path(OUT, "sheet.csv").write_text(f"{HEADER}\nA,5%,1%\nB,1%,1%")
    assert abkit.decide(OUT, "B", "shipped", reason="x").verdicts[0].lift == 0.01
    assert shipped(abkit.meta(OUT)) == {"B": False}


def test_test_that_a_sheet_calls_running_would_not_have_shipped():
    assert shipped(meta(f"{HEADER},Status\nA,5%,1%,Running\nB,5%,1%,done")) == {"B": True}


@pytest.mark.parametrize("wins", [4, 18])
def test_little_history_shrinks_towards_zero(wins):
    rows = "".join(f"\nT{number},{8 + number % 3}%,1%" for number in range(wins))
    effects = meta(f"{HEADER}\nLoser,-0.3%,6%{rows}").effects
    assert all(0 < effect.shrunk_lift / effect.lift < 1 for effect in effects)


def test_measured_sum_is_kept_where_one_interval_is_missing():
    rows = "".join(f"\nT{number},{number}%,1%,yes" for number in range(1, 7))
    found = meta(f"{HEADER},Shipped{rows}\nBare,4%,,yes")
    assert "The variants that were shipped (7) add up to +25.0% as measured. That cannot be shrunk" in repr(found)


@pytest.mark.parametrize(("bases", "total"), [([100] * 3, 1.5), ([100, 200, 400], None), ([100] * 30, None)])
def test_lifts_of_tests_on_different_things_are_not_added_up(bases, total):
    rows = [(f"t{n}", v, 9000, base * lift) for n, base in enumerate(bases) for v, lift in (("control", 1), ("b", 1.5))]
    [metric] = abkit.meta(pd.DataFrame(rows, columns=["experiment", "variant", "users", "conversions"])).metrics
    assert (metric.shipped_lift, metric.shipped_median_lift) == (pytest.approx(total), pytest.approx(0.5))
