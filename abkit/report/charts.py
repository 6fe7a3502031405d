"""Vega-Lite specifications, which the page draws. Users' text is only ever data or a title, never a field's name.

A variant is known to Vega only by its number, and the page writes the legend from `usermeta`. So no name is cut short,
or taken for a part of JavaScript.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from abkit.results.analysis import Interval

Spec = dict[str, Any]
DAY_MS = 86_400_000
GREY, BLUE, RED = "#7d8796", "#3b7bea", "#d9453a"
COLOURS = (BLUE, "#e07b12", "#a35be0", "#12a09b", "#dd4f95", "#8f9a15", "#a9744f", "#31b0e0", RED)
SHAPES = {"circle": "●", "square": "■", "diamond": "◆"}


@dataclass(frozen=True)
class Axis:
    """Dates are in milliseconds."""

    kind: Literal["date", "lift", "share", "count", "number"]
    title: str | None = None

    def of(self, field: str) -> Spec:
        axis: Spec = {"format": {"lift": "+%", "share": "%"}.get(self.kind, ",f"), "tickCount": 5}
        if self.kind == "count":
            axis["tickMinStep"] = 1
        if self.kind == "date":
            axis["labelExpr"] = "utcFormat(datum.value, '%-d %b')"
        return {"field": field, "type": "quantitative", "title": self.title and _label(self.title), "axis": axis}


@dataclass(frozen=True)
class Mark:
    """With no `y`, it is a gap."""

    x: float
    y: float | None
    span: Interval | None = None


def _data(rows: Sequence[Mapping[str, Any]]) -> Spec:
    def short(key: str, value: Any) -> Any:
        return float(f"{value:.5g}") if isinstance(value, int | float) and not key.startswith("at") else value

    return {"values": [{key: short(key, value) for key, value in row.items()} for row in rows]}


def _label(text: str) -> str:
    """One line. The space of no width keeps a word such as `constructor` from naming a part of a JavaScript object."""
    return " ".join(text.split()) + "\u200b"


def _colours(shown: Iterable[str], variants: Sequence[str]) -> dict[str, str]:
    """A variant has one colour in every chart. The first of the `variants` is the control."""
    known = dict(zip(variants, itertools.chain([GREY], itertools.cycle(COLOURS)), strict=False))
    return {name: known.get(name, BLUE) for name in shown}


def _by_group(values: Iterable[object]) -> Spec:
    """Gives each group, by its number, the value in that place."""
    listed = [*values]
    scale = {"domain": [*range(len(listed))], "range": listed}
    return {"field": "group", "type": "nominal", "legend": None, "scale": scale}


def _legend(colours: Mapping[str, str], signs: Iterable[str] = "●") -> Spec:
    return {"legend": [*zip(colours, colours.values(), itertools.cycle(signs))]}


def _zero(channel: str) -> Spec:
    return {"data": {"values": [{}]}, "mark": {"type": "rule", "color": GREY}, "encoding": {channel: {"datum": 0}}}


def _strips(tips: Mapping[float, str], step: float) -> list[dict[str, Any]]:
    """Each x owns the strip that is nearest to it, at any height."""
    xs = sorted(tips)
    edges = [xs[0] - step / 2, *((a + b) / 2 for a, b in itertools.pairwise(xs)), xs[-1] + step / 2]
    return [{"at": edges[n], "at_end": edges[n + 1], "tip": tips[x]} for n, x in enumerate(xs)]


def lines(
    groups: Mapping[str, Sequence[Mark]],
    tips: Mapping[float, str],
    axes: tuple[Axis, Axis],
    variants: Sequence[str],
    joined: bool = True,
) -> Spec:
    """Lines with bands or, if not `joined`, dots with error bars. Pointing at an x shows its one text in `tips`."""
    xs = sorted(tips)
    step = min((b - a for a, b in itertools.pairwise(xs)), default=DAY_MS if axes[0].kind == "date" else 1)
    strips = _strips(tips, step)
    x, y = axes[0].of("at"), axes[1].of("y")
    x["scale"] = {"domain": [strips[0]["at"], strips[-1]["at_end"]], "nice": False, "zero": False}
    if axes[0].kind == "date":
        x["axis"] |= {"values": xs[:: math.ceil(len(xs) / 6)], "tickCount": 6}
    rows = [
        {"group": n, "at": mark.x + (0 if joined else 0.6 * step * ((n + 0.5) / len(groups) - 0.5)), "y": mark.y}
        | ({"low": mark.span[0], "high": mark.span[1]} if mark.span else {})
        for n, marks in enumerate(groups.values())
        for mark in marks
    ]
    colours = _colours(groups, variants)
    shared = {"x": x, "color": _by_group(colours.values())}
    layers: list[Spec] = []
    if any("low" in row for row in rows):
        band = {"type": "area", "opacity": 0.16, "invalid": "break-paths-filter-domains"}
        span = {"y": y | {"field": "low", "stack": None}, "y2": {"field": "high"}}
        layers.append({"mark": band if joined else {"type": "rule", "opacity": 0.55}, "encoding": shared | span})
    if joined:
        dash = _by_group([5, 3] if name == variants[0] else [1, 0] for name in groups)
        line = {"type": "line", "invalid": "break-paths-filter-domains"}
        layers.append({"name": "line", "mark": line, "encoding": shared | {"y": y, "strokeDash": dash}})
    layers.append(
        {"mark": {"type": "circle", "opacity": 1, "size": 14 if joined else 26}, "encoding": shared | {"y": y}}
    )
    if axes[1].kind == "lift":
        layers.append(_zero("y"))
    hover = {"x": x, "x2": {"field": "at_end"}, "tooltip": {"field": "tip"}}
    layers.append({"name": "strip", "data": _data(strips), "mark": {"type": "rect", "opacity": 0}, "encoding": hover})
    return {"data": _data(rows), "layer": layers, "usermeta": _legend(colours)}


def bars(values: Mapping[str, Sequence[float | None]], tips: Mapping[str, str], variants: Sequence[str]) -> Spec:
    """A group of bars for each key of `tips`."""
    rows = [
        {"group": n, "step": _label(step), "x": value, "tip": tips[step]}
        for n, heights in enumerate(values.values())
        for step, value in zip(tips, heights, strict=True)
    ]
    colours = _colours(values, variants)
    encoding = {
        "x": Axis("share").of("x"),
        "y": {"field": "step", "type": "nominal", "sort": None, "title": None},
        "yOffset": {"field": "group", "type": "nominal"},
        "color": _by_group(colours.values()),
        "tooltip": {"field": "tip"},
    }
    return {"data": _data(rows), "mark": "bar", "encoding": encoding, "usermeta": _legend(colours)}


@dataclass(frozen=True)
class Range:
    label: str
    variant: str
    lift: float
    span: Interval
    tip: str


def ranges(lifts: Sequence[Range], variants: Sequence[str]) -> Spec:
    """A row for each label, with a dot and a bar for each variant."""
    colours = _colours((one.variant for one in lifts), variants)
    rows = [
        {"group": [*colours].index(one.variant), "label": _label(one.label)}
        | {"x": one.lift, "low": one.span[0], "high": one.span[1], "tip": f"{one.label}\n{one.variant}: {one.tip}"}
        for one in lifts
    ]
    x = Axis("lift").of("x")
    shared = {
        "y": {"field": "label", "type": "nominal", "sort": None, "title": None},
        "yOffset": {"field": "group", "type": "nominal"},
        "color": _by_group(colours.values()),
        "tooltip": {"field": "tip"},
    }
    span = {"x": x | {"field": "low"}, "x2": {"field": "high"}}
    layers = [
        {"mark": {"type": "rule", "strokeWidth": 3, "opacity": 0.45}, "encoding": shared | span},
        {"name": "dot", "mark": {"type": "circle", "opacity": 1, "size": 60}, "encoding": shared | {"x": x}},
        _zero("x"),
    ]
    return {"data": _data(rows), "layer": layers, "height": 20 + 20 * len(rows), "usermeta": _legend(colours)}


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    span: Interval | None
    kind: str
    tip: str


def scatter(dots: Sequence[Dot], kinds: Mapping[str, str], line: Sequence[Mark], axes: tuple[Axis, Axis]) -> Spec:
    """`kinds` gives each kind of dot its colour, and they differ in shape too. The `line` has a band."""
    x, y = axes[0].of("x"), axes[1].of("y")
    shapes = itertools.islice(itertools.cycle(SHAPES), len(kinds))
    looks = {"color": _by_group(kinds.values()), "shape": _by_group(shapes)}
    span = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}
    layers: list[Spec] = []

    def row(point: Dot | Mark) -> Spec:
        return {"x": point.x, "y": point.y} | ({"low": point.span[0], "high": point.span[1]} if point.span else {})

    fitted = _data([*map(row, line)])
    is_fitted = any(mark.span for mark in line)
    if is_fitted:
        layers.append({"data": fitted, "mark": {"type": "area", "color": BLUE, "opacity": 0.12}, "encoding": span})
    if line:
        stroke = {"color": BLUE} if is_fitted else {"color": GREY, "strokeDash": [4, 4]}
        layers.append({"name": "line", "data": fitted, "mark": {"type": "line"} | stroke, "encoding": {"x": x, "y": y}})
    if any(dot.span for dot in dots):
        layers.append({"mark": {"type": "rule", "color": GREY, "opacity": 0.4}, "encoding": span})
    layers += [_zero("x"), _zero("y")]
    points = {"type": "point", "filled": True, "size": 55, "opacity": 0.9}
    layers.append({"name": "dot", "mark": points, "encoding": {"x": x, "y": y, "tooltip": {"field": "tip"}} | looks})
    return {
        "data": _data([row(dot) | {"group": [*kinds].index(dot.kind), "tip": dot.tip} for dot in dots]),
        "layer": layers,
        "height": 300,
        "usermeta": _legend(kinds, SHAPES.values()),
    }
