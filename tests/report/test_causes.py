"""Each sentence and heading agrees with its own numbers."""

import pytest
from msgspec.structs import replace

from abkit.report.audit import remarks
from abkit.report.causes import revenue, why
from abkit.results.analysis import Bayes, Factor, Revenue, Segment, SegmentEffect
from tests.report.results import analysis, definition, experiment, row


@pytest.mark.parametrize(
    ("lift", "p_value", "heading"),
    [(0.776, 1e-9, "rose."), (-0.3, 1e-3, "fell."), (0.1, 0.4, "shows no clear change.")],
)
def test_heading_of_attributed_revenue_follows_its_row_with_no_organic_revenue(lift, p_value, heading):
    effect = {"lift": lift, "difference": lift, "difference_interval": (lift, lift), "p_value": p_value}
    source = Factor(name="attributed", label="Attributed", unit="money", control_value=1, value=1 + lift, **effect)
    one = experiment(revenue=[Revenue(variant="b", lift=lift, p_value=p_value, factors=[], sources=[source])])
    assert revenue(analysis(one), one).tables[-1].title == f"Attributed revenue of b {heading}"


def said(lifts, p_value=0.5, significant=True):
    sizes = {"control_users": 9, "users": 9, "control_value": 1, "value": 1, "reason": None}
    levels = [SegmentEffect(level=str(n), lift=lift, **sizes) for n, lift in enumerate(lifts)]
    one = experiment(segments=[Segment("country", "ctr", "b", levels, p_value)], metrics=[row(significant=significant)])
    return " ".join(finding.text for finding in why(analysis(one), one).findings)


def test_a_gain_is_broad_only_if_it_is_clear_shows_in_most_groups_and_none_differs():
    assert said([0.1, 0.2, 0.1, -0.01]).startswith("The gain in CTR looks broad. Split by country, 3 of the 4 groups")
    assert said([0.3, 0.2, -0.1, -0.01]).startswith("The data does not show where")
    assert said([0.1, 0.5], p_value=0.04) == said([0.1, 0.1], significant=False) == ""


@pytest.mark.parametrize(("chance", "significant", "explained"), [(0.995, False, 1), (0.995, True, 0), (0.8, False, 0)])
def test_a_high_chance_beside_an_unclear_reading_is_explained(chance, significant, explained):
    one = experiment(metrics=[replace(row(significant=significant), bayes=Bayes(chance, 0, 0.1))], running=True)
    [text] = remarks(one, definition())
    assert text.count("still reads unclear") == text.count("again and again") == explained
