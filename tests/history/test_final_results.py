"""A final verdict stays final, and agreement reads a history as its verdicts did."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abkit.commands.weekly_input
from abkit.simulate.history import simulate_history
from benchmarks.shop import START, day, shop
from benchmarks.situations import ENDED, analysed, save
from tests.support import cli, cli_json, write

pytestmark = pytest.mark.slow
ON_TIME = "--strict", "--until", day(28)


@pytest.fixture
def logs(tmp_path):
    frame = shop(1, 900, days=28, ctr=lambda _, at: np.where(at < 7, -0.9, 0.0))
    frame["variant"] = np.where(frame.treated, "test", "control")
    save(
        write(tmp_path / "logs"),
        {f"week{n}": rows for n, rows in frame.groupby((frame.timestamp - START).dt.days // 7)},
    )
    return tmp_path / "logs"


def stored(week):
    return json.loads(Path(f"reports/2026-W0{week}/result.json").read_text())["experiments"][0]


def test_final_result_is_carried_when_its_files_go(logs):
    cli("weekly", logs, "--set", ENDED, "--until", day(14))
    (logs / "week0.parquet").unlink()
    cli("weekly", logs, "--set", ENDED)
    assert stored(5)["metrics"] == stored(3)["metrics"] and "no longer hold" in stored(5)["notices"][-1]
    assert "updated" not in cli("weekly", logs, "--set", ENDED).stdout


def test_running_experiment_is_invalid_until_its_files_are_back(logs):
    assert cli("weekly", logs, "--until", day(14), "--strict").exit_code == 0
    (logs / "week0.parquet").rename("away.parquet")
    assert (
        cli("weekly", logs, *ON_TIME).exit_code == 1 and "Put the files back" in stored(5)["decisions"][0]["next_step"]
    )
    Path("away.parquet").rename(logs / "week0.parquet")
    assert cli("weekly", logs, *ON_TIME).exit_code == 0 and stored(5)["decisions"][0]["label"] != "Invalid"


def test_file_that_cannot_be_dated_does_not_spoil_a_final_result(logs):
    cli("weekly", logs, "--set", ENDED, "--until", day(14))
    write(logs, broken_csv="timestamp,user_id,event\n" + "soon,u1,click\n" * 9)
    cli("weekly", logs, "--set", ENDED)
    assert stored(3)["decisions"] == stored(5)["decisions"] and stored(5)["decisions"][0]["label"] == "Do not ship"


def test_rows_after_the_end_change_nothing():
    frame = shop(2, 300, ctr=0.5).assign(platform="web")
    later = shop(3, 6000).assign(platform="crawler", timestamp=lambda f: f.timestamp + pd.Timedelta(days=200))
    later.loc[::50, "user_id"] = None
    later["order_id"] = "later " + later.order_id
    settings = ENDED, "users.exclude_where=platform = 'crawler'"
    before, after = analysed(frame, *settings), analysed({"old": frame, "new": later}, *settings)
    assert after["decisions"] == before["decisions"] and after["checks"] == before["checks"]


def test_experiment_whose_treatment_logged_nothing_is_listed(tmp_path):
    frame = shop(4, 200, days=7).assign(experiment="healthy")
    save(write(tmp_path / "logs"), pd.concat([frame, frame[~frame.treated].assign(experiment="silent")]))
    assert cli("weekly", "logs", "--strict").exit_code == 1
    assert all(
        "silent has only one variant" in Path("reports", name).read_text() for name in ("index.html", "digest.md")
    )


def pair(table, *flags):
    table[table.metric.str.lower().isin(["ndcg@10", "ctr", "odd"])].to_csv("history.csv", index=False)
    [judged] = cli_json("agreement", "history.csv", *flags)["pairs"]
    return judged, Path("reports/agreement.html").read_text()


def test_metric_that_points_the_wrong_way_is_no_guide():
    table = simulate_history(120, -0.9, 3)
    judged, page = pair(table)
    assert judged["corrected_correlation"] < -0.7 and "best single guide" not in page and "points the wrong way" in page
    odd = table.replace({"metric": {"ndcg@10": "odd"}})
    assert (
        "best single guide" not in pair(odd)[1]
        and "odd is the best single guide" in pair(odd, "--set", "good.odd=down")[1]
    )


def test_one_empty_error_and_letter_case_cost_nothing_else():
    table = simulate_history(40, 0.8, 1)
    last = table.index[table.metric == "ctr"][-1]
    expected, _ = pair(table.drop(last))
    table.loc[last, "standard_error"] = np.nan
    table.loc[::3, "metric"] = table.metric.str.upper()
    judged, _ = pair(table)
    assert (
        judged["predictions"] == expected["predictions"] != []
        and judged["inconclusive"] == expected["inconclusive"] + 1
    )


def test_running_experiment_is_a_winner_only_by_its_own_test(tmp_path):
    save(write(tmp_path / "logs"), shop(2, ctr=0.14, pre_days=5))
    write(tmp_path / "logs/offline", metrics_csv="variant,metric,value\ncontrol,auc,0.5\ntest,auc,0.6\n")
    result = cli_json("analyze", "logs")
    Path("result.json").write_text(json.dumps(result))
    ctr = result["experiments"][0]["metrics"][0]
    [judged] = (entry for entry in cli_json("agreement", "result.json")["pairs"] if entry["online"] == "ctr")
    assert ctr["cuped"]["p_value"] < 0.05 and not ctr["reading"]["significant"]
    assert (judged["agree"], judged["inconclusive"]) == (0, 1)
    assert judged["points"][0]["online_lift"] == pytest.approx(ctr["reading"]["lift"])


def test_refunds_that_cannot_be_applied_to_a_kept_result_are_reported(logs):
    cli("weekly", logs, "--set", ENDED, "--until", day(14))
    (logs / "week0.parquet").unlink()
    write(logs, refunds_csv=f"timestamp,user_id,revenue,order_id\n{day(23)} 10:00,u1,5,o1\n")
    cli("weekly", logs, "--set", ENDED)
    assert all("Late rows or refunds (1)" in Path("reports", name).read_text() for name in ("index.html", "digest.md"))


def test_weekly_analyses_only_the_weeks_that_changed(logs, monkeypatch):
    cli("weekly", logs)
    weeks, real = [], abkit.commands.weekly_input.analyse_logs
    monkeypatch.setattr(
        abkit.commands.weekly_input, "analyse_logs", lambda *given, **named: weeks.append(1) or real(*given, **named)
    )
    (logs / "week0.parquet").touch()
    Path("reports/2026-W02/report.html").unlink()
    assert "Nothing" in cli("weekly", logs).stdout and not weeks and Path("reports/2026-W02/report.html").exists()
    write(logs, late_csv=f"timestamp,user_id,event\n{day(16)} 10:00,u1,click\n")
    assert cli("weekly", logs).stdout.count("1 late rows") == len(weeks) == 2
    assert cli("weekly", logs, "--primary", "conversion").stdout.count("updated") == 4


@pytest.mark.parametrize("change", ["rows that came later", "today's settings"])
def test_a_kept_week_says_what_it_ignores_on_every_rerun(logs, change):
    cli("weekly", logs)
    (logs / "week0.parquet").rename("away.parquet")
    assert cli("weekly", logs, *ON_TIME).exit_code == 0
    flags = ["--primary", "conversion"] if "settings" in change else []
    if not flags:
        write(logs, late_csv=f"timestamp,user_id,event\n{day(9)} 10:00,u1,click\n")
    for _ in range(2):
        rerun = cli("weekly", logs, *ON_TIME, *flags)
        assert rerun.exit_code == 1 and f"ignores {change}" in rerun.output
    assert "its rows are gone" in Path("reports/digest.md").read_text()
    assert "its rows are gone" in Path("reports/index.html").read_text()
    Path("away.parquet").rename(logs / "week0.parquet")
    assert cli("weekly", logs, *ON_TIME, *flags).exit_code == 0
    assert "its rows are gone" not in Path("reports/index.html").read_text()
