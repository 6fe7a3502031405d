"""A failed check makes the verdict invalid, so each fails only on strong evidence."""

from abkit.results.analysis import Status

FAIL_BELOW = 0.0005
WARN_BELOW = 0.01
# Bad rows and crossovers are doubts. Beyond this share of a file or of the users, too little is left to weigh them by.
BROKEN_SHARE = 0.25


def status(p_value: float | None, worst: Status = "fail") -> Status:
    if p_value is None or p_value >= WARN_BELOW:
        return "pass"
    return worst if p_value < FAIL_BELOW else "warn"


def p_text(p_value: float) -> str:
    """Two significant digits, and never an exponent."""
    if p_value < 1e-9:
        return "p < 0.000000001"
    rounded = f"{p_value:.2g}"
    if p_value < 1e-4:
        rounded = f"{float(rounded):.10f}".rstrip("0")
    return f"p = {rounded}"
