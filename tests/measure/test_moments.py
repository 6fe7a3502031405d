"""A question about some users has the answer of a whole run on those users alone."""

import numpy as np
import pytest

from abkit.measure import summaries
from abkit.measure.batch import EVERYONE
from abkit.measure.days import Days
from abkit.measure.impressions import Impressions
from abkit.measure.moments import moments
from tests.support import analyze

SOME = "user_id LIKE '%1' OR user_id LIKE '%2' OR user_id LIKE '%3'"


def answers(log, where, monkeypatch):
    """The cells of the scorecard, the days and a breakdown, asked while the views are open."""
    cells, with_breakdowns = {}, summaries.with_breakdowns

    def asking(batch, measured, columns):
        [(name, summary)] = measured.items()
        metrics = {name: [metric for metric in summary.metrics if metric.name in ("ctr", "long_ctr")]}
        for by in (EVERYONE, Days(), Impressions(columns[0])):
            cells.update(moments(batch, metrics, by, where)[name])
        return with_breakdowns(batch, measured, columns)

    with monkeypatch.context() as patch:
        patch.setattr(summaries, "with_breakdowns", asking)
        analyze(log)
    return cells


def test_where_gives_the_moments_of_the_filtered_log(simulated, monkeypatch):
    chosen = answers(simulated, SOME, monkeypatch)
    alone = answers(simulated[simulated.user_id.astype(str).str[-1].isin([*"123"])], "true", monkeypatch)
    assert {part.by for _, part, _ in chosen} >= {"day", "through", "breakdown"}
    assert chosen.keys() == alone.keys()
    for key, cell in alone.items():
        assert chosen[key].n == cell.n
        assert chosen[key].sums == pytest.approx(cell.sums)
        assert np.allclose(chosen[key].covariance, cell.covariance, equal_nan=True)
