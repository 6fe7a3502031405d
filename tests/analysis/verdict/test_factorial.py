"""Two changes at once."""

import numpy as np

from abkit.analysis.verdict.factorial import factorials
from abkit.model.moments import Moments
from abkit.model.summary import Slice
from tests.analysis.builders import against_100, with_diagnostics


def spenders(users, big):
    """One user in 20 spends 1, and `big` of them spend 100."""
    spent = np.r_[np.full(big, 100), np.ones(users // 20), np.zeros(users - big - users // 20)]
    return Moments.of(np.c_[spent, np.ones(users)])


def test_a_small_cell_that_missed_the_big_spenders_is_no_interaction():
    """One user in 200 spends 100, and by chance none of the 200 with both changes does."""
    cells = {("off", "a"): (20_000, 100), ("off", "b"): (8000, 40), ("on", "a"): (8000, 40), ("on", "b"): (200, 0)}
    experiment = with_diagnostics(against_100(m=100), controls={"other": "off"})
    for (level, variant), sizes in cells.items():
        experiment.cells["m", Slice("overlap", "other", level), variant] = spenders(*sizes)
    [table] = factorials(experiment)
    assert table.finding is None and table.interaction.p_value > 0.1
    assert table.cells[-1].p_value > 0.1
