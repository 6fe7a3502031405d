"""Whether the logs are whole."""

from collections import Counter

import pytest

from abkit.analysis.checks import logging
from abkit.clock import DAY
from abkit.config.settings import Experiment
from abkit.model.design import Window
from abkit.model.summary import BadCells, BadFile
from tests.analysis.builders import against_100, entering, with_diagnostics

FLAT = against_100(m=100, g=100)
USUAL = (100, 100)


def days_check(*active, **design):
    """Each of `active` has a day's active users in the two variants."""
    by_day = {("event", day): Counter(a=a, b=b) for day, (a, b) in enumerate(active)}
    return logging.missing_days(with_diagnostics(entering(FLAT, [USUAL], **design), active=by_day), ())


def test_a_day_that_one_variant_lacks_fails():
    check = days_check(USUAL, (100, 0), USUAL)
    assert (check.status, check.message) == ("fail", "b has no events on 1970-01-02, while other variants do.")


def test_a_variant_may_lack_a_day_by_chance_if_few_are_expected():
    assert days_check((20, 20), (20, 0), (20, 20)).status == "pass"


def test_a_variant_may_lack_a_day_where_units_are_slots():
    assert days_check(USUAL, (100, 0), USUAL, plan=Experiment(design="switchback")).status == "pass"


def test_an_excluded_day_is_not_missed():
    window = Window(gaps=((DAY, 2 * DAY),))
    assert days_check(USUAL, (100, 0), USUAL, window=window).status == "pass"
    assert days_check(USUAL, (0, 0), USUAL, window=window).status == "pass"


def test_a_day_that_is_thin_for_all_warns_unless_it_is_the_first_or_last():
    check = days_check(USUAL, USUAL, (5, 5), USUAL)
    assert check.status == "warn" and "1970-01-03 (events)" in check.message
    assert days_check((5, 5), USUAL, USUAL, USUAL, (5, 5)).status == "pass"


@pytest.mark.parametrize(("buyers", "status"), [(11, "pass"), (12, "fail")])
def test_an_event_that_one_variant_never_logs_fails_where_twelve_users_were_expected(buyers, status):
    experiment = with_diagnostics(entering(FLAT, [USUAL]), reached={"purchase": Counter(a=buyers)})
    assert logging.event_logging(experiment, ()).status == status


@pytest.mark.parametrize(("share", "status"), [(0.01, "warn"), (0.011, "fail")])
def test_bad_rows_fail_beyond_one_in_a_hundred(share, status):
    assert logging.judge_file(BadFile("x.csv", share, {"no user": (9, None)})).status == status


@pytest.mark.parametrize(
    ("column", "share", "status"),
    [("m", 0.02, "fail"), ("g", 0.02, "warn"), ("g", 0.2, "fail"), ("other", 0.9, "warn")],
)
def test_bad_cells_fail_by_the_role_of_the_metric_that_reads_them(column, share, status):
    cells = BadCells(column, "no number", 9, share, "x.csv", "abc")
    assert logging.bad_cells(with_diagnostics(FLAT, bad_cells=(cells,)), ()).status == status
