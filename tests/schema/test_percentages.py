from abkit.schema.percentages import says_percent


def test_heading_says_percent_by_a_sign_or_a_whole_word():
    assert all(map(says_percent, ["Lift (%)", "lift_pct", "liftPercent", "Percentage change"]))
    assert not any(map(says_percent, ["lift", "Percentile lift", "pctr"]))
