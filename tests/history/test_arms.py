"""Agreement across the arms of one experiment."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abkit
from abkit.simulate.history import simulate_history
from tests.support import cli, cli_json, refusal, shared


def models(seed, arms=12, correlation=0.9, shown=50_000):
    rng = np.random.default_rng(seed)
    x, y = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], arms).T
    impressions = rng.integers(shown, 2 * shown, arms)
    clicks = rng.binomial(impressions, 0.02 * (1 + 0.05 * y))
    names = [f"m{number}" for number in range(arms)]
    return pd.DataFrame({"model": names, "ndcg": 0.3 + 0.02 * x, "impressions": impressions, "clicks": clicks})


def test_travel_has_its_published_correlations_and_none_is_clear():
    found = abkit.agreement(shared("travel") / "models.csv")
    pearson = {pair.offline: round(pair.pearson, 3) for pair in found.pairs}
    assert [pearson[name] for name in ("auc", "mrr", "ndcg", "intra_list_diversity@10")] == [
        0.147,
        0.047,
        0.084,
        -0.193,
    ]
    assert not any(pair.predicts for pair in found.pairs)


def test_travel_is_analysed_as_totals_and_as_a_log_beside_its_offline_values():
    folder = shared("travel")
    totals = abkit.analyze(folder / "models.csv", control="arm 0").experiment()
    assert not totals.invalid and [entry.name for entry in totals.definitions] == ["ctr"]
    values = pd.read_csv(folder / "models.csv").melt("model", ["auc", "mrr", "ndcg"], "metric")
    log = pd.read_csv(folder / "log.csv.gz", sep=";")
    events = {"impression": "object_shown_in_list", "click": "object_opened_from_list", "purchase": "object_ordered"}
    tied = {str(arm): f"arm {arm}" for arm in range(12)}
    config = {"events": events, "columns": {"item_id": "objectID"}, "experiment": {"control": "0", "models": tied}}
    assert len(abkit.analyze({"log": log, "offline": {"metrics": values}}, config=config).experiment().offline) == 33


@pytest.mark.parametrize(
    "rewritten",
    [
        lambda table: table[::-1],
        lambda table: table.assign(**{"CTR (%)": 100 * table.pop("clicks") / table.impressions}),
        lambda table: table.assign(CTR=(table.clicks / table.impressions).round(2)).rename(columns=str.title),
    ],
    ids=["another first row", "a rate", "a rounded rate beside its count"],
)
def test_correlation_is_the_same_however_the_table_is_kept(rewritten):
    [expected], [found] = (abkit.agreement(table).pairs for table in (models(1), rewritten(models(1))))
    table = models(1)
    assert found.pearson == pytest.approx(table.ndcg.corr(table.clicks / table.impressions))
    assert found.corrected_correlation == pytest.approx(expected.corrected_correlation) and found.across_arms


def test_noise_is_corrected_for():
    [pair] = abkit.agreement(models(2, arms=400, correlation=0.8, shown=20_000)).pairs
    assert pair.pearson < 0.7 and pair.corrected_correlation == pytest.approx(0.8, abs=0.07)


def test_result_with_many_arms_gives_what_its_table_gives():
    table = models(3).assign(model=lambda rows: rows.model.replace("m0", "control"))
    totals = table.drop(columns="ndcg").rename(
        columns={"model": "variant", "impressions": "users", "clicks": "conversions"}
    )
    users = totals.users.min()
    totals = totals.assign(conversions=(totals.conversions * users / totals.users).round(), users=users)
    Path("past").mkdir()
    abkit.analyze(totals).save("past/result.json")
    long = table[1:].assign(experiment="experiment", metric="ndcg", kind="offline", control_value=table.ndcg[0])
    long = long.assign(experiment="experiment past/result.json").rename(columns={"ndcg": "value"})
    long.drop(columns=["impressions", "clicks"]).to_csv("past/offline.csv", index=False)
    [expected] = abkit.agreement(totals.assign(ndcg=table.ndcg)).pairs
    [found] = abkit.agreement("past").pairs
    assert found.corrected_correlation == pytest.approx(expected.corrected_correlation, rel=0.01)


def test_with_no_control_signs_are_against_the_first_model_and_a_wrong_way_is_said():
    table = models(1, correlation=-0.99, shown=2_000_000)
    found = abkit.agreement(table)
    assert found.pairs[0].disagree >= 8 and "experiment.control=NAME" in repr(found)
    assert "points the wrong way" in repr(found) and "none can disagree" not in repr(found)


def test_rates_with_no_errors_get_no_true_correlation():
    table = models(1)
    found = abkit.agreement(table.assign(ctr=table.pop("clicks") / table.pop("impressions")).iloc[:, [0, 1, -1]])
    assert found.pairs[0].pearson and found.pairs[0].corrected_correlation is None
    assert "not known which online results are clear" in repr(found)


def test_metric_that_the_control_lacks_is_named():
    table = models(1).assign(auc=[None, *range(1, 12)])
    assert "left out of auc" in " ".join(abkit.agreement(table).notes)


def test_error_in_another_unit_than_its_rate_is_refused():
    models(1)[["model", "ndcg"]].assign(ctr="2.1%", ctr_se=0.05).to_csv("models.csv", index=False)
    assert "only one of ctr and ctr_se is in percent" in refusal("agreement", "models.csv")


def test_rate_in_percent_with_no_sign_is_refused():
    table = models(1)
    table.assign(ctr=100 * table.pop("clicks") / table.impressions).to_csv("models.csv", index=False)
    assert "add (%)" in refusal("agreement", "models.csv")


def test_page_leads_with_the_primary_metric_gives_one_figure_and_says_when_nothing_disagrees():
    table = simulate_history(12, 0.3, 1)
    pd.concat([table, table.query("metric == 'ctr'").assign(metric="active_days")]).to_csv("past.csv", index=False)
    best = cli_json("agreement", "past.csv")["pairs"][0]
    said = cli("agreement", "past.csv").stdout
    assert best["online"] == "ctr" and best["experiments_needed"] == 12 + best["more_experiments"]
    assert said.count("more are needed") == 1 and f"about {best['more_experiments']} more" in said
    assert "No clear online result disagrees" in abkit.agreement(simulate_history(6, 1, 4)).to_html()


@pytest.mark.slow
def test_box_takes_the_recommended_combination_and_a_decimal_comma(browser):
    rng = np.random.default_rng(0)
    lifts = pd.DataFrame(rng.normal(0, 0.03, (60, 2)), columns=["NDCG lift", "Recall lift"])
    online = {"CTR lift": lifts.sum(axis=1) + rng.normal(0, 0.004, 60), "CTR SE": 0.004}
    abkit.agreement(lifts.assign(Experiment=range(60), **online)).save("page.html")
    page = browser.new_page()
    page.goto(Path("page.html").resolve().as_uri())
    box = page.locator(".try").first

    def shown(*texts):
        for field, text in zip(box.locator("input").all(), texts, strict=True):
            field.fill(text)
        return box.locator("output").inner_text()

    assert shown("2,5", "1 %") == shown("2.5", "1") and float(shown("2,5", "1").split("%")[0]) == pytest.approx(
        3.5, abs=0.2
    )
    assert "Type a number" in shown("2,500", "1") and "outside the history's range" in shown("40", "-40")
