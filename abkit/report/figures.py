"""Each picture of a report, with the table behind it."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from datetime import date, timedelta

from markupsafe import Markup

from abkit.report import wording as say
from abkit.report.charts import Axis, Mark, draw
from abkit.results.analysis import Curve, Definition, Experiment, Series
from abkit.results.findings import Pair


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    svg: Markup
    legend: list[str]
    table: list[list[str]]


def _percent(share: float) -> str:
    return f"{round(share * 100, 6):g}%".replace("-", "−")


def _whole(value: float) -> str:
    return f"{value:,.10g}"


def _dates(first: str) -> Axis:
    return Axis(lambda day: f"{date.fromisoformat(first) + timedelta(days=day):%d %b}".lstrip("0"), whole=True)


def _offset(day: str, first: str) -> int:
    return (date.fromisoformat(day) - date.fromisoformat(first)).days


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    x: str


CURVES = {
    "funnel": Picture("Funnel", "The share of users who reach each step.", "step"),
    "long_ctr": Picture(
        "Long CTR at every threshold", "Impressions clicked, and watched at least this far.", "% watched"
    ),
    "retention": Picture("Retention", "Users active on each day since their entry.", "days since entry"),
    "position": Picture("CTR by position", "Clicked impressions at each place in the list.", "position"),
    "lorenz": Picture(
        "Lorenz curve of sales", "The share of purchases that the least bought items hold.", "share of catalogue"
    ),
    "enrolment": Picture("Enrolment by day", "Users who entered on each day.", "day"),
}


def experiment_figures(experiment: Experiment, currency: str | None) -> list[Figure]:
    figures = []
    for entry in experiment.definitions:
        if series := [one for one in experiment.series if one.metric == entry.name]:
            figures += _over_time(experiment, entry, series, currency)
    curves = {curve.name: curve for curve in experiment.curves}
    return [figure for figure in (*figures, *(_curve(curves[name]) for name in CURVES if name in curves)) if figure]


def _lines(
    title: str,
    caption: str,
    labels: list[str],
    xs: list[float],
    values: dict[str, list[float | None]],
    axes: tuple[Axis, Axis],
    write: Callable[[float | None], str],
) -> Figure | None:
    groups = [
        [
            Mark(x, y, f"{name}, {label}: {write(y)}")
            for x, label, y in zip(xs, labels, ys, strict=True)
            if y is not None
        ]
        for name, ys in values.items()
    ]
    rows = [[label, *(write(ys[n]) for ys in values.values())] for n, label in enumerate(labels)]
    table = [[axes[0].name or "at", *values], *rows]
    return Figure(title, caption, draw(title, groups, *axes), list(values), table) if any(groups) else None


def _curve(curve: Curve) -> Figure | None:
    title, caption, name = astuple(CURVES[curve.name])
    labels, xs = [str(x) for x in curve.x], [float(n if isinstance(x, str) else x) for n, x in enumerate(curve.x)]
    if curve.name == "enrolment":
        return _lines(title, caption, labels, xs, curve.values, (_dates(labels[0]), Axis(_whole)), say.total)
    if curve.name == "funnel":
        axis = Axis(lambda place: labels[int(place)], whole=True)
    else:
        axis = Axis(_percent if curve.name == "lorenz" else _whole, name, whole=curve.name != "lorenz")
        labels = [axis.label(x) for x in xs]
    return _lines(title, caption, labels, xs, curve.values, (axis, Axis(_percent)), lambda y: say.value(y, "rate"))


def _over_time(
    experiment: Experiment, entry: Definition, series: list[Series], currency: str | None
) -> list[Figure | None]:
    days = [day.day for day in series[0].days]
    xs = [float(_offset(day, days[0])) for day in days]
    by = "day of entry" if series[0].by == "entry" else "day"
    # A result of the first release has only the plain estimate.
    is_reading = any(day.reading_lift is not None for one in series for day in one.days)
    points = {one.variant: [day.so_far for day in one.days] for one in series}
    groups = [
        [
            Mark(x, lift, f"{variant}, {day}: {say.lift(lift)} ({say.lifts(bounds)})", bounds)
            for x, day, (lift, bounds) in zip(xs, days, own, strict=True)
            if lift is not None
        ]
        for variant, own in points.items()
    ]
    rows = [
        [day, variant, say.lift(lift), say.lifts(bounds)]
        for variant, own in points.items()
        for day, (lift, bounds) in zip(days, own, strict=True)
    ]
    title = f"Cumulative lift in {entry.label}"
    caption = f"By {by}, {'ending on the estimate and interval of the verdict' if is_reading else 'without CUPED'}."
    caption += " The band is cut at the edge of the axis."
    svg = draw(title, [[], *groups], _dates(days[0]), Axis(_percent)) if any(groups) else None
    values = {experiment.control: [day.control_value for day in series[0].days]}
    values |= {one.variant: [day.value for day in one.days] for one in series}
    axes = _dates(days[0]), Axis(_percent if entry.unit == "rate" else _whole)
    return [
        Figure(title, caption, svg, ["", *(s.variant for s in series)], [["day", "variant", "lift", "interval"], *rows])
        if svg
        else None,
        _lines(
            f"{entry.label} by {by}",
            "Each day on its own, unadjusted.",
            days,
            xs,
            values,
            axes,
            lambda y: say.value(y, entry.unit, currency),
        ),
    ]


def scatter(pair: Pair) -> Figure:
    def bar(lift: float, error: float | None) -> tuple[float, float] | None:
        return (lift - error, lift + error) if error else None

    rows = [[p.experiment, p.variant, say.lift(p.offline_lift), say.lift(p.online_lift)] for p in pair.points]
    marks = [
        Mark(
            p.offline_lift,
            p.online_lift,
            ", ".join(row),
            bar(p.online_lift, p.online_error),
            bar(p.offline_lift, p.offline_error),
        )
        for p, row in zip(pair.points, rows, strict=True)
    ]
    title = f"{pair.offline} against {pair.online}"
    svg = draw(title, [[], marks], Axis(_percent, f"lift in {pair.offline}"[:50]), Axis(_percent), joined=False)
    caption = f"The lift in {pair.online}, one dot a variant. Bars reach one standard error."
    return Figure(title, caption, svg, [], [["experiment", "variant", pair.offline, pair.online], *rows])
