"""Offline metrics from a log's own scores, and an experiment's check of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, ndcg_score, roc_auc_score

import abkit
from abkit.analysis.explain.offline_checks import replay_checks
from abkit.history.reading import read_history
from abkit.model.moments import Estimate
from abkit.offline.scores import Scoreboard
from abkit.results.findings import Replayed
from tests.offline.logged.logs import feed, impressions
from tests.support import analyze, cli, write

LOG = impressions(feed(users=200, treated=0)).drop(columns=["variant", "model_version"])


def values(log, **options):
    return {(row.name, row.variant): row for row in abkit.evaluate_offline(log, **options).metrics}


@pytest.mark.parametrize("decimals", [6, 1])
def test_metrics_equal_those_of_scikit_learn_also_with_ties_and_certainties(decimals):
    log = LOG.assign(score=LOG.score.round(decimals)).sort_values(["request_id", "position"])
    found = {name: row.value for (name, _), row in values(log, k=3).items()}
    users = [rows for _, rows in log.groupby("user_id", observed=True) if rows.click.nunique() == 2]
    clicks, scores = (log[name].to_numpy().reshape(-1, 6) for name in ("click", "score"))
    assert [found[name] for name in ("auc", "log_loss", "user_auc", "ndcg@3", "calibration")] == pytest.approx(
        [
            roc_auc_score(log.click, log.score),
            log_loss(log.click, log.score),
            np.mean([roc_auc_score(rows.click, rows.score) for rows in users]),
            ndcg_score(clicks[clicks.any(axis=1)], scores[clicks.any(axis=1)], k=3),
            log.score.sum() / log.click.sum(),
        ],
        abs=1e-10,
    )


def test_interval_of_a_difference_in_auc_is_that_of_leaving_out_each_user():
    other = LOG.score * np.random.default_rng(0).lognormal(0, 1, len(LOG))
    log = LOG.rename(columns={"score": "score_prod"}).assign(score_new=other)
    found = abkit.evaluate_offline(log)
    [row] = (row for row in found.comparisons if row.name == "auc")
    rest = [log[log.user_id != user] for user in log.user_id.unique()]
    gaps = [roc_auc_score(rows.click, rows.score_new) - roc_auc_score(rows.click, rows.score_prod) for rows in rest]
    assert found.control == "prod" and row.standard_error == pytest.approx(np.std(gaps) * 199**0.5, rel=0.03)


def test_model_that_scores_few_impressions_costs_the_others_nothing():
    few = LOG.user_id.cat.codes < 60
    log = LOG.assign(score_few=(1 - LOG.score).where(few), score_round=LOG.score.round(1), prediction_ts=1_700_000_000)
    found = abkit.evaluate_offline(log, config={"replay": {"examination": [6, 5, 4, 3, 2, 1]}})
    areas = {row.variant: row.control_value for row in found.comparisons if row.name == "auc"}
    own = {"few": log[few], "round": log}
    assert areas == pytest.approx({model: roc_auc_score(rows.click, rows.score) for model, rows in own.items()})
    assert (found.metrics[0].name, found.metrics[0].variant) == ("replay_ctr", "round")
    assert "the replay of few" in found.left_out and "few scores only" in " ".join(found.warnings)


def test_metrics_that_no_order_can_change_are_left_out():
    names = {name for name, _ in values(LOG, k=[5, 6])}
    assert {"recall@5", "ndcg@6"} < names and names.isdisjoint({"recall@6", "hit_rate@6", "precision@6"})


def test_scores_that_are_no_probabilities_get_no_log_loss():
    found = abkit.evaluate_offline(LOG.assign(score=np.log(LOG.score)))
    assert {"auc", "log_loss", "calibration"} & {row.name for row in found.metrics} == {"auc"}
    assert not found.calibration and "not probabilities" in repr(found)


def test_calibration_has_tenths_and_a_plot():
    found = abkit.evaluate_offline(LOG)
    tenths = LOG.groupby(pd.qcut(LOG.score, 10), observed=True).click.mean()
    assert [band.observed for band in found.calibration] == pytest.approx([*tenths], abs=0.005)
    assert "Scores against clicks" in found.to_html()


def test_score_of_something_else_is_not_taken_for_a_rankers():
    log = LOG.rename(columns={"score": "review_score"})
    with pytest.raises(abkit.InputError, match=r"columns\.score=review_score"):
        values(log)
    assert ("auc", "review") in values(log, config={"columns": {"score": "review_score"}})


def test_column_of_models_splits_a_log_with_no_variants():
    log = LOG.assign(model_version=np.where(LOG.user_id.cat.codes % 2, "v1", "v2"))
    own = log[log.model_version == "v2"]
    assert values(log)["auc", "v2"].value == pytest.approx(roc_auc_score(own.click, own.score))


def test_models_scored_on_their_own_impressions_are_shown_and_predict_nothing():
    result = abkit.analyze(feed(users=600).log)
    result.save("result.json")
    experiment = result.experiment()
    assert {"auc", "log_loss"} < {row.name for row in experiment.offline if row.as_served} and not experiment.alignment
    assert "Scores against clicks" in result.to_html() and not read_history(Path("result.json"), {}).lifts["offline"]


@pytest.mark.parametrize("way", ["a file", "a column", "a setting"])
def test_experiment_checks_the_replay_and_stores_it(way):
    served = feed(users=3000)
    log = impressions(served)
    write(Path("logs/offline" if way == "a file" else "logs"))
    if way == "a file":
        served.candidate.to_csv("logs/offline/candidate_two_tower.csv", index=False)
    else:
        log = log.merge(served.candidate.rename(columns={"score": "score_two_tower"}), how="left")
    if way == "a setting":
        log = log.drop(columns="model_version")
        write(Path("logs"), abkit_toml="[experiment]\nmodels = { control = 'prod', treatment = 'Two-Tower' }")
    log.to_parquet("logs/impressions.parquet")
    ran = cli("analyze", "logs", "--json", "result.json", "--verbose")
    [check] = json.loads(Path("result.json").read_text())["experiments"][0]["replays"]
    alone = abkit.replay("logs", served.candidate).metrics[0]
    assert check["agrees"] and check["replayed_lift"] == pytest.approx(alone.lift) and "They agree" in ran.stdout
    assert {"replay_ctr", "ndcg@10", "auc"} < {pair.offline for pair in abkit.agreement("result.json").pairs}


def test_replay_of_another_order_than_the_one_that_was_tested_disagrees():
    served = feed(users=3000)
    turned = served.candidate.assign(score=-served.candidate.score)
    [check] = analyze({"impressions": impressions(served), "offline": {"candidate": turned}})["experiments"][0][
        "replays"
    ]
    assert not check["agrees"] and check["replayed_lift"] < 0 < check["measured_lift"]


def test_replay_agrees_wherever_the_measured_interval_holds_it():
    experiment = abkit.analyze(feed(users=600).log).experiment()
    [reading] = (row.reading for row in experiment.metrics if row.name == "ctr")
    low, high = reading.lift_interval

    def agrees(lift):
        row = Replayed(name="ctr", model="m", control_value=1, value=1, lift=lift, lift_interval=None, standard_error=0)
        return replay_checks(experiment, "treatment", [row], 0.05)[0].agrees

    assert [*map(agrees, (low - 0.001, low + 0.001, high - 0.001, high + 0.001))] == [False, True, True, False]


def test_difference_from_rounding_alone_is_none():
    board = Scoreboard(None, "old", 0.05, {})
    board.add_comparison("ndcg@10", "new", Estimate(1, 0.01, 199), Estimate(1 - 2e-16, 0.01, 199), 1e-33)
    assert board.comparisons[0].difference == 0 and (board.comparisons[0].p_value or 1) == 1
