"""Bad rows, repeated rows, crossovers and the outcomes of unassigned ids.

The views do not hold them as they would count the other way, so each metric is scaled by their share of its events.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from abkit.engine.base import Row
from abkit.engine.files import query_sql
from abkit.events.faults import TIME_FAULTS, TIMED_EVENTS
from abkit.events.quality import HARMLESS, BadSources
from abkit.events.screen import STRAY
from abkit.events.slots import BY_DESIGN
from abkit.measure.batch import Batch
from abkit.metrics.subjects import subject_of
from abkit.model.doubts import NO_VARIANT, Doubted, DoubtName, Factors, OtherWay, Weight
from abkit.model.metric import Metric, Term
from abkit.model.summary import CROSSED, Summary
from abkit.quoting import literals

# No variant is taken to lose more of its events than this, so that a ratio keeps a denominator.
LEAST_FACTOR = 0.01


@dataclass(frozen=True)
class RowSources:
    """`amount` is SQL for a row's revenue, and `carried` has the condition for each event that other rows hold.

    `bad` tells, by experiment, which files' bad rows bear on it. Rows from `until` on do not count.
    """

    amount: str
    carried: Mapping[str, str]
    bad: Mapping[str, BadSources]
    until: int


@dataclass(frozen=True)
class Tally:
    """Of one event. A refund's revenue is negative."""

    rows: float = 0
    users: float = 0
    revenue: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, self.users + other.users, self.revenue + other.revenue)

    def scaled(self, factor: float) -> "Tally":
        return Tally(factor * self.rows, factor * self.users, factor * self.revenue)


# By variant, and then by event.
Tallies = dict[str, dict[str, Tally]]


def _no_tallies() -> Tallies:
    return defaultdict(lambda: defaultdict(Tally))


def row_doubts(batch: Batch, summaries: Mapping[str, Summary], sources: RowSources) -> dict[str, list[Doubted]]:
    diagnostics = [summary.diagnostics for summary in summaries.values()]
    has_bad_rows = any(known.bad_file for known in diagnostics)
    has_repeats = (
        batch.log.follows_people and not batch.log.row_units and any(known.identical_rows for known in diagnostics)
    )
    has_crossovers = any(known.excluded.get(CROSSED) for known in diagnostics)
    if not (
        has_bad_rows or has_repeats or has_crossovers or any(summary.stray_outcomes for summary in summaries.values())
    ):
        return {}
    counted = _counted(batch, summaries)
    bad = _bad_rows(batch, sources) if has_bad_rows else []
    repeats = _tally(batch, sources, "repeated_rows", "true", "repeats * slots", sources.carried) if has_repeats else []
    crossovers = batch.engine.rows(query_sql("doubts/crossover_rows")) if has_crossovers else []
    # A row that holds its own click, and has no id, earns that click each time.
    rows_earn_alone = "click" in sources.carried and "impression_id" not in batch.log.stored
    doubts = {}
    for name, summary in summaries.items():
        each = (
            _of_bad_rows(summary, counted[name], _of(name, bad), sources.bad[name], sources.carried),
            _of_repeats(summary, counted[name], _of(name, repeats), sources.carried, rows_earn_alone),
            _of_crossovers(summary, counted[name], _of(name, crossovers)),
            _of_unassigned(summary, counted[name]),
        )
        doubts[name] = [doubt for doubt in each if doubt]
    return doubts


def _of(experiment: str, rows: Iterable[Row]) -> list[Row]:
    return [row[1:] for row in rows if row[0] == experiment]


def _counted(batch: Batch, summaries: Mapping[str, Summary]) -> dict[str, Tallies]:
    """The events that count, by experiment."""
    counted: dict[str, Tallies] = defaultdict(_no_tallies)
    for name, variant, (event, *sums) in batch.rows(query_sql("doubts/counted_rows")):
        counted[name][variant][event] = Tally(*map(float, sums))
    for name, summary in summaries.items():
        events, reached = summary.diagnostics.events["impression"], summary.diagnostics.reached["impression"]
        for variant in summary.design.variants:
            counted[name][variant]["impression"] = Tally(events[variant], reached[variant])
    return counted


def _tally(
    batch: Batch, sources: RowSources, rows: str, condition: str, weight: str, carried: Mapping[str, str]
) -> list[Row]:
    query = query_sql(
        "doubts/doubted_rows",
        rows=rows,
        condition=condition,
        weight=weight,
        amount=sources.amount,
        carried=carried,
        until=sources.until,
        stray=STRAY,
        can_keep=f"problem IN ({literals(TIME_FAULTS)}) AND event NOT IN ({literals(TIMED_EVENTS)})",
    )
    return batch.engine.rows(query)


def _bad_rows(batch: Batch, sources: RowSources) -> list[Row]:
    harmless = literals(filter(None, (*HARMLESS, *BY_DESIGN)))
    return _tally(batch, sources, "numbered_rows", f"problem NOT IN ({harmless})", "1", sources.carried)


def _tallies(summary: Summary, rows: Iterable[Row]) -> Tallies:
    """Rows of a variant that is not analysed are left out."""
    tallies = _no_tallies()
    for variant, event, count, users, revenue in rows:
        if variant is None or variant in summary.design.variants:
            tallies[variant or NO_VARIANT][event] += Tally(float(count), float(users), float(revenue))
    return tallies


def _pooled(counted: Tallies, event: str) -> Tally:
    return sum((events[event] for events in counted.values()), Tally())


def _of_bad_rows(
    summary: Summary, counted: Tallies, rows: Sequence[Row], bad: BadSources, carried: Collection[str]
) -> Doubted | None:
    """A row whose event is not known may be of any event in its file."""
    rows = [row for row in rows if row[0] in bad.events]
    tallies = _tallies(summary, (row[2:] for row in rows if row[3] is not None))
    counts = _rows_by_variant(tallies, carried)
    nameless = [(source, variant, count) for source, _, variant, event, count, *_ in rows if event is None]
    for source, variant, count in [*nameless, *((source, None, lines) for source, lines in bad.unparsed.items())]:
        if variant is None or variant in summary.design.variants:
            counts[variant or NO_VARIANT] = counts.get(variant or NO_VARIANT, 0) + int(count)
            for event in bad.events[source]:
                usual = _pooled(counted, event)
                tallies[variant or NO_VARIANT][event] += Tally(count, count, count * usual.revenue / (usual.rows or 1))
    doubt = _doubt("bad_rows", summary, counted, tallies, counts)
    return doubt and replace(doubt, can_keep=any(can_keep for _, can_keep, *_ in rows))


def _of_repeats(
    summary: Summary, counted: Tallies, rows: Sequence[Row], carried: Collection[str], rows_earn_alone: bool
) -> Doubted | None:
    tallies = _tallies(summary, (row[2:] for row in rows if row[2] is not None))
    return _doubt("repeats", summary, counted, tallies, _rows_by_variant(tallies, carried), rows_earn_alone)


def _of_crossovers(summary: Summary, counted: Tallies, rows: Sequence[Row]) -> Doubted | None:
    by_variant = summary.diagnostics.excluded_by_variant.get(CROSSED, {})
    users = {variant: by_variant[variant] for variant in summary.design.variants if by_variant.get(variant)}
    return _doubt("crossovers", summary, counted, _tallies(summary, rows), users)


def _of_unassigned(summary: Summary, counted: Tallies) -> Doubted | None:
    """Each id is taken to do as much as a user who has that outcome."""
    tallies = _no_tallies()
    for event, ids in summary.stray_outcomes.items():
        usual = _pooled(counted, event)
        tallies[NO_VARIANT][event] = usual.scaled(ids / (usual.users or 1))
    counts = {NO_VARIANT: max(summary.stray_outcomes.values())} if summary.stray_outcomes else {}
    doubt = _doubt("unassigned", summary, counted, tallies, counts)
    return doubt and replace(doubt, can_keep=False, events=tuple(summary.stray_outcomes))


def _rows_by_variant(tallies: Tallies, carried: Collection[str]) -> dict[str, int]:
    """An event that another row carries is no row of its own."""
    return {
        variant: round(sum(tally.rows for event, tally in tallies[variant].items() if event not in carried))
        for variant in sorted(tallies)
    }


def _doubt(
    name: DoubtName,
    summary: Summary,
    counted: Tallies,
    tallies: Tallies,
    counts: dict[str, int],
    rows_earn_alone: bool = False,
) -> Doubted | None:
    if not any(counts.values()):
        return None
    users = counts if name == "crossovers" else {}
    placings = list(_placings(summary, tallies))
    ways = tuple(
        OtherWay(factors=_factors(name, summary, counted, placed, users, rows_earn_alone)) for placed in placings
    )
    weights = [
        Weight(tally.rows / counted[variant][event].rows, variant, event)
        for placed in placings
        for variant, events in placed.items()
        for event, tally in events.items()
        if tally.rows and counted[variant][event].rows
    ]
    return Doubted(name, counts, ways, weight=max(weights, default=None))


def _placings(summary: Summary, tallies: Tallies) -> Iterator[Tallies]:
    """At worst, all the rows whose variant is not known belong to one."""
    variants = summary.design.variants
    for owner in variants if tallies.get(NO_VARIANT) else [None]:
        placed = _no_tallies()
        for variant, events in tallies.items():
            for event, tally in events.items():
                placed[owner if owner and variant == NO_VARIANT else variant][event] += tally
        yield placed


def _factors(
    name: DoubtName,
    summary: Summary,
    counted: Tallies,
    placed: Tallies,
    users: Mapping[str, int],
    rows_earn_alone: bool,
) -> Factors:
    """Repeats would be taken away, and the others added."""
    logged = sorted({event for events in counted.values() for event in events})

    def share(events: Sequence[str], measure: str, variant: str) -> float:
        doubted, whole = (sum(getattr(side[variant][event], measure) for event in events) for side in (placed, counted))
        return float(doubted / whole) if whole > 0 else 0

    def factor(metric: Metric, term: Term, variant: str) -> float:
        subject = subject_of(metric, term, logged)
        if name == "repeats" and not (subject.counts_repeats or (rows_earn_alone and metric.credited and not term.any)):
            return 1.0
        shares = [share(events, subject.measure, variant) for events in subject.groups]
        shares = [max(shares, default=0)] if subject.is_unsure else shares
        return math.prod(max(1 - part if name == "repeats" else 1 + part, LEAST_FACTOR) for part in shares)

    factors = {}
    for metric in summary.weighed:
        for variant, size in summary.users.items():
            numerator, *denominator = (factor(metric, term, variant) for term in metric.terms)
            factors[metric.name, variant] = (
                numerator,
                denominator[0] if denominator else 1 + users.get(variant, 0) / size,
            )
    return factors
