"""All that inference needs to know about an experiment, as plain data."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from abkit.choices import Question
from abkit.clock import DAY, day_name
from abkit.model.design import Design
from abkit.model.doubts import Doubted
from abkit.model.metric import Metric
from abkit.model.moments import Estimate, Moments, Vector
from abkit.model.roles import Roles

SILENT_DAYS = 3
WEEK = 7
# An experiment is shown by week, or by four weeks or a multiple once it would have more stretches than this.
MAX_STRETCHES = 14
FUNNEL = ("impression", "click", "watch", "purchase")
# Why `entries` excludes a user who was seen on both sides.
CROSSED = "user in two variants"
CROSSOVERS = (CROSSED, "user in two units", "unit in two variants")
# Why it excludes a user for what they did.
FILTERED, LIKELY_BOT, EXTREME_USER = "user filtered out", "likely bot", "extreme user"
NOT_TRIGGERED = "user never triggered"
OUTSIDE_ENTRY_WINDOW = "user outside the entry window"
VARIANT_SET_ASIDE = "variant set aside"
# The name under which a summary of everyone has the share of users with a trigger. No metric can have it.
TRIGGERED = "(triggered)"
NO_VALUE = "(none)"
# Where fewer of the ids with an outcome were never assigned, the result cannot be missing much.
MIN_UNASSIGNED_SHARE, MIN_UNASSIGNED_IDS = 0.01, 5
# An id that is first seen at sign-in or checkout has an outcome far more often than a visitor does.
MIN_STRAY_RATE, MIN_STRAY_ODDS_RATIO = 0.3, 4

# Counts by variant and by a whole number, such as a day or a position.
Points = dict[tuple[str, int], int]


class Slice(NamedTuple):
    """Some of an experiment's users or rows.

    A `segment` has a column's `name` and `level`; an `overlap` has another experiment's name and variant. A `day` has
    its own rows, or for a metric with no daily meaning the users who entered on it; `through` has all up to that day.
    `periods` holds the early numerator and denominator, then the late ones, by days since entry or by the `CALENDAR`.
    `typical` has the days that stand for a year's traffic, and `breakdown` the impressions with a level. A `stretch`
    has the rows of the week or weeks from a day on, and `triggered` the users who did (level 1) or did not. With no
    `phase`, phases are pooled.
    """

    by: Literal[
        "all", "segment", "overlap", "day", "through", "periods", "stretch", "triggered", "typical", "breakdown"
    ] = "all"
    name: str = ""
    level: str | int = ""
    phase: int | None = None


ALL, SINCE_ENTRY, CALENDAR, TYPICAL = Slice(), Slice("periods"), Slice("periods", "calendar"), Slice("typical")
WITHOUT_FIRST_WEEK = Slice("periods", "later weeks")


@dataclass(frozen=True)
class ImpressionColumn:
    """A column by which metrics are broken down. It describes the item if `of_item`, and else where that was shown.

    `blocks` has each metric's sums by block of units, phase and variant: the units, each level's numerator, and each
    level's denominator. `hits` counts, for each metric and level, the units whose numerator is not zero.

    If it `flatters`, a metric can be raised just by shifting its mix. One `of_plays` splits plays, and not impressions.
    """

    name: str
    levels: tuple[str, ...]
    of_item: bool = False
    named: bool = False
    flatters: bool = False
    of_plays: bool = False
    blocks: dict[str, Vector] = field(default_factory=dict)
    hits: dict[str, Vector] = field(default_factory=dict)


@dataclass(frozen=True)
class Parts:
    """Ratios that explain the metrics, and are none themselves.

    The `factors` multiply to revenue per user, and the `sources` are attributed, organic and all revenue. `amounts`
    add up over time, and so have a yearly total. `creators` are the shares of impressions in each band of size.
    """

    factors: tuple[Metric, ...] = ()
    sources: tuple[Metric, ...] = ()
    amounts: tuple[Metric, ...] = ()
    creators: tuple[Metric, ...] = ()

    @property
    def all(self) -> tuple[Metric, ...]:
        return self.factors + self.sources + self.amounts + self.creators


@dataclass(frozen=True)
class Spread:
    """Histograms of how often items occur: for all sampled users, and without each random group of them."""

    whole: Counter[int]
    without: list[Counter[int]]


@dataclass(frozen=True)
class Sample:
    """As many units of each variant as the smallest has, since spread depends on the number of users."""

    units: int
    catalogue: int
    spreads: dict[str, Spread]


@dataclass(frozen=True)
class QuantileValue:
    value: float
    units: int
    estimate: Estimate | None


@dataclass(frozen=True)
class SegmentColumn:
    """Users by level and variant. It is `varying` if users have had more than one value.

    With `unfit`, the column is no segment. Its value at entry may still serve to check the split.
    """

    users: dict[str, Counter[str]]
    varying: bool = False
    unfit: str | None = None
    checks_split: bool = True
    by_phase: dict[int, dict[str, Counter[str]]] = field(default_factory=dict)
    # The users who have had several values, and those whose value was known by the time of entry.
    changed: int = 0
    known: int = 0
    # Whether it is a user's standing from a table with no times, which may hold what the variant made of it.
    undated: bool = False
    # SQL for the band of a number or a date, and the bands in their order.
    band: str | None = None
    order: tuple[str, ...] = ()


@dataclass(frozen=True)
class Covariate:
    """A number, or one level, of a column. It is `named` if the settings ask for it."""

    column: str
    sql: str
    named: bool = False
    level: str = ""


@dataclass(frozen=True)
class Leak:
    """A `column` of `user_facts` with a metric's past, which only users with that outcome have.

    It gives the metric itself nothing away if it just tells who counts for it.
    """

    metric: str
    column: str
    to_itself: bool = True


@dataclass(frozen=True)
class Cut:
    """What a `limit` left out: the `names` of columns or metrics, or of the columns that lost some levels."""

    kind: Literal[
        "segments",
        "covariates",
        "covariate levels",
        "rare covariate levels",
        "breakdowns",
        "wide breakdowns",
        "breakdown levels",
        "served depth",
        "correlations",
    ]
    limit: int
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tail:
    """`top_share` is the part of a variant's variance that one unit gives; `skew` is that of the variant's mean."""

    metric: str
    variant: str
    top_share: float
    skew: float


@dataclass(frozen=True)
class BadFile:
    """`reasons` counts the rows set aside, and gives an example where there is one."""

    name: str
    share: float
    reasons: dict[str, tuple[int, str | None]]


@dataclass(frozen=True)
class BadCells:
    """The cells of a column that were emptied for one reason, and their `share` of its values."""

    column: str
    reason: str
    cells: int
    share: float
    file: str
    example: str | None


@dataclass(frozen=True)
class MixedCurrencies:
    """With no `unrated` currency, the trouble is amounts that name none."""

    report: str | None
    named: list[str]
    unrated: list[str]


@dataclass(frozen=True)
class Bots:
    users: int
    share_of_events: float


class Plays(NamedTuple):
    """A variant's plays since entry, and those of them with no click, no seconds and no share watched."""

    total: int
    automatic: int
    untimed: int
    unmeasured: int


class Heartbeats(NamedTuple):
    """A variant's mean `seconds` a play, its usual `beat`, and its mean seconds a play in `jumps` that may be seeks.

    `short_ends` is the share of its plays with a row well short of a beat, as a last row at the play's end mostly is.
    """

    seconds: float
    beat: float
    short_ends: float
    jumps: float


@dataclass(frozen=True)
class Unassigned:
    """The ids that were active during an experiment but entered none, and how many of them have each outcome."""

    ids: int
    reached: dict[str, int]


@dataclass(frozen=True)
class Entries:
    """The users and units who entered one phase, by day and variant."""

    users_by_day: dict[int, Counter[str]] = field(default_factory=dict)
    units_by_day: dict[int, Counter[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Reach:
    """The users and units who were assigned, and the users among them with a trigger, by variant."""

    users: Counter[str] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    triggered: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Diagnostics:
    """What the checks and pictures read. Days are counted from 1970, and most counts are by variant."""

    users_by_day: dict[int, Counter[str]] = field(default_factory=dict)
    units_by_day: dict[int, Counter[str]] = field(default_factory=dict)
    excluded: dict[str, int] = field(default_factory=dict)
    excluded_by_variant: dict[str, dict[str, int]] = field(default_factory=dict)
    entries_by_phase: dict[int, Entries] = field(default_factory=dict)
    reach_by_phase: dict[int, Reach] = field(default_factory=dict)
    # The users with each name of an assignment event, where there are several.
    entry_events: dict[str, int] = field(default_factory=dict)
    # Those of the names which say that the user saw the variant.
    exposure_events: set[str] = field(default_factory=set)
    # The control of each experiment in the log that has one split throughout.
    controls: dict[str, str] = field(default_factory=dict)
    # For each kind of event: how many there are since entry, and how many users have one.
    events: dict[str, Counter[str]] = field(default_factory=dict)
    reached: dict[str, Counter[str]] = field(default_factory=dict)
    active: dict[tuple[str, int], Counter[str]] = field(default_factory=dict)
    segments: dict[str, SegmentColumn] = field(default_factory=dict)
    segments_named: bool = False
    # Whether the log tells who was seen before their assignment.
    knows_pasts: bool = False
    cuts: tuple[Cut, ...] = ()
    leaks: tuple[Leak, ...] = ()
    users_without_unit: int = 0
    tails: list[Tail] = field(default_factory=list)
    # For each variant, the sums of products of two metrics' relative residuals.
    residual_products: dict[str, dict[tuple[str, str], float]] = field(default_factory=dict)
    early_days: int = 0
    # The first day of the experiment's second half, and the days that stand for a year's traffic.
    middle_day: int | None = None
    typical_days: tuple[int, ...] = ()
    bots: Bots | None = None
    # The log's rows whose user is in no experiment.
    unassigned_rows: int = 0
    unassigned: Unassigned | None = None
    bad_file: BadFile | None = None
    identical_rows: int = 0
    rows_by_day: dict[str, int] = field(default_factory=dict)
    currencies: MixedCurrencies | None = None
    # A column of which each value lies in one variant, and the number of its values.
    likely_unit: tuple[str, int] | None = None
    unused_times: list[str] = field(default_factory=list)
    early_entries: float = 0.0
    points: dict[str, Points] = field(default_factory=dict)
    bad_cells: tuple[BadCells, ...] = ()
    # What is open about the meaning of the input, and holds the verdict.
    questions: tuple[Question, ...] = ()
    plays: dict[str, Plays] = field(default_factory=dict)
    heartbeats: dict[str, Heartbeats] = field(default_factory=dict)
    # Each variant's share of plays with no click, if that is large in any.
    automatic: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Summary:
    """`cells` holds moments by metric, slice and variant. `unmet` gives the need that each other metric lacks.

    `queries` has the SQL behind each metric, and `samples` the items that were "bought" and "shown", and the
    creators who were "exposed".

    Where units are few or depend on each other, `blocks` has a metric's sums by independent block of units (or by time,
    where units are slots), phase and variant: first the units, then each variable. The last variables of each metric
    are the `covariates`, and if it is `predicted` its prediction comes just before them.

    With a trigger, `everyone` is the summary of all who were assigned.
    """

    design: Design
    metrics: tuple[Metric, ...]
    roles: Roles
    cells: dict[tuple[str, Slice, str], Moments]
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    quantiles: dict[tuple[str, str], QuantileValue] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    served: tuple[str, ...] = ()
    unmet: dict[Metric, str] = field(default_factory=dict)
    queries: dict[str, str] = field(default_factory=dict)
    blocks: dict[str, Vector] = field(default_factory=dict)
    covariates: tuple[Covariate, ...] = ()
    predicted: bool = False
    everyone: "Summary | None" = None
    parts: Parts = Parts()
    breakdowns: tuple[ImpressionColumn, ...] = ()
    doubts: tuple[Doubted, ...] = ()

    @cached_property
    def users(self) -> dict[str, int]:
        return {v: sum(day[v] for day in self.diagnostics.users_by_day.values()) for v in self.design.variants}

    @cached_property
    def units(self) -> dict[str, int]:
        return {v: sum(day[v] for day in self.diagnostics.units_by_day.values()) for v in self.design.variants}

    @property
    def ranked(self) -> list[Metric]:
        return self.roles.ranked(self.metrics)

    @property
    def weighed(self) -> list[Metric]:
        """The metrics that doubts are worked out for: the sums and ratios that decide."""
        return [metric for metric in self.metrics if metric.is_ratio and self.roles.of(metric.name) != "secondary"]

    @property
    def weighs_rows(self) -> bool:
        """Whether rows in doubt can be set against the events of the primary metric."""
        has_events = not self.design.per_user and not self.design.totals
        return has_events and any(metric.name == self.roles.primary for metric in self.weighed)

    @property
    def stray_outcomes(self) -> dict[str, int]:
        """The unassigned ids with each outcome that they have far more often than users do.

        Users who are merely outside the experiment are assumed to act roughly as those inside it do.
        """
        if not (unassigned := self.diagnostics.unassigned) or not self.design.users_keep_variant:
            return {}
        users, strays = sum(self.users.values()), {}
        for event, outside in unassigned.reached.items():
            inside = self.diagnostics.reached.get(event, Counter()).total()
            least = max(MIN_UNASSIGNED_IDS, MIN_UNASSIGNED_SHARE * (inside + outside), MIN_STRAY_RATE * unassigned.ids)
            if outside >= least and outside * (users - inside) > MIN_STRAY_ODDS_RATIO * inside * (
                unassigned.ids - outside
            ):
                strays[event] = outside
        return strays

    @property
    def first_day(self) -> int:
        return min(self.diagnostics.users_by_day)

    @property
    def silent_since(self) -> str | None:
        """A running experiment's last day with rows, if the log goes on well past it."""
        last = max(self.diagnostics.rows_by_day, default=None)
        is_silent = self.design.running and last and last < day_name(self.design.log_end_us // DAY - SILENT_DAYS)
        return last if is_silent else None

    @property
    def last_day(self) -> int:
        """The last on which a unit entered or a user was active."""
        return max([*self.diagnostics.units_by_day, *(day for _, day in self.diagnostics.active)])

    @property
    def days(self) -> int:
        return self.last_day - self.first_day + 1

    @property
    def stretch_days(self) -> int:
        if self.days <= WEEK * MAX_STRETCHES:
            return WEEK
        return 4 * WEEK * math.ceil(self.days / (4 * WEEK * MAX_STRETCHES))

    def metric(self, name: str | None) -> Metric | None:
        return next((metric for metric in self.metrics if metric.name == name), None)

    def slices(self, metric: str, by: str) -> list[Slice]:
        return sorted({part for name, part, _ in self.cells if name == metric and part.by == by and part.phase is None})

    @cached_property
    def phases(self) -> dict[int, "Summary"]:
        """Each phase that has users, as an experiment of its own. Empty if there is one split throughout."""
        return {n: self._phase(n) for n in sorted(self.diagnostics.entries_by_phase) if self.design.window.phases}

    @property
    def assigned(self) -> "Summary":
        return self.everyone or self

    @property
    def main_phase(self) -> int:
        """The phase that tells most about all the variants."""
        sizes = {
            number: min(phase.units.get(v, 0) for v in self.design.variants) for number, phase in self.phases.items()
        }
        return max(sizes, key=lambda number: sizes[number], default=0)

    @property
    def smallest_variant(self) -> int:
        """Its units, in the main phase."""
        units = self.phases.get(self.main_phase, self).units
        return min(units.get(variant, 0) for variant in self.design.variants)

    def _phase(self, number: int) -> "Summary":
        diagnostics, window = self.diagnostics, self.design.window
        entries = diagnostics.entries_by_phase[number]
        variants = tuple(
            variant for variant in self.design.variants if any(day[variant] for day in entries.units_by_day.values())
        )
        split = {variant: share for variant, share in window.phases[number].split.items() if share}
        return Summary(
            replace(self.design, variants=variants, split=split, window=replace(window, phases=(), reentry=None)),
            tuple(metric for metric in self.metrics if metric.is_ratio),
            self.roles,
            {
                (metric, ALL, variant): cell
                for (metric, part, variant), cell in self.cells.items()
                if part == Slice(phase=number)
            },
            Diagnostics(
                entries.users_by_day,
                entries.units_by_day,
                reach_by_phase={0: diagnostics.reach_by_phase[number]} if diagnostics.reach_by_phase else {},
                segments={n: replace(c, users=c.by_phase.get(number, {})) for n, c in diagnostics.segments.items()},
            ),
            blocks={
                name: sums[:, number : number + 1][:, :, [self.design.variants.index(variant) for variant in variants]]
                for name, sums in self.blocks.items()
            },
            covariates=self.covariates,
            predicted=self.predicted,
        )

    def total(self, kind: str) -> int:
        return self.diagnostics.events.get(kind, Counter()).total()
