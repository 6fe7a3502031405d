"""Find the sales whose receipt failed Amplitude's verification. Such a sale has no event that repeats it."""

from abkit.engine.base import Engine
from abkit.events.faults import FAILED_RECEIPT, Fault
from abkit.quoting import literal
from abkit.schema.vendors.amplitude import SALE

JOIN = " LEFT JOIN receipts ON user_id = receipt_user AND time_us = receipt_us"
FAULT = Fault(FAILED_RECEIPT, f"receipt = {literal(SALE)} AND receipt_user IS NULL")


def find_receipts(engine: Engine) -> bool:
    """Make `receipts`, and say whether the project verifies its sales. Only then can one have failed."""
    engine.table(
        "receipts",
        f"""SELECT user_id AS receipt_user, time_us AS receipt_us,
            max(CASE WHEN receipt = 'verified_revenue' THEN 1 ELSE 0 END) AS is_verified
        FROM tidy_events WHERE receipt <> {literal(SALE)} GROUP BY user_id, time_us""",
    )
    sales = f"(SELECT user_id, time_us FROM tidy_events WHERE receipt = {literal(SALE)}) AS sales"
    return bool(engine.rows(f"SELECT 1 FROM {sales}{JOIN} WHERE is_verified = 1 LIMIT 1"))
