"""`abkit users`: its rows give the scorecard, and only it names users."""

import re
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.api as sm

import abkit
from tests.measure.slices import oracle
from tests.support import analyze, cli, metrics, refusal


def test_rows_add_up_to_every_ratio(simulated):
    config = {
        "metrics": {"early": {"type": "count", "where": "event = 'click'", "window_days": 9}},
        "statistics": {"winsorize": {"revenue_per_user": 0.8}},
    }
    users, result = abkit.users(simulated, config=config), analyze(simulated, config=config)
    assert not users.filter(like="custom_").columns.size
    assert {"user_id", "variant", "entered_at", "platform", "is_new", "entry_date"} <= {*users.columns}
    treated = users[users.variant == "treatment"]
    ratios = {name: row for name, row in metrics(result).items() if row["totals"]["numerator"] is not None}
    assert {"early", "revenue_per_user", "retention_d7"} <= ratios.keys()
    for name, row in ratios.items():
        sides = treated[[f"{name}_numerator", f"{name}_denominator"]].dropna()
        assert [len(sides), *sides.sum()] == pytest.approx([*row["totals"].values()]), name


def test_covariates_give_the_adjusted_difference_by_regression(simulated, expected):
    users = abkit.users(simulated)
    covariates = users.filter(regex="^(active_days_)?covariate_")
    design = sm.add_constant(covariates.assign(treated=(users.variant == "treatment").astype(float)))
    fit = sm.OLS(users.active_days_numerator, design).fit()
    assert "active_days_covariate_prediction" in covariates
    assert fit.params.treated == pytest.approx(metrics(expected)["active_days"]["cuped"]["difference"])


@pytest.mark.parametrize(
    ("design", "column"), [("ramp", "phase"), ("clusters", "unit_id"), ("factorial", "experiment")]
)
def test_design_has_its_column(design, column):
    rows, config = oracle.designed(design, users=400)
    users = abkit.users(rows, config=config)
    expected = {"phase": {1, 2}, "unit_id": {*rows.get("store_id", ())}, "experiment": {*rows.experiment.dropna()}}
    assert {*users[column]} == expected[column]
    assert len(users) == (rows.event == "assignment").sum()


def test_files_hold_the_frame_and_say_that_they_name_users(simulated):
    names = {"u1": "=HYPERLINK(1)", "u2": "-7"}
    simulated.assign(user_id=simulated.user_id.cat.rename_categories(names)).to_parquet("log.parquet", index=False)
    for name in ("users.csv", "users.parquet", "users.csv"):
        assert "holds user ids" in cli("users", "log.parquet", "--out", name).stdout
    text, columns = pd.read_csv("users.csv"), pd.read_parquet("users.parquet")
    assert {"'=HYPERLINK(1)", "-7"} <= {*text.user_id} and {*names.values()} <= {*columns.user_id}
    pd.testing.assert_frame_equal(text.filter(like="ctr"), columns.filter(like="ctr"))


def test_file_never_lands_on_or_among_the_logs(simulated, tmp_path):
    (tmp_path / "logs").mkdir()
    simulated.to_csv("logs/events.csv", index=False)
    before = Path("logs/events.csv").read_bytes()
    assert "is an input" in refusal("users", "logs", "--out", "logs/events.csv")
    assert "read it as a log" in refusal("users", "logs", "--out", "logs/people.csv")
    assert ".csv or .parquet" in refusal("users", "logs", "--out", "people.xlsx")
    assert [path.read_bytes() for path in Path("logs").iterdir()] == [before]


def test_slices_name_no_user(simulated):
    with abkit.open_logs(simulated) as logs:
        result = logs.slice(by=["entry_date", "platform"])
    assert not re.search(r"\bu\d+\b", result.to_json() + result.to_html() + repr(result))
