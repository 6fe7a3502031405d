"""When a doubt matters. The control's mean is 100, and a difference has a standard error of 1.41."""

from dataclasses import replace

import pytest

from abkit.analysis.experiment import analyse
from abkit.config.settings import Doubts
from abkit.model.doubts import Doubted, OtherWay
from abkit.model.summary import ALL
from tests.analysis.builders import against_100, cell, summary, with_design


def doubting(experiment, natural=False, **other_means):
    way = OtherWay({(name, ALL, "b"): cell(*mean) for name, mean in other_means.items()})
    return replace(experiment, doubts=(Doubted("bots", {"b": 7}, (way,), natural),))


def label(experiment):
    return analyse(experiment).decisions[0].label


@pytest.mark.parametrize(
    ("mean", "other", "verdict"), [(103, 102, "No verdict"), (103, 102.6, "Ship"), (120, 110, "Ship")]
)
def test_a_doubt_matters_if_it_moves_a_metric_and_changes_the_label(mean, other, verdict):
    assert label(doubting(against_100(m=mean), m=[other])) == verdict


def test_a_metric_near_the_line_is_not_blamed_for_a_doubt_that_moves_another():
    assert label(doubting(against_100(m=103, g=100), m=[102.6], g=[101])) == "Ship"


def test_both_results_and_the_setting_open_the_reason():
    [decision] = analyse(doubting(against_100(m=110, g=100), m=[110], g=[90])).decisions
    assert decision.reason.startswith(
        "Likely bots: 7 in b. As counted, the verdict on b is Ship, and its lift in g +0.0%."
        " Without them, that lift is about -10.0%, and the verdict Do not ship."
    )
    assert "--set doubts.bots=drop" in decision.next_step


def test_a_doubt_that_healthy_logs_have_too_must_go_beyond_chance():
    wider = replace(cell(101.5), covariance=2 * cell(0).covariance)
    experiment = against_100(m=103)
    by_chance = Doubted("bots", {"b": 7}, (OtherWay({("m", ALL, "b"): wider}),), natural=True)
    assert label(replace(experiment, doubts=(by_chance,))) == "Ship"
    assert label(replace(experiment, doubts=(replace(by_chance, natural=False),))) == "No verdict"


def test_a_settled_doubt_is_not_weighed():
    result = analyse(with_design(doubting(against_100(m=110), m=[100]), settled=Doubts(bots="keep")))
    assert (result.decisions[0].label, result.doubts) == ("Ship", [])


def test_a_doubt_holds_only_the_variant_that_it_moves():
    experiment = doubting(summary({"m": {"a": 100, "b": 110, "c": 110}}), m=[100])
    assert [decision.label for decision in analyse(experiment).decisions] == ["No verdict", "Ship"]


def test_users_missing_from_an_unlikely_split_may_have_done_nothing():
    [doubt] = analyse(summary({"m": {"a": 100, "b": 104}}, users={"a": 10_000, "b": 9600})).doubts
    assert (doubt.name, doubt.counts, doubt.matters) == ("missing_users", {"b": 400}, True)
    assert doubt.other_lift == pytest.approx(1.04 * 0.96 - 1)


def test_doubts_that_change_the_label_only_together_all_matter():
    each = OtherWay(factors={("m", "b"): (0.95, 1)})
    doubts = tuple(Doubted(name, {"b": 7}, (each,)) for name in ("bad_rows", "repeats"))
    assert label(replace(against_100(m=111), doubts=doubts[:1])) == "Ship"
    result = analyse(replace(against_100(m=111), doubts=doubts))
    assert result.decisions[0].label == "No verdict"
    assert [(doubt.matters, doubt.together) for doubt in result.doubts] == [(True, True)] * 2
    assert result.doubts[0].other_lift == pytest.approx(1.11 * 0.95**2 - 1)


def test_a_clear_harm_that_a_natural_doubt_hides_needs_no_test_against_chance():
    hidden = doubting(against_100(m=110, g=100), natural=True, g=[90])
    noisy = {("g", ALL, "b"): replace(cell(100), covariance=100 * cell(0).covariance)}
    assert label(replace(hidden, cells=hidden.cells | noisy)) == "No verdict"
