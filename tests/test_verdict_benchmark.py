"""The quick form of benchmarks/verdicts.py. The seeds are fixed, so each one's outcome is known."""

import pytest

from benchmarks.situations import SITUATIONS
from benchmarks.verdicts import allowed

pytestmark = pytest.mark.slow

# The seeds that are wrong by chance, as a situation's bound allows some to be. Any other seed must be right.
# Add one only when `python -m benchmarks.verdicts --only NAME` shows that the rate is still within its bound.
WRONG_BY_CHANCE = {
    "CTR +15%, conversion −20%; 10,000 users, 5% buy": [2],
    "The same with no harm": [1],
    "`simulate --design ramp`": [1],
}


def seeds(case):
    if case.bound >= 0.2:
        return range(8)
    return range(3 if case.bound else 2)


@pytest.mark.parametrize("case", SITUATIONS, ids=lambda case: case.name)
def test_only_the_named_seeds_give_a_wrong_verdict(case):
    assert [seed for seed in seeds(case) if case.is_wrong(seed)] == WRONG_BY_CHANCE.get(case.name, [])


def test_no_more_seeds_are_named_than_chance_explains():
    cases = {case.name: case for case in SITUATIONS}
    for name, wrong in WRONG_BY_CHANCE.items():
        assert len(wrong) <= allowed(cases[name].bound, len(seeds(cases[name]))), name
