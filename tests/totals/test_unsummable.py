"""Totals whose rows must not be added up are refused with the cause, and each fix works."""

import pytest

from tests.support import cli_json, metrics, refusal, write

PERIODS = "a,{0},1000,30\nb,{0},1000,50\na,post,3000,90\nb,post,3000,90\n"


@pytest.mark.parametrize(("column", "level"), [("period", "pre"), ("phase", "Before test")])
def test_rows_from_before_the_test_are_never_pooled(column, level, tmp_path):
    logs = write(tmp_path, t_csv=f"variant,{column},visitors,conversions\n{PERIODS.format(level)}")
    said = refusal("analyze", logs, "--set", "input.cumulative=false")
    assert f"whose {column} is {level} seem to be from before the test" in said and "Remove them" in said


@pytest.mark.parametrize(("level", "settings"), [("pre-paid", []), ("pre", ["--set", "users.segments=plan"])])
def test_a_segment_is_no_earlier_period(level, settings, tmp_path):
    logs = write(tmp_path, t_csv=f"variant,plan,visitors,conversions\n{PERIODS.format(level)}")
    assert metrics(cli_json("analyze", logs, *settings))["conversion"]["value"] == 0.035


def test_a_frequency_table_is_refused_and_its_fix_gives_the_rates(tmp_path):
    logs = write(tmp_path, t_csv="variant,converted,users\na,0,970\na,1,30\nb,0,960\nb,1,40\n")
    assert "sum of converted times users" in refusal("analyze", logs, "--set", "input.cumulative=false")
    write(tmp_path, t_csv="variant,converted,users\na,30,1000\nb,40,1000\n")
    [row] = metrics(cli_json("analyze", logs)).values()
    assert (row["control_value"], row["value"]) == (0.03, 0.04)
