"""Inline SVG. Leather lays out the scales and axes; the marks carry classes for the style sheet, and hover text."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import leather
from markupsafe import Markup

from abkit.results.analysis import Interval

WIDTH, HEIGHT = 440, 290


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    hover: str
    y_range: Interval | None = None
    x_range: Interval | None = None


@dataclass(frozen=True)
class Axis:
    label: Callable[[float], str]
    name: str | None = None
    whole: bool = False


class _Marks(leather.Shape):  # type: ignore[misc]
    """A line with a band through its ranges or, if not `joined`, dots with error bars."""

    def __init__(self, marks: Sequence[Mark], number: int, joined: bool, limits: Interval) -> None:
        self.marks, self.number, self.joined, self.limits = marks, number, joined, limits

    def validate_series(self, series: Any) -> None:
        """Any numbers will do."""

    def to_svg(self, width: float, height: float, x_scale: Any, y_scale: Any, series: Any, palette: Any) -> ET.Element:
        def at(x: float, y: float) -> str:
            y = min(max(y, self.limits[0]), self.limits[1])
            return f"{x_scale.project(Decimal(x), 0, width):.1f},{y_scale.project(Decimal(y), height, 0):.1f}"

        group = ET.Element("g", {"class": f"marks s{self.number % 10}"})
        ranged = [(mark.x, mark.y_range) for mark in self.marks if mark.y_range]
        if self.joined:
            edge = [at(x, span[0]) for x, span in ranged] + [at(x, span[1]) for x, span in reversed(ranged)]
            ET.SubElement(group, "polygon", points=" ".join(edge))
            ET.SubElement(group, "polyline", points=" ".join(at(mark.x, mark.y) for mark in self.marks))
        else:
            bars = [f"M{at(x, span[0])}L{at(x, span[1])}" for x, span in ranged]
            bars += [f"M{at(m.x_range[0], m.y)}L{at(m.x_range[1], m.y)}" for m in self.marks if m.x_range]
            ET.SubElement(group, "path", d="".join(bars))
        for mark in self.marks:
            x, y = at(mark.x, mark.y).split(",")
            dot = ET.SubElement(group, "circle", cx=x, cy=y, r="1.6" if self.joined else "3")
            ET.SubElement(dot, "title").text = mark.hover
        return group


def ticks(low: float, high: float, whole: bool = False) -> list[float]:
    """Round values that span a range."""
    rough = (high - low or abs(high) or 1) / 5
    size = 10 ** math.floor(math.log10(rough))
    step = max(next(size * n for n in (1, 2, 5, 10) if size * n >= rough), 1 if whole else 0)
    first = math.floor(low / step + 1e-9)
    return [n * step for n in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def draw(title: str, groups: Sequence[Sequence[Mark]], x: Axis, y: Axis, joined: bool = True) -> Markup:
    """Early bands can be very wide, so only the later half of a line's ranges sets the scale."""
    marks = [mark for group in groups for mark in group]
    xs = [end for mark in marks for end in mark.x_range or (mark.x,)]
    ys = [0.0, *(mark.y for mark in marks)]
    ys += [end for group in groups for mark in group[len(group) // 2 if joined else 0 :] for end in mark.y_range or ()]
    x_ticks, y_ticks = ticks(min(xs), max(xs), x.whole), ticks(min(ys), max(ys))
    if joined and min(xs) < max(xs):
        x_ticks = [tick for tick in x_ticks if min(xs) <= tick <= max(xs) + 1e-9]
    chart = leather.Chart()
    chart.add_x_scale(min(*xs, *x_ticks), max(*xs, *x_ticks))
    chart.add_y_scale(y_ticks[0], y_ticks[-1])
    for add, axis, values in ((chart.add_x_axis, x, x_ticks), (chart.add_y_axis, y, y_ticks)):
        add([Decimal(value) for value in values], lambda value, *_, axis=axis: axis.label(float(value)), axis.name)
    for number, group in enumerate(groups):
        if group:
            series = leather.Series([(mark.x, mark.y) for mark in group])
            shape = _Marks(group, number, joined, (y_ticks[0], y_ticks[-1]))
            shape.legend_to_svg = lambda *_: []
            chart.add_series(series, shape)
    svg = ET.Element(
        "svg", {"viewBox": f"0 16 {WIDTH} {HEIGHT - 26}", "role": "img", "aria-label": title, "class": "chart"}
    )
    svg.append(chart.to_svg_group(WIDTH, HEIGHT))
    return Markup(ET.tostring(svg, encoding="unicode"))
