"""A table of totals, as plain data."""

from dataclasses import dataclass, field
from typing import NamedTuple

# The units of a table that counts neither users nor impressions.
ROW_UNIT, DAY_UNIT = "row", "day"


class Stated(NamedTuple):
    """A metric's mean over so many users, and the variance of one user's value if the table gives it."""

    users: float
    mean: float
    variance: float | None


@dataclass
class TotalsRow:
    """One variant's totals, on one day and in one segment if the table has those. `sums` holds the bases too.

    `lines` counts the rows of the file that it was made from.
    """

    experiment: str
    variant: str
    day: int | None = None
    segment: tuple[str, ...] = ()
    sums: dict[str, float] = field(default_factory=dict)
    stated: dict[str, Stated] = field(default_factory=dict)
    lines: float = 1


@dataclass(frozen=True)
class TotalsTable:
    """`people` and `shown` name the sums that count users and impressions. Days are `dated`, or counted from a start.

    `base` is the sum that every row has. Metrics are divided by it, unless they are `daily` means. `ratios` has the
    numerator and denominator of the table's own rates. Segments that are `added_up` have too many levels to show.
    `in_both` gives, for each experiment with orders as events, its buyers in several variants and all its buyers.
    A table `of_models` has offline values too. Its models serve users, and so decide how many impressions they get.
    """

    where: str
    rows: list[TotalsRow]
    base: str
    people: str | None = None
    shown: str | None = None
    segments: tuple[str, ...] = ()
    dated: bool = True
    cumulative: bool = False
    in_both: dict[str, tuple[int, int]] = field(default_factory=dict)
    daily: bool = False
    ratios: dict[str, tuple[str, str]] = field(default_factory=dict)
    added_up: tuple[str, ...] = ()
    of_models: bool = False

    @property
    def broken_down(self) -> dict[str, int]:
        """The segments that get results, each with its place in a row's `segment`."""
        return {name: place for place, name in enumerate(self.segments) if name not in self.added_up}


class Excess(NamedTuple):
    """A row in which a count is larger than the base that it is a part of."""

    column: str
    base: str
    row: TotalsRow


class Silence(NamedTuple):
    """A day on which a count is zero in these `variants`. If that holds for all of them, none is named."""

    column: str
    day: int
    variants: list[str]


@dataclass(frozen=True)
class Counted:
    """How an experiment's totals were read. Its split can be judged only if the `unit`s are `independent`.

    Metrics that are `paired` have the day as their unit. `gaps` has the days on which a variant has no row, and
    `absent` those on which none has.
    """

    unit: str
    independent: bool
    assumptions: tuple[str, ...]
    dated: bool = True
    paired: frozenset[str] = frozenset()
    gaps: dict[int, list[str]] = field(default_factory=dict)
    in_both: tuple[int, int] | None = None
    silences: tuple[Silence, ...] = ()
    absent: tuple[int, ...] = ()
    excesses: tuple[Excess, ...] = ()

    @property
    def has_split(self) -> bool:
        """Rows and days are not dealt to the variants, so their numbers say nothing of a split."""
        return self.unit not in (ROW_UNIT, DAY_UNIT)
