"""Weekly histories, agreement, counterfactual estimates and interleaving."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from abkit.config.settings import Input
from abkit.history.reading import read_history
from abkit.simulate.history import simulate_history
from abkit.stats.agreement import Effects, corrected_correlation
from tests.support import analyze, cli, cli_json, refusal, shared, write


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file() and p.name[0] != "."}


@pytest.mark.slow
def test_weekly_is_safe_to_repeat_and_reports_late_rows(simulated, tmp_path):
    logs, out = write(tmp_path / "logs"), tmp_path / "reports"
    late = (simulated.event == "click") & (simulated.timestamp > "2026-01-17")
    simulated[~late].to_csv(logs / "a.csv", index=False)
    runs = [
        subprocess.Popen([sys.executable, "-m", "abkit", "weekly", logs], stdout=subprocess.PIPE, text=True)
        for _ in "ab"
    ]
    assert sorted("Nothing" in run.communicate()[0] for run in runs) == [False, True]
    first = snapshot(out)
    assert "Nothing" in cli("weekly", logs).stdout and snapshot(out) == first
    week = json.loads((out / "2026-W02/result.json").read_text())
    assert week["experiments"] == analyze(logs, until="2026-01-12")["experiments"]

    (out / "index.html").unlink()
    simulated[late].to_csv(logs / "b.csv", index=False)
    assert cli("weekly", logs).stdout.splitlines()[0] == f"2026-W03: updated with {late.sum()} late rows."
    assert "late rows" in (out / "digest.md").read_text() and "late rows" in (out / "index.html").read_text()
    (logs / "b.csv").unlink()
    kept = snapshot(out)
    assert "kept" in cli("weekly", logs).stdout and snapshot(out) == kept
    assert {pair["experiments"] for pair in cli_json("agreement", out)["proxies"]} == {1}

    (out / "2026-W02/result.json").write_text('{"format": 9}')
    assert "format 9" in refusal("weekly", logs) and "format 9" in refusal("agreement", out)


def test_agreement_ranks_the_true_predictor_first():
    table = simulate_history(120, 0.9, 3)
    table.to_csv("history.csv", index=False)
    best = cli_json("agreement", "history.csv")["pairs"][0]
    x, y = (table.query("metric == @name").eval("value / control_value - 1").to_numpy() for name in ("ndcg@10", "ctr"))
    assert (best["offline"], best["rank"], best["experiments"]) == ("ndcg@10", 1, 120)
    assert best["pearson"] == pytest.approx(stats.pearsonr(x, y)[0]) and best["corrected_correlation"] > best["pearson"]
    sure = abs(y) > 1.959964 * table.query("metric == 'ctr'").eval("standard_error / control_value").to_numpy()
    assert (
        best["sign_agreement"] == (x * y > 0)[sure].mean()
        and best["launched_losers"] == ((x > 0) & (y < 0) & sure).sum()
    )


def test_shared_errors_do_not_pass_for_a_true_correlation():
    rng, n = np.random.default_rng(0), 3000
    x, y = (rng.normal(size=(n, 2)) + rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], n)).T
    corrected = corrected_correlation(Effects(np.arange(n), x, y, np.ones(n), np.ones(n), np.full(n, 0.8)), 0.05)[0]
    assert np.corrcoef(x, y)[0, 1] > 0.35 and abs(corrected) < 0.1


def test_thin_or_flawed_history(tmp_path):
    text = (
        "experiment,variant,metric,kind,control_value,value,standard_error\ne,b,map,offline,1,2,\ne,b,ctr,online,1,2,\n"
    )
    [pair] = cli_json("agreement", write(tmp_path / "h", past_csv=text))["pairs"]
    assert (
        pair["corrected_correlation"] is None
        and "are needed" in pair["notes"][-1]
        and "standard error" in pair["notes"][1]
    )
    assert "duplicate" in refusal("agreement", write(tmp_path / "h", past_csv=text + "e,b,ctr,online,1,3,\n"))


PAST = """experiment,variant,metric,kind,control_value,value,standard_error
spring sale,new,ndcg@10,offline,0.25,0.3,0.01
spring sale,new,ctr,online,0.08,0.1,0.002
spring sale,new,take_rate,online,0.5,0.5,0.01
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("spring sale,new,ndcg@10,offline", "SPRING SALE,New,NDCG@10,Offline"),
        ("spring sale,new,ctr,online", "spring\u00a0sale,new.,ctr,online."),
        ("0.08,0.1,0.002", "8%,10%,0.2%"),
        ("0.002\n", "0.002\nSpring Sale,NEW,CTR,online,0.08,0.1,0.002\n,,,,,,\n"),
    ],
)
def test_history_is_the_same_however_it_is_typed(old, new, tmp_path):
    expected = cli_json("agreement", write(tmp_path / "h", past_csv=PAST))["pairs"]
    (tmp_path / "h/~$past.xlsx").write_bytes(b"\x05owner")
    assert cli_json("agreement", write(tmp_path / "h", past_csv=PAST.replace(old, new)))["pairs"] == expected


def test_variant_has_the_spelling_that_is_commonest_in_the_whole_history(tmp_path):
    past = PAST + "fall,NEW,ndcg@10,offline,1,2,\nfall,new,ctr,online,1,2,\n"
    pair = cli_json("agreement", write(tmp_path / "h", past_csv=past))["pairs"][0]
    assert [point["variant"] for point in pair["points"]] == ["new", "new"]


def test_row_that_mixes_percentages_and_plain_numbers_is_refused(tmp_path):
    past = PAST.replace("0.08,0.1,", "8%,10%,")
    assert "value 10%, standard_error 0.002" in refusal("agreement", write(tmp_path / "h", past_csv=past))


def test_table_joins_a_stored_result_in_any_letter_case(simulated, tmp_path):
    stored = analyze(simulated)
    [experiment] = stored["experiments"]
    row = f"{experiment['name']},{experiment['decisions'][0]['variant']},map,offline,1,2,".upper()
    write(tmp_path / "h", result_json=json.dumps(stored), past_csv=PAST.partition("\n")[0] + "\n" + row + "\n")
    assert {pair["offline"] for pair in cli_json("agreement", tmp_path / "h")["pairs"]} == {"map"}


def test_history_follows_the_input_settings(tmp_path):
    path = tmp_path / "past.csv"
    path.write_bytes((PAST.partition("\n")[0] + '\nété,b,revenue,online,"1,250",1500,\n').encode("cp1252"))
    history = read_history(path, {}, Input(encoding="cp1252", decimal="."))
    assert history.lifts["online"]["revenue"]["été", "b"].value == pytest.approx(0.2)


def test_counterfactual_matches_brute_force(tmp_path):
    rng, n = np.random.default_rng(0), 600
    logging, policy, guess = np.array([0.7, 0.25, 0.05]), np.array([0.1, 0.1, 0.8]), np.array([0.1, 0.2, 0.4])
    item = rng.choice(3, n, p=logging)
    click = (rng.random(n) < guess[item]).astype(int)
    frame = pd.DataFrame({"item_id": item, "click": click, "propensity": logging[item]})
    frame.to_csv("log.csv", index=False)
    pd.DataFrame({"item_id": range(3), "probability": policy, "prediction": guess}).to_csv("policy.csv", index=False)
    found = {e["name"]: e for e in cli_json("counterfactual", "log.csv", "--policy", "policy.csv")["estimates"]}
    w = policy[item] / logging[item]
    robust = policy @ guess + w * (click - guess[item])
    expected = [np.mean(w * click), w @ click / w.sum(), np.mean(np.minimum(w, 10) * click), robust.mean()]
    assert [
        found[name]["value"] for name in ("ips", "self_normalised_ips", "clipped_ips", "doubly_robust")
    ] == pytest.approx(expected)
    assert found["doubly_robust"]["standard_error"] == pytest.approx(stats.sem(robust))
    frame[item < 2].to_csv("log.csv", index=False)
    assert "does not support" in cli_json("counterfactual", "log.csv", "--policy", "policy.csv")["warnings"][0]
    frame.assign(propensity=logging[item] * 2).to_csv("log.csv", index=False)
    assert "outside (0, 1]" in refusal("counterfactual", "log.csv", "--policy", "uniform")


def test_open_bandit_figures():
    found = cli_json("counterfactual", shared("open_bandit") / "bts.csv.gz", "--policy", "uniform")
    e = {estimate["name"]: estimate for estimate in found["estimates"]}
    ours = [
        e["ips"]["value"],
        e["ips"]["standard_error"],
        e["self_normalised_ips"]["value"],
        found["effective_sample_size"],
        found["largest_weight"],
    ]
    assert ours == pytest.approx([0.00300863, 0.000773935, 0.00318942, 655.71, 178.25], rel=3e-5)


def test_interleaving_gives_each_user_one_vote(tmp_path):
    clicks = [(0, 1)] * 8 + [(1, 0)] * 2 + [(1, 1)] * 3
    rows = [
        f"2026-01-05,u{n},{team}{i},{team},{c}"
        for n, pair in enumerate(clicks)
        for team, c in zip("ab", pair, strict=True)
        for i in range(n + 1)
    ]
    found = cli_json("interleaving", write(tmp_path, log_csv="\n".join(["ts,user_id,item_id,team,click", *rows])))
    assert (found["wins"], found["losses"], found["ties"], found["p_value"]) == (
        8,
        2,
        3,
        pytest.approx(stats.binomtest(8, 10).pvalue),
    )
