"""Count each sale that Amplitude logs once, and not at all if its receipt failed."""

from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.events.duplicates import DUPLICATE
from abkit.events.faults import FAILED_RECEIPT, Fault

FAULTS = Fault(FAILED_RECEIPT, "has_failed"), Fault(DUPLICATE, "NOT has_failed")
NOTE = "Amplitude's verified_revenue and unverified_revenue stand for the sales that they repeat."


def join_receipts(engine: Engine) -> str | None:
    """A join that gives `tidy_events` what the `FAULTS` read, if any row has one."""
    engine.table("receipts", query_sql("reading/receipts"))
    if not engine.rows("SELECT 1 FROM receipts LIMIT 1"):
        return None
    same = "user_id = receipt_user AND time_us = receipt_us AND receipt = receipt_kind"
    return f" LEFT JOIN receipts ON {same} AND event_id IS NOT DISTINCT FROM receipt_id"
