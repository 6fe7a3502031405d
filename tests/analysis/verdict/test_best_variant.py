"""The best of several variants."""

from abkit.analysis.verdict.best_variant import all_pairs, rank
from abkit.results.analysis import Best, Decision
from tests.analysis.builders import against_100, summary


def ranked(b, c, verdicts=("ship", "ship"), good="up"):
    experiment = summary({"m": {"a": 100, "b": b, "c": c}}, good)
    decisions = [Decision(variant, verdict, "") for variant, verdict in zip("bc", verdicts, strict=True)]
    return rank(experiment, all_pairs(experiment), decisions)


def test_two_variants_need_no_further_comparison():
    assert all_pairs(against_100(m=110)) == []


def test_a_variant_that_another_clearly_beats_is_not_the_best():
    best, (b, c) = ranked(110, 120)
    assert best == Best("c", ["c"])
    assert (b.label, c.label) == ("Not the best", "Ship")


def test_the_lowest_is_the_best_where_less_is_good():
    assert ranked(80, 90, good="down")[0].variant == "b"


def test_pairs_share_alpha_so_a_gap_that_would_do_alone_is_too_close_to_call():
    best, (b, _) = ranked(110, 113)
    assert best == Best(None, ["b", "c"]) and "too close to call against c" in b.reason


def test_a_variant_that_must_not_be_shipped_beats_none():
    best, (b, _) = ranked(110, 120, ("ship", "do_not_ship"))
    assert (best.variant, b.label) == ("b", "Ship")


def test_an_invalid_result_has_no_best_variant():
    assert ranked(110, 120, ("ship", "invalid"))[0] is None
