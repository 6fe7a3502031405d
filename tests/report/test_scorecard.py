import pytest

from abkit.report import scorecard
from abkit.results.analysis import Best, Effect
from tests.report.results import analysis, decision, definition, experiment, row


def line(name="ndcg", tone="better", reach=0.01):
    return scorecard.Line(name, "", "", (), Effect(lift_interval=(-reach, 0)), tone)


@pytest.mark.parametrize(("good", "order"), [("up", ["c", "b", "d"]), ("down", ["b", "c", "d"])])
def test_contenders_come_first_in_order_of_their_gain(good, order):
    lifts = {"b": 0.1, "c": 0.2, "d": 0.3}
    arms = experiment(
        definitions=[definition(good=good)],
        metrics=[row(variant=name, lift=lift) for name, lift in lifts.items()],
        decisions=[decision(variant=name, beaten=name == "d") for name in lifts],
        best=Best(None, ["b", "c"]),
    )
    assert [verdict.variant for verdict in scorecard.best_first(arms)] == order


def test_metrics_are_in_the_order_primary_guardrail_secondary():
    roles = {"plays": "secondary", "sales": "guardrail", "ctr": "primary"}
    one = experiment(definitions=[definition(*pair) for pair in roles.items()], metrics=[row(name) for name in roles])
    assert [entry.name for entry, _ in scorecard.ordered(one, "b")] == ["ctr", "sales", "plays"]


def test_unclear_secondary_metric_whose_interval_leaves_out_zero_is_explained():
    one = experiment(
        definitions=[definition(), definition("plays", "secondary"), definition("likes", "secondary")],
        metrics=[row(), row("plays", 0.05, significant=False), row("likes", 0.01, significant=False)],
    )
    [note] = scorecard.explanations(one)
    assert note.startswith("Unclear, although the interval leaves out zero: PLAYS. Among 2 secondary comparisons")


def test_currency_with_no_symbol_goes_beside_the_name():
    one = experiment(definitions=[definition(unit="money", good="down")])
    [shown] = scorecard.online_lines(analysis(one, currency="CHF"), one, "b")
    assert (shown.note, shown.values, shown.tone) == ("primary, lower is better, CHF", ("0.200", "0.220"), "worse")


def test_worse_offline_metric_is_never_folded_away():
    lines = [line("good")] * 3 + [line("bad", "worse")] * (scorecard.OFFLINE_SHOWN + 1)
    _, folded = scorecard.shown_and_folded(experiment(), lines)
    assert [hidden.name for hidden in folded] == ["good"] * 3


def test_one_wide_interval_does_not_squeeze_the_other_bars():
    assert scorecard.axis_limit([line(reach=reach) for reach in (0.01, 0.02, 0.04, 5)]) == 0.05


def test_bar_stops_at_the_end_of_its_axis():
    assert [scorecard.place(lift, 0.1) for lift in (-0.5, 0, 0.05, 0.5)] == [0, 50, 75, 100]
