"""The checks that a table of totals allows."""

import pytest

from abkit.analysis.checks.of_totals import checks_of_totals
from abkit.model.totals_table import Counted, Excess, Silence, TotalsRow
from tests.analysis.builders import against_100, entering


def statuses(counted, users=(1000, 1000)):
    experiment = entering(against_100(m=100), [users], totals=counted)
    return {check.name: check.status for check in checks_of_totals(experiment, counted, ())}


@pytest.mark.parametrize(
    ("unit", "independent", "status"), [("user", True, "fail"), ("impression", False, "warn"), ("day", False, None)]
)
def test_only_independent_units_can_fail_the_split(unit, independent, status):
    assert statuses(Counted(unit, independent, ()), (10_000, 9000)).get("sample_ratio") == status


def test_more_buyers_than_users_fail():
    excess = Excess("buyers", "users", TotalsRow("test", "b", sums={"buyers": 12, "users": 10}))
    assert statuses(Counted("user", True, (), excesses=(excess,)))["impossible_counts"] == "fail"


def test_a_fault_in_one_variant_fails_and_one_in_all_warns():
    one = statuses(Counted("user", True, (), gaps={3: ["b"]}, silences=(Silence("clicks", 2, ["b"]),)))
    every = statuses(Counted("user", True, (), absent=(3,), silences=(Silence("clicks", 2, []),)))
    assert one["missing_days"] == one["event_logging"] == "fail"
    assert every["missing_days"] == every["event_logging"] == "warn"
