"""Simulated logs with one fault each: no verdict with the doubt named, and the true lift once it is settled."""

import pytest

from tests.support import case, cli_json, metrics

# The doubt, the answer that is right, the metric that it moves, and that metric's true lift.
CASES = {
    "bad_rows": ("bad_rows", "keep", "conversion", 0),
    "crossover": ("crossovers", "keep", "conversion", 0),
    "unjoined_ids": ("unassigned", None, "conversion", 0),
    "exported_twice": ("repeats", "drop", "ctr", -0.1),
    "click_bots": ("bots", "drop", "ctr", 0),
    "scrapers": ("bots", "drop", "ctr", 0.2),
    "one_huge_order": ("extremes", "drop", "revenue_per_user", -0.36),
    "billing_events": ("passive", "subscription_renewal", "retention_d7", 0.074),
}


@pytest.mark.parametrize("folder", CASES)
def test_the_doubt_is_named_and_its_setting_gives_the_true_lift(folder):
    name, answer, metric, truth = CASES[folder]
    words = ["analyze", case(f"doubts/{folder}"), *(["--primary", metric] if name == "passive" else [])]
    [experiment] = cli_json(*words)["experiments"]
    [doubt] = (doubt for doubt in experiment["doubts"] if doubt["matters"])
    assert experiment["decisions"][0]["label"] == "No verdict"
    assert (doubt["name"], doubt["metric"], doubt["other_lift"]) == (name, metric, pytest.approx(truth, abs=0.005))
    if answer:
        assert f"--set {doubt['setting']}={answer}" in experiment["decisions"][0]["next_step"]
        settled = cli_json(*words, "--set", f"{doubt['setting']}={answer}")
        label = settled["experiments"][0]["decisions"][0]["label"]
        # A doubt makes no forecast.
        assert label.replace("Unlikely to decide", "Keep running") == doubt["other_label"]
        assert metrics(settled)[metric]["reading"]["lift"] == pytest.approx(truth, abs=0.005)
        fates = settled["rows"]
        assert fates["read"] == fates["used"] + fates["pre_period"] + fates["duplicate"] + sum(
            fates["set_aside"].values()
        )


@pytest.mark.parametrize(("folder", "key"), [("lost_users", "experiment.split"), ("false_ramp", "experiment.phases")])
def test_a_split_that_nobody_stated_is_a_question_whose_line_can_be_pasted(folder, key):
    [experiment] = cli_json("analyze", case(f"doubts/{folder}"))["experiments"]
    [[ask]] = (question["asks"] for question in experiment["questions"])
    assert (experiment["decisions"][0]["label"], ask["setting"], ask["proposal"]) == ("No verdict", key, [])
    stated = cli_json("analyze", case(f"doubts/{folder}"), "--set", f"{key}={ask['options'][0]}")
    assert stated["experiments"][0]["decisions"][0]["label"] == "Ship"


def test_a_test_that_was_looked_at_once_keeps_all_of_alpha():
    daily = metrics(cli_json("analyze", case("doubts/one_look")))["conversion"]["reading"]
    once = cli_json("analyze", case("doubts/one_look"), "--set", "experiment.looks=once")
    reading = metrics(once)["conversion"]["reading"]
    assert (daily["confidence"], reading["confidence"]) == pytest.approx((0.971, 0.95), abs=5e-4)
    assert reading["p_value"] == pytest.approx(0.039, abs=5e-4)
    assert once["experiments"][0]["decisions"][0]["label"] == "Ship"
