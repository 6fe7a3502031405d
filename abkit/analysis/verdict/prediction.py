"""CUPED's prediction as a doubt: its imbalance may be chance, which it corrects, or a fault, which it passes on."""

from collections.abc import Iterator

import numpy as np

from abkit.analysis.checks.users import covariate_p_value
from abkit.model.doubts import Doubted, OtherWay
from abkit.model.moments import Moments
from abkit.model.summary import ALL, Summary

# A smaller imbalance cannot move a lift by more than chance does.
IMBALANCED = 0.02


def prediction_doubt(summary: Summary) -> Iterator[Doubted]:
    """The other way has the prediction set to zero."""
    if not summary.predicted:
        return
    place = -1 - len(summary.covariates)
    names = {
        metric.name
        for metric in summary.weighed
        for variant in summary.design.treatments
        if (p_value := covariate_p_value(summary, metric, variant, place)) is not None and p_value < IMBALANCED
    }
    if not names:
        return
    cells = {
        key: _without(cell, place) for key, cell in summary.cells.items() if key[0] in names and key[1].by == ALL.by
    }
    blocks = {name: summary.blocks[name].copy() for name in names & summary.blocks.keys()}
    for sums in blocks.values():
        sums[..., place] = 0
    yield Doubted("prediction", summary.users, (OtherWay(cells, blocks),), natural=True)


def _without(cell: Moments, place: int) -> Moments:
    kept = np.ones(len(cell.sums))
    kept[place] = 0
    return Moments(cell.n, cell.contributors, cell.sums * kept, cell.covariance * np.outer(kept, kept))
