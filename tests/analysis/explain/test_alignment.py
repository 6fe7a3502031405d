"""Offline beside online."""

import pytest

from abkit.analysis.experiment import analyse
from abkit.analysis.explain.alignment import align
from abkit.errors import InputError
from abkit.results.analysis import OfflineRow
from abkit.schema.offline_lead import usual_lead
from tests.analysis.builders import against_100, with_design


def offline(name="ndcg@10", difference=0.1, **fields):
    return OfflineRow(name=name, variant="b", control_value=None, value=None, difference=difference, **fields)


@pytest.mark.parametrize(
    ("row", "online", "verdict"),
    [
        (offline(p_value=0.01), 110, "agree"),
        (offline(p_value=0.01), 90, "disagree"),
        (offline(p_value=0.01), 101, "inconclusive"),
        (offline(p_value=0.2), 110, "inconclusive"),
        (offline(difference=-0.1, good="down"), 110, "agree"),
        (offline(good="neither"), 110, "inconclusive"),
    ],
)
def test_both_sides_must_be_clear_to_agree_or_disagree(row, online, verdict):
    [alignment] = align(analyse(against_100(m=online)), [row], row.name, 0.05)
    assert alignment.verdict == verdict


def test_an_online_result_with_no_verdict_agrees_with_nothing():
    result = analyse(with_design(against_100(m=110), control_is_guessed=True))
    [alignment] = align(result, [offline()], "ndcg@10", 0.05)
    assert alignment.verdict == "inconclusive" and alignment.reason.endswith("the online result has no verdict.")


def test_an_unknown_lead_is_refused():
    with pytest.raises(InputError, match=r"offline\.primary names 'mrr'"):
        align(analyse(against_100(m=110)), [offline()], "mrr", 0.05)


def test_the_usual_lead_is_the_last_ndcg_or_else_a_metric_with_a_direction():
    assert usual_lead([offline("recall@10"), offline("ndcg@5"), offline("ndcg@10")]) == "ndcg@10"
    assert usual_lead([offline("score", good="neither"), offline("auc")]) == "auc"
