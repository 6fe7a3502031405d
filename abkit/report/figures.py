"""Each picture of a report, with the table behind it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from statistics import median

from abkit.model.labels import label_of
from abkit.report import charts
from abkit.report import wording as say
from abkit.report.charts import DAY_MS, Axis, Dot, Mark, Range, Spec
from abkit.report.slices import level_title
from abkit.results.analysis import Curve, Definition, Experiment, Interval, Series, SliceResult
from abkit.results.findings import Meta, Pair

# An interval this many times as wide as the usual one would flatten the others, so it is left off the chart.
TOO_WIDE = 4
MAX_COLUMNS, MAX_DOTS = 3, 1000
VIEWS = ("Lift so far", "Lift each day", "Values each day")
Estimate = tuple[float | None, Interval | None]
UNKNOWN: Estimate = None, None
Values = Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    spec: Spec
    table: list[list[str]]
    view: str = ""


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
    first = date.fromisoformat(min(days)).toordinal()
    last = date.fromisoformat(max(days)).toordinal()
    zero = date(1970, 1, 1).toordinal()
    return {(n - zero) * DAY_MS: date.fromordinal(n).isoformat() for n in range(first, last + 1)}


def _names(experiment: Experiment) -> list[str]:
    treatments = [variant.name for variant in experiment.variants if variant.name != experiment.control]
    return [experiment.control, *treatments]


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
    if all(value is None for line in values.values() for value in line):
        return []
    title, caption, x_name = heading
    texts = {x: {name: write(line[place]) for name, line in values.items()} for place, x in enumerate(labels)}
    tips = {x: _tip(label, texts[x]) for x, label in labels.items()}
    if axes:
        groups = {name: [*map(Mark, labels, line)] for name, line in values.items()}
        spec = charts.lines(groups, tips, axes, _names(experiment))
    else:
        spec = charts.bars(values, {labels[x]: tip for x, tip in tips.items()}, _names(experiment))
    if len(values) > MAX_COLUMNS:
        header = [x_name, "variant", "value"]
        rows = [[label, name, text] for x, label in labels.items() for name, text in texts[x].items()]
    else:
        header = [x_name, *values]
        rows = [[label, *texts[x].values()] for x, label in labels.items()]
    return [Figure(title, caption, spec, [header, *rows])]


def _by_day(
    experiment: Experiment,
    heading: tuple[str, str, str],
    values: Mapping[str, Mapping[str, float | None]],
    axis: Axis,
    write: Callable[[float | None], str],
) -> list[Figure]:
    days = _calendar([day for by_day in values.values() for day in by_day])
    filled = {name: [by_day.get(day) for day in days.values()] for name, by_day in values.items()}
    return _values(experiment, heading, days, filled, (Axis("date"), axis), write)


def _curve(experiment: Experiment, curve: Curve) -> list[Figure]:
    heading = CURVES[curve.name]
    if curve.name == "enrolment":
        entered = {name: dict(zip(map(str, curve.x), users, strict=True)) for name, users in curve.values.items()}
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


def pictures(experiment: Experiment) -> list[tuple[str, Figure]]:
    """Each with its title."""
    curves = {curve.name: curve for curve in experiment.curves if curve.x}
    drawn = [figure for name in CURVES if name in curves for figure in _curve(experiment, curves[name])]
    return [(figure.title, figure) for figure in drawn]


def _lifts(
    experiment: Experiment, title: str, caption: str, lifts: Mapping[str, Mapping[str, Estimate]], so_far: bool
) -> list[Figure]:
    if all(lift is None for by_day in lifts.values() for lift, _ in by_day.values()):
        return []
    days = _calendar([day for by_day in lifts.values() for day in by_day])
    groups = {variant: _marks(days, by_day, so_far) for variant, by_day in lifts.items()}
    if any(mark.y is not None and not mark.span for marks in groups.values() for mark in marks):
        caption += " Intervals that are too wide, or unknown, are left off."
    tips = {
        x: _tip(day, {variant: say.estimate(*by_day.get(day, UNKNOWN)) for variant, by_day in lifts.items()})
        for x, day in days.items()
    }
    spec = charts.lines(groups, tips, (Axis("date"), Axis("lift")), _names(experiment), so_far)
    rows = [
        [day, variant, say.lift(lift), say.lifts(span)]
        for variant, by_day in lifts.items()
        for day, (lift, span) in by_day.items()
    ]
    return [Figure(title, caption, spec, [["day", "variant", "lift", "interval"], *rows])]


def _marks(days: Mapping[float, str], by_day: Mapping[str, Estimate], so_far: bool) -> list[Mark]:
    widths = [span[1] - span[0] for _, span in by_day.values() if span] or [0]
    widest = TOO_WIDE * widths[-1] if so_far else min(TOO_WIDE * median(widths), TOO_WIDE)
    marks = []
    for x, day in days.items():
        lift, span = by_day.get(day, UNKNOWN)
        fits = span and span[1] - span[0] <= widest
        marks.append(Mark(x, lift, span if fits else None))
    return marks


def _ends_on_scorecard(experiment: Experiment, series: Series) -> bool:
    [reading] = (
        row.reading for row in experiment.metrics if (row.name, row.variant) == (series.metric, series.variant)
    )
    lift, span = series.days[-1].so_far
    drawn = [lift, *(span or (None, None))]
    scored = [reading.lift, *(reading.lift_interval or (None, None))]
    return all(math.isclose(a or 0, b or 0, rel_tol=1e-6, abs_tol=1e-9) for a, b in zip(drawn, scored, strict=True))


def _ending(experiment: Experiment, series: list[Series]) -> str:
    if not all(_ends_on_scorecard(experiment, one) for one in series):
        return "Its end differs from the scorecard, on which the verdict rests."
    if len(series) == 1:
        return f"It ends on the scorecard's lift and interval: {say.estimate(*series[0].days[-1].so_far)}."
    return "It ends on the scorecard's lift and intervals."


def over_time(
    experiment: Experiment, entry: Definition, series: list[Series], currency: str | None, ending: str
) -> list[Figure]:
    by = "day of entry" if series[0].by == "entry" else "day"
    so_far = {one.variant: {day.day: day.so_far for day in one.days} for one in series}
    daily = {one.variant: {day.day: (day.lift, day.lift_interval) for day in one.days} for one in series}
    values = {experiment.control: {day.day: day.control_value for day in series[0].days}}
    values |= {one.variant: {day.day: day.value for day in one.days} for one in series}
    alone = "Each day on its own, unadjusted."
    drawn = [
        _lifts(experiment, f"{entry.label}: lift so far", f"By {by}. {ending}", so_far, True),
        _lifts(experiment, f"{entry.label}: lift by {by}", alone, daily, False),
        _by_day(
            experiment,
            (f"{entry.label}: value by {by}", alone, by),
            values,
            Axis("share" if entry.unit == "rate" else "number"),
            lambda y: say.value(y, entry.unit, currency),
        ),
    ]
    return [replace(figure, view=view) for view, figures in zip(VIEWS, drawn, strict=True) for figure in figures]


def time_figures(experiment: Experiment, entry: Definition, currency: str | None) -> list[Figure]:
    series = [one for one in experiment.series if one.metric == entry.name and one.days]
    return over_time(experiment, entry, series, currency, _ending(experiment, series)) if series else []


def slice_figure(experiment: Experiment, result: SliceResult) -> list[Figure]:
    """The first metric in each level or, with no levels, every metric. Its table is the page's own."""
    grouped = any(row.by for row in result.metrics)
    rows = [row for row in result.metrics if row.reading.lift_interval]
    rows = [row for row in rows if not grouped or row.name == result.metrics[0].name]
    if not rows:
        return []
    ranges = [
        Range(
            level_title(row.by) if grouped else result.definition(row.name).label,
            row.variant,
            row.reading.lift or 0,
            row.reading.lift_interval or (0, 0),
            say.estimate(row.reading.lift, row.reading.lift_interval),
        )
        for row in rows
    ]
    title = f"Lift in {result.definition(rows[0].name).label}" if grouped else "Lift in each metric"
    caption = "Bars show intervals. Rows with no interval are not drawn."
    return [Figure(title, caption, charts.ranges(ranges, _names(experiment)), [])]


def agreement_figure(pair: Pair) -> Figure:
    wrong = {(point.experiment, point.variant) for point in pair.disagreements}
    right = "agrees" if pair.expected_sign else "clear online"
    dots, rows = [], []
    for point in pair.points:
        kind = right if point.conclusive else "unclear online"
        if (point.experiment, point.variant) in wrong:
            kind = "disagrees"
        offline, online = say.lift(point.offline_lift), say.lift(point.online_lift)
        tip = f"{point.experiment}, {point.variant}\n{pair.offline}: {offline}\n{pair.online}: {online}"
        error = point.online_error
        span = (point.online_lift - error, point.online_lift + error) if error else None
        dots.append(Dot(point.offline_lift, point.online_lift, span, kind, tip))
        rows.append([point.experiment, point.variant, offline, online, kind])
    line = [Mark(step.offline_lift, step.online_lift, step.interval) for step in pair.line]
    offline, online = label_of(pair.offline), label_of(pair.online)
    axes = Axis("lift", f"lift in {offline}"), Axis("lift", f"lift in {online}")
    kinds = {"unclear online": charts.GREY, right: charts.BLUE, "disagrees": charts.RED}
    caption = "A mark for each variant. Bars reach one standard error."
    caption += " The line predicts the true lift, with its 95% interval." if line else ""
    header = ["experiment", "variant", pair.offline, pair.online, "result"]
    return Figure(f"{offline} against {online}", caption, charts.scatter(dots, kinds, line, axes), [header, *rows])


def shrinkage_figures(meta: Meta, metric: str) -> list[Figure]:
    effects = [effect for effect in meta.effects if effect.metric == metric and effect.shrunk_lift is not None]
    dots = [
        Dot(
            effect.lift,
            effect.shrunk_lift or 0,
            None,
            "won" if effect.won else "did not win",
            f"{effect.experiment}, {effect.variant}\nmeasured: {say.lift(effect.lift)}"
            f"\nshrunk: {say.estimate(effect.shrunk_lift, effect.shrunk_interval)}",
        )
        for effect in effects[:: len(effects) // MAX_DOTS + 1]
    ]
    if not dots:
        return []
    line = [Mark(x, x) for x in (min(dot.x for dot in dots), max(dot.x for dot in dots))]
    axes = Axis("lift", f"measured lift in {label_of(metric)}"), Axis("lift", "shrunk lift")
    caption = "A mark on the line needed no correction. The noisier a test, the further its mark is from the line."
    caption += f" {len(dots):,} of {len(effects):,} variants are shown." if len(dots) < len(effects) else ""
    spec = charts.scatter(dots, {"did not win": charts.GREY, "won": charts.BLUE}, line, axes)
    return [Figure(f"{label_of(metric)}: measured and shrunk lifts", caption, spec, [])]
