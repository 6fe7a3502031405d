"""A gain that turns into a loss holds the launch."""

from dataclasses import replace

import pytest

from abkit.analysis.experiment import analyse
from abkit.model.summary import CALENDAR, SINCE_ENTRY
from tests.analysis.builders import against_100, with_periods


def decided(early, later, part=SINCE_ENTRY, running=False):
    summary = with_periods(against_100(m=115), part, early, later)
    return analyse(replace(summary, design=replace(summary.design, running=running))).decisions[0]


@pytest.mark.parametrize("part", [SINCE_ENTRY, CALENDAR])
@pytest.mark.parametrize(("running", "label"), [(True, "Keep running"), (False, "Inconclusive")])
def test_clear_later_loss_holds_the_launch(part, running, label):
    decision = decided(150, 80, part, running)
    assert (decision.label, decision.held_by) == (label, ["m"])
    assert decision.reason.startswith("The gain in m does not last: it turns into a clear loss (-20.0%).")


@pytest.mark.parametrize(("early", "later"), [(125, 105), (130, 99.5), (80, 150)])
def test_gain_that_fades_or_comes_late_is_shipped(early, later):
    assert decided(early, later).label == "Ship"
