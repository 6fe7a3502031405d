import pytest

from abkit.report import wording as say
from abkit.results.analysis import NO_VERDICT, NOT_THE_BEST, Effect, Reading, Variant
from tests.report.results import decision, experiment

RISE = {"difference": 2.0, "difference_interval": (1.0, 3.0)}


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.012345, "0.0123"), (-1.5, "−1.50"), (12345.6, "12,346"), (0, "0"), (2e-9, "2.00e-09"), (None, "n/a")],
)
def test_number_has_three_significant_digits_and_all_its_whole_ones(value, text):
    assert say.number(value) == text


@pytest.mark.parametrize(
    ("share", "text"), [(0.119, "+11.9%"), (-0.02, "−2.0%"), (0.0003, "+0.03%"), (-0.00001, "+0.0%"), (None, "n/a")]
)
def test_lift_has_a_sign_and_is_never_minus_zero(share, text):
    assert say.lift(share) == text


def test_money_has_its_symbol_or_else_its_code():
    assert [say.value(-3.5, "money", code) for code in ("USD", "CHF", None)] == ["−$3.50", "−3.50 CHF", "−3.50"]


def test_rate_is_a_fraction_and_a_percent_is_not():
    assert (say.value(0.5, "rate"), say.value(50, "percent")) == ("50.00%", "50.0%")


def test_difference_of_rates_is_in_points():
    assert say.differences((-0.01, 0.025), "rate") == "−1.00 pp to +2.50 pp"


def test_chance_is_never_a_certainty():
    assert [say.chance(part) for part in (0, 0.01, 0.99, 1)] == ["under 1%", "1%", "99%", "over 99%"]


def test_p_value_is_never_zero():
    assert [say.p_value(p) for p in (0, 0.0001, 0.0456)] == ["<0.0001", "0.00010", "0.046"]


def test_chosen_level_is_not_rounded():
    assert say.level(0.975) == "97.5%"


@pytest.mark.parametrize(("good", "tone"), [("up", "better"), ("down", "worse"), ("neither", "changed")])
def test_clear_rise_is_read_by_the_good_direction(good, tone):
    assert say.tone(Effect(**RISE, p_value=0.05), good, 0.05) == tone


def test_clear_fall_is_better_where_less_is_good():
    assert say.tone(Effect(difference=-2, difference_interval=(-3, -1), p_value=0.01), "down", 0.05) == "better"


def test_adjusted_p_value_outranks_the_plain_one():
    assert say.tone(Effect(**RISE, p_value=0.01, adjusted_p_value=0.2), "up", 0.05) == "unclear"


def test_reading_is_clear_only_if_the_verdicts_test_says_so():
    assert say.tone(Reading(**RISE, p_value=0.001, significant=False), "up", 0.05) == "unclear"


def test_no_direction_is_read_without_an_interval_or_a_valid_verdict():
    assert say.tone(Effect(difference=2, p_value=0.01), "up", 0.05) == "untested"
    assert say.tone(Effect(**RISE, p_value=0.01), "up", 0.05, judged=False) == "unjudged"


def test_beaten_variant_does_not_take_the_colour_of_a_launch():
    assert say.verdict_tone(decision("ship")) == "ship"
    assert say.verdict_tone(decision("ship", label=NOT_THE_BEST, beaten=True)) == "no_difference"
    assert say.verdict_tone(decision("invalid", label=NO_VERDICT)) == "invalid"


def test_size_names_what_was_randomised():
    assert say.size(Variant("b", 1200), experiment()) == "1,200 users"
    assert say.size(Variant("b", 1200, 30), experiment(unit="store")) == "1,200 users in 30 units"
    assert say.size(Variant("b", 1200, 30), experiment(unit="slot")) == "1,200 visits in 30 slots"
    assert say.size(Variant("b", 5), experiment(counted_by_phase=True)) == "5 users (summed over phases)"
