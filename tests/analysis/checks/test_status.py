"""From a p-value to a status, and to words."""

import pytest

from abkit.analysis.checks.status import p_text, status


def test_a_check_fails_only_on_strong_evidence():
    assert [status(p) for p in (None, 0.01, 0.009, 0.0005, 0.0004)] == ["pass", "pass", "warn", "warn", "fail"]
    assert status(1e-9, worst="warn") == "warn"


@pytest.mark.parametrize(
    ("p_value", "text"), [(0.456, "p = 0.46"), (1.234e-5, "p = 0.000012"), (1e-12, "p < 0.000000001")]
)
def test_a_p_value_is_written_with_no_exponent(p_value, text):
    assert p_text(p_value) == text
