"""Meta-analysis, teams' sheets, priors from a history, and the gate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from abkit.history.reading import read_history
from abkit.simulate.history import simulate_history
from benchmarks import histories
from tests.support import ROOT, analyze, cli, cli_json, metrics, refusal, shared


def sheet(count=40, spread=0.01, error=0.02, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.normal(0, spread, count)
    lift = true + rng.normal(0, error, count)
    ends = {"CTR CI low": lift - 1.959964 * error, "CTR CI high": lift + 1.959964 * error}
    names = {"Experiment": [f"Test {n}" for n in range(count)], "NDCG lift": 2 * true + rng.normal(0, 0.005, count)}
    return pd.DataFrame(names | {"CTR lift": lift} | ends)


def lifts_in(text):
    Path("sheet.csv").write_text(text)
    return read_history(Path("sheet.csv"), {}).lifts


@pytest.mark.parametrize(
    "text",
    [
        "Experiment,NDCG lift,CTR lift,CTR CI low,CTR CI high\nA,0.02,0.05,0.0108,0.0892",
        "Our tests\n\nTest name;NDCG Lift;CTR uplift;Lower bound;Upper bound\nA;+2,0%;+5,0%;1,08%;8,92%\n;;;;",
        'experiment,ndcg_lift_pct,ctr_lift_pct,ctr_ci\nA,2,5,"[1.08, 8.92]"',
        "Experiment,Δ NDCG,CTR lift,95% CI\nA,2%,5%,1.08% to 8.92%",
        "Experiment,NDCG lift,CTR lift,CTR 90% CI low,CTR 90% CI high\nA,2%,5%,1.71%,8.29%",
        "Experiment,NDCG lift (%),CTR lift (%),p-value\nA,2,5,0.01242\nAverage,2,5,",
        "Experiment,NDCG lift,CTR lift (pp),CTR lift,CTR CI,Status\n"
        "A,2%,0.5,5%,±3.92%,done\nB,2%,9,90%,±1%,Invalid (SRM)",
        "Experiment,NDCG lift,CTR lift,CTR SE\nA,2%,5%,2%",
    ],
)
def test_sheets_as_teams_keep_them_give_the_same_lifts(text):
    found, arm = lifts_in(text), ("A", "treatment")
    assert {kind: list(own) for kind, own in found.items()} == {"offline": ["ndcg"], "online": ["ctr"]}
    [ctr] = found["online"]["ctr"].values()
    assert (found["offline"]["ndcg"][arm].value, ctr.value, ctr.error) == pytest.approx((0.02, 0.05, 0.02), rel=1e-3)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("A,5,1,9", "may be in percent"),
        ("A,5%,6%,9%", "outside its own interval"),
        ("A,5%,1%,9%\nB,0.05,0.01,0.09", "mixes percentages"),
        ("A,5%,1%,9%\na,6%,1%,9%", "different lifts"),
        ("A,big,1%,9%", "'big'"),
    ],
)
def test_doubtful_sheet_is_refused_with_its_cause(rows, cause):
    Path("sheet.csv").write_text(f"Experiment,CTR lift,CTR CI low,CTR CI high\n{rows}")
    assert cause in refusal("meta", "sheet.csv")


def test_absolute_differences_and_formatted_percentages_are_refused():
    sheet().rename(columns={"CTR lift": "CTR lift (pp)"}).to_csv("sheet.csv", index=False)
    sheet().rename(columns={"CTR lift": "CTR lift (%)"}).to_excel("sheet.xlsx", index=False)
    assert "must be relative" in refusal("meta", "sheet.csv") and "formatted as percent" in refusal(
        "meta", "sheet.xlsx"
    )


def test_bounds_on_p_values_count_wins_and_give_no_prior():
    rows = [f"T{n},{n + 1}%,{p}" for n, p in enumerate([">0.05", "n.s.", "> 0.1", "<0.05", "<0.001"] * 4)]
    Path("sheet.csv").write_text("\n".join(["Experiment,CTR lift,p", *rows]))
    [ctr] = cli_json("meta", "sheet.csv")["metrics"]
    assert (ctr["wins"], ctr["true_lift_sd"]) == (8, None)


def test_shipped_is_read_as_people_write_it():
    table = sheet(6).assign(Shipped=["Shipped 100%", "2026-03-01", "Y (partial)", "not shipped", "", "Rolled back"])
    table.to_csv("sheet.csv", index=False)
    assert [own["shipped"] for own in cli_json("meta", "sheet.csv")["effects"]] == [True] * 3 + [False] * 3
    table.assign(Shipped="maybe").to_csv("sheet.csv", index=False)
    assert "'maybe'" in refusal("meta", "sheet.csv")


def test_history_of_no_effects_says_so_and_has_no_usual_gain():
    sheet(100, 0).to_csv("sheet.csv", index=False)
    [ctr] = cli_json("meta", "sheet.csv")["metrics"]
    assert (ctr["shows_effects"], ctr["usual_gain"], ctr["false_win_share"]) == (False, None, None)
    assert "beyond chance" in refusal("plan", "--baseline", 0.1, "--set", "statistics.history=sheet.csv")


def test_experiment_counts_once_whatever_its_name_or_source():
    rows = [(f"t{n}", v, 9000, 900 + 15 * n * (v == "b")) for n in range(1, 13) for v in ("control", "b")]
    totals = pd.DataFrame(rows, columns=["experiment", "variant", "users", "conversions"])
    Path("past").mkdir()
    totals.to_csv("past/totals.csv", index=False)
    Path("past/sheet.csv").write_text("Experiment,Conversion lift,p\nT1,1.7%,0.7")
    assert cli_json("meta", "past")["metrics"][0]["variants"] == 12
    again = analyze(totals[-2:].drop(columns="experiment"), config={"statistics": {"history": "past"}})
    assert metrics(again)["conversion"]["bayes"]["experiments"] == 11


def test_gate_passes_nothing_on_a_history_that_predicts_nothing():
    table = sheet(60, 0.2, 0.01)
    table.assign(**{"NDCG lift": table["NDCG lift"].to_numpy()[::-1] / 2}).to_csv("sheet.csv", index=False)
    ran = cli("offline", ROOT / "sample_logs", "--history", "sheet.csv", "--strict")
    assert ran.exit_code == 1 and "no model passes" in ran.stderr


def test_meta_shrinks_wins_that_are_mostly_noise():
    table = sheet(200)
    table.to_csv("sheet.csv", index=False)
    found = cli_json("meta", "sheet.csv")
    [ctr], wins = found["metrics"], table[table["CTR CI low"] > 0]
    assert (ctr["experiments"], ctr["win_rate"]) == (200, len(wins) / 200) and 0.005 < ctr["true_lift_sd"] < 0.016
    assert ctr["shipped_lift"] == pytest.approx(wins["CTR lift"].sum())
    assert ctr["shipped_shrunk_lift"] < ctr["shipped_lift"] / 2 and ctr["too_small"] > 170
    assert ctr["size"] == pytest.approx((2.8016 * 0.02 / ctr["usual_gain"]) ** 2, rel=1e-3)


def test_too_few_experiments_are_not_shrunk_and_give_no_prior(simulated):
    sheet(4).to_csv("sheet.csv", index=False)
    found = cli_json("meta", "sheet.csv")
    assert {own["shrunk_lift"] for own in found["effects"]} == {None} and "Not shrunk" in " ".join(found["notes"])
    result = analyze(simulated, config={"statistics": {"history": "sheet.csv"}})
    assert metrics(result)["ctr"]["bayes"] == metrics(analyze(simulated))["ctr"]["bayes"]
    assert "too few" in " ".join(result["experiments"][0]["notices"]).lower()


def test_prior_tempers_the_bayesian_view_and_the_worth_but_never_holds_its_own_experiment(simulated):
    plain, table = analyze(simulated), sheet(60, 0.01, 0.003)
    table.to_csv("sheet.csv", index=False)
    table.loc[60] = plain["experiments"][0]["name"].upper(), 0, 0.9, 0.89, 0.91
    table.to_csv("with_own.csv", index=False)
    result, again = (analyze(simulated, config={"statistics": {"history": n}}) for n in ("sheet.csv", "with_own.csv"))
    row, before = metrics(result)["ctr"], metrics(plain)["ctr"]
    assert row == metrics(again)["ctr"] and row["reading"] == before["reading"]
    assert row["bayes"]["experiments"] == 60 and 0 < row["bayes"]["lift"] < row["reading"]["lift"] / 2
    gains = [
        next(own["per_year"] for own in found["experiments"][0]["impact"] if own["quantity"] == "clicks")
        for found in (result, plain)
    ]
    assert abs(gains[0]) < abs(gains[1]) / 2


def test_plan_with_a_history_is_for_the_usual_gain():
    sheet(150, 0.03, 0.005).to_csv("sheet.csv", index=False)
    found = cli_json("plan", "--baseline", 0.1, "--set", "statistics.history=sheet.csv")
    assert found["lift"] == found["usual_gain"] == pytest.approx(0.03 * stats.norm.ppf(0.75), rel=0.2)
    assert found["users"] == cli_json("plan", "--baseline", 0.1, "--lift", found["lift"])["users"]


def test_prediction_takes_percent_and_is_printed():
    sheet(100, 0.03, 0.005).to_csv("sheet.csv", index=False)
    shown = cli("agreement", "sheet.csv", "--predict", "5%", "--json", "a.json").stdout
    [pair] = json.loads(Path("a.json").read_text())["pairs"]
    [prediction], [chosen] = pair["predictions"], [own for own in pair["thresholds"] if own["chosen"]]
    assert prediction["online_lift"] == pytest.approx(0.025, abs=0.002) and "+5.0% in ndcg predicts +2." in shown
    below = [own for own in pair["points"] if own["offline_lift"] < chosen["offline_gain"]]
    blocked = sum(own["conclusive"] and own["online_lift"] > 0 for own in below)
    assert (chosen["tests_saved"], chosen["winners_blocked"]) == (len(below), blocked) and blocked <= pair[
        "winners"
    ] / 20


@pytest.mark.parametrize("later", [1, 0])
def test_drift_is_found_only_where_the_slope_changed(later):
    table = sheet(80, 0.03, 0.005)
    table.loc[40:, "NDCG lift"] = table["NDCG lift"][40:].to_numpy()[:: 1 if later else -1]
    table.to_csv("sheet.csv", index=False)
    assert (cli_json("agreement", "sheet.csv")["pairs"][0]["drift"]["p_value"] < 0.05) == (not later)


def test_unclear_pair_says_how_many_more_experiments_it_needs():
    simulate_history(12, 0.3, 1).to_csv("few.csv", index=False)
    assert cli_json("agreement", "few.csv")["pairs"][0]["more_experiments"] > 0


@pytest.mark.parametrize(("slope", "spread", "code"), [(1, 0.2, 0), (-1, 0.2, 1), (1, 0.002, 1)])
def test_gate_follows_the_history_and_fails_outside_its_range(slope, spread, code):
    table = sheet(60, spread, 0.001).rename(columns={"NDCG lift": "NDCG@10 lift"})
    table["NDCG@10 lift"] = slope * 2 * table["CTR lift"] + np.random.default_rng(1).normal(0, spread / 20, 60)
    table[table["NDCG@10 lift"] > -1].to_csv("sheet.csv", index=False)
    ran = cli("offline", ROOT / "sample_logs", "--history", "sheet.csv", "--strict", "--json", "gate.json")
    [found] = json.loads(Path("gate.json").read_text())["gate"]
    assert ran.exit_code == code and bool(found["outside_range"]) == ("outside" in ran.stderr) == (spread < 0.01)
    assert found["predicted_lift"] == pytest.approx(slope * found["predictors"]["ndcg@10"] / 2, rel=0.1)


@pytest.mark.slow
def test_real_histories_give_their_known_spread_and_predict_their_other_half():
    found = cli_json("meta", shared("asos") / "asos_digital_experiments_dataset.csv")
    assert [0.005 < own["true_lift_sd"] < 0.009 for own in found["metrics"]] == [True] * 4
    _, less_error, coverage, _ = histories.upworthy(4000)
    assert less_error > 0.25 and 0.93 <= coverage <= 0.97
