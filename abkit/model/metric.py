"""What a metric is. Built-in metrics, a table's columns and your own metrics are the same kind of thing."""

from dataclasses import dataclass, field
from typing import Literal

from abkit.results.analysis import Good, Role, Unit

Source = Literal[
    "shown",
    "actions",
    "sales",
    "outcomes",
    "viewings",
    "exposures",
    "user_events",
    "credited_impressions",
    "described_viewings",
    "marked_events",
    "user_days",
    "user_totals",
]
# The built-in metrics that the analysis looks up.
CTR, REVENUE_PER_USER, REVENUE_PER_IMPRESSION = "ctr", "revenue_per_user", "revenue_per_impression"
LONG_CTR, LONG_PLAYS, WATCH_TIME = "long_ctr", "long_plays_per_user", "watch_time_per_user"
COMPLETION_RATE = "completion_rate"


@dataclass(frozen=True)
class Mark:
    """A column of `marked_events`. At `depth` 0 it reads an event's row, and deeper the marks before it."""

    name: str
    sql: str
    depth: int = 0


@dataclass(frozen=True)
class Fact:
    """A column of `user_facts`: the aggregate `sql` of a user's rows in the view `over`.

    Facts over events are taken day by day, and the days are summed. One with no `sql` is written out in its view.
    `shown` stands for `sql` in output, where that may name a user.
    """

    name: str
    over: Source
    sql: str | None = None
    whole: bool = True
    shown: str | None = None
    marks: tuple[Mark, ...] = ()

    @property
    def daily(self) -> bool:
        return self.over not in ("marked_events", "user_days", "user_totals")


@dataclass(frozen=True)
class Term:
    """One side of a ratio: a fact, or with `any` whether it is above zero."""

    label: str
    fact: Fact
    any: bool = False
    cap: float | None = None

    @property
    def is_whole(self) -> bool:
        return self.any or (self.fact.whole and not self.cap)


@dataclass(frozen=True)
class Quantile:
    """Of `value`, over the rows that meet `where`. `shown` is `where` without any user's id."""

    share: float
    value: str
    where: str
    shown: str
    over: Source = "user_events"


@dataclass(frozen=True)
class Metric:
    """A ratio of two sums over users, unless it is a `quantile`, or the `spread` of a `sample` over its catalogue.

    With no denominator, it is the users. A user counts once followed for `follow_us`, and with `skips_empty` only if
    they have a value. `history` is the covariate, where that is not the metric's own past. `caps` winsorise the terms.
    Only a `signed` metric can be negative. `role` is the one that it has by default.
    """

    name: str
    label: str = ""
    text: str = ""
    numerator: Term | None = None
    denominator: Term | None = None
    unit: Unit = "rate"
    good: Good = "up"
    role: tuple[Role, ...] = ()
    needs: tuple[str, ...] = ()
    follow_us: int | None = None
    skips_empty: bool = False
    history: Term | None = None
    quantile: Quantile | None = None
    spread: str | None = None
    sample: str = "bought"
    caps: tuple[float, ...] = ()
    custom: bool = False
    signed: bool = False
    # Where the metric looks at one day since entry: that day's start.
    day_from_us: int | None = None
    # SQL for the users whose whole window was logged, beyond their being followed for long enough.
    logged: str | None = field(default=None, compare=False)
    # Whether all that the numerator counts is credited to an impression.
    credited: bool = False
    # Whether it is a sum over plays, which can then be broken down.
    played: bool = False
    # Whether it describes the system, and is no goal.
    describes: bool = False
    # What a log must have for the metric to be mentioned at all.
    only_with: tuple[str, ...] = ()
    # Parts of its denominator, whose shares are shown too.
    bands: tuple[Term, ...] = ()
    # The experiments to which it belongs, if not to all.
    experiments: tuple[str, ...] | None = None
    # The columns of the log that it reads of a viewing.
    viewing_columns: tuple[str, ...] = ()
    # The funnel of which this is one step's rate, and that step's condition.
    step_of: str | None = None
    step: str = ""
    # Why the metric may not count what its author meant.
    doubt: str = ""
    # Why it has no test, where a variant has no estimate of its variance.
    untested: str = ""

    @property
    def public_name(self) -> str:
        """For one of a summary's `parts`: its name in a result, without the brackets that keep its cells apart."""
        return self.name.strip("()")

    @property
    def sign(self) -> int:
        """A change times this is a gain."""
        return -1 if self.good == "down" else 1

    @property
    def terms(self) -> list[Term]:
        return [term for term in (self.numerator, self.denominator) if term]

    @property
    def is_ratio(self) -> bool:
        return not self.quantile and not self.spread

    @property
    def binary(self) -> bool:
        return bool(self.terms) and all(term.any for term in self.terms)

    @property
    def by_impression(self) -> bool:
        """Whether the metric is a sum over impressions, which can then be broken down."""
        sums = all(not term.any and not term.cap for term in self.terms) and not self.caps and not self.follow_us
        return self.credited and sums and self.terms[0].fact.over not in ("actions", "viewings")

    @property
    def by_play(self) -> bool:
        return self.played and not self.caps

    def belongs_to(self, experiment: str) -> bool:
        return self.experiments is None or experiment in self.experiments

    @property
    def by_day(self) -> bool:
        """Whether a day's own rows give the metric a meaning."""
        everyone = not self.follow_us and not self.skips_empty
        return self.is_ratio and everyone and not self.caps and all(term.fact.daily for term in self.terms)
