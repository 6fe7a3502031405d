"""The quick form of benchmarks/verdicts.py."""

import pytest

from benchmarks.situations import SITUATIONS
from benchmarks.verdicts import allowed


@pytest.mark.parametrize("case", SITUATIONS, ids=lambda case: case.name)
def test_wrong_verdicts_stay_within_their_bound(case):
    runs = 8 if case.bound >= 0.2 else 3 if case.bound else 2
    assert sum(bool(case.is_wrong(seed)) for seed in range(runs)) <= allowed(case.bound, runs) < runs
