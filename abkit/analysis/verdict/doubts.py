"""Whether a verdict survives its doubts."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from abkit.analysis.checks.split import missing_users
from abkit.analysis.effects.readings import direction, metric_rows
from abkit.analysis.verdict.doubt_questions import setting_of
from abkit.analysis.verdict.prediction import prediction_doubt
from abkit.analysis.verdict.rules import Evidence, decide
from abkit.model.doubts import Doubted, Factors, OtherWay
from abkit.model.summary import ALL, Summary
from abkit.results.analysis import Check, Doubt, MetricRow, Reading

# A doubt moves a metric if the two ways differ by this many of the smaller of their standard errors.
REAL_PART = 0.4
# One that healthy logs have too must move it further, and by so many errors of the difference between the two ways.
NATURAL_PART, BEYOND_CHANCE = 0.75, 2.5
# A doubt that moves a metric this little is left out when doubts are weighed together. One that moves it this far stays
# a warning, since the lift that is shown is off even where the label is right.
SMALL_PART, LARGE_PART = 0.1, 2
# The checks that a doubt answers.
CHECK_OF = {
    "bad_rows": "bad_rows",
    "repeats": "identical_rows",
    "crossovers": "crossover",
    "bots": "bots",
    "unassigned": "unjoined_ids",
}

Rows = Mapping[str, MetricRow]


@dataclass(frozen=True)
class Weighed:
    doubted: Doubted
    doubt: Doubt


def weigh_doubts(summary: Summary, by_variant: Mapping[str, Rows], evidence: Evidence) -> list[Weighed]:
    """For each doubt that no setting has settled, and each treatment. Labels are taken as if nothing else were open."""
    evidence = replace(evidence, checks=(), questions=(), unsettled=())
    doubts = (*summary.doubts, *_missing(summary), *prediction_doubt(summary))
    unsettled = [doubted for doubted in doubts if not is_settled(summary, doubted)]
    alone = [one for doubted in unsettled for one in _weigh(summary, doubted, by_variant, evidence)]
    weighed = []
    for variant, rows in by_variant.items():
        weighed += _together(summary, [one for one in alone if one.doubt.variant == variant], rows, evidence)
    return weighed


def _weigh(summary: Summary, doubted: Doubted, by_variant: Mapping[str, Rows], evidence: Evidence) -> Iterator[Weighed]:
    ways = [metric_rows(_other_way(summary, way)) for way in doubted.ways]
    for variant, rows in by_variant.items():
        others = [{row.name: row for row in way if row.variant == variant} for way in ways]
        if doubts := [_compared(doubted, variant, rows, other, evidence) for other in others if other]:
            yield Weighed(doubted, max(doubts, key=lambda doubt: (doubt.matters, doubt.errors_moved)))


def _together(summary: Summary, alone: list[Weighed], rows: Rows, evidence: Evidence) -> list[Weighed]:
    """Doubts that each leave the label as it is may change it between them. They then share that result."""
    moving = [one for one in alone if one.doubt.errors_moved >= (LARGE_PART if one.doubted.natural else SMALL_PART)]
    if len(moving) < 2 or any(one.doubt.matters for one in alone):
        return alone
    ways = [_joined(summary, chosen) for chosen in itertools.product(*(one.doubted.ways for one in moving))]
    variant = moving[0].doubt.variant
    [joint] = _weigh(summary, replace(moving[0].doubted, ways=tuple(ways), natural=False), {variant: rows}, evidence)
    if not joint.doubt.matters:
        return alone

    def shared(one: Weighed) -> Weighed:
        its_own = {"name": one.doubt.name, "counts": one.doubt.counts, "setting": one.doubt.setting}
        return Weighed(one.doubted, msgspec.structs.replace(joint.doubt, together=True, **its_own))

    return [shared(one) if any(one is mover for mover in moving) else one for one in alone]


def _joined(summary: Summary, ways: Sequence[OtherWay]) -> OtherWay:
    """A way that was measured again counts by how much it changes each sum."""
    factors: Factors = {}
    for way in ways:
        measured = {
            (name, variant): tuple(np.divide(cell.sums[:2], before, out=np.ones(2), where=before != 0))
            for (name, part, variant), cell in way.cells.items()
            if part == ALL and (before := summary.cells[name, ALL, variant].sums[:2]).any()
        }
        for key, (numerator, denominator) in (way.factors | measured).items():
            so_far = factors.get(key, (1, 1))
            factors[key] = so_far[0] * numerator, so_far[1] * denominator
    return OtherWay(factors=factors)


def is_settled(summary: Summary, doubted: Doubted) -> bool:
    """Bad rows that cannot be kept stay in doubt until they are dropped."""
    answer = getattr(summary.design.settled, doubted.name, None)
    return answer == "drop" or (answer == "keep" and doubted.name != "bad_rows")


def without_idle_warnings(summary: Summary, checks: Sequence[Check], weighed: Sequence[Weighed]) -> list[Check]:
    """A doubt that is settled, or changes nothing, is no warning."""
    idle = {CHECK_OF.get(doubted.name) for doubted in summary.doubts}
    idle -= {
        CHECK_OF.get(one.doubt.name) for one in weighed if one.doubt.matters or one.doubt.errors_moved >= LARGE_PART
    }
    return [
        Check(check.name, "pass", check.message, check.p_value)
        if check.status == "warn" and check.name in idle
        else check
        for check in checks
    ]


def _missing(summary: Summary) -> Iterator[Doubted]:
    """At worst, the users whom a variant lacks did nothing."""
    missing = missing_users(summary)
    factors = {
        (metric.name, variant): (1.0, 1 + count / summary.users[variant])
        for metric in summary.weighed
        for variant, count in missing.items()
        if not metric.denominator
    }
    if factors:
        yield Doubted("missing_users", missing, (OtherWay(factors=factors),), can_keep=False)


def _other_way(summary: Summary, way: OtherWay) -> Summary:
    metrics = {metric.name: metric for metric in summary.weighed}
    cells = {key: cell for key, cell in summary.cells.items() if key[0] in metrics and key[1].by == "all"} | way.cells
    blocks = {name: sums.copy() for name, sums in (summary.blocks | way.blocks).items() if name in metrics}
    for (name, variant), (numerator, denominator) in way.factors.items():
        whole = cells.get((name, ALL, variant))
        if whole and whole.ratio and metrics[name].binary:
            numerator = min(numerator, denominator / whole.ratio)
        for key in [key for key in cells if key[0] == name and key[2] == variant]:
            cells[key] = cells[key].scaled(numerator, denominator)
        if name in blocks:
            blocks[name][:, :, summary.design.variants.index(variant), 1:3] *= np.array([numerator, denominator])
    return replace(summary, metrics=tuple(metrics.values()), cells=cells, blocks=blocks)


def _compared(doubted: Doubted, variant: str, rows: Rows, others: Rows, evidence: Evidence) -> Doubt:
    """Only the metrics that the doubt moves are read the other way, so a result that just sits near the line stands."""
    shifts = {name: _shift(rows[name].reading, other.reading) for name, other in others.items()}
    # Chance seldom turns up a clear harm, so one that a doubt hides needs no test against chance.
    harmed = {name for name, other in others.items() if direction(other, evidence.metrics[name].good) < 0}
    hidden = {name for name in harmed if shifts[name].errors >= LARGE_PART}
    moved = [name for name, shift in shifts.items() if shift.is_real(doubted.natural) or name in hidden]

    def label_with(names: Sequence[str]) -> str:
        return decide(variant, {**rows, **{name: others[name] for name in names}}, evidence).label

    label, other_label = label_with([]), label_with(moved)
    enough = [name for name in moved if label_with([name]) != label]
    metric = max(enough or moved or shifts, key=lambda name: shifts[name].errors)
    return Doubt(
        name=doubted.name,
        variant=variant,
        counts=doubted.counts,
        metric=metric,
        lift=rows[metric].reading.lift,
        other_lift=others[metric].reading.lift,
        errors_moved=round(shifts[metric].errors, 3),
        label=label,
        other_label=other_label,
        matters=label != other_label,
        setting=setting_of(doubted),
    )


@dataclass(frozen=True)
class Shift:
    """The distance between the two ways, in the smaller of their errors, and in its own."""

    errors: float = 0.0
    own_errors: float = 0.0

    def is_real(self, natural: bool) -> bool:
        return self.errors >= NATURAL_PART and self.own_errors >= BEYOND_CHANCE if natural else self.errors >= REAL_PART


def _shift(one: Reading, other: Reading) -> Shift:
    """Where one way's data is part of the other's, the variance of their difference is the difference of their
    variances (Hausman, 1978)."""
    if one.difference is None or other.difference is None:
        return Shift()
    has_lifts = one.lift is not None and other.lift is not None
    scales = [abs(way.control_value or 1) if has_lifts else 1 for way in (one, other)]
    distance = abs(one.difference / scales[0] - other.difference / scales[1])
    errors = [(way.standard_error or 0) / scale for way, scale in zip((one, other), scales, strict=True)]
    if not any(errors):
        return Shift()
    spread = math.sqrt(abs(errors[0] ** 2 - errors[1] ** 2))
    return Shift(distance / min(filter(None, errors)), distance / spread if spread else math.inf)
