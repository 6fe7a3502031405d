from abkit.simulate.history import simulate_history


def test_seed_decides_the_history():
    assert simulate_history(5, 0.8, 1).equals(simulate_history(5, 0.8, 1))
    assert not simulate_history(5, 0.8, 1).equals(simulate_history(5, 0.8, 2))


def test_offline_lifts_follow_online_ones_with_the_sign_of_the_correlation():
    def observed(correlation):
        values = simulate_history(100, correlation, 1).pivot(index=["experiment", "variant"], columns="metric")["value"]
        return values["ctr"].corr(values["ndcg@10"])

    assert observed(0.9) > 0.5 and observed(-0.9) < -0.5
