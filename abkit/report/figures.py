"""Each picture of a report, with the table behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median

from abkit.report import charts
from abkit.report import wording as say
from abkit.report.charts import DAY_MS, Axis, Dot, Mark, Spec
from abkit.results.analysis import Curve, Definition, Experiment, Interval, Series
from abkit.results.findings import Meta, Pair

# An interval this many times as wide as the usual one would flatten the others, so it is left off the chart.
TOO_WIDE = 4
MAX_COLUMNS, MAX_DOTS = 3, 1000
Estimate = tuple[float | None, Interval | None]
Values = Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    spec: Spec
    table: list[list[str]]


CURVES = {
    "funnel": ("Funnel", "The share of users who reach each step.", "step"),
    "long_ctr": ("Long CTR at every threshold", "Impressions clicked, and watched at least this far.", "% watched"),
    "retention": ("Retention", "Users active on each day since their entry.", "days since entry"),
    "position": ("CTR by position", "Clicked impressions at each place in the list.", "position"),
    "lorenz": (
        "Lorenz curve of sales",
        "The share of purchases that the least bought items hold.",
        "share of catalogue",
    ),
    "enrolment": ("Enrolment by day", "Users who entered on each day.", "day"),
}


def _calendar(days: Sequence[str]) -> dict[float, str]:
    """Every day from the first to the last, so that one with no data is a gap."""
    first, last, zero = (date.fromisoformat(day).toordinal() for day in (min(days), max(days), "1970-01-01"))
    return {(n - zero) * DAY_MS: date.fromordinal(n).isoformat() for n in range(first, last + 1)}


def _names(experiment: Experiment) -> list[str]:
    return [experiment.control, *(own.name for own in experiment.variants if own.name != experiment.control)]


def _tip(label: str, texts: Mapping[str, str]) -> str:
    return "\n".join([label, *(f"{name}: {text}" for name, text in texts.items())])


def _values(
    experiment: Experiment,
    heading: tuple[str, str, str],
    labels: Mapping[float, str],
    values: Values,
    axes: tuple[Axis, Axis] | None,
    write: Callable[[float | None], str],
) -> list[Figure]:
    """With no `axes`, as bars."""
    if all(value is None for own in values.values() for value in own):
        return []
    texts = [{name: write(own[n]) for name, own in values.items()} for n in range(len(labels))]
    tips = {x: _tip(label, own) for (x, label), own in zip(labels.items(), texts, strict=True)}
    if axes:
        groups = {name: [*map(Mark, labels, own)] for name, own in values.items()}
        spec = charts.lines(groups, tips, axes, _names(experiment))
    else:
        spec = charts.bars(values, {labels[x]: tip for x, tip in tips.items()}, _names(experiment))
    rows = [[label, *own.values()] for label, own in zip(labels.values(), texts, strict=True)]
    table = [[heading[2], *values], *rows]
    if len(values) > MAX_COLUMNS:
        table = [
            [heading[2], "variant", "value"],
            *([row[0], *own] for row in rows for own in zip(values, row[1:], strict=True)),
        ]
    return [Figure(*heading[:2], spec, table)]


def _by_day(
    experiment: Experiment,
    heading: tuple[str, str, str],
    values: Mapping[str, Mapping[str, float | None]],
    axis: Axis,
    write: Callable[[float | None], str],
) -> list[Figure]:
    days = _calendar([day for own in values.values() for day in own])
    filled = {name: [own.get(day) for day in days.values()] for name, own in values.items()}
    return _values(experiment, heading, days, filled, (Axis("date"), axis), write)


def _curve(experiment: Experiment, curve: Curve) -> list[Figure]:
    heading = CURVES[curve.name]
    if curve.name == "enrolment":
        entered = {name: dict(zip(map(str, curve.x), own, strict=True)) for name, own in curve.values.items()}
        return _by_day(experiment, heading, entered, Axis("count"), say.total)
    labels: dict[float, str] = dict(enumerate(map(str, curve.x)))
    if curve.name != "funnel":
        labels = {float(x): say.level(float(x)) if curve.name == "lorenz" else f"{float(x):g}" for x in curve.x}
    axes = Axis("share" if curve.name == "lorenz" else "count", heading[2]), Axis("share")
    return _values(
        experiment,
        heading,
        labels,
        curve.values,
        None if curve.name == "funnel" else axes,
        lambda y: say.value(y, "rate"),
    )


def curve_figures(experiment: Experiment) -> list[Figure]:
    curves = {curve.name: curve for curve in experiment.curves if curve.x}
    return [figure for name in CURVES if name in curves for figure in _curve(experiment, curves[name])]


def _lifts(
    experiment: Experiment, title: str, caption: str, lifts: Mapping[str, Mapping[str, Estimate]], so_far: bool
) -> list[Figure]:
    if all(lift is None for own in lifts.values() for lift, _ in own.values()):
        return []
    days, groups, rows = _calendar([day for own in lifts.values() for day in own]), {}, []
    for variant, own in lifts.items():
        widths = [span[1] - span[0] for _, span in own.values() if span] or [0]
        widest = TOO_WIDE * widths[-1] if so_far else min(TOO_WIDE * median(widths), TOO_WIDE)
        known = {x: own.get(day, (None, None)) for x, day in days.items()}
        groups[variant] = [
            Mark(x, y, span if span and span[1] - span[0] <= widest else None) for x, (y, span) in known.items()
        ]
        rows += [[day, variant, say.lift(lift), say.lifts(span)] for day, (lift, span) in own.items()]
    if any(mark.y is not None and not mark.span for marks in groups.values() for mark in marks):
        caption += " Intervals that are too wide, or unknown, are left off."
    tips = {
        x: _tip(day, {name: say.estimate(*own.get(day, (None, None))) for name, own in lifts.items()})
        for x, day in days.items()
    }
    spec = charts.lines(groups, tips, (Axis("date"), Axis("lift")), _names(experiment), so_far)
    return [Figure(title, caption, spec, [["day", "variant", "lift", "interval"], *rows])]


def _over_time(experiment: Experiment, entry: Definition, series: list[Series], currency: str | None) -> list[Figure]:
    by = "day of entry" if series[0].by == "entry" else "day"
    so_far = {one.variant: {day.day: day.so_far for day in one.days} for one in series}
    daily = {one.variant: {day.day: (day.lift, day.lift_interval) for day in one.days} for one in series}
    values = {experiment.control: {day.day: day.control_value for day in series[0].days}}
    values |= {one.variant: {day.day: day.value for day in one.days} for one in series}
    # A result of the first release has only the plain estimate.
    ending = "Unadjusted, so it may differ from the scorecard."
    if any(day.reading_lift is not None for one in series for day in one.days):
        ending = "It ends on the scorecard's lift and interval"
        ending += f": {say.estimate(*series[0].days[-1].so_far)}." if len(series) == 1 else "s."
    return [
        *_lifts(experiment, f"{entry.label}: lift so far", f"By {by}. {ending}", so_far, True),
        *_lifts(experiment, f"{entry.label}: lift by {by}", "Each day on its own, unadjusted.", daily, False),
        *_by_day(
            experiment,
            (f"{entry.label}: value by {by}", "Each day on its own, unadjusted.", by),
            values,
            Axis("share" if entry.unit == "rate" else "number"),
            lambda y: say.value(y, entry.unit, currency),
        ),
    ]


def time_figures(experiment: Experiment, entry: Definition, currency: str | None) -> list[Figure]:
    series = [one for one in experiment.series if one.metric == entry.name and one.days]
    return _over_time(experiment, entry, series, currency) if series else []


def agreement_figure(pair: Pair) -> Figure:
    wrong, dots, rows = {(own.experiment, own.variant) for own in pair.disagreements}, [], []
    right = "agrees" if pair.expected_sign else "clear online"
    for own in pair.points:
        kind = "disagrees" if (own.experiment, own.variant) in wrong else right if own.conclusive else "unclear online"
        lifts = say.lift(own.offline_lift), say.lift(own.online_lift)
        tip = f"{own.experiment}, {own.variant}\n{pair.offline}: {lifts[0]}\n{pair.online}: {lifts[1]}"
        span = (own.online_lift - own.online_error, own.online_lift + own.online_error) if own.online_error else None
        dots.append(Dot(own.offline_lift, own.online_lift, span, kind, tip))
        rows.append([own.experiment, own.variant, *lifts, kind])
    line = [Mark(own.offline_lift, own.online_lift, own.interval) for own in pair.line]
    axes = Axis("lift", f"lift in {pair.offline}"), Axis("lift", f"lift in {pair.online}")
    kinds = {"unclear online": charts.GREY, right: charts.BLUE, "disagrees": charts.RED}
    caption = "A mark for each variant. Bars reach one standard error."
    caption += " The line predicts the true lift, with its 95% interval." if line else ""
    header = ["experiment", "variant", pair.offline, pair.online, "result"]
    return Figure(
        f"{pair.offline} against {pair.online}", caption, charts.scatter(dots, kinds, line, axes), [header, *rows]
    )


def shrinkage_figures(meta: Meta, metric: str) -> list[Figure]:
    effects = [own for own in meta.effects if own.metric == metric and own.shrunk_lift is not None]
    dots = [
        Dot(
            own.lift,
            own.shrunk_lift or 0,
            None,
            "won" if own.won else "did not win",
            f"{own.experiment}, {own.variant}\nmeasured: {say.lift(own.lift)}"
            f"\nshrunk: {say.estimate(own.shrunk_lift, own.shrunk_interval)}",
        )
        for own in effects[:: len(effects) // MAX_DOTS + 1]
    ]
    if not dots:
        return []
    line = [Mark(x, x) for x in (min(dot.x for dot in dots), max(dot.x for dot in dots))]
    axes = Axis("lift", f"measured lift in {metric}"), Axis("lift", "shrunk lift")
    caption = "On the line, nothing is shrunk. The less precise a test, the further its mark lies from it."
    caption += f" {len(dots):,} of {len(effects):,} variants are shown." if len(dots) < len(effects) else ""
    spec = charts.scatter(dots, {"did not win": charts.GREY, "won": charts.BLUE}, line, axes)
    return [Figure(f"{metric}: measured and shrunk lifts", caption, spec, [])]
