"""A gain that turns into a loss is not shipped."""

from dataclasses import replace

import pytest

from abkit.analysis.experiment import analyse
from abkit.model.summary import CALENDAR, SINCE_ENTRY
from tests.analysis.builders import against_100, with_periods


def decided(early, later, part=SINCE_ENTRY, running=False):
    summary = with_periods(against_100(m=115), part, early, later)
    return analyse(replace(summary, design=replace(summary.design, running=running))).decisions[0]


@pytest.mark.parametrize("part", [SINCE_ENTRY, CALENDAR])
@pytest.mark.parametrize("running", [True, False])
def test_clear_later_loss_is_not_shipped(part, running):
    decision = decided(150, 80, part, running)
    assert (decision.label, decision.held_by) == ("Do not ship", ["m"])
    assert decision.reason.startswith("The gain in m turns into a clear loss: it is +50.0%")


@pytest.mark.parametrize(("early", "later"), [(125, 105), (130, 99.5), (80, 150)])
def test_gain_that_fades_or_comes_late_is_shipped(early, later):
    assert decided(early, later).label == "Ship"


def test_gain_that_fades_until_it_is_unclear_is_a_caution():
    assert "Caution: The lift in m fades" in decided(130, 100.5).reason
    assert "Caution" not in decided(125, 105).reason
