"""Whole results against plain pandas, SciPy, statsmodels and tea-tasting."""

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
import tea_tasting as tt
from scipy import stats
from statsmodels.stats.multitest import multipletests

from abkit import InputError
from benchmarks.peers.with_pandas import RATIOS, per_user
from tests.support import START, analyze, checks, cli, cli_json, metrics, shared


@pytest.fixture(scope="module")
def users(simulated):
    return per_user(simulated.astype(dict.fromkeys(("user_id", "event", "variant", "item_id", "order_id"), object)))


@pytest.mark.parametrize("name", RATIOS)
def test_metric_agrees_with_pandas_and_tea_tasting(name, users, expected):
    top, bottom = RATIOS[name]
    data = users[users[bottom] > 0] if name.startswith("retention") else users
    peer = tt.Experiment(m=tt.RatioOfMeans(top, bottom)).analyze(data.reset_index(drop=True), control="control")["m"]
    row = metrics(expected)[name]
    assert [row["control_value"], row["value"], row["p_value"], *row["difference_interval"]] == pytest.approx(
        [peer.control, peer.treatment, peer.pvalue, peer.effect_size_ci_lower, peer.effect_size_ci_upper], rel=1e-9
    )


def test_adjusted_p_values_follow_their_families(expected):
    roles = {entry["name"]: entry["role"] for entry in expected["experiments"][0]["definitions"]}
    for role, method in (("secondary", "fdr_bh"), ("guardrail", "holm")):
        rows = [row for name, row in metrics(expected).items() if roles[name] == role and row["p_value"] is not None]
        assert [r["adjusted_p_value"] for r in rows] == pytest.approx(
            multipletests([r["p_value"] for r in rows], method=method)[1]
        )


def test_last_cumulative_point_is_the_result_and_an_earlier_one_is_until(simulated, expected):
    days = expected["experiments"][0]["series"][0]["days"]
    assert days[-1]["cumulative_lift"] == pytest.approx(metrics(expected)["ctr"]["lift"])
    assert days[-1]["cumulative_interval"] == pytest.approx(metrics(expected)["ctr"]["sequential"]["lift_interval"])
    early = analyze(simulated, until="2026-01-12", config={"experiment": {"primary": "conversion"}})
    later = analyze(simulated, config={"experiment": {"primary": "conversion"}})["experiments"][0]["series"][0]["days"]
    assert later[6]["cumulative_lift"] == pytest.approx(metrics(early)["conversion"]["lift"])


def test_segment_equals_the_analysis_of_its_users(simulated, expected):
    segment = expected["experiments"][0]["segments"][0]
    web = next(level for level in segment["levels"] if level["level"] == "web")
    assert web["p_value"] == pytest.approx(metrics(analyze(simulated[simulated.platform == "web"]))["ctr"]["p_value"])


def test_clusters_are_the_unit_of_analysis(simulated, users):
    def home(ids):
        return "h" + (ids.str[1:].astype(int) % 20).astype(str) + users.variant[ids].to_numpy()

    frame = simulated.assign(household=home(simulated.user_id.astype(str)))
    homes = users.groupby([home(users.index.to_series()), "variant"]).sum().reset_index(level="variant")
    peer = tt.Experiment(m=tt.RatioOfMeans("revenue", "one")).analyze(homes.reset_index(drop=True), control="control")[
        "m"
    ]
    row = metrics(analyze(frame, config={"columns": {"unit": "household"}}))["revenue_per_user"]
    # The peer has no correction for unequal clusters.
    assert row["difference"] == pytest.approx(peer.effect_size) and row["p_value"] == pytest.approx(
        peer.pvalue, rel=0.01
    )


def test_custom_metrics_match_pandas(simulated):
    custom = {
        "capped": {"type": "count", "where": "event = 'click'", "cap": 2},
        "first_day": {"type": "any", "where": "event = 'click'", "window_days": 1},
        "depth": {
            "type": "ratio",
            "numerator": {"type": "sum", "value": "position"},
            "denominator": {"where": "position > 0"},
        },
        "p90": {"type": "quantile", "quantile": 0.9, "value": "watch_pct", "good": "down"},
    }
    found = metrics(analyze(simulated, config={"metrics": custom}))
    rows = simulated[simulated.variant == "treatment"].astype({"user_id": str})
    click, entered = rows.event == "click", rows.groupby("user_id").timestamp.transform("min")
    assert [found[name]["value"] for name in custom] == pytest.approx(
        [
            click.groupby(rows.user_id).sum().clip(upper=2).mean(),
            (click & (rows.timestamp - entered < pd.Timedelta(days=1))).groupby(rows.user_id).any().mean(),
            rows.position.mean(),
            rows.watch_pct.quantile(0.9),
        ]
    )
    assert 0 < found["p90"]["standard_error"] < 10


def test_winsorising_is_marked_in_text_and_on_the_page(simulated, tmp_path):
    simulated.to_parquet("log.parquet")
    capped = ["--set", "statistics.winsorize.revenue_per_user=0.9"]
    result = cli("analyze", "log.parquet", *capped, "--out", "a.md", "--out", "a.html")
    assert all("Revenue per user (winsorised)" in text for text in (result.stdout, (tmp_path / "a.md").read_text()))
    assert "<small>guardrail, winsorised</small>" in (tmp_path / "a.html").read_text()


def test_winsorising_keeps_an_order_value_of_twenty(simulated):
    frame = simulated.assign(revenue=np.where(simulated.event == "purchase", 20.0, np.nan)).query("event != 'refund'")
    found = metrics(
        analyze(frame, config={"statistics": {"winsorize": {"average_order_value": 0.5, "revenue_per_user": 0.5}}})
    )
    assert found["average_order_value"]["value"] == pytest.approx(20)
    assert found["revenue_per_user"]["value"] == pytest.approx(20 * found["conversion"]["value"])


def test_sales_spread_is_fair_to_a_small_variant():
    rng = np.random.default_rng(0)
    items = rng.integers(500, size=4000)
    frame = pd.DataFrame({"user_id": range(4000), "variant": ["control"] * 3600 + ["t"] * 400, "item_id": items})
    found = metrics(analyze(frame.assign(timestamp=START, event="purchase")))
    sold = np.bincount(items, minlength=500)
    small = np.bincount(items[3600:], minlength=500)[sold > 0]
    assert found["sales_gini"]["value"] == pytest.approx(abs(small[:, None] - small).mean() / 2 / small.mean())
    assert found["catalogue_coverage"]["value"] == (small > 0).mean()
    assert found["catalogue_coverage"]["p_value"] > 0.05


def test_served_ranking_matches_pandas_and_trec_eval(simulated, expected):
    rows = simulated[simulated.variant == "treatment"].astype({"user_id": str, "item_id": str})
    shown = rows[rows.event == "impression"].assign(slate=lambda f: f.user_id + f.timestamp.astype(str))
    clicks = rows.loc[rows.event == "click", ["timestamp", "user_id", "item_id"]]
    credited = pd.merge_asof(clicks, shown, on="timestamp", by=["user_id", "item_id"], tolerance=pd.Timedelta(days=1))
    truth = {slate: dict.fromkeys(own.item_id, 1) for slate, own in credited.groupby("slate")}
    run = {
        slate: dict(zip(own.item_id, -own.position.astype(float), strict=True)) for slate, own in shown.groupby("slate")
    }
    names = {"precision": "P_10", "hit_rate": "success_10", "mrr": "recip_rank", "ndcg": "ndcg_cut_10"}
    judge = pytrec_eval.RelevanceEvaluator(truth, {"P.10", "success.10", "recip_rank", "ndcg_cut.10"})
    peer = pd.DataFrame(judge.evaluate(run)).sum(axis=1) / len(run)
    served = {row["name"]: row["value"] for row in expected["experiments"][0]["served"]}
    assert [served[f"served_{name}@10"] for name in names] == pytest.approx([peer[name] for name in names.values()])


def test_homepage_needs_no_config():
    result = cli_json("analyze", shared("homepage"))
    ctr = metrics(result)["ctr"]
    assert result["rows"]["read"] == 8188
    assert (ctr["control_value"], ctr["value"], round(ctr["p_value"], 4)) == (932 / 3332, 928 / 2996, 0.0089)
    assert checks(result)["sample_ratio"]["p_value"] == pytest.approx(stats.chisquare([3332, 2996]).pvalue)
    assert result["experiments"][0]["decisions"][0]["verdict"] == "invalid"
    assert {"revenue_per_user", "conversion", "long_ctr"} <= result["experiments"][0]["left_out"].keys()


def test_cookie_cats_columns_become_metrics():
    result = analyze(shared("cookie_cats"))
    published = {
        "retention_1": (0.448188, 0.442283, 0.0744),
        "retention_7": (0.190201, 0.182, 0.00156),
        "sum_gamerounds": (52.4563, 51.2988, 0.376),
    }
    for name, (control, value, p) in published.items():
        row = metrics(result)[name]
        assert (row["control_value"], row["value"]) == pytest.approx((control, value), rel=3e-6)
        assert row["p_value"] == pytest.approx(p, rel=3e-3)
    assert checks(result)["heavy_tails"]["status"] == "warn"


@pytest.mark.slow
def test_open_bandit_needs_two_settings_and_the_error_names_them():
    with pytest.raises(InputError, match=r"variant_from_file_name=true --set input.each_row_is_a_user=true"):
        analyze(shared("open_bandit"))
    config = {"input": {"variant_from_file_name": True, "each_row_is_a_user": True}}
    result = analyze(shared("open_bandit"), config=config, control="random")
    assert (metrics(result)["ctr"]["control_value"], metrics(result)["ctr"]["value"]) == (0.0046, 0.0069)
    assert any("its own user" in line for line in result["mappings"])
