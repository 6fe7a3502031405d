"""Settings of an earlier release keep their meaning."""

import pytest

from abkit.errors import InputError
from tests.support import analyze, log, metrics

ROWS = log("""
    1 a control impression x
    2 a control impression y
    3 a control impression z
    1 b test impression x
    2 b test click x
""")
IMPRESSIONS = {"type": "count", "where": "event = 'impression'"}


def test_metric_that_had_its_name_before_a_built_in_one_keeps_it():
    result = analyze(ROWS, config={"format": 1, "metrics": {"sessions_per_user": IMPRESSIONS}})
    row = metrics(result)["sessions_per_user"]
    assert (row["control_value"], row["value"]) == (3, 1)
    assert result["settings"]["metrics"] == {"sessions_per_user": IMPRESSIONS}


def test_name_that_was_always_built_in_is_refused():
    with pytest.raises(InputError, match="name of a built-in metric"):
        analyze(ROWS, config={"metrics": {"ctr": IMPRESSIONS}})
