"""The days that a question is about."""

from dataclasses import dataclass
from datetime import date

from abkit.clock import DAY, EPOCH, NEVER, day_name, day_start
from abkit.config.settings import FollowUp
from abkit.errors import InputError
from abkit.model.design import Design
from abkit.model.metric import Metric

OWN_DAYS = "It is about each user's own first days. To choose users by when they entered, filter on entry_date."
OPEN_WINDOWS = "Its steps have a window of their own, which a date would cut short. Use abkit analyze --until."


@dataclass(frozen=True)
class Span:
    """Calendar days from 1970, both of which count, and each user's first days, which do not.

    Where a user stands for one moment, as in a table of users or a switchback, the days choose `by_entry`.
    """

    zone: str
    first: int | None = None
    last: int | None = None
    after_days: int = 0
    by_entry: bool = False

    @property
    def cuts_events(self) -> bool:
        return not self.by_entry and (self.first is not None or self.last is not None or self.after_days > 0)

    @property
    def start_us(self) -> int:
        return 0 if self.first is None else day_start(self.first, self.zone)

    @property
    def end_us(self) -> int:
        return NEVER if self.last is None else day_start(self.last + 1, self.zone)

    @property
    def users(self) -> str:
        """SQL for those who were in the experiment for some of this time. What they did has no say in it."""
        entered = f"entered_us < {self.end_us}"
        if self.by_entry:
            return f"{entered} AND entered_us >= {self.start_us}"
        if self.first is None and not self.after_days:
            return entered
        since = f"greatest({self.start_us}, entered_us + {self.after_days * DAY})"
        return f"{since} <= entered_us + followed_us AND {since} < least(end_us, {self.end_us})"

    @property
    def events(self) -> str:
        """SQL for the events since entry that count."""
        conditions = [f"event_age >= {self.after_days}"]
        conditions += [f"event_day >= {self.first}"] if self.cuts_events and self.first is not None else []
        conditions += [f"event_day <= {self.last}"] if self.cuts_events and self.last is not None else []
        return " AND ".join(conditions)

    def obstacle(self, metric: Metric) -> str | None:
        """Why the metric has no meaning in this time."""
        if not self.cuts_events or not metric.follow_us:
            return None
        if self.first is not None or self.after_days:
            return OWN_DAYS
        is_funnel = any(mark.depth for term in metric.terms for mark in term.fact.marks)
        return OPEN_WINDOWS if is_funnel else None


def read_span(question: FollowUp, design: Design) -> Span:
    first, last = _day(question.first, "--from"), _day(question.last, "--to")
    if first is not None and last is not None and first > last:
        raise InputError(f"--from {day_name(first)} is later than --to {day_name(last)}. Swap them.")
    if (first is not None or last is not None) and not design.timed:
        raise InputError("This log has no timestamps, so it has no days. Leave out --from and --to.")
    if question.after_days and not design.follows_users:
        raise InputError("This log does not follow users from their entry on. Leave out --after-days.")
    by_entry = design.per_user or design.row_units or design.units_are_slots
    return Span(design.time_zone, first, last, question.after_days, by_entry)


def _day(text: str | None, option: str) -> int | None:
    if not text:
        return None
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{option}: '{text}' is not a date. Write it like 2026-01-31.") from None
    if not 1970 < day.year < 2200:
        raise InputError(f"{option}: {day} is far from any log. Check the year.")
    return (day - EPOCH.date()).days
